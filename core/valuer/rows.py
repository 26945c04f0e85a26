"""Checks callers' rows against a schema and turns them into an array of values."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from valuer.arrays import Floats
from valuer.errors import InputError, Problem, listing, nearest_name, quote
from valuer.schema import LARGEST_NUMBER, UNKNOWN_LEVEL, Field, Schema, level_key
from valuer.tables.cells import text_of
from valuer.tables.dates import read_date

Reader = Callable[[Any], float]

MOST_PROBLEMS = 10_000  # As many as a request has rows, however many fields each one lacks.
MOST_STRAYS = 20  # Unknown fields of one row that get a warning of their own.
MOST_GUESSES = 200  # Guessing at a typo is slow, so a request gets only so many guesses.
SWAP_MARGIN = 1.0  # Degrees around the training area within which a place counts as inside it.

_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)


class RefusedValueError(Exception):
    """A value that its field cannot take. The caller knows where it stood."""

    def __init__(self, message: str, type: str) -> None:
        super().__init__(message)
        self.type = type


@dataclass(frozen=True)
class Rows:
    """Checked rows. `ids` and `strays`, the unknown fields, are keyed by the row's index."""

    values: Floats
    ids: dict[int, int | str]
    strays: dict[int, list[tuple[str, str | None]]]


def bounds(field: Field) -> tuple[float, float]:
    """The least and the greatest number that a field takes."""
    least = -LARGEST_NUMBER if field.minimum is None else field.minimum
    if field.greater_than is not None:
        least = max(least, math.nextafter(field.greater_than, math.inf))
    return least, LARGEST_NUMBER if field.maximum is None else field.maximum


def reader(field: Field, *, allow_missing: bool) -> Reader:
    """The function that turns what was sent for a field into its value."""
    parse = {"number": _number_reader, "category": _category_reader, "date": _date_reader}
    read_present = parse[field.kind](field)
    least, greatest = bounds(field) if field.kind == "number" else (1.0, 0.0)
    blank_allowed = field.optional or allow_missing

    def read(sent: Any) -> float:
        if (type(sent) is float or type(sent) is int) and least <= sent <= greatest:
            return sent
        if sent is not None and not (isinstance(sent, str) and not sent.strip()):
            return read_present(sent)
        if blank_allowed:
            return math.nan
        advice = "give it, or pass allow_missing to have it filled in"
        raise RefusedValueError(f"{quote(field.name)} is required: {advice}", "missing")

    return read


def _number_reader(field: Field) -> Reader:
    name = quote(field.name)
    least, greatest = bounds(field)

    def read(sent: Any) -> float:
        number = float(sent) if isinstance(sent, str) and _NUMBER.fullmatch(sent) else sent
        if isinstance(number, bool) or not isinstance(number, Real | Decimal):
            raise RefusedValueError(f"{name}: {quote(sent)} is not a number", "float_parsing")
        if number != number or not abs(number) <= LARGEST_NUMBER:  # type: ignore[operator]
            message = f"{name} must be a finite number within ±{LARGEST_NUMBER:g}"
            raise RefusedValueError(message, "finite_number")
        value = float(number)
        if value > greatest:
            rule, kind = f"at most {greatest:g}", "less_than_equal"
        elif field.greater_than is not None and value <= field.greater_than:
            rule, kind = f"greater than {field.greater_than:g}", "greater_than"
        elif value < least:
            rule, kind = f"at least {least:g}", "greater_than_equal"
        else:
            return value
        raise RefusedValueError(f"{name} must be {rule}, not {value:g}", kind)

    return read


def _category_reader(field: Field) -> Reader:
    exact = {level: float(code) for code, level in enumerate(field.levels)}
    loose = {level_key(level): code for level, code in exact.items()}

    def read(sent: Any) -> float:
        if isinstance(sent, list | dict) or (isinstance(sent, float) and not math.isfinite(sent)):
            message = f"{quote(field.name)}: {quote(sent)} is not a category; send text"
            raise RefusedValueError(message, "string_type")
        text = text_of(sent)
        return exact[text] if text in exact else loose.get(level_key(text), UNKNOWN_LEVEL)

    return read


def _date_reader(field: Field) -> Reader:
    def read(sent: Any) -> float:
        day = read_date(sent, field.day_first)
        if day is None:
            message = f"{quote(field.name)}: {quote(sent)} is not a clear date; write 2014-10-13"
            raise RefusedValueError(message, "date_parsing")
        return day

    return read


