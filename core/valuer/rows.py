"""Checks callers' rows against a schema and turns them into an array of values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from valuer.arrays import Floats
from valuer.errors import InputError, Problem, listing, nearest_name, quote
from valuer.readers import RefusedValueError, reader, swap_message, swap_test
from valuer.schema import Schema

MOST_PROBLEMS = 10_000  # As many as a request has rows, however many fields each one lacks.
MOST_STRAYS = 20  # Unknown fields of one row that get a warning of their own.
MOST_GUESSES = 200  # Guessing at a typo is slow, so a request gets only so many guesses.


@dataclass(frozen=True)
class Rows:
    """Checked rows. `ids` and `strays`, the unknown fields, are keyed by the row's index."""

    values: Floats
    ids: dict[int, int | str]
    strays: dict[int, list[tuple[str, str | None]]]


class RowChecker:
    """Reads rows given as dicts, and refuses them all if one is bad."""

    def __init__(self, schema: Schema, *, allow_missing: bool) -> None:
        self._schema = schema
        self._readers = [(f.name, reader(f, allow_missing=allow_missing)) for f in schema.fields]
        self._known = frozenset([*schema.positions, "id"])
        self._swapped = swap_test(schema)
        self._echoes_id = "id" not in schema.positions  # Else it is fitted, as any field is.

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
                if (identifier := row.get("id")) is not None and self._echoes_id:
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
        for name, read in ({"id": _identifier} | dict(self._readers)).items():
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
