"""Reads a place that one cell holds: `(41.76, -72.68)` or `POINT (-72.68 41.76)`."""

import re

from valuer.tables.cells import Cell, is_blank, text_of

MAX_POINT_LENGTH = 300

_ANY, _FINE = r"([-+]?\d{1,9}(?:\.\d+)?)", r"([-+]?\d{1,3}\.\d+)°?"
_WKT = re.compile(rf"(?:SRID=\d+;)?POINT ?Z? ?\( ?{_ANY} {_ANY}(?: [-\d.]+)? ?\)", re.IGNORECASE)
# Open data portals put the pair in brackets after the address.
_PAIR = re.compile(rf"(?:.*\(|\[)? ?{_FINE}(?: ?[,;] ?| ){_FINE} ?[)\]]?", re.DOTALL)
_LONGITUDE_FIRST = re.compile(r"(lon|lng).*lat", re.IGNORECASE)


def parse_point(text: str, column: str = "") -> tuple[float, float] | None:
    """A place's latitude and longitude, or its y and x.

    A bare pair starts with the latitude, unless that cannot be one, or the name of its `column` is
    like `lon_lat`.
    """
    if len(text := text.strip()) > MAX_POINT_LENGTH:
        return None
    if not (match := (is_wkt := _WKT.fullmatch(text)) or _PAIR.fullmatch(text)):
        return None
    first, second = map(float, match.groups())
    is_reversed = is_wkt or abs(first) > 90 or _LONGITUDE_FIRST.search(column)
    return (second, first) if is_reversed else (first, second)


def split_point(cell: Cell, column: str) -> tuple[Cell, Cell]:
    """A cell's two coordinates. A cell that is no place stands for both, to be refused as typed."""
    if is_blank(cell):
        return None, None
    return parse_point(text_of(cell), column) or (cell, cell)
