"""Reads numbers as people write them: `$344,700`, `344 700 zł`, `1.250.000,50`."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats
from valuer.schemas.fields import MAX_NUMBER, Mark
from valuer.tables.cells import Cell, FormatVotes, count_votes, is_blank
from valuer.tables.multipliers import multiplier

MAX_NUMBER_LENGTH = 400

_CURRENCY = (
    r"(?:[A-Z]{0,3}\$|[£¢¥€₹₩₽₺₪₫₱₴₦฿元円원]|z[łl]|kr\.?|Kč|Ft|lei|R[sp]\.?|Fr\.?|"
    r"USD|EUR|GBP|PLN|CHF|SEK|NOK|DKK|CZK|HUF|RON|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|ZAR|TWD|RUB)"
)
_AREA = r"(?:[mм][²2]|㎡|ft[²2]|sq\.? ?(?:m|ft)\.?)"
_FORMATTED_NUMBER = re.compile(
    rf"(?P<sign>[-+−–]?)\s*(?P<before>{_CURRENCY})?\s*(?P<inner>[-−–]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?[.,]?)(?P<power>e[-+]?[0-9]+)?"
    rf"\s*(?P<after>{_CURRENCY}|{_AREA}|%|(?<=[.,])-)?",
    re.IGNORECASE,
)
_DIGITS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,'’\s]\d{2,3})*[,'’\s]\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.'’\s]\d{2,3})*[.'’\s]\d{3})(,\d*)?"),
}
_BARE_NUMBER = re.compile(
    r"(?P<whole>\d{1,20})|(?P<grouped>[1-9]\d{0,2}\.\d{3})|\d{1,20}\.\d{1,20}", re.ASCII
)
_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}  # As East Asian keyboards type.
_SURE_POINT = re.compile(r"\0-?\d+\.(?:\d{1,2}|\d{4,})(?=\0)")
_GROUP = re.compile(r"\.\d{3}(?!\d)")

_CURRENCY_SIGN = re.compile(rf"(?<![A-Za-z]){_CURRENCY}(?![A-Za-z])", re.IGNORECASE)
_AREA_UNIT = re.compile(rf"(?<![A-Za-z]){_AREA}(?!\w)", re.IGNORECASE)
_PER = re.compile(r"/ ?(?=[^\W\d_]\w|[^\W\x00-\x7f]|㎡)")  # As in kr/m², but not 12/A.
_NUMBER_RUN = re.compile(r"([0-9](?:[0-9.,'’\s]*[0-9])?)")
_WORD = re.compile(r"[^\W0-9_]+|[-–—~〜/<>+]")
_YEARS_AND_MONTHS = re.compile(
    r"(\d{1,3}) ?y(?:ea)?rs?,?(?: (\d\d?) ?m[a-z]*)?", re.IGNORECASE | re.ASCII
)
_FRACTION_OR_MORE = re.compile(r"(\d{1,3})(?: ?\+|[ -]([1-3])/([24]))", re.ASCII)
_AREA_NAMES = dict.fromkeys(
    ("m²", "m2", "㎡", "м²", "м2", "sqm", "sqmt", "squaremetres", "squaremeters"), "m²"
)
_AREA_NAMES |= dict.fromkeys(("ft²", "ft2", "sqft", "squarefeet"), "sq ft")
_RANGE_JOINERS = [
    [word] for word in ("-", "–", "—", "~", "〜", "to", "bis", "à", "a", "do", "till")
]

Amount = list[tuple[str, float]]  # Digits with their multipliers, which add up, as in 1億920万.


class Numbers(NamedTuple):
    """A column's values. Both blanks and `unparsed`, the cells that are no number, are NaN."""

    values: Floats
    unparsed: Bools