def swap_test(schema: Schema) -> Callable[[Any, Any], Any]:
    """A test, of numbers or arrays, for a latitude and a longitude in each other's place."""
    north, east = (schema.fields[position] for position in schema.place or (0, 0))
    south_edge, north_edge = (north.low or 0) - SWAP_MARGIN, (north.high or 0) + SWAP_MARGIN
    west_edge, east_edge = (east.low or 0) - SWAP_MARGIN, (east.high or 0) + SWAP_MARGIN

    def swapped(latitude: Any, longitude: Any) -> Any:
        fits_swapped = (south_edge <= longitude) & (longitude <= north_edge)
        fits_swapped &= (west_edge <= latitude) & (latitude <= east_edge)
        outside = (latitude < south_edge) | (latitude > north_edge)
        outside |= (longitude < west_edge) | (longitude > east_edge)
        return fits_swapped & outside

    return swapped


def swap_message(schema: Schema) -> str:
    return f"{quote(schema.latitude)} and {quote(schema.longitude)} look swapped: exchange them"


class RowChecker:
    """Reads rows given as dicts, and refuses them all if one is bad."""

    def __init__(self, schema: Schema, *, allow_missing: bool) -> None:
        self._schema = schema
        self._readers = [(f.name, reader(f, allow_missing=allow_missing)) for f in schema.fields]
        self._known = frozenset([*schema.positions, "id"])
        self._swapped = swap_test(schema)

    def check(self, rows: Sequence[Any], *, numbered: bool) -> Rows:
        """With `numbered`, a problem's `loc` starts with the index of its row."""
        readers, known, place = self._readers, self._known, self._schema.place
        flat: list[float] = []
        ids: dict[int, int | str] = {}
        strays: dict[int, list[tuple[str, str | None]]] = {}
        guesses: dict[str, str | None] = {}
        try:
            for index, row in enumerate(rows):
                values = [read(row.get(name)) for name, read in readers]
                if place and self._swapped(values[place[0]], values[place[1]]):
                    raise InputError(self._problems(rows, numbered))
                flat += values
                if (identifier := row.get("id")) is not None:
                    ids[index] = _identifier(identifier)
                if not known.issuperset(row):
                    strays[index] = self._strays(row, guesses)
        except (RefusedValueError, AttributeError):
            raise InputError(self._problems(rows, numbered)) from None
        return Rows(np.array(flat, np.float64).reshape(len(rows), len(readers)), ids, strays)

    def _strays(
        self, row: Mapping[Any, Any], guesses: dict[str, str | None]
    ) -> list[tuple[str, str | None]]:
        """A row's unknown fields, each with the field that it may be a typo for."""
        names = list(islice((str(name) for name in row if name not in self._known), MOST_STRAYS))
        for name in names:
            if name not in guesses and len(guesses) < MOST_GUESSES:
                guesses[name] = nearest_name(name, (f for f in self._known if row.get(f) is None))
        return [(name, guesses.get(name)) for name in names]

    def _problems(self, rows: Sequence[Any], numbered: bool) -> list[Problem]:
        problems: list[Problem] = []
        guesses: dict[str, str | None] = {}
        share = max(MOST_PROBLEMS // len(rows), 1)
        for index, row in enumerate(rows):
            for problem in self._row_problems(row, guesses)[: max(share, 8)]:
                loc = (index, *problem.loc) if numbered else problem.loc
                problems.append(Problem(loc, problem.msg, problem.type))
        return problems

    def _row_problems(self, row: Any, guesses: dict[str, str | None]) -> list[Problem]:
        if not isinstance(row, Mapping):
            fields = listing(map(quote, self._schema.positions))
            return [Problem((), f"a row must be an object with the fields {fields}", "dict_type")]
        latitude, longitude = self._schema.latitude, self._schema.longitude
        if latitude and longitude and self._swapped(_loose(row, latitude), _loose(row, longitude)):
            return [Problem((latitude,), swap_message(self._schema), "swapped_coordinates")]
        typos = {meant: name for name, meant in self._strays(row, guesses)}
        problems = []
        checks: list[tuple[str, Callable[[Any], object]]] = [*self._readers, ("id", _identifier)]
        for name, read in checks:
            try:
                read(row.get(name))
            except RefusedValueError as refusal:
                typo = f". Is {quote(typos[name])} a typo for it?" if name in typos else ""
                problems.append(Problem((name,), f"{refusal}{typo}", refusal.type))
        return problems


def _identifier(sent: Any) -> Any:
    if sent is None or isinstance(sent, str):
        return sent
    if isinstance(sent, Integral) and not isinstance(sent, bool):
        return int(sent)
    if isinstance(sent, float) and sent.is_integer() and abs(sent) < 2**53:
        return int(sent)
    raise RefusedValueError('"id" must be text or an integer', "string_type")


def _loose(row: Mapping[str, Any], name: str) -> float:
    """A coordinate before its bounds are checked, or NaN."""
    try:
        return float(row[name])
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.nan
