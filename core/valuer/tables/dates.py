"""Reads dates as people write them, as ordinal days."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial

import numpy as np
from dateutil import parser

from valuer.tables.calendar_names import calendar_names, name_of
from valuer.tables.cells import Cell, FormatVotes, count_votes, is_blank, text_of
from valuer.tables.numbers import Numbers

MAX_DATE_LENGTH = 60
CENTURY_PIVOT = 69  # As in POSIX: 68 is 2068 and 69 is 1969.

MIDDLE_DAY = 15  # A sale of which only the month is known is taken to be of this day.
EXCEL_DAY_ZERO = date(1899, 12, 30).toordinal()
# Dates without separators that only a whole column can tell apart, and their numbers of digits.
DIGIT_PATTERNS = {"%y%m%d": 6, "%d%m%y": 6, "%m%d%y": 6, "%d%m%Y": 8, "%m%d%Y": 8}

_TIME = (
    r"(?:(?:T|,?\s+)\d{1,2}(?::?\d\d){1,2}(?:[.,]\d+)?\s*(?:[AP]M)?\s*(?:Z|UTC|[+-]\d\d:?\d\d)?)?"
)
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}", re.IGNORECASE)
_COMPACT = re.compile(rf"((?:19|20)\d\d)(\d\d)(\d\d){_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_MONTH = re.compile(r"(?P<year>\d{4})[-/](?P<month>\d\d?)|(?P<month2>\d\d?)[-/](?P<year2>\d{4})")
_YEAR = re.compile(r"(1[89]|2[01])[0-9]{2}([.,][0-9]+)?[年년]?")
_ISO_START = re.compile(r"\d{4}-\d\d-")
_COMPACT_MONTH = re.compile(r"((?:19|20)\d\d)(\d\d)")
_CJK = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?")
_DAY_NAME_YEAR = re.compile(
    r"(\d\d?)[-. /]*(?:de )?([^\W\d]+)[-., /]*(?:de )?(\d{4})(?: ?[rг]\.?)?"
)
_YEAR_WITHIN = re.compile(r"(?<!\d)((?:19|20)\d\d)(?!\d) ?[年년]?")
_EXCEL_DAY = re.compile(r"[1-7]\d{4}(\.\d+)?")


def whole_date(cell: Cell, day_first: bool | None) -> float | None:
    """The day of a cell that spells out a day, a month and a year."""
    if isinstance(cell, date):
        return float(cell.toordinal())
    text = text_of(cell).strip()
    if len(text) > MAX_DATE_LENGTH:
        return None
    if _ISO_START.match(text):
        with suppress(ValueError):
            return float(datetime.fromisoformat(text).toordinal())
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _CJK.fullmatch(text):
        return _day(*map(int, match.groups()))
    if orders := _both_orders(text):
        if day_first is None and len(set(orders.values())) > 1:
            return None
        return orders.get(day_first) if day_first is not None else next(iter(orders.values()))
    english = _named_month(text) if _MONTH_NAME.search(text) else None
    if not english and (match := _DAY_NAME_YEAR.fullmatch(text)):
        month = calendar_names()[0].get(name_of(match[2]))
        return _day(int(match[3]), month, int(match[1])) if month else None
    return english


def period_date(text: str) -> float | None:
    """The middle of a month or a quarter, such as 2021-01, Jan 2021, Q1 2021 or 2021年第1四半期."""
    text = text.strip()
    if match := _MONTH.fullmatch(text):
        year, number = match["year"] or match["year2"], match["month"] or match["month2"]
        return _day(int(year), int(number), MIDDLE_DAY)
    if len(text) > MAX_DATE_LENGTH or len(years := list(_YEAR_WITHIN.finditer(text))) != 1:
        return None
    name = name_of(text[: years[0].start()] + text[years[0].end() :])
    if not name or name.isdecimal():
        return None
    months, quarters = calendar_names()
    month = months.get(name) or 3 * quarters.get(name, quarters.get(name[::-1], 0)) - 1
    return _day(int(years[0][1]), month, MIDDLE_DAY)


def join_date_parts(parts: Sequence[Cell]) -> str | None:
    """A year, a month and perhaps a day as one date's text. None if the year or month is blank."""
    if is_blank(parts[0]) or is_blank(parts[1]):
        return None
    year, month, *day = (text_of(part).strip().removesuffix(".0") for part in parts)
    if not month.isdecimal():
        month = str(calendar_names()[0].get(name_of(month), month))
    return f"{year}-{month:0>2}-{day[0] if day and not is_blank(day[0]) else MIDDLE_DAY:0>2}"


