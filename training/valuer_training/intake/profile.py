"""What one column's cells are like. Each fact is worked out once, when a rule first asks."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

from valuer.schemas.fields import category_key, level_key
from valuer.tables.cells import Cell, is_blank, text_of
from valuer.tables.dates import DIGIT_PATTERNS, compact_month, digits_date, whole_date
from valuer.tables.numbers import (
    MAX_NUMBER_LENGTH,
    has_currency,
    parse_candidates,
    parse_worded,
    split_worded,
)
from valuer_training.intake.vocabulary import says_blank

SAMPLE = 500  # Distinct cells that are looked at to tell numbers, dates and words apart.
SHARED_WORD = 0.1  # The share of cells that must hold a word for it to be dropped from numbers.
MAX_SHARED_WORDS = 4
FEW_VALUES = 12
NEARLY_ALL = 0.95
MIN_LEVEL_ROWS = 3  # A word in fewer rows may be a typing error.

_DIGIT = re.compile(r"\d")
_ENDS_AS_LABEL = re.compile(r"(?<![\dmt.,])\d+ ?[A-Za-z]?\W*$")
_SPREADSHEET_DAY = re.compile(r"[34]\d{4}(\.\d+)?")  # From 1982 to 2036.
_CODE = re.compile(r"\d+[A-Za-z]{1,2}|[A-Za-z]{1,2}-?\d+[A-Za-z]?")


class ColumnProfile:
    """`counts` says how often each text that is not blank occurs, and `filled` is their sum."""

    def __init__(self, name: str, cells: Sequence[Cell], *, is_target: bool = False) -> None:
        self.name, self.cells, self.is_target = name, cells, is_target
        counts = Counter(cells if set(map(type, cells)) <= {str} else map(text_of, cells))
        self.counts = {str(text): count for text, count in counts.items() if not is_blank(text)}
        self.filled = sum(self.counts.values())
        self.distinct = len(self.counts) / (self.filled or 1)  # Texts for each filled cell.
        few = len(self.counts) <= FEW_VALUES
        self.is_constant = few and len({level_key(text_of(text)) for text in counts}) == 1

    @cached_property
    def words(self) -> dict[str, int]:
        """The counts of the texts that have no digit."""
        return {text: count for text, count in self.counts.items() if not _DIGIT.search(text)}

    @cached_property
    def blank_words(self) -> set[str]:
        """The words that stand for a blank among numbers or dates: those known to, or else the
        commonest word among very many of them."""
        if not self.words or not (others := len(self.counts) - len(self.words)):
            return set()
        known = set(filter(says_blank, self.words))
        return known or (
            {max(self.words, key=self.words.__getitem__)} if others > FEW_VALUES else set()
        )

    @cached_property
    def _sample(self) -> dict[str, int]:
        blanks = self.blank_words
        return _sample({text: count for text, count in self.counts.items() if text not in blanks})

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the filled cells that pass a test, as a sample shows it. `blank_words` do
        not count."""
        return _share(self._sample, test)

    @cached_property
    def numbers(self) -> float:
        """The share of the filled cells that are numbers."""
        return self.share(parse_candidates)

    @cached_property
    def dates(self) -> float:
        """The share of the filled cells that are dates, with the day or the month first."""
        return self.share(lambda text: whole_date(text, True) or whole_date(text, False))

    @cached_property
    def has_day_numbers(self) -> bool:
        """Whether the cells could be a spreadsheet's numbers for days."""
        return self.share(_SPREADSHEET_DAY.fullmatch) == 1

    @cached_property
    def digit_pattern(self) -> str | None:
        """The one of DIGIT_PATTERNS that makes dates of the cells, over a far shorter time than any
        other does. None if there is none, or if they are dates of another form."""
        if self.dates > 0.5 or self.has_day_numbers or self.share(compact_month) > NEARLY_ALL:
            return None
        spans = {}
        for pattern in DIGIT_PATTERNS if self.share(str.isdecimal) > NEARLY_ALL else ():
            read = partial(digits_date, pattern=pattern)
            if self.share(read) > NEARLY_ALL:
                days = sorted(filter(None, map(read, self._sample)))
                spans[pattern] = days[-1 - len(days) // 20] - days[len(days) // 20]
        likely = [pattern for pattern, span in spans.items() if span <= 2 * min(spans.values())]
        return likely[0] if len(likely) == 1 else None

    @cached_property
    def levels(self) -> int:
        """How many categories the cells would make."""
        return len(set(map(category_key, self.counts)))

    @cached_property
    def shared_words(self) -> tuple[str, ...] | None:
        """The words to drop from its numbers, or None if `parse_worded` would read no more."""
        counts = self.counts.items()
        texts = {t: n for t, n in counts if not t.lstrip("-").replace(".", "").isdecimal()}
        sample = {text: n for text, n in _sample(texts).items() if not parse_candidates(text)}
        least, seen = max(SHARED_WORD * sum(sample.values()), 3), Counter[str]()
        for text, count in sample.items():
            amounts, others = split_worded(text[:MAX_NUMBER_LENGTH])
            seen.update(dict.fromkeys(others if amounts else (), count))
        common = [word for word, count in seen.most_common(MAX_SHARED_WORDS) if count >= least]
        dropped = tuple(sorted(word for word in common if word.isalnum()))
        return dropped if any(parse_worded(text, dropped) for text in sample) else None

    def has_leading_zeros(self) -> bool:
        """Whether all cells are digits, and some are padded as codes are."""
        bare = [text.strip() for text in self.counts]
        return all(map(str.isdecimal, bare)) and any(len(t) > 2 and t[0] == "0" for t in bare)

    def has_codes(self) -> bool:
        """Whether whole numbers stand among the likes of 125B, whose letters are no unit."""
        return _have_codes(self._sample)

    def has_named_levels(self) -> bool:
        """Whether a few numbers stand among recurring words, as 0 does among Oak and Tile."""
        numbers, words = len(self.counts) - len(self.words), self.words.keys() - self.blank_words
        recurring = [self.words[word] for word in words if self.words[word] >= MIN_LEVEL_ROWS]
        is_common = sum(recurring) >= SHARED_WORD * self.filled
        return numbers <= FEW_VALUES and len(recurring) >= min(numbers, 2) and is_common

    def has_worded_numbers(self) -> bool:
        """A word before the number, as in `Zone 3`, marks a label, unless the number is money, or
        takes many values and has a unit after it."""
        if (dropped := self.shared_words) is None:
            return False
        many = len(self._sample) > FEW_VALUES

        def is_amount(text: str) -> bool:
            leads = text.lstrip()[:1].isdigit() and not _have_codes({text: 1, f"1{text}": 1})
            is_money = has_currency(text) or (self.is_target and many)
            has_unit = many and len(dropped) <= 2 and not _ENDS_AS_LABEL.search(text)
            return bool(parse_worded(text, dropped)) and (leads or is_money or has_unit)

        share = self.share(is_amount)
        return share == 1 or (share > (0.5 if self.is_target else 0.8) and many)


def category_levels(cells: Sequence[Cell]) -> tuple[str, ...]:
    """The distinct categories in sorted order, each as it is most often spelled."""
    levels: dict[str, str] = {}
    counts = Counter(" ".join(text_of(cell).split()) for cell in cells)
    for text in sorted(filter(None, counts), key=lambda text: (-counts[text], text)):
        levels.setdefault(category_key(text), text)
    if all(key.isdecimal() and len(key) < 100 for key in levels):
        return tuple(levels[key] for key in sorted(levels, key=int))
    return tuple(sorted(levels.values()))


def _sample(counts: Mapping[str, int]) -> dict[str, int]:
    """The commonest texts and a spread of the rest, whose counts are scaled to stand for all."""
    if len(counts) <= 2 * SAMPLE:
        return dict(counts)
    ranked = sorted(counts, key=counts.__getitem__, reverse=True)
    step = len(ranked) // SAMPLE
    rest = {text: counts[text] * step for text in ranked[SAMPLE::step]}
    return {text: counts[text] for text in ranked[:SAMPLE]} | rest


def _share(sample: Mapping[str, int], test: Callable[[str], object]) -> float:
    return sum(count for text, count in sample.items() if test(text)) / (sum(sample.values()) or 1)


def _have_codes(sample: Mapping[str, int]) -> bool:
    codes = {t: n for t, n in sample.items() if _CODE.fullmatch(t) and not parse_candidates(t)}
    endings = {text.lstrip("0123456789") for text in codes}
    plain = _share(sample, lambda text: text.isdecimal() or text in codes)
    is_unit = all(len(ending) > 1 or ending in "kKMm" for ending in endings) and len(endings) <= 2
    return plain > 0.9 and _share(sample, codes.get) >= 0.02 and len(codes) > 1 and not is_unit
