"""Works out, from its name and its cells, what one column holds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from valuer.model.market.identity import is_row_number
from valuer.schemas.fields import level_key
from valuer.tables.cells import Cell, is_blank, text_of
from valuer.tables.dates import period_date, whole_date
from valuer.tables.numbers import (
    MAX_NUMBER_LENGTH,
    has_currency,
    parse_candidates,
    parse_worded,
    split_worded,
)
from valuer_training.data.events import Role
from valuer_training.intake.names import (
    ADDRESS,
    COUNTER,
    IDENTIFIER,
    MEASURE,
    PHONE,
    POSTCODE,
    PROPERTY,
    SALE,
    says,
    says_code,
    words,
)

SAMPLE = 500  # Distinct cells that are looked at to tell numbers, dates and words apart.
MOSTLY_UNIQUE, OFTEN_UNIQUE = 0.9, 0.5
SHARED_WORD = 0.1  # The share of cells that must hold a word for it to be dropped from numbers.
MAX_SHARED_WORDS = 4
FEW_VALUES = 12
MAX_ROWS_OF_A_DEED = 20  # On average, in a register that has a row for each parcel.

_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_SPREADSHEET_DAY = re.compile(r"[34]\d{4}(\.\d+)?")  # From 1982 to 2036.
_CODE = re.compile(r"\d+[A-Za-z]{1,2}|[A-Za-z]{1,2}-?\d+[A-Za-z]?")
_CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|(https?://|www\.)\S+|(\+\d|\(\d{2,4}\))[\d\s().-]{7,}")
_PHONE = re.compile(r"[+(\d][\d\s()./-]{6,}")


class Guess(NamedTuple):
    role: Role
    reason: str


def filled_counts(cells: Sequence[Cell]) -> dict[str, int]:
    """How often each text that is not blank occurs."""
    counts = Counter(cells if set(map(type, cells)) <= {str} else map(text_of, cells))
    return {text: count for text, count in counts.items() if not is_blank(text)}


def _sample(counts: Mapping[str, int]) -> dict[str, int]:
    """The commonest texts and a spread of the rest, whose counts are scaled to stand for all."""
    if len(counts) <= 2 * SAMPLE:
        return dict(counts)
    ranked = sorted(counts, key=counts.__getitem__, reverse=True)
    step = len(ranked) // SAMPLE
    return {t: counts[t] for t in ranked[:SAMPLE]} | {
        t: counts[t] * step for t in ranked[SAMPLE::step]
    }


def _share(sample: Mapping[str, int], test: Callable[[str], object]) -> float:
    return sum(count for text, count in sample.items() if test(text)) / (sum(sample.values()) or 1)


def shared_words(counts: Mapping[str, int]) -> tuple[str, ...] | None:
    """The words to drop from a column's numbers, or None if `parse_worded` would read no more."""
    texts = {
        text: n for text, n in counts.items() if not text.lstrip("-").replace(".", "").isdecimal()
    }
    sample = {text: n for text, n in _sample(texts).items() if not parse_candidates(text)}
    scale, seen = sum(sample.values()), Counter[str]()
    for text, count in sample.items():
        amounts, others = split_worded(text[:MAX_NUMBER_LENGTH])
        seen.update(dict.fromkeys(others if amounts else (), count))
    common = [
        word
        for word, count in seen.most_common(MAX_SHARED_WORDS)
        if count >= max(SHARED_WORD * scale, 3)
    ]
    found = tuple(sorted(word for word in common if word.isalpha()))
    return found if any(parse_worded(text, found) for text in sample) else None


def guess_kind(name: str, counts: Mapping[str, int], *, is_target: bool = False) -> Guess:
    """Number, date or category, whatever use the column may be."""
    sample = _sample(counts)
    numbers = _share(sample, parse_candidates)
    dates = _share(sample, lambda text: whole_date(text, True) or whole_date(text, False))
    if dates > 0.5 and (dates == 1 or numbers <= 0.5):
        return Guess(Role.DATE, "its cells are dates")
    if numbers <= 0.5 and not says_code(name) and _share(sample, period_date) > 0.9:
        return Guess(Role.DATE, "its cells are months or quarters")
    only_of_sale = words(name) and set(words(name)) <= SALE | {"date", "of", "on"}
    if only_of_sale and _share(sample, _SPREADSHEET_DAY.fullmatch) == 1:
        return Guess(Role.DATE, "its name says so, and its cells are a spreadsheet's day numbers")
    if numbers < 1 and not is_target and _have_codes(sample):
        return Guess(Role.CATEGORY, "it holds codes of digits and letters")
    if numbers <= 0.5:
        if _are_worded_numbers(name, sample, is_target):
            return Guess(Role.NUMBER, "its cells are numbers with words, or ranges")
        return Guess(Role.CATEGORY, f"{len(set(map(level_key, counts))):,} distinct texts")
    if says(name, POSTCODE):
        return Guess(Role.CATEGORY, "its name says that it is a postcode")
    if _have_leading_zeros(counts) and not says(name, {"month", "day", "hour"}):
        return Guess(Role.CATEGORY, "its leading zeros mark codes")
    return Guess(Role.NUMBER, "its cells are numbers" if numbers == 1 else "most cells are numbers")


