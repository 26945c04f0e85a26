"""What counts as one property, and as one sale. No other module makes these keys.

A property is known by its identifier; failing that by its address; and failing that by its exact
place together with the fields that do not change. A sale is one property changing hands on one
date. An identifier, address or place that several homes share names a building, whose sales are
never taken for one property's.

A key is 64 bits that depend on the values alone, so it is the same in every version of a model.
"""

import hashlib
import re
from collections.abc import Collection, Sequence

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.jit import kernel
from valuer.model.market.addresses import plain_address
from valuer.schemas.fields import Schema, level_key
from valuer.tables.cells import is_blank

NO_KEY = 0
IDENTIFIER, ADDRESS, PLACE, AREA, HOME = range(5)  # The columns of `property_keys`.
UNKNOWN, SHARED = -1, -2  # In place of a key's owner: it has none, or several.

MAX_HOMES = 2  # A house is extended now and then, but more descriptions mean more homes.
# If fewer of the resales at an address than this share describe the same home, as in a table of
# flats without their numbers, every address names a building.
MIN_SAME_HOME, MIN_RESALES = 0.25, 10
MIN_UNMARKED_LENGTH = 8

MARKS = re.compile(r"[\W_]+")


def text_key(text: str) -> int:
    """The key of an identifier or a level, however it is spaced, capitalised or padded."""
    digest = hashlib.blake2b(level_key(text).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def text_keys(texts: Sequence[str | None]) -> Ints:
    """The key of each text, or NO_KEY for a blank."""
    keys = {t: text_key(t) if t and not is_blank(t) else NO_KEY for t in dict.fromkeys(texts)}
    return np.fromiter(map(keys.__getitem__, texts), np.int64, len(texts))


def unmarked_keys(identifiers: Sequence[str]) -> Ints:
    """The key of each identifier without its dashes, dots and spaces, or NO_KEY if it has none.

    A short one has NO_KEY too, since block 1-23 is not block 12-3.
    """
    plain = (MARKS.sub("", text) for text in identifiers)
    pairs = zip(identifiers, plain, strict=True)
    return text_keys([p if MIN_UNMARKED_LENGTH <= len(p) < len(text) else "" for text, p in pairs])


def address_keys(addresses: Sequence[str]) -> Ints:
    """The key of each address, in any of its usual spellings, or NO_KEY for a blank."""
    plain = {text: plain_address(text) for text in set(addresses) if text}
    keys = {text: text_key(f"address {words}") for text, words in plain.items() if words}
    return np.array([keys.get(text, NO_KEY) for text in addresses], np.int64)


@kernel
def home_keys(values: Floats, positions: Ints) -> Ints:
    """One key a row, of its values at these positions. It holds only within one version.

    Values count to five decimals, which in degrees is about a metre.
    """
    keys, bits = np.zeros(len(values), np.int64), np.empty(1)
    for row in range(len(values)):
        for position in positions:
            value = values[row, position]
            bits[0] = np.inf if np.isnan(value) else np.rint(value * 1e5) + 0.0
            mixed = (keys[row] ^ bits.view(np.int64)[0]) * 0x2545F4914F6CDD1D
            keys[row] = mixed ^ (mixed >> 32)
    return keys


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


def property_keys(
    schema: Schema, raw_features: Floats, ids: Sequence[str | None], addresses: Sequence[str] = ()
) -> Ints:
    """Five keys a row: of its IDENTIFIER, its ADDRESS and its exact PLACE; of its AREA, which is
    the place or else such fields as the postcode; and of the HOME that its lasting fields describe.

    The first three are NO_KEY where the row has none. Row numbers are no identifiers.
    """
    keys = np.full((len(raw_features), 5), NO_KEY)
    if ids and schema.has_identifier and not is_row_number(ids):
        keys[:, IDENTIFIER] = text_keys(ids)
    if addresses:
        keys[:, ADDRESS] = address_keys(addresses)
    for position in sorted(schema.lasting, key=lambda position: schema.fields[position].name):
        field, values = schema.fields[position], raw_features[:, position]
        if field.levels:  # A level's number differs between versions, and its text does not.
            levels = np.r_[text_keys(field.levels), NO_KEY]
            values = levels[np.nan_to_num(values, nan=-1).astype(np.int64)]
        for column in [HOME, AREA] if field.describes == "area" else [HOME]:
            keys[:, column] = combine(keys[:, column], values)
    if schema.coordinates:
        north, east = raw_features.T[list(schema.coordinates)]
        places = np.where(np.isnan(north + east), NO_KEY, combine(north, east))
        keys[:, PLACE] = keys[:, AREA] = places
    return keys


def in_building(keys: Ints, days: Floats) -> Bools:
    """Whether each row's identifier, or else its address, or else its place, names several homes.

    That is so if different homes were sold there on one day, or several identifiers share it. An
    address is also a building's if it has many homes or areas, and a place if it has two homes.
    A row with none of the three counts as in a building.
    """
    by_id, by_address, by_place = (keys[:, c] != NO_KEY for c in (IDENTIFIER, ADDRESS, PLACE))
    sites = np.select([by_id, by_address], keys.T[:PLACE], keys[:, PLACE])
    shared = _distinct(combine(sites, days), keys[:, HOME]) > 1
    compared = HOME, IDENTIFIER, AREA
    for column, applies in ((ADDRESS, by_address & ~by_id), (PLACE, ~by_address & ~by_id)):
        if not applies.any():
            continue
        homes, owners, areas = (_distinct(keys[:, column], keys[:, c]) for c in compared)
        several = homes > 1
        if column == ADDRESS:
            several = (
                (homes > MAX_HOMES) | (areas > 1) | _mostly_buildings(keys[applies], days[applies])
            )
        shared |= applies & (several | (owners > 1))
    return np.asarray(np.isin(sites, sites[shared]) | ~(by_id | by_address | by_place))


def owner_keys(keys: Ints, in_building: Bools) -> Ints:
    """The key of each row's property. In a building it is that of the row's kind of home."""
    identifiers, addresses, homes = keys.T[[IDENTIFIER, ADDRESS, HOME]]
    by_address = np.where(in_building, combine(addresses, homes), addresses)
    return np.where(
        identifiers != NO_KEY, identifiers, np.where(addresses != NO_KEY, by_address, homes)
    )


def property_numbers(keys: Ints, days: Floats) -> Ints:
    """For each row, the first row of the same property. Each sale in a building stands alone.

    A row without an identifier belongs to the one that has its address, or else its place and home.
    """
    named, shared = keys[:, IDENTIFIER] != NO_KEY, in_building(keys, days)
    owners = np.where(shared & ~named, np.arange(len(keys)), owner_keys(keys, shared))
    by_address = keys[:, ADDRESS] != NO_KEY
    for column, seeking, known in ((ADDRESS, by_address, named), (HOME, ~by_address, by_address)):
        if len(rows := np.flatnonzero(seeking & ~named & ~shared)):
            others = np.flatnonzero(named | (known & ~shared))
            firsts = others[first_rows(owners[others])]
            matches = look_up(*sole_owners(keys[others, column], firsts), keys[rows, column])
            owners[rows[matches >= 0]] = owners[matches[matches >= 0]]
    return first_rows(owners)


def sole_owners(keys: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, each with its owner's number, or SHARED if it has several."""
    keys, owners = keys[keys != NO_KEY], owners[keys != NO_KEY]
    distinct, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    sole = owners[first]
    sole[slots[owners != sole[slots]]] = SHARED
    return distinct, sole


def look_up(distinct: Ints, owners: Ints, keys: Ints) -> Ints:
    """The owner of each of some keys, or UNKNOWN, from what `sole_owners` gave."""
    slots = slots_of(distinct, keys)
    return np.asarray(np.where(slots < 0, UNKNOWN, owners[slots]) if len(owners) else slots)


def slots_of(distinct: Ints, keys: Ints) -> Ints:
    """Where each key stands among some sorted ones, or UNKNOWN."""
    if not len(distinct):
        return np.full(len(keys), UNKNOWN)
    slots = distinct.searchsorted(keys)
    slots[distinct.take(slots, mode="clip") != keys] = UNKNOWN
    return slots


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


def first_rows(keys: Ints) -> Ints:
    """For each key, the first row that has it."""
    _, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    return first[slots]


def _distinct(groups: Ints, keys: Ints) -> Ints:
    """For each row, how many different keys the rows of its group have. NO_KEY is none."""
    is_new = (first_rows(combine(groups, keys)) == np.arange(len(keys))) & (keys != NO_KEY)
    firsts = first_rows(groups)
    return np.bincount(firsts[is_new], minlength=len(keys))[firsts]


def _mostly_buildings(keys: Ints, days: Floats) -> bool:
    """Whether the sales that share an address are seldom of the same home. Repeats count once."""
    keys = keys[occurrences(combine(keys[:, ADDRESS], keys[:, HOME], np.floor(days))) == 0]
    firsts = first_rows(keys[:, ADDRESS])
    same_home = (keys[:, HOME] == keys[firsts, HOME])[firsts != np.arange(len(keys))]
    return len(same_home) >= MIN_RESALES and bool(same_home.mean() < MIN_SAME_HOME)
