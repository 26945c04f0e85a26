"""Finds the columns that hold people's names or their mailing addresses, which are never stored."""

import re

from valuer_training.intake.profile import ColumnProfile
from valuer_training.intake.vocabulary import WORDS, other_words, says, words

MAX_KINDS = 8  # Of people, such as a bank, a company or a family. More texts than this are names.
MIN_DISTINCT = 0.2  # Names seldom repeat, and a category that repeats so little says little.

_JOINED = re.compile(
    rf"\b({'|'.join(WORDS['person'] + WORDS['mail'])})(name|nm|addr|address|city|zip)"
)
_NAME = re.compile(r"[^\W\d_][^\d]*[ ,&][^\d]*")


def is_about_people(name: str) -> bool:
    """Whether a column's name is like `OWNER1`, `ownname`, `Mail City` or `last_name`."""
    spaced = _spaced(name)
    return says(spaced, "person", "mail") or (
        says(spaced, "name") and not other_words(spaced, "name")
    )


def holds_people(column: ColumnProfile) -> bool:
    """Whether a column is named for people, and holds their names or a part of their addresses.

    `owner_occupied` and `paperless_billing` do not. Among sales, a mere `name` is more often the
    property's.
    """
    if not is_about_people(column.name) or words(column.name) == ["name"]:
        return False
    if says(_spaced(column.name), "name", "address", "street", "postcode", "district", "state"):
        return True
    is_text = column.numbers <= 0.5 and column.dates <= 0.5
    return is_text and (column.levels > MAX_KINDS or column.distinct > 0.5)


def may_hold_people(column: ColumnProfile) -> bool:
    """Whether a column of a roll holds people, by its name or else by its cells: seldom repeated,
    and of several words without a digit."""
    if holds_people(column) or words(column.name) == ["name"]:
        return True
    if len(column.counts) <= MAX_KINDS or says(column.name, "district", "street"):
        return False
    return column.distinct > MIN_DISTINCT and column.share(_NAME.fullmatch) > 0.5


def _spaced(name: str) -> str:
    return _JOINED.sub(r"\1 \2 ", " ".join(words(re.sub(r"\d+", " ", name))))