def digits_date(text: str, pattern: str) -> float | None:
    """The day of bare digits such as 930415, by one of DIGIT_PATTERNS. A spreadsheet may have
    dropped their leading zeros."""
    width = DIGIT_PATTERNS[pattern]
    with suppress(ValueError):
        if text.isdecimal() and len(text) in range(
            3 if pattern[1] == "y" else width - 1, width + 1
        ):
            return float(datetime.strptime(text.zfill(width), pattern).toordinal())
    return None


def compact_month(text: str) -> float | None:
    """The middle of a month such as 201705."""
    match = _COMPACT_MONTH.fullmatch(text)
    return _day(int(match[1]), int(match[2]), MIDDLE_DAY) if match else None


def read_date(cell: Cell, day_first: bool | None, digits: str | None = None) -> float | None:
    """The day of a cell in a field known to hold dates, where a month, a year such as 2013.25
    or a spreadsheet's day number will do too. `digits` is as in `digits_date`."""
    text = text_of(cell).strip()
    if digits and (day := digits_date(text, digits)):
        return day
    if day := whole_date(cell, day_first) or whole_date(cell, None) or period_date(text):
        return day
    if day := compact_month(text):
        return day
    if _YEAR.fullmatch(text):
        year = float(text.rstrip("年년").replace(",", "."))
        return float(date(int(year), 1, 1).toordinal() + int(year % 1 * 365))
    return float(EXCEL_DAY_ZERO + int(float(text))) if _EXCEL_DAY.fullmatch(text) else None


def order_votes(cells: Sequence[Cell]) -> FormatVotes[bool]:
    """Whether a column puts the day first."""
    votes, ambiguous = Counter[bool](), list[str]()
    for text in dict.fromkeys(cell for cell in cells if isinstance(cell, str)):
        orders = _both_orders(text.strip())
        if len(orders) == 1:
            votes[next(iter(orders))] += 1
        elif len(set(orders.values())) == 2:
            ambiguous.append(text)
    return count_votes(votes, ambiguous)


def in_other_order(cells: Sequence[Cell], day_first: bool | None) -> list[int]:
    """The rows whose date can only be read with day and month the other way round."""
    texts = {cell for cell in cells if isinstance(cell, str)} if day_first is not None else ()
    odd = {text for text in texts if list(_both_orders(text.strip())) == [not day_first]}
    return [
        r for r, cell in enumerate(cells if odd else ()) if isinstance(cell, str) and cell in odd
    ]


def read_dates(cells: Sequence[Cell], day_first: bool | None, digits: str | None = None) -> Numbers:
    """Each cell's ordinal day or NaN, and whether it held something else than a date."""
    texts = [text_of(cell) for cell in cells]
    days = {
        text: math.nan if is_blank(text) else read_date(text, day_first, digits) or math.inf
        for text in set(texts)
    }
    values = np.array([days[text] for text in texts], np.float64)
    return Numbers(np.where(np.isinf(values), np.nan, values), np.isinf(values))


def _both_orders(text: str) -> dict[bool, float]:
    """The day that 03/04/2014 is with the day first and with the month first, where it is one."""
    if not (match := _YEAR_LAST.fullmatch(text)):
        return {}
    first, second, year = map(int, match.groups())
    if len(match[3]) == 2:
        year += 2000 if year < CENTURY_PIVOT else 1900
    days = {True: _day(year, second, first), False: _day(year, first, second)}
    return {order: day for order, day in days.items() if day}


def _named_month(text: str) -> float | None:
    # dateutil fills what is missing from a default, so a whole date is one that two agree on.
    try:
        read = partial(parser.parse, text, dayfirst=text[0].isdigit(), ignoretz=True)
        one, other = (read(default=datetime(n + 2000, n, n)) for n in (1, 3))
    except (ValueError, OverflowError, ArithmeticError):
        return None
    return float(one.toordinal()) if one.date() == other.date() else None


def _day(year: int, month: int, day: int) -> float | None:
    try:
        return float(date(year, month, day).toordinal())
    except (ValueError, OverflowError):
        return None
