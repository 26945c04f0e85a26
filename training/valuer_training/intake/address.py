"""Finds the column of addresses, or the columns that make one up."""

import re
from collections.abc import Iterable, Sequence

from valuer.model.market.addresses import STREET_WORDS, address_words
from valuer_training.intake.people import is_about_people
from valuer_training.intake.rules import Column
from valuer_training.intake.vocabulary import WORDS, other_words, says, words

MOSTLY = 0.6  # The share of a column's cells that must look the part.
MIN_STREETS = 3
MAX_APART = 3  # A street's direction or suffix stands within so many columns of its name.

_PARTS = "street", "house_number", "counter", "unit", "direction", "suffix", "house"
_OF_ADDRESS = "address", "site", *_PARTS
_STEMS, _ENDINGS = ("|".join(w for t in ts for w in WORDS[t]) for ts in (_OF_ADDRESS[:3], _PARTS))
_JOINED = re.compile(rf"\b({_STEMS}|house)({_ENDINGS})\b")


def find_address(columns: Iterable[Column]) -> tuple[str, ...]:
    """The names of an address's columns, in the table's order but with the unit last.

    That is one column of whole addresses, or the parts of a street with a house number; and perhaps
    a unit. A column whose name says more, as `Agent Address` does, is the last resort.
    """
    usable = [column for column in columns if column.counts and not is_about_people(column.name)]
    units = [c for c in usable if _is_named(c, "unit") and not _is_count_or_measure(c)][:1]
    whole = [column for column in usable if _holds_addresses(column)]
    plain = [column for column in whole if not other_words(_spaced(column.name), *_OF_ADDRESS)]
    if not (parts := plain[:1] or _street_parts(usable) or whole[:1]):
        return ()
    return tuple(dict.fromkeys(column.name for column in [*parts, *units]))


def names_area(name: str) -> bool:
    """Whether a part of an address is, by its name, the street, the town or the postcode."""
    return _is_street(name) or (says(name, "postcode", "district") and not says(name, "street"))


def _is_street(name: str) -> bool:
    """Whether a column's name is that of a street, and not of its number, direction or suffix."""
    spaced = _spaced(name)
    return says(spaced, "street") and not says(spaced, *_PARTS[1:-1])


def _street_parts(columns: Sequence[Column]) -> list[Column]:
    streets = (c for c in columns if _is_street(c.name) and len(c.counts) >= MIN_STREETS)
    street = next((column for column in streets if column.numbers < MOSTLY), None)
    number = next(filter(_holds_house_numbers, columns), None)
    if not (street and number):
        return []
    place = columns.index(street)
    near = columns[max(place - MAX_APART, 0) : place + MAX_APART + 1]
    return [c for c in columns if c in (street, number) or (c in near and _is_street_affix(c))]


def _spaced(name: str) -> str:
    """A column's name with its words apart: ADRNO is adr no."""
    return _JOINED.sub(r"\1 \2", " ".join(words(name)))


def _is_named(column: Column, *topics: str) -> bool:
    """Whether a name has a word of these topics, and no word that is not of an address."""
    name = _spaced(column.name)
    return says(name, *topics) and not other_words(name, *_OF_ADDRESS)


def _is_count_or_measure(column: Column) -> bool:
    """A column `unit` may hold the unit of a measure, or count a building's flats."""
    return column.filled == len(column.cells) and len(column.counts) < 10


def _is_street_affix(column: Column) -> bool:
    """Whether a column holds a street's direction or its kind, as NE and AVE are."""

    def is_affix(text: str) -> bool:
        its_words = {*address_words(text[:20])}
        return bool(its_words) and (its_words <= {*"nsew"} or its_words <= STREET_WORDS)

    return _is_named(column, "direction", "suffix") and column.share(is_affix) > MOSTLY


def _holds_addresses(column: Column) -> bool:
    name = _spaced(column.name)
    if column.numbers > MOSTLY:
        return False
    if says(name, "address") and not says(name, "postcode", "identifier", *_PARTS[:-1]):
        return column.share(_has_number_and_name) > MOSTLY
    # A street may have a number in its name, but few homes share an address.
    return column.distinct > 0.25 and column.share(_looks_like_address) > MOSTLY


def _holds_house_numbers(column: Column) -> bool:
    if not _is_named(column, "house_number", "counter") or says(_spaced(column.name), "unit"):
        return False
    counts_rows = column.distinct == 1 and not other_words(column.name, "counter")
    return not counts_rows and column.share(lambda text: text.strip()[:1].isdigit()) > MOSTLY


def _has_number_and_name(text: str) -> bool:
    return bool(re.search(r"\d", text) and re.search(r"[^\W\d]{2}", text) and "@" not in text)


def _looks_like_address(text: str) -> bool:
    its_words = address_words(text[:200])
    has_number = bool(re.search(r"\b\d+[A-Za-z]?\b", text[:200]))
    return 3 <= len(its_words) <= 12 and has_number and not STREET_WORDS.isdisjoint(its_words)
