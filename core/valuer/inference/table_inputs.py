"""Reads a table's cells as a schema's values, by the same rules as rows sent in JSON."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import join_truncated, quote, spell_options
from valuer.errors import InputError, Problem
from valuer.inference.column_values import read_column
from valuer.inference.directory import Names
from valuer.inference.inputs import Inputs
from valuer.inference.parsers import (
    missing_message,
    swap_message,
    swap_test,
)
from valuer.inference.resolve import Resolved, Resolver
from valuer.inference.warnings import WarningDict, Warnings, warning
from valuer.model.market.addresses import joined_address
from valuer.schemas.fields import ColumnFormat, Field, Schema
from valuer.schemas.options import Options
from valuer.schemas.outputs import WarningCode
from valuer.tables.cells import Cell, text_of
from valuer.tables.conventions import Votes, collect_votes, infer_formats
from valuer.tables.dates import in_other_order
from valuer.tables.table import ReadOptions, Table


@dataclass(frozen=True)
class TableInputs:
    """`inputs` holds the `good` rows of a table. `errors` says what is wrong with each other."""

    inputs: Inputs
    good: Ints
    errors: dict[int, str]


class FieldColumns:
    """Where a table has a schema's fields, and any `further` columns that are read with them."""

    def __init__(
        self, table: Table, schema: Schema, unread: str | None = None, further: Sequence[Field] = ()
    ) -> None:
        self.positions = table.match([name for name in schema.positions if name != unread])
        self.positions |= table.match([field.name for field in further])
        every = *further, *schema.fields
        self.fields = {self.positions[f.name]: f for f in every if f.name in self.positions}
        self._kinds = {position: field.kind for position, field in self.fields.items()}

    def votes(self, table: Table) -> Votes:
        """What each column's cells show of its decimal mark or its order of day and month."""
        worded = [position for position, field in self.fields.items() if field.words is not None]
        return collect_votes(table, self._kinds, worded)

    def formats(self, table: Table, options: ReadOptions, votes: Votes) -> dict[str, ColumnFormat]:
        """Each field's format by name, from the options, these votes and training."""
        inferred = infer_formats(table, self._kinds, self.fields, options, votes)
        return {name: inferred[position] for name, position in self.positions.items()}


def read_inputs(
    table: Table,
    schema: Schema,
    formats: Mapping[str, ColumnFormat],
    options: Options,
    resolver: Resolver | None = None,
    *,
    advising: bool = True,
) -> TableInputs:
    """A table's good rows as inputs. A field that `formats` lacks is blank, and with a `resolver`
    a blank is filled from the property's record."""
    positions, shape = table.match(list(schema.positions)), (len(table), len(schema.fields))
    required = [not (field.optional or options.allow_missing) for field in schema.fields]
    values, absent = np.full(shape, np.nan), np.full(shape, required)
    faults, warnings = defaultdict[int, list[str]](list), Warnings()
    for index, field in enumerate(schema.fields):
        if field.name in formats:
            cells, column_format = table.columns[positions[field.name]], formats[field.name]
            values[:, index], refusals = read_column(cells, field, column_format)
            absent[:, index] &= np.isnan(values[:, index])
            for row in np.flatnonzero(absent[:, index]).tolist():
                absent[row, index] = row not in refusals and text_of(cells[row]) not in field.blanks
            for row, refusal in refusals.items():
                faults[row].append(refusal)
            for row in (
                in_other_order(cells, column_format.day_first) if field.kind == "date" else ()
            ):
                warnings.setdefault(row, []).append(
                    _date_order(field, cells[row], values[row, index])
                )
    names = names_in(table, schema)
    resolved = (
        resolver.resolve(values, names, options)
        if resolver
        else Resolved(values, None, None, {}, {})
    )
    absent[list(resolved.refusals)] = False
    missing = [missing_message(field, advising=advising) for field in schema.fields]
    for row, index in np.argwhere(absent & np.isnan(resolved.values)).tolist():
        faults[row].append(missing[index])
    for row, problem in resolved.refusals.items():
        faults[row].append(problem.template)
    if schema.coordinates:
        for row in np.flatnonzero(swap_test(schema)(*values.T[list(schema.coordinates)])).tolist():
            faults[row] = [swap_message(schema)]
    errors = {
        row: spell_options(f"{table.line(row)}: {join_truncated(why, 5, '; ')}", "python")
        for row, why in sorted(faults.items())
    } | table.row_errors
    good, inputs = (
        np.delete(np.arange(len(table)), list(errors)),
        Inputs.of(resolved, names, {}, warnings),
    )
    return TableInputs(inputs.take(good) if errors else inputs, good, errors)


def names_in(table: Table, schema: Schema) -> Names:
    """Each row's identifier and address. A whole address wins over its parts."""
    addresses, whole = addresses_in(table, schema.address), schema.whole_address
    taken = table.match([*schema.address, *schema.positions]).values()
    if whole and table.find(whole) not in taken and (given := addresses_in(table, [whole])):
        addresses = [one or other for one, other in zip(given, addresses or given, strict=True)]
    blanks = [""] * len(table)
    identifiers = list(identifiers_in(table, schema.id) or blanks) if schema.id else []
    return Names(identifiers, (addresses or blanks) if schema.address else [])


def addresses_in(table: Table, names: Sequence[str]) -> list[str]:
    """The address that some columns make up in each row, or nothing if the table has none."""
    if not (positions := table.match(names)):
        return []
    parts = (table.columns[positions[n]] if n in positions else [""] * len(table) for n in names)
    return list(map(joined_address, zip(*parts, strict=True)))


def identifiers_in(table: Table, name: str | None) -> tuple[str, ...]:
    """A column's cells as text, or nothing if the table lacks it."""
    position = table.match([name]).get(name) if name else None
    return () if position is None else tuple(text_of(c).strip() for c in table.columns[position])


def _date_order(field: Field, cell: Cell, day: float) -> WarningDict:
    message = (
        f"{quote(text_of(cell))} has day and month in the other order than the rest of "
        f"{quote(field.name)}, and was read as {field.decode(day)}. Check it."
    )
    return warning(WarningCode.DATE_ORDER, field.name, message)


def require_columns(
    table: Table,
    schema: Schema,
    resolver: Resolver | None = None,
    *,
    allow_missing: bool,
    advising: bool = True,
) -> None:
    """Raise InputError unless the table has enough of the fields, or relies on the records: it has
    next to no field but names its properties, or it names one that `resolver` knows.

    Without `advising`, the message does not offer `allow_missing`, which the caller lacks.
    """
    positions = table.match(list(schema.positions))
    absent = [field for field in schema.fields if field.name not in positions]
    lacking = [f.name for f in absent if not (f.optional or allow_missing)]
    if not (lacking := lacking or ([] if positions else list(schema.positions))):
        return
    has_column = [name in positions for name in schema.positions]
    is_named = bool(table.match(schema.naming_columns))
    if resolver and is_named and resolver.can_fill(names_in(table, schema), has_column):
        return
    filling = ", or pass [[allow_missing]] to have it filled in"
    advice = f"Add what is missing{filling * advising}."
    if resolver and resolver.directory.register and schema.naming_columns and not is_named:
        naming = schema.id or schema.whole_address or schema.address[0]
        known = f" A known property needs only a column named {quote(naming)}."
    else:
        known = ""
    message = (
        f"The table has no column for {join_truncated(map(quote, lacking))}. "
        f"{table.nearest(lacking[0])} "
        f"{advice if positions else 'Its header must name the fields of the model.'}{known}"
    )
    raise InputError([Problem((lacking[0],), message, "missing")])
