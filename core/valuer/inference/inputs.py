"""Validates rows given as dicts, and turns them into arrays."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, islice, repeat
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import join_truncated, nearest_name, quote
from valuer.errors import InputError, Problem
from valuer.inference.directory import Names
from valuer.inference.parsers import (
    InvalidValueError,
    bounds,
    is_absent,
    missing_message,
    parser,
    swap_message,
    swap_test,
)
from valuer.inference.resolve import Resolved, Resolver
from valuer.inference.subjects import Subjects
from valuer.inference.warnings import Warnings, unknown_field
from valuer.model.market.addresses import joined_address
from valuer.schemas.fields import Schema
from valuer.schemas.options import Options
from valuer.tables.cells import text_of
from valuer.tables.dates import join_date_parts
from valuer.tables.points import split_point

MAX_PROBLEMS = 10_000  # As many as a request has rows, however many fields each one lacks.
MAX_UNKNOWN_FIELDS = 20  # Unknown fields of one row that get a warning of their own.
MAX_GUESSES = 200  # Guessing at a typo is slow, so a request gets only so many guesses.

Row = dict[Any, Any]
Guesses = dict[str, str | None]  # By unknown field, the one that it may be a typo for.


class Inputs(NamedTuple):
    """Validated rows, with what their records filled in. `echoed` and `warnings` are by row."""

    values: Floats  # A column per field.
    names: Names
    echoed: dict[int, int | str]  # The `id` that comes back in a result.
    warnings: Warnings
    properties: Ints | None = None  # As in `Resolved`.
    subjects: Subjects | None = None

    @classmethod
    def of(
        cls, resolved: Resolved, names: Names, echoed: dict[int, int | str], warnings: Warnings
    ) -> "Inputs":
        """Some resolved rows, with the warnings that reading them drew."""
        for row, drawn in resolved.warnings.items():
            warnings.setdefault(row, []).extend(drawn)
        return cls(resolved.values, names, echoed, warnings, resolved.properties, resolved.subjects)

    def take(self, rows: Ints) -> "Inputs":
        """Some rows of a table, in their order."""
        places = {row: place for place, row in enumerate(rows.tolist())}
        warnings = {places[row]: drawn for row, drawn in self.warnings.items() if row in places}
        properties = None if self.properties is None else self.properties[rows]
        subjects = self.subjects and self.subjects.among(rows)
        return Inputs(
            self.values[rows], self.names.take(list(places)), {}, warnings, properties, subjects
        )


class RowChecker:
    """Reads rows given as dicts, a field at a time, and refuses them all if one is bad."""

    def __init__(self, schema: Schema, resolver: Resolver) -> None:
        self._schema, self._resolver = schema, resolver
        self._strict, self._lenient = (
            [
                (f.name, parser(f, allow_missing=allow), bounds(f) if f.kind == "number" else None)
                for f in schema.fields
            ]
            for allow in (False, True)
        )
        self._known = frozenset([*schema.column_names, "id", *schema.naming_columns])
        self._swapped = swap_test(schema)
        self._naming = frozenset(["id", *schema.naming_columns])
        # A name that is also a field is checked as that field is.
        self._only_naming = sorted(self._naming - schema.positions.keys())

    def check(self, rows: Sequence[Any], options: Options, *, numbered: bool) -> Inputs:
        """With `numbered`, a problem's `loc` starts with the index of its row."""
        schema, doubtful, guesses = self._schema, set[int](), Guesses()
        if schema.date_parts:
            rows = [self._with_date(row) for row in rows]
        if schema.point:
            rows = [self._with_point(row) for row in rows]
        dicts = rows
        if {*map(type, rows)} != {dict}:
            doubtful |= {index for index, row in enumerate(rows) if not hasattr(row, "keys")}
            dicts = [{} if index in doubtful else dict(row) for index, row in enumerate(rows)]
        matrix = self._values(dicts, options, doubtful)
        keys = set().union(*dicts)
        names, echoed = self._names(dicts, keys, doubtful)
        warnings = {
            index: [unknown_field(*pair) for pair in self._unknown_fields(row, guesses)]
            for index, row in enumerate(() if keys <= self._known else dicts)
            if not self._known.issuperset(row)
        }
        resolved = self._resolver.resolve(matrix, names, options)
        if doubtful or resolved.refusals:
            suspects = {index: rows[index] for index in sorted({*doubtful, *resolved.refusals})}
            if problems := self._problems(suspects, resolved, options, numbered):
                raise InputError(problems)
        return Inputs.of(resolved, names, echoed, warnings)

    def _values(self, rows: Sequence[Row], options: Options, doubtful: set[int]) -> Floats:
        """A column per field. A bad value is NaN, and its row joins the `doubtful`."""
        columns: list[Sequence[Any]] = []
        for name, parse, limits in self._lenient if options.allow_missing else self._strict:
            sent = _column(rows, name)
            is_plain = limits and _are_numbers_within(sent, *limits)
            columns.append(sent if is_plain else _parsed(parse, sent, math.nan, doubtful))
        if place := self._schema.coordinates:
            swapped = map(self._swapped, columns[place[0]], columns[place[1]])
            doubtful.update(compress(range(len(rows)), swapped))
        return np.array(columns, np.float64).T.copy()

    def _names(
        self, rows: Sequence[Row], keys: set[Any], doubtful: set[int]
    ) -> tuple[Names, dict[int, int | str]]:
        """What the rows name, and the `id` to echo. `keys` are those of all the rows. A row with a
        bad name joins the `doubtful`."""
        schema, blanks = self._schema, [""] * len(rows)
        sent = {name: _column(rows, name) for name in self._naming & keys}
        for name in sent.keys() & self._only_naming:
            sent[name] = _parsed(partial(_name, name), sent[name], None, doubtful)
        echoed = sent.get("id", ()) if "id" in self._only_naming else ()
        names = Names(blanks if schema.id else [], blanks if schema.address else [])
        if schema.id in sent:
            names = names._replace(identifiers=list(map(text_of, sent[schema.id])))
        if schema.address and sent:
            wholes = sent.get(schema.whole_address or "", blanks)
            addresses = [
                joined_address([whole]) or joined_address(map(row.get, schema.address))
                for whole, row in zip(wholes, rows, strict=True)
            ]
            names = names._replace(addresses=addresses)
        return names, {index: name for index, name in enumerate(echoed) if name is not None}

    def _with_date(self, row: Any) -> Any:
        """A row whose date may be given in parts, with the whole date filled in."""
        name = self._schema.date
        if not isinstance(row, Mapping) or row.get(name) is not None:
            return row
        return {**row, name: join_date_parts([row.get(part) for part in self._schema.date_parts])}

    def _with_point(self, row: Any) -> Any:
        """A row whose place may be given as one text, with its two coordinates filled in."""
        column, *fields = self._schema.point
        if not isinstance(row, Mapping) or any(row.get(name) is not None for name in fields):
            return row
        return {**row, **dict(zip(fields, split_point(row.get(column), column), strict=True))}

    def _unknown_fields(
        self, row: Mapping[Any, Any], guesses: Guesses
    ) -> list[tuple[str, str | None]]:
        """A row's unknown fields, each with the field that it may be a typo for."""
        unknown = (str(name) for name in row if name not in self._known)
        names = list(islice(unknown, MAX_UNKNOWN_FIELDS))
        for name in names:
            if name not in guesses and len(guesses) < MAX_GUESSES:
                guesses[name] = nearest_name(name, (f for f in self._known if row.get(f) is None))
        return [(name, guesses.get(name)) for name in names]

    def _problems(
        self, rows: Mapping[int, Any], resolved: Resolved, options: Options, numbered: bool
    ) -> list[Problem]:
        problems, guesses = list[Problem](), Guesses()
        share = max(MAX_PROBLEMS // len(resolved.values), 8)
        for index, row in rows.items():
            refusal = resolved.refusals.get(index)
            unfilled = np.isnan(resolved.values[index]) & (not (refusal or options.allow_missing))
            its_own = [
                *filter(None, [refusal]),
                *self._row_problems(row, unfilled.tolist(), guesses),
            ]
            problems += [
                replace(p, loc=(index, *p.loc)) if numbered else p for p in its_own[:share]
            ]
        return problems

    def _row_problems(self, row: Any, unfilled: Sequence[bool], guesses: Guesses) -> list[Problem]:
        """A required field is missing only if it is `unfilled`."""
        schema = self._schema
        if not isinstance(row, Mapping):
            fields = join_truncated(map(quote, schema.positions))
            return [Problem((), f"a row must be an object with the fields {fields}", "dict_type")]
        latitude, longitude = schema.latitude, schema.longitude
        if latitude and longitude and self._swapped(_loose(row, latitude), _loose(row, longitude)):
            return [Problem((latitude,), swap_message(schema), "swapped_coordinates")]
        faults: dict[str, InvalidValueError] = {}
        for name in self._only_naming:
            try:
                _name(name, row.get(name))
            except InvalidValueError as fault:
                faults[name] = fault
        for field, (name, parse, _), is_blank in zip(
            schema.fields, self._lenient, unfilled, strict=True
        ):
            try:
                parse(sent := row.get(name))
            except InvalidValueError as fault:
                faults[name] = fault
            if is_blank and is_absent(sent) and not field.optional:
                faults[name] = InvalidValueError(missing_message(field), "missing")
        typos = {meant: name for name, meant in self._unknown_fields(row, guesses)}
        asked = {name: f". Is {quote(typo)} a typo for it?" for name, typo in typos.items()}
        problems = [Problem((n,), f"{f}{asked.get(n, '')}", f.type) for n, f in faults.items()]
        # A misspelt identifier or address would have made the fields needless.
        misspelt = [name for name in schema.naming_columns if name in typos and name not in faults]
        if misspelt and problems and problems[0].type == "missing":
            hint = f". Or is {quote(typos[misspelt[0]])} a typo for {quote(misspelt[0])}?"
            problems[0] = replace(problems[0], template=problems[0].template + hint)
        return problems


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return list(map(dict.get, rows, repeat(name)))


def _are_numbers_within(sent: list[Any], least: float, greatest: float) -> bool:
    """Whether a column needs no parsing, as most do not. Any NaN would show in the sum."""
    is_plain = {*map(type, sent)} <= {float, int}
    return (
        is_plain
        and least <= min(sent, default=0) <= max(sent, default=0) <= greatest
        and not math.isnan(sum(sent))
    )


def _parsed(parse: Callable[[Any], Any], sent: list[Any], blank: Any, bad: set[int]) -> list[Any]:
    """A column's values, with `blank` for each that is refused. Its row is added to `bad`."""
    values: list[Any] = []
    for index, value in enumerate(sent):
        try:
            values.append(parse(value))
        except InvalidValueError:
            values.append(blank)
            bad.add(index)
    return values


def _name(column: str, sent: Any) -> Any:
    """An identifier, or a part of an address, as text or an integer."""
    if sent is None or isinstance(sent, str):
        return sent
    if isinstance(sent, Integral) and not isinstance(sent, bool):
        return int(sent)
    if isinstance(sent, float) and sent.is_integer() and abs(sent) < 2**53:
        return int(sent)
    raise InvalidValueError(f"{quote(column)} must be text or an integer", "string_type")


def _loose(row: Mapping[str, Any], name: str) -> float:
    """A coordinate before its bounds are checked, or NaN."""
    try:
        return float(row[name])
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.nan