def parse_candidates(text: str) -> dict[Mark, float]:
    """The value of a text under each decimal mark with which it makes sense."""
    if plain := _BARE_NUMBER.fullmatch(text):  # The quick way, for most cells.
        if plain["whole"] or plain["grouped"]:
            return {".": float(text), ",": float(text.replace(".", ""))}
        return {".": float(text)}
    text = text.strip().translate(_FULL_WIDTH)
    bracketed = text.startswith("(") and text.endswith(")")  # An accountant's minus.
    match = len(text) <= MAX_NUMBER_LENGTH and _FORMATTED_NUMBER.fullmatch(
        text[1:-1] if bracketed else text
    )
    if not match or (match["sign"] and match["inner"]):
        return {}
    sign = -1 if bracketed or (match["sign"] + match["inner"]) not in ("", "+") else 1
    by_mark = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            bare = re.sub(rf"[^0-9{mark}]", "", match["digits"]).replace(",", ".")
            by_mark[mark] = sign * float(bare + (match["power"] or ""))
    if len(by_mark) == 2 and by_mark["."] != by_mark[","] and match["before"] in ("$", "£", "US$"):
        return {".": by_mark["."]} if "," in match["digits"] else by_mark
    return by_mark


def area_unit(text: str) -> str | None:
    """`m²` or `sq ft`, for any spelling of either alone or after a number."""
    bare = "".join(text.casefold().replace(".", "").split()).lstrip("0123456789,'-–")
    return _AREA_NAMES.get(bare)


def unit_of(text: str) -> str | None:
    """What a number measures, as far as its text says: an area, a percentage or its last word."""
    text = text.strip()[:MAX_NUMBER_LENGTH]
    if unit := _AREA_UNIT.search(text):
        return area_unit(unit[0])
    words = [word.removesuffix("s") for word in split_worded(text)[1] if word.isalpha()]
    return "%" if text.endswith("%") else words[-1] if words and text[-1].isalpha() else None


def parse_worded(text: str, words: Collection[str]) -> dict[Mark, float]:
    """As `parse_candidates`, for a column whose numbers come with words.

    The `words` are dropped, K, M, lakh and their like multiply, `1億920万` is a sum, a range
    such as `166 - 176` is its midpoint, `61 years 04 months` is in years, `2 1/2` is 2.5, and
    `5+` is 5.
    """
    if (plain := parse_candidates(text)) or len(text) > MAX_NUMBER_LENGTH:
        return plain
    if duration := _YEARS_AND_MONTHS.fullmatch(text.strip()):
        return dict.fromkeys(_DIGITS, int(duration[1]) + int(duration[2] or 0) / 12)
    if count := _FRACTION_OR_MORE.fullmatch(text.strip()):
        return dict.fromkeys(_DIGITS, int(count[1]) + int(count[2] or 0) / int(count[3] or 1))
    amounts, others = split_worded(text, words)
    if not amounts or not all(word in words for word in others):
        return {}
    low, high = _added(amounts[0]), _added(amounts[-1])
    return {
        mark: (low[mark] + high[mark]) / 2 for mark in low if low[mark] <= high.get(mark, -1e300)
    }


def _added(amount: Amount) -> dict[Mark, float]:
    terms = [(parse_candidates(digits), times) for digits, times in amount]
    marks = (mark for mark in _DIGITS if all(mark in by_mark for by_mark, _ in terms))
    return {mark: sum(by_mark[mark] * times for by_mark, times in terms) for mark in marks}


def split_worded(text: str, dropped: Collection[str] = ()) -> tuple[list[Amount], list[str]]:
    """A text's amount, or the two ends of its range; and its other words.

    There is no amount if the text has several numbers that are neither a sum nor a range. A
    `dropped` word multiplies nothing.
    """
    text = _AREA_UNIT.sub(" ", _PER.sub(" ", text.translate(_FULL_WIDTH)))
    currency = currency_of(text)
    before, *rest = _NUMBER_RUN.split(_CURRENCY_SIGN.sub(" ", text))
    if not rest or before.rstrip().endswith(("-", "−")):
        return [], []
    amounts, following = list[Amount](), list[str]()
    for digits, after in zip(rest[::2], rest[1::2], strict=True):
        between, following, times = following, _WORD.findall(after), 1.0
        while following and following[0].casefold() not in dropped:  # As in `mil millones`.
            if (factor := multiplier(following[0], currency) or 0) <= times:
                break
            times, following = times * factor, following[1:]
        if amounts and not between and _continues(amounts[-1][-1][1], times):
            amounts[-1].append((digits, times))
        elif not amounts or (len(amounts) == 1 and [*map(str.casefold, between)] in _RANGE_JOINERS):
            amounts.append([(digits, times)])
        else:
            return [], []
    if amounts[0][0][1] == 1:  # In "1.2 - 1.4 M", both ends are in millions.
        amounts[0] = [(amounts[0][0][0], amounts[-1][-1][1])]
    return amounts, [word.casefold() for word in (*_WORD.findall(before), *following)]


