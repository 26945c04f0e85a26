"""Works out, from its name and its cells, what one column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from valuer.schema import Kind, level_key
from valuer.tables.cells import Cell, is_blank, text_of
from valuer.tables.dates import whole_date
from valuer.tables.numbers import readings

# Why a column is an identifier, from the best reason to take it for the property's to the worst.
NAMED, OWN_TEXT, OWN_NUMBER, COUNTER = IDENTIFYING = (
    "its name says so, and few rows share a value",
    "nearly every row has a text of its own",
    "nearly every row has a long number of its own",
    "it numbers the rows",
)
SAMPLE = 2_000  # Filled cells that are looked at to tell numbers, dates and words apart.
MOSTLY_UNIQUE = 0.9

_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_IDENTIFIERS = {"id", "pid", "pin", "uuid", "guid", "key", "apn", "mls", "ref", "unnamed"}
_COUNTERS = {"no", "nr", "number", "order", "row", "rownames"}
_POSTCODES = {"zip", "zipcode", "postcode", "postal", "postalcode", "plz", "fips"}


class Guess(NamedTuple):
    role: Kind | Literal["identifier", "left out"]
    reason: str


def words(name: str) -> list[str]:
    """`customerID` and `Customer id` both have the words customer and id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def guess_kind(name: str, cells: Sequence[Cell]) -> Guess:
    """Number, date or category, whatever use the column may be."""
    counts = _filled(cells)
    sample = list(counts.items())[:: len(counts) // SAMPLE + 1]
    total = sum(count for _, count in sample)
    numbers = sum(count for text, count in sample if readings(text))
    dates = sum(n for text, n in sample if whole_date(text, True) or whole_date(text, False))
    if dates * 2 > total and (dates == total or numbers * 2 <= total):
        return Guess("date", "its cells are dates")
    if numbers * 2 <= total:
        return Guess("category", f"{len(set(map(level_key, counts))):,} distinct texts")
    if _POSTCODES.intersection(words(name)):
        return Guess("category", "its name says that it is a postcode")
    if _are_codes(list(counts)) and not {"month", "day", "hour"}.intersection(words(name)):
        return Guess("category", "its leading zeros mark codes")
    return Guess(
        "number", "its cells are numbers" if numbers == total else "most cells are numbers"
    )


def guess_role(name: str, cells: Sequence[Cell]) -> Guess:
    """As `guess_kind`, but it also knows a column that cannot help a fit."""
    counts = _filled(cells)
    if not counts:
        return Guess("left out", "it is all blank")
    guess = guess_kind(name, cells)
    if len(counts) <= SAMPLE and len(set(map(level_key, set(map(text_of, cells))))) == 1:
        return Guess("left out", "it is constant")
    if not name.strip():
        return Guess("left out", "it has no name")
    if guess.role != "date" and (why := _identifies(name, counts, guess)):
        return Guess("identifier", why)
    return guess


def is_row_number(texts: Sequence[str]) -> bool:
    """Whether the texts count the rows, from 0 or 1, in any order and with a few gaps."""
    if len(texts) < 10 or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return False
    numbers = set(map(int, texts))
    return len(numbers) == len(texts) and min(numbers) <= 1 and max(numbers) <= 1.02 * len(texts)


def _filled(cells: Sequence[Cell]) -> dict[str, int]:
    counts = Counter(map(text_of, cells))
    return {text: count for text, count in counts.items() if not is_blank(text)}


def _are_codes(texts: list[str]) -> bool:
    bare = [text.strip() for text in texts]
    return all(map(str.isdecimal, bare)) and any(len(t) > 2 and t[0] == "0" for t in bare)


def _identifies(name: str, counts: dict[str, int], guess: Guess) -> str | None:
    rows, texts, named = sum(counts.values()), [text.strip() for text in counts], words(name)
    unique = len(counts) >= MOSTLY_UNIQUE * rows
    if rows == len(counts) and is_row_number(texts):
        return COUNTER
    if guess.role == "number" and any(_FRACTION.fullmatch(text) for text in texts):
        return None
    if _IDENTIFIERS.intersection([*named[-1:], *named[:1]]) and len(counts) * 4 > rows:
        return NAMED
    if named[-1:] == ["address"] and len(counts) * 8 > rows:
        return NAMED
    if unique and rows >= 10 and (named == ["index"] or _COUNTERS.intersection(named[-1:])):
        return NAMED
    if unique and rows >= 20 and guess.role == "category" and not _POSTCODES.intersection(named):
        return OWN_TEXT
    if unique and rows >= 20 and all(text.isdecimal() and len(text) >= 10 for text in texts):
        return OWN_NUMBER
    return None


def spellings(cells: Sequence[Cell]) -> tuple[str, ...]:
    """The distinct categories in sorted order, each as it is most often spelled."""
    levels: dict[str, str] = {}
    counts = Counter(" ".join(text_of(cell).split()) for cell in cells)
    for text in sorted(filter(None, counts), key=lambda text: (-counts[text], text)):
        levels.setdefault(level_key(text), text)
    if all(key.isdecimal() and len(key) < 100 for key in levels):
        return tuple(levels[key] for key in sorted(levels, key=int))
    return tuple(sorted(levels.values()))
