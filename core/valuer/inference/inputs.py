"""Validates rows given as dicts, and turns them into arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import join_truncated, nearest_name, quote
from valuer.errors import InputError, Problem
from valuer.inference.parsers import InvalidValueError, Parser, parser, swap_message, swap_test
from valuer.inference.warnings import Warnings, unknown_field
from valuer.schemas.fields import Schema
from valuer.tables.cells import text_of
from valuer.tables.dates import join_date_parts

MAX_PROBLEMS = 10_000  # As many as a request has rows, however many fields each one lacks.
MAX_UNKNOWN_FIELDS = 20  # Unknown fields of one row that get a warning of their own.
MAX_GUESSES = 200  # Guessing at a typo is slow, so a request gets only so many guesses.


class Inputs(NamedTuple):
    """Validated rows. `echoed` and `warnings` are keyed by the row's index."""

    values: Floats  # A column per field.
    identifiers: Sequence[str | None]  # Of each row's property. Empty if the model has none.
    echoed: dict[int, int | str]  # The `id` that comes back in a result.
    warnings: Warnings


class RowChecker:
    """Reads rows given as dicts, and refuses them all if one is bad."""

    def __init__(self, schema: Schema, *, allow_missing: bool) -> None:
        self._schema = schema
        self._parsers = [(f.name, parser(f, allow_missing=allow_missing)) for f in schema.fields]
        self._known = frozenset(filter(None, [*schema.column_names, "id", schema.id]))
        self._swapped = swap_test(schema)
        # An identifier that is also a field is checked as that field is.
        self._identifying = [n for n in {"id", schema.id} if n and n not in schema.positions]

    def check(self, rows: Sequence[Any], *, numbered: bool) -> Inputs:
        """With `numbered`, a problem's `loc` starts with the index of its row."""
        parsers, known, schema = self._parsers, self._known, self._schema
        place, echoes = schema.coordinates, "id" in self._identifying
        flat: list[float] = []
        echoed: dict[int, int | str] = {}
        warnings: Warnings = {}
        guesses: dict[str, str | None] = {}
        if schema.date_parts:
            rows = [self._with_date(row) for row in rows]
        try:
            for index, row in enumerate(rows):
                values = [parse(row.get(name)) for name, parse in parsers]
                if place and self._swapped(values[place[0]], values[place[1]]):
                    raise InputError(self._problems(rows, numbered))
                flat += values
                if echoes and (sent := row.get("id")) is not None:
                    echoed[index] = _identifier("id", sent)
                if not known.issuperset(row):
                    unknown = self._unknown_fields(row, guesses)
                    warnings[index] = [unknown_field(*pair) for pair in unknown]
            identifiers = [self._property(row) for row in rows] if schema.id else []
        except (InvalidValueError, AttributeError):
            raise InputError(self._problems(rows, numbered)) from None
        matrix = np.array(flat, np.float64).reshape(len(rows), len(parsers))
        return Inputs(matrix, identifiers, echoed, warnings)

    def _property(self, row: Mapping[str, Any]) -> str:
        name = self._schema.id or ""
        sent = row.get(name)
        return text_of(_identifier(name, sent) if name in self._identifying else sent)

    def _with_date(self, row: Any) -> Any:
        """A row whose date may be given in parts, with the whole date filled in."""
        name = self._schema.date
        if not isinstance(row, Mapping) or row.get(name) is not None:
            return row
        return {**row, name: join_date_parts([row.get(part) for part in self._schema.date_parts])}

    def _unknown_fields(
        self, row: Mapping[Any, Any], guesses: dict[str, str | None]
    ) -> list[tuple[str, str | None]]:
        """A row's unknown fields, each with the field that it may be a typo for."""
        unknown = (str(name) for name in row if name not in self._known)
        names = list(islice(unknown, MAX_UNKNOWN_FIELDS))
        for name in names:
            if name not in guesses and len(guesses) < MAX_GUESSES:
                guesses[name] = nearest_name(name, (f for f in self._known if row.get(f) is None))
        return [(name, guesses.get(name)) for name in names]

    def _problems(self, rows: Sequence[Any], numbered: bool) -> list[Problem]:
        problems: list[Problem] = []
        guesses: dict[str, str | None] = {}
        share = max(MAX_PROBLEMS // len(rows), 1)
        for index, row in enumerate(rows):
            for problem in self._row_problems(row, guesses)[: max(share, 8)]:
                problems.append(
                    replace(problem, loc=(index, *problem.loc)) if numbered else problem
                )
        return problems

    def _row_problems(self, row: Any, guesses: dict[str, str | None]) -> list[Problem]:
        if not isinstance(row, Mapping):
            fields = join_truncated(map(quote, self._schema.positions))
            return [Problem((), f"a row must be an object with the fields {fields}", "dict_type")]
        latitude, longitude = self._schema.latitude, self._schema.longitude
        if latitude and longitude and self._swapped(_loose(row, latitude), _loose(row, longitude)):
            return [Problem((latitude,), swap_message(self._schema), "swapped_coordinates")]
        typos = {meant: name for name, meant in self._unknown_fields(row, guesses)}
        identifying: list[tuple[str, Parser]] = [
            (name, partial(_identifier, name)) for name in sorted(self._identifying)
        ]
        problems = []
        for name, parse in [*identifying, *self._parsers]:
            try:
                parse(row.get(name))
            except InvalidValueError as refusal:
                typo = f". Is {quote(typos[name])} a typo for it?" if name in typos else ""
                problems.append(Problem((name,), f"{refusal}{typo}", refusal.type))
        return problems


def _identifier(name: str, sent: Any) -> Any:
    if sent is None or isinstance(sent, str):
        return sent
    if isinstance(sent, Integral) and not isinstance(sent, bool):
        return int(sent)
    if isinstance(sent, float) and sent.is_integer() and abs(sent) < 2**53:
        return int(sent)
    raise InvalidValueError(f"{quote(name)} must be text or an integer", "string_type")


def _loose(row: Mapping[str, Any], name: str) -> float:
    """A coordinate before its bounds are checked, or NaN."""
    try:
        return float(row[name])
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.nan
