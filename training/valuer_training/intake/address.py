"""Finds the column of addresses, or the columns that make one up."""

import re
from collections.abc import Iterable

from valuer.model.market.addresses import STREET_WORDS, address_words
from valuer_training.intake.rules import Column
from valuer_training.intake.vocabulary import other_words, says, says_person

MOSTLY = 0.6  # The share of a column's cells that must look the part.
MIN_STREETS = 3

# The name of such a part has a word of the first topics, and none but those and the second.
_NUMBER = ("house_number", "counter"), ("street", "address", "house")
_PIECES = ("direction", "suffix"), ("street", "address", "house")
_UNIT = ("unit",), ("counter", "house_number", "address")


def find_address(columns: Iterable[Column]) -> tuple[str, ...]:
    """The names of an address's columns, in the table's order but with the unit last.

    That is one column of whole addresses, or a street with a house number; and perhaps a unit.
    """
    usable = [
        c for c in columns if c.counts and not (says_person(c.name) or says(c.name, "contact"))
    ]
    units = [c for c in usable if _is_part(c, *_UNIT) and not _is_area(c)][:1]
    named_first = sorted(usable, key=lambda column: not says(column.name, "address"))
    if whole := next(filter(_holds_addresses, named_first), None):
        return tuple(column.name for column in (whole, *units))
    streets = [c for c in usable if _holds_streets(c)][:1]
    numbers = [c for c in usable if _is_part(c, *_NUMBER) and _holds_house_numbers(c)][:1]
    if not (streets and numbers):
        return ()
    parts = [
        *streets,
        *numbers,
        *(c for c in usable if _is_part(c, *_PIECES) and says(c.name, "street")),
    ]
    return tuple(column.name for column in [*(c for c in usable if c in parts), *units])


def _is_part(column: Column, needed: tuple[str, ...], allowed: tuple[str, ...]) -> bool:
    return says(column.name, *needed) and not other_words(column.name, *needed, *allowed)


def _is_area(column: Column) -> bool:
    """A column `unit` may hold the unit of a measure, or count a building's flats."""
    return column.filled == len(column.cells) and len(column.counts) < 10


def _holds_addresses(column: Column) -> bool:
    if column.numbers > MOSTLY:
        return False
    if says(column.name, "address") and not says(column.name, "postcode", "counter", "identifier"):
        return column.share(_has_number_and_name) > MOSTLY
    # A street may have a number in its name, but few homes share an address.
    return column.distinct > 0.25 and column.share(_looks_like_address) > MOSTLY


def _holds_streets(column: Column) -> bool:
    named = says(column.name, "street") and not says(
        column.name, "counter", "house_number", "direction", "suffix"
    )
    return named and len(column.counts) >= MIN_STREETS and column.numbers < MOSTLY


def _holds_house_numbers(column: Column) -> bool:
    counts_rows = column.distinct == 1 and not says(
        column.name, "street", "address", "house", "house_number"
    )
    return not counts_rows and column.share(lambda text: text.strip()[:1].isdigit()) > MOSTLY


def _has_number_and_name(text: str) -> bool:
    return bool(re.search(r"\d", text) and re.search(r"[^\W\d]{2}", text) and "@" not in text)


def _looks_like_address(text: str) -> bool:
    words = address_words(text[:200])
    has_number = bool(re.search(r"\b\d+[A-Za-z]?\b", text[:200]))
    return 3 <= len(words) <= 12 and has_number and not STREET_WORDS.isdisjoint(words)