def _continues(earlier: float, times: float) -> bool:
    """Whether a term adds to the one before it. In 1억 5000, a multiplier has been left unsaid."""
    return times < earlier and (times > 1 or earlier <= 1e4)


def has_currency(text: str) -> bool:
    """Whether a text holds a currency's sign."""
    return bool(_CURRENCY_SIGN.search(text))


def currency_of(text: str) -> str | None:
    """The first currency sign in a text."""
    return sign[0] if (sign := _CURRENCY_SIGN.search(text)) else None


def _first_number(text: str, worded: bool) -> str:
    return run[0] if worded and (run := _NUMBER_RUN.search(text[:MAX_NUMBER_LENGTH])) else ""


def decimal_votes(cells: Sequence[Cell], *, worded: bool = False) -> FormatVotes[Mark]:
    """How many cells show each decimal mark, and how many could be read with either."""
    try:
        joined = "\0".join(cells)
    except TypeError:  # Typed cells need no mark.
        return decimal_votes([cell for cell in cells if isinstance(cell, str)], worded=worded)
    if "," not in joined and "." not in joined:
        return FormatVotes()
    if "," not in joined and _has_plain_points(f"\0{joined}\0"):
        return FormatVotes(Counter[Mark]({".": joined.count(".")}))
    votes, ambiguous = Counter[Mark](), list[str]()
    for text, count in Counter(cells).items():
        by_mark = parse_candidates(text) or parse_candidates(_first_number(text, worded))
        if len(by_mark) == 1:
            votes[next(iter(by_mark))] += count
        elif by_mark and by_mark["."] != by_mark[","]:
            ambiguous += [text] * count
    return count_votes(votes, ambiguous)


def _has_plain_points(joined: str) -> bool:
    """The quick way: among the first cells, more show a decimal point than could be grouped."""
    start = joined[:2_000]
    return len(_SURE_POINT.findall(start)) > len(_GROUP.findall(start))


def read_numbers(
    cells: Sequence[Cell], mark: Mark | None, words: Collection[str] | None = None
) -> Numbers:
    """With `words`, cells are read by `parse_worded`."""
    parse = parse_candidates if words is None else partial(parse_worded, words=words)
    if mark != "," and (values := _plain(cells)) is not None:
        return Numbers(values, np.zeros(len(cells), np.bool_))
    known: dict[str, float] = {}
    read = []
    for cell in cells:
        if type(cell) is not str:
            read.append(_typed(cell))
            continue
        if cell not in known:
            known[cell] = math.nan if is_blank(cell) else parse(cell).get(mark or ".", math.inf)
        read.append(known[cell])
    values = np.array(read, np.float64)
    unparsed = np.abs(values) > MAX_NUMBER
    return Numbers(np.where(unparsed, np.nan, values), unparsed)


def _plain(cells: Sequence[Cell]) -> Floats | None:
    """The quick way, for text with nothing in it but finite numbers as Python writes them."""
    try:
        if "_" in "".join(cells):
            return None
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError):
        return None
    return values if (np.abs(values) <= MAX_NUMBER).all() else None


def _typed(cell: Cell) -> float:
    if cell is None:
        return math.nan
    is_number = isinstance(cell, float | int | Decimal | np.number) and not isinstance(cell, bool)
    return float(cell) if is_number and not abs(cell) > MAX_NUMBER else math.inf
