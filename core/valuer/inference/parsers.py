"""Turns what was sent for one field into its value, or refuses it."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any

from valuer.base.text import quote
from valuer.model.market.addresses import plain_address
from valuer.schemas.fields import (
    KM_PER_UNIT,
    MAX_NUMBER,
    UNKNOWN_LEVEL,
    Field,
    Schema,
    level_finder,
)
from valuer.tables.cells import text_of
from valuer.tables.dates import read_date
from valuer.tables.numbers import area_unit, parse_worded

Parser = Callable[[Any], float]

SWAP_MARGIN_KM = 111.0  # A place this near to the training area counts as inside it.
KM_PER_DEGREE = 111.0
MAX_REMEMBERED, MAX_REMEMBERED_LENGTH = 2_000, 60  # Texts per field, and characters of each.

_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)


class InvalidValueError(Exception):
    """A value that its field cannot take. The caller knows where it stood."""

    def __init__(self, message: str, type: str) -> None:
        super().__init__(message)
        self.type = type


def bounds(field: Field) -> tuple[float, float]:
    """The least and the greatest number that a field takes."""
    least = -MAX_NUMBER if field.minimum is None else field.minimum
    if field.greater_than is not None:
        least = max(least, math.nextafter(field.greater_than, math.inf))
    return least, MAX_NUMBER if field.maximum is None else field.maximum


def parser(field: Field, *, allow_missing: bool) -> Parser:
    """The function that turns what was sent for a field into its value."""
    parse = {"number": _number_parser, "category": _category_parser, "date": _date_parser}
    read_present = parse[field.kind](field)
    least, greatest = bounds(field)
    blank_allowed, blanks = field.optional or allow_missing, frozenset(field.blanks)
    seen: dict[str | int, float] = {}  # Categories and dates repeat, and are slow to read.

    def read_number(sent: Any) -> float:
        if type(sent) in (float, int) and least <= sent <= greatest:
            return float(sent)
        return read(sent)

    def read_repeated(sent: Any) -> float:
        if type(sent) not in (str, int):
            return read(sent)
        if (value := seen.get(sent)) is None:
            value = read(sent)
            if len(seen) < MAX_REMEMBERED and len(str(sent)) <= MAX_REMEMBERED_LENGTH:
                seen[sent] = value
        return value

    def read(sent: Any) -> float:
        if not is_absent(sent):
            return math.nan if isinstance(sent, str) and sent in blanks else read_present(sent)
        if blank_allowed:
            return math.nan
        raise InvalidValueError(missing_message(field), "missing")

    return read_number if field.kind == "number" else read_repeated


def is_absent(sent: Any) -> bool:
    """Whether nothing was sent for a field, or only spaces."""
    return sent is None or (isinstance(sent, str) and not sent.strip())


def missing_message(field: Field, *, advising: bool = True) -> str:
    """What to tell a caller who left out a required field."""
    advice = ": give it, or pass [[allow_missing]] to have it filled in"
    return f"{quote(field.name)} is required{advice * advising}"


def area_fault(field: Field, text: str) -> str | None:
    """What to tell a caller who wrote an area in another unit than the field's, if so."""
    if (unit := area_unit(field.unit or "")) and area_unit(text) not in (None, unit):
        fault = f"{quote(text)} is not in {field.unit}, and nothing is converted"
        return f"{quote(field.name)}: {fault}"
    return None


def _number_parser(field: Field) -> Parser:
    name = quote(field.name)
    least, greatest = bounds(field)

    def read(sent: Any) -> float:
        number = float(sent) if isinstance(sent, str) and _NUMBER.fullmatch(sent) else sent
        if isinstance(number, str) and field.words is not None:
            if fault := area_fault(field, number):
                raise InvalidValueError(fault, "float_parsing")
            number = parse_worded(number, field.words).get(field.decimal or ".", number)
        if isinstance(number, bool) or not isinstance(number, Real | Decimal):
            raise InvalidValueError(f"{name}: {quote(sent)} is not a number", "float_parsing")
        if number != number or not abs(number) <= MAX_NUMBER:  # type: ignore[operator]
            message = f"{name} must be a finite number within ±{MAX_NUMBER:g}"
            raise InvalidValueError(message, "finite_number")
        value = float(number)
        if value > greatest:
            rule, kind = f"at most {greatest:g}", "less_than_equal"
        elif field.greater_than is not None and value <= field.greater_than:
            rule, kind = f"greater than {field.greater_than:g}", "greater_than"
        elif value < least:
            rule, kind = f"at least {least:g}", "greater_than_equal"
        else:
            return value
        raise InvalidValueError(f"{name} must be {rule}, not {value:g}", kind)

    return read


def _category_parser(field: Field) -> Parser:
    find = level_finder(field.levels)

    @cache
    def by_address() -> dict[str, float]:
        return {plain_address(level): float(code) for code, level in enumerate(field.levels)}

    def read(sent: Any) -> float:
        if isinstance(sent, list | dict) or (isinstance(sent, float) and not math.isfinite(sent)):
            message = f"{quote(field.name)}: {quote(sent)} is not a category; send text"
            raise InvalidValueError(message, "string_type")
        code = find(text := text_of(sent))
        if code == UNKNOWN_LEVEL and field.describes == "address":
            return by_address().get(plain_address(text), UNKNOWN_LEVEL)
        return code

    return read


def _date_parser(field: Field) -> Parser:
    def read(sent: Any) -> float:
        day = read_date(sent, field.day_first, field.digits)
        if day is None:
            message = f"{quote(field.name)}: {quote(sent)} is not a clear date; write 2014-10-13"
            raise InvalidValueError(message, "date_parsing")
        return day

    return read


def swap_test(schema: Schema) -> Callable[[Any, Any], Any]:
    """A test, of numbers or arrays, for a latitude and a longitude in each other's place."""
    north, east = (schema.fields[position] for position in schema.coordinates or (0, 0))
    margin = SWAP_MARGIN_KM / (KM_PER_UNIT[schema.xy_unit] or KM_PER_DEGREE)
    south_edge, north_edge = (north.low or 0) - margin, (north.high or 0) + margin
    west_edge, east_edge = (east.low or 0) - margin, (east.high or 0) + margin

    def swapped(latitude: Any, longitude: Any) -> Any:
        fits_swapped = (south_edge <= longitude) & (longitude <= north_edge)
        fits_swapped &= (west_edge <= latitude) & (latitude <= east_edge)
        outside = (latitude < south_edge) | (latitude > north_edge)
        outside |= (longitude < west_edge) | (longitude > east_edge)
        return fits_swapped & outside

    return swapped


def swap_message(schema: Schema) -> str:
    """What to tell a caller whose latitude and longitude are in each other's place."""
    return f"{quote(schema.latitude)} and {quote(schema.longitude)} look swapped: exchange them"
