"""Reads dates as people write them, as ordinal days."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
from dateutil import parser

from valuer.tables.cells import Cell, Evidence, is_blank, text_of, weigh
from valuer.tables.numbers import Numbers

LONGEST_DATE = 60
CENTURY_PIVOT = 69  # As in POSIX: 68 is 2068 and 69 is 1969.
EXCEL_DAY_ZERO = date(1899, 12, 30).toordinal()

_TIME = (
    r"(?:(?:T|,?\s+)\d{1,2}(?::?\d\d){1,2}(?:[.,]\d+)?\s*(?:[AP]M)?\s*(?:Z|UTC|[+-]\d\d:?\d\d)?)?"
)
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}", re.IGNORECASE)
_COMPACT = re.compile(rf"((?:19|20)\d\d)(\d\d)(\d\d){_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_MONTH = re.compile(r"(?P<year>\d{4})[-/](?P<month>\d\d?)|(?P<month2>\d\d?)[-/](?P<year2>\d{4})")
_YEAR = re.compile(r"(1[89]|2[01])\d\d([.,]\d+)?")
_EXCEL_DAY = re.compile(r"[1-7]\d{4}(\.\d+)?")


def whole_date(cell: Cell, day_first: bool | None) -> float | None:
    """The day of a cell that spells out a day, a month and a year."""
    if isinstance(cell, date):
        return float(cell.toordinal())
    text = text_of(cell).strip()
    if len(text) > LONGEST_DATE:
        return None
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _day(*map(int, match.groups()))
    if orders := _both_orders(text):
        if day_first is None and len(set(orders.values())) > 1:
            return None
        return orders.get(day_first) if day_first is not None else next(iter(orders.values()))
    return _named_month(text) if _MONTH_NAME.search(text) else None


def read_date(cell: Cell, day_first: bool | None) -> float | None:
    """The day of a cell in a field known to hold dates, where a month, a year such as 2013.25
    or a spreadsheet's day number will do too."""
    text = text_of(cell).strip()
    if day := whole_date(cell, day_first) or whole_date(cell, None):
        return day
    if match := _MONTH.fullmatch(text):
        return _day(
            int(match["year"] or match["year2"]), int(match["month"] or match["month2"]), 15
        )
    if _YEAR.fullmatch(text):
        year = float(text.replace(",", "."))
        return float(date(int(year), 1, 1).toordinal() + int(year % 1 * 365))
    return float(EXCEL_DAY_ZERO + int(float(text))) if _EXCEL_DAY.fullmatch(text) else None


def order_evidence(cells: Sequence[Cell]) -> Evidence[bool]:
    """Whether a column puts the day first."""
    votes, doubtful = Counter[bool](), list[str]()
    for text in dict.fromkeys(cell for cell in cells if isinstance(cell, str)):
        orders = _both_orders(text.strip())
        if len(orders) == 1:
            votes[next(iter(orders))] += 1
        elif len(set(orders.values())) == 2:
            doubtful.append(text)
    return weigh(votes, doubtful)


def read_dates(cells: Sequence[Cell], day_first: bool | None) -> Numbers:
    texts = [text_of(cell) for cell in cells]
    days = {
        text: math.nan if is_blank(text) else read_date(text, day_first) or math.inf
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
        one, other = (
            parser.parse(
                text, default=datetime(n + 2000, n, n), dayfirst=text[0].isdigit(), ignoretz=True
            )
            for n in (1, 3)
        )
    except (ValueError, OverflowError, ArithmeticError):
        return None
    return float(one.toordinal()) if one.date() == other.date() else None


def _day(year: int, month: int, day: int) -> float | None:
    try:
        return float(date(year, month, day).toordinal())
    except ValueError:
        return None
