"""Reads numbers as people write them: `$344,700`, `344 700 zł`, `1.250.000,50`."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from valuer.arrays import Flags, Floats
from valuer.schema import LARGEST_NUMBER, Mark
from valuer.tables.cells import Cell, Evidence, is_blank, weigh

LONGEST_NUMBER = 400

_CURRENCY = (
    r"(?:[A-Z]{0,3}\$|[£¢¥€₹₩₽₺₪₫₱₴₦฿元円]|z[łl]|kr\.?|Kč|Ft|lei|Rs\.?|Fr\.?|"
    r"USD|EUR|GBP|PLN|CHF|SEK|NOK|DKK|CZK|HUF|RON|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|ZAR|TWD|RUB)"
)
_AREA = r"(?:m[²2]|ft[²2]|sq\.? ?(?:m|ft)\.?)"
_DRESSED = re.compile(
    rf"(?P<sign>[-+−–]?)\s*(?P<before>{_CURRENCY})?\s*(?P<inner>[-−–]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?[.,]?)(?P<power>e[-+]?[0-9]+)?"
    rf"\s*(?P<after>{_CURRENCY}|{_AREA}|%|(?<=[.,])-)?",
    re.IGNORECASE,
)
_DIGITS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,'’\s]\d{2,3})*[,'’\s]\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.'’\s]\d{2,3})*[.'’\s]\d{3})(,\d*)?"),
}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}  # As East Asian keyboards type.
_SURE_POINT = re.compile(r"\0-?\d+\.(?:\d{1,2}|\d{4,})(?=\0)")
_GROUP = re.compile(r"\.\d{3}(?!\d)")


class Numbers(NamedTuple):
    """A column's values. Both blanks and `words`, the cells that are no number, are NaN."""

    values: Floats
    words: Flags


def readings(text: str) -> dict[Mark, float]:
    """The value of a text under each decimal mark with which it makes sense."""
    text = text.strip().translate(_FULL_WIDTH)
    bracketed = text.startswith("(") and text.endswith(")")  # An accountant's minus.
    match = len(text) <= LONGEST_NUMBER and _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if not match or (match["sign"] and match["inner"]):
        return {}
    sign = -1 if bracketed or (match["sign"] + match["inner"]) not in ("", "+") else 1
    found = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            bare = re.sub(rf"[^0-9{mark}]", "", match["digits"]).replace(",", ".")
            found[mark] = sign * float(bare + (match["power"] or ""))
    if len(found) == 2 and found["."] != found[","] and match["before"] in ("$", "£", "US$"):
        return {".": found["."]} if "," in match["digits"] else found
    return found


def unit_of(text: str) -> str | None:
    """The currency or the unit that a number is written with."""
    match = len(text) <= LONGEST_NUMBER and _DRESSED.fullmatch(text.strip())
    return match["before"] or (match["after"] or "").strip("-") or None if match else None


def decimal_evidence(cells: Sequence[Cell]) -> Evidence[Mark]:
    try:
        joined = "\0".join(cells)
    except TypeError:  # Typed cells need no mark.
        return decimal_evidence([cell for cell in cells if isinstance(cell, str)])
    if "," not in joined and "." not in joined:
        return Evidence()
    if "," not in joined and _has_plain_points(f"\0{joined}\0"):
        return Evidence(".")
    votes, doubtful = Counter[Mark](), list[str]()
    for text, count in Counter(cells).items():
        found = readings(text)
        if len(found) == 1:
            votes[next(iter(found))] += count
        elif found and found["."] != found[","]:
            doubtful += [text] * count
    return weigh(votes, doubtful)


def _has_plain_points(joined: str) -> bool:
    """The quick way: among the first cells, more show a decimal point than could be grouped."""
    start = joined[:2_000]
    return len(_SURE_POINT.findall(start)) > len(_GROUP.findall(start))


def read_numbers(cells: Sequence[Cell], mark: Mark | None) -> Numbers:
    if mark != "," and (values := _plain(cells)) is not None:
        return Numbers(values, np.zeros(len(cells), np.bool_))
    known: dict[str, float] = {}
    read = []
    for cell in cells:
        if type(cell) is not str:
            read.append(_typed(cell))
            continue
        if cell not in known:
            known[cell] = math.nan if is_blank(cell) else readings(cell).get(mark or ".", math.inf)
        read.append(known[cell])
    values = np.array(read, np.float64)
    words = np.abs(values) > LARGEST_NUMBER
    return Numbers(np.where(words, np.nan, values), words)


def _plain(cells: Sequence[Cell]) -> Floats | None:
    """The quick way, for text with nothing in it but finite numbers as Python writes them."""
    try:
        if "_" in "".join(cells):
            return None
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError):
        return None
    return values if (np.abs(values) <= LARGEST_NUMBER).all() else None


def _typed(cell: Cell) -> float:
    if cell is None:
        return math.nan
    is_number = isinstance(cell, float | int | Decimal | np.number) and not isinstance(cell, bool)
    return float(cell) if is_number and not abs(cell) > LARGEST_NUMBER else math.inf
