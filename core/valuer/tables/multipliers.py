"""The words that multiply a number, such as `thousand`, `Mio` and `万`."""

import math
import re
from collections import defaultdict
from functools import cache

from valuer.tables.calendar_names import LANGUAGES
from valuer.tables.cells import Cell, is_blank, text_of

MAX_MULTIPLIER = 1e9
MIN_LETTERS = 3  # The CLDR's shorter abbreviations, such as `t` and `mi`, are units as often.

# The usual ones, which need no library loaded, and those of listings that the CLDR lacks.
_COMMON = {
    word: times
    for times, words in {
        1e3: "k mil tsd tkr 千",
        1e5: "lakh lakhs lac lacs",
        1e6: "mn mkr",
        1e7: "cr crore crores",
        1e9: "bn",
    }.items()
    for word in words.split()
}
# Beside no currency, these are metres, litres, miles, or part of a code.
_OF_MONEY = {"m": 1e6, "l": 1e5, "b": 1e9, "mi": 1e6, "jt": 1e6}
_MIL_IS_A_MILLION = ("kč", "czk", "lei", "ron", "£", "gbp")  # In Spanish and Portuguese it is not.


def multiplier(word: str, currency: str | None = None) -> float | None:
    """What a word multiplies by, beside any currency; or None if it is no number word."""
    folded = word.casefold()
    if folded == "m" and currency and currency.casefold().startswith("rp"):
        return 1e9  # Indonesian: miliar.
    if word == "M" or (currency and folded in _OF_MONEY):
        return _OF_MONEY[folded]
    if folded == "mil" and currency and currency.casefold() in _MIL_IS_A_MILLION:
        return 1e6
    if len(word) == 2 and word[0] in "千천" and (times := multiplier(word[1])):  # As in 3千万.
        return 1e3 * times
    return _COMMON.get(folded) or _number_words().get(folded)


def unit_multiplier(cell: Cell) -> float:
    """What a cell of a column of units, such as `Lac`, multiplies a price by: 1 if it is blank, and
    NaN if it is no number word."""
    if is_blank(cell):
        return 1.0
    return multiplier(text_of(cell).strip(" ."), currency="¤") or math.nan


@cache
def _number_words() -> dict[str, float]:
    """From Babel's copy of the CLDR. A word of two meanings is left out."""
    from babel import Locale  # Slow, and most tables never need it.

    meanings = defaultdict[str, set[float]](set)
    for locale in map(Locale.parse, [*LANGUAGES.split(), "zh_Hant", "ar"]):
        for by_plural in locale.compact_decimal_formats.values():
            for number, form in (pair for forms in by_plural.values() for pair in forms.items()):
                if zeros := form.pattern.count("0"):
                    word = re.sub(r"[0'.\s]", "", form.pattern).casefold()
                    meanings[word].add(10.0 ** (len(number) - zeros))
    return {
        word: min(meant)
        for word, meant in meanings.items()
        if len(meant) == 1 and min(meant) <= MAX_MULTIPLIER
        if len(word) >= MIN_LETTERS or not word.isascii()
    }
