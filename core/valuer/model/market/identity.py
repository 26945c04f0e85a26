"""What counts as one property, and as one sale. No other module makes these keys.

A property is known by its identifier, and failing that by its exact place together with the fields
that do not change. A sale is one property changing hands on one date. An identifier or a place that
several homes share names a building, whose sales are never taken for one property's.

A key is 64 bits that depend on the values alone, so it is the same in every version of a model.
"""

import hashlib
from collections.abc import Collection, Sequence

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.schemas.fields import Schema, level_key
from valuer.tables.cells import is_blank

NO_KEY = 0
IDENTIFIER, PLACE, HOME = range(3)  # The columns of `property_keys`.


def text_key(text: str) -> int:
    """The key of an identifier or a level, however it is spaced, capitalised or padded."""
    digest = hashlib.blake2b(level_key(text).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def text_keys(texts: Sequence[str | None]) -> Ints:
    """The key of each text, or NO_KEY for a blank."""
    keys = {text: text_key(text) for text in set(texts) if text and not is_blank(text)}
    return np.array([keys.get(text or "", NO_KEY) for text in texts], np.int64)


def combine(*columns: Floats | Ints) -> Ints:
    """One key a row, made of its values in these columns by the SplitMix64 mixing function."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if column.dtype == np.float64:  # Every NaN counts alike, and so do 0 and -0.
            column = np.nan_to_num(column + 0.0, nan=np.inf)
        keys = (keys ^ column.view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys.view(np.int64)


def property_keys(schema: Schema, raw_features: Floats, ids: Sequence[str | None]) -> Ints:
    """Three keys a row: of its IDENTIFIER, of its PLACE, and of the HOME that its fields describe.

    The first two are NO_KEY where the row has none. Row numbers are no identifiers.
    """
    keys = np.full((len(raw_features), 3), NO_KEY)
    if ids and not is_row_number(ids):
        keys[:, IDENTIFIER] = text_keys(ids)
    if schema.coordinates:
        north, east = raw_features.T[list(schema.coordinates)]
        keys[:, PLACE] = np.where(np.isnan(north + east), NO_KEY, combine(north, east))
    for _, position in sorted(schema.positions.items()):
        field, values = schema.fields[position], raw_features[:, position]
        if field.levels:  # A level's number differs between versions, and its text does not.
            levels = np.r_[text_keys(field.levels), NO_KEY]
            values = levels[np.nan_to_num(values, nan=-1).astype(np.int64)]
        if not (schema.date and (field.kind == "date" or field.counts_years)):
            keys[:, HOME] = combine(keys[:, HOME], values)
    return keys


def in_building(keys: Ints, days: Floats) -> Bools:
    """Whether each row's identifier, or else its place, fails to name a single home.

    That is so for an identifier with different homes on one day, for a place with different homes
    on any days, and for a row that has neither.
    """
    named = keys[:, IDENTIFIER] != NO_KEY
    sites = np.where(named, keys[:, IDENTIFIER], keys[:, PLACE])
    compared = combine(sites, np.where(named, days, 0.0))
    another_home = occurrences(compared) > occurrences(combine(compared, keys[:, HOME]))
    return np.asarray(np.isin(sites, sites[another_home]) | (sites == NO_KEY))


def source_keys(files: Sequence[str], lines: Sequence[int]) -> Ints:
    """A key for the file that each row came from. A file that is given twice counts as two."""
    names = text_keys(files or [""] * len(lines))
    return combine(names, occurrences(combine(names, np.array(lines, np.int64))))


def occurrences(keys: Ints) -> Ints:
    """For each key, how many equal keys come before it."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def is_unique(keys: Ints) -> Bools:
    """Whether each key occurs only once."""
    return np.asarray(occurrences(keys) + occurrences(keys[::-1])[::-1] == 0)


def is_row_number(texts: Collection[str | None]) -> bool:
    """Whether the texts count the rows, from 0 or 1, in any order and with a few gaps."""
    if len(texts) < 10 or not all(text and text.isdecimal() and len(text) < 10 for text in texts):
        return False
    numbers = {int(text or 0) for text in texts}
    return len(numbers) == len(texts) and min(numbers) <= 1 and max(numbers) <= 1.02 * len(texts)
