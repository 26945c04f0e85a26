"""Reads a table's cells as a schema's values, by the same rules as rows sent in JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.errors import InputError, Problem, listing, quote
from valuer.readers import RefusedValueError, bounds, reader, swap_message, swap_test
from valuer.schema import Convention, Field, Schema
from valuer.tables.cells import text_of
from valuer.tables.conventions import settle
from valuer.tables.dates import read_dates
from valuer.tables.numbers import read_numbers
from valuer.tables.table import ReadOptions, Table


@dataclass(frozen=True)
class Values:
    """A row of `values` for every row of a table, and by row what is wrong with the bad ones."""

    values: Floats
    errors: dict[int, str]

    @property
    def good(self) -> Ints:
        return np.delete(np.arange(len(self.values)), list(self.errors))

    @property
    def usable(self) -> Floats:
        return self.values[self.good] if self.errors else self.values


def field_conventions(
    table: Table,
    schema: Schema,
    options: ReadOptions,
    earlier: Mapping[str, Convention] | None = None,
) -> dict[str, Convention]:
    """How this table spells each field. `earlier` is how the first rows of its file did."""
    positions = table.match(list(schema.positions))
    present = [field for field in schema.fields if field.name in positions]
    kinds = {positions[field.name]: field.kind for field in present}
    remembered = {positions[f.name]: (earlier or {}).get(f.name, f) for f in present}
    settled = settle(table, kinds, remembered, options)
    return {name: settled[position] for name, position in positions.items()}


def read_values(
    table: Table, schema: Schema, conventions: Mapping[str, Convention], *, allow_missing: bool
) -> Values:
    positions = require_columns(table, schema, allow_missing=allow_missing)
    values = np.full((len(table), len(schema.fields)), np.nan)
    faults: dict[int, list[str]] = {}
    for index, field in enumerate(schema.fields):
        if field.name in positions:
            column = positions[field.name]
            values[:, index], refusals = read_column(
                table, column, field, conventions[field.name], allow_missing=allow_missing
            )
            for row, refusal in refusals.items():
                faults.setdefault(row, []).append(refusal)
    if schema.place:
        for row in np.flatnonzero(swap_test(schema)(*values.T[list(schema.place)])).tolist():
            faults[row] = [swap_message(schema)]
    errors = {
        row: f"line {table.lines[row]}: {listing(why, 5, '; ')}" for row, why in faults.items()
    }
    return Values(values, errors | table.faults)


def read_column(
    table: Table, column: int, field: Field, convention: Convention, *, allow_missing: bool
) -> tuple[Floats, dict[int, str]]:
    """A column's values, and by row why the field refuses some."""
    cells, read = table.columns[column], reader(field, allow_missing=allow_missing)
    if field.kind == "category":
        texts = [text_of(cell) for cell in cells]
        codes = {text: read(text) if text.strip() else np.nan for text in set(texts)}
        values, words = np.array([codes[text] for text in texts]), np.zeros(len(cells), np.bool_)
    elif field.kind == "date":
        values, words = read_dates(cells, convention.day_first)
    else:
        values, words = read_numbers(cells, convention.decimal)
    refusals = {
        row: f"{quote(field.name)}: {quote(text_of(cells[row]))} is not a {field.kind}"
        for row in np.flatnonzero(words).tolist()
    }
    least, greatest = bounds(field)
    suspect = (values < least) | (values > greatest)
    if not (field.optional or allow_missing):
        suspect |= np.isnan(values) & ~words
    for row in np.flatnonzero(suspect).tolist():
        try:
            read(None if np.isnan(values[row]) else float(values[row]))
        except RefusedValueError as refusal:
            refusals[row] = str(refusal)
    return values, refusals


def require_columns(table: Table, schema: Schema, *, allow_missing: bool) -> dict[str, int]:
    """The position of each field that the table has, provided that it has enough of them."""
    positions = table.match(list(schema.positions))
    absent = [field for field in schema.fields if field.name not in positions]
    lacking = [f.name for f in absent if not (f.optional or allow_missing)]
    lacking = lacking or ([] if positions else list(schema.positions))
    if not lacking:
        return positions
    advice = "Add what is missing, or pass allow_missing (--allow-missing) to have it filled in."
    message = (
        f"The table has no column for {listing(map(quote, lacking))}. {table.nearest(lacking[0])} "
        f"{advice if positions else 'Its header must name the fields of the model.'}"
    )
    raise InputError([Problem((lacking[0],), message, "missing")])