def guess_role(name: str, cells: Sequence[Cell]) -> Guess:
    """As `guess_kind`, but it also knows an identifier, and a column that cannot help a fit."""
    if not (counts := filled_counts(cells)):
        return Guess(Role.LEFT_OUT, "it is all blank")
    if len(counts) <= FEW_VALUES and len(set(map(level_key, set(map(text_of, cells))))) == 1:
        return Guess(Role.LEFT_OUT, "it is constant")
    if not name.strip():
        return Guess(Role.LEFT_OUT, "it has no name")
    if _share(_sample(counts), (_PHONE if says(name, PHONE) else _CONTACT).fullmatch) > 0.5:
        return Guess(Role.LEFT_OUT, CONTACTS)
    guess = guess_kind(name, counts)
    if guess.role != Role.DATE and (why := _identifies(name, counts, guess)):
        return Guess(Role.IDENTIFIER, why)
    return guess


CONTACTS = "it holds e-mail addresses, telephone numbers or links"


def _have_leading_zeros(texts: Collection[str]) -> bool:
    bare = [text.strip() for text in texts]
    return all(map(str.isdecimal, bare)) and any(len(t) > 2 and t[0] == "0" for t in bare)


def _have_codes(sample: Mapping[str, int]) -> bool:
    """Whether whole numbers stand among the likes of 125B, whose letters are no unit."""
    codes = {
        text: n
        for text, n in sample.items()
        if _CODE.fullmatch(text) and not parse_candidates(text)
    }
    endings = {text.lstrip("0123456789") for text in codes}
    plain = _share(sample, lambda text: text.isdecimal() or text in codes)
    is_unit = all(len(ending) > 1 or ending in "kKMm" for ending in endings) and len(endings) <= 2
    return plain > 0.9 and _share(sample, codes.get) >= 0.02 and len(codes) > 1 and not is_unit


def _are_worded_numbers(name: str, sample: Mapping[str, int], is_target: bool) -> bool:
    """A word before the number, as in `Zone 3`, marks a label, unless the number is money."""
    if says(name, ADDRESS) or (dropped := shared_words(sample)) is None:
        return False

    def is_amount(text: str) -> bool:
        leads = text.lstrip()[:1].isdigit() and not _have_codes({text: 1, f"1{text}": 1})
        return bool(parse_worded(text, dropped)) and (
            leads or has_currency(text) or (is_target and len(sample) > FEW_VALUES)
        )

    share = _share(sample, is_amount)
    return share == 1 or (share > (0.5 if is_target else 0.8) and len(sample) > FEW_VALUES)


def _identifies(name: str, counts: Mapping[str, int], guess: Guess) -> str | None:
    rows, texts, named = sum(counts.values()), [text.strip() for text in counts], words(name)
    distinct, is_number = len(counts) / rows, guess.role == Role.NUMBER
    if rows == len(counts) and is_row_number(texts):
        return "it numbers the rows"
    if is_number and (says(name, MEASURE) or any(_FRACTION.fullmatch(text) for text in texts)):
        return None
    by_name = IDENTIFIER.intersection([*named[-1:], *named[:1]]) and distinct > 1 / 4
    by_name = by_name or (ADDRESS.intersection(named[-1:]) and distinct > 1 / 8)
    counting = named == ["index"] or COUNTER.intersection(named[-1:])
    if by_name or (counting and distinct >= MOSTLY_UNIQUE and rows >= 10):
        return "its name says so, and few rows share a value"
    only_of_sale = says_code(name) and set(named) - IDENTIFIER - COUNTER <= SALE
    if only_of_sale and says(name, SALE) and len(counts) >= max(10, rows / MAX_ROWS_OF_A_DEED):
        return "its name says so"
    # A property that is sold again repeats, so fewer rows need be distinct if there are many.
    if rows < 20 or distinct < (
        OFTEN_UNIQUE if rows >= 2_000 or says(name, PROPERTY) else MOSTLY_UNIQUE
    ):
        return None
    if guess.role == Role.CATEGORY and not says(name, POSTCODE):
        return "few rows share a text"
    long = _share(
        counts, lambda text: text.isdecimal() and len(text) >= (6 if says(name, PROPERTY) else 10)
    )
    return "few rows share a long number" if long > 0.95 else None


def category_levels(cells: Sequence[Cell]) -> tuple[str, ...]:
    """The distinct categories in sorted order, each as it is most often spelled."""
    levels: dict[str, str] = {}
    counts = Counter(" ".join(text_of(cell).split()) for cell in cells)
    for text in sorted(filter(None, counts), key=lambda text: (-counts[text], text)):
        levels.setdefault(level_key(text), text)
    if all(key.isdecimal() and len(key) < 100 for key in levels):
        return tuple(levels[key] for key in sorted(levels, key=int))
    return tuple(sorted(levels.values()))
