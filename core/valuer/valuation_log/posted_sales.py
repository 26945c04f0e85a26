"""Reads the closed sales that a caller posts, as whole rows or by an id."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from pydantic_core import from_json

from valuer.base.arrays import Ints
from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.inference.column_values import read_column
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import FieldColumns, identifiers_in
from valuer.model.market.addresses import shown_address
from valuer.model.market.sales_table import GUESSED_DATE, UNKNOWN_DATE, SalesTable
from valuer.schemas.fields import UNKNOWN_LEVEL, Field, Kind, Schema
from valuer.schemas.options import Options
from valuer.tables.cells import Cell, is_blank, text_of
from valuer.tables.keeping import other_rows
from valuer.tables.multipliers import unit_multiplier
from valuer.tables.table import ReadOptions, Table
from valuer.valuation_log.entries import property_key
from valuer.valuation_log.sale_repository import StoredSale

MAX_DAYS_AHEAD = 365
FILLED_IN = Options(allow_missing=True)
UNREADABLE = object()  # Stands for a table's row whose error is reported apart.


@dataclass(frozen=True)
class PostedSale:
    """`row` has the target, each field as it is read, and what names the property and the sale."""

    place: str  # Such as "row 3".
    row: dict[str, Any]
    property: str | None  # As the log searches for it.
    date_doubt: str = ""
    valuation: dict[str, Any] | None = None
    sale_id: str | None = (
        None  # Of the logged sale that this is, if the caller or a valuation says.
    )


def table_sales(
    table: Table, predictor: Predictor, options: ReadOptions
) -> tuple[dict[str, Any], list[str]]:
    """A table's rows as JSON would give them, by line; and why some cannot be read."""
    schema = predictor.schema
    table, target = table.with_derived(schema), schema.target
    table.require(target.name, "the target")
    kind: Kind = "number" if target.has_amounts else "category"
    price = Field(name=target.name, kind=kind, words=target.words, decimal=target.decimal)
    whole = Schema(fields=(*schema.fields, price), target=target)
    located, columns = FieldColumns(table, whole), dict[str, Sequence[Cell]]()
    formats = located.formats(table, options, located.votes(table))
    for position, field in located.fields.items():
        columns[field.name] = cells = table.columns[position]
        if field.kind != "category":  # A cell that cannot be read stays as typed, to be named.
            values, refused = read_column(cells, field, formats[field.name])
            columns[field.name] = [
                text_of(cells[r]) if r in refused else field.decode(v)
                for r, v in enumerate(values.tolist())
            ]
    others = *carried_columns(predictor), *predictor.manifest.spec["keep"], target.unit_column
    for name in filter(None, ("valuation_id", "sale_id", *schema.naming_columns, *others)):
        columns.setdefault(name, identifiers_in(table, name) or [None] * len(table))
    rows = {
        table.line(row): UNREADABLE
        if row in table.row_errors
        else {name: cells[row] for name, cells in columns.items()}
        for row in range(len(table))
    }
    return rows, list(table.row_errors.values())


def carried_columns(predictor: Predictor) -> list[str]:
    """The columns that a model keeps with a sale, though they are no fields."""
    schema, names = predictor.schema, predictor.manifest.spec["show"]
    taken = {schema.target.name, *schema.positions, *schema.naming_columns}
    return [name for name in (schema.deed, *names) if name and name not in taken]


def lone_sale_id(schema: Schema, sent: Any) -> str | None:
    """The `sale_id` of a row that has no more than that, the target and perhaps the date."""
    if not isinstance(sent, Mapping):
        return None
    given = {name for name, cell in sent.items() if not is_blank(cell)}
    is_lone = given - {schema.target.name, schema.date} == {"sale_id"}
    return text_of(sent["sale_id"]).strip() if is_lone else None


def read_sale(
    predictor: Predictor,
    place: str,
    sent: Any,
    valuations: Mapping[str, dict[str, Any]],
    sales: Mapping[str, tuple[dict[str, Any], str]],
) -> PostedSale:
    """One row, or InputError. It may name one of `valuations`, or one of the log's `sales`, each of
    which has its row and the doubt on its date."""
    schema, target = predictor.schema, predictor.schema.target.name
    if not isinstance(sent, Mapping):
        raise InputError(f"a sale must be an object with {quote(target)}")
    value, valuation, doubt = _kept_target(predictor, sent), None, ""
    date = (
        {}
        if not schema.date or is_blank(sent.get(schema.date))
        else {schema.date: sent[schema.date]}
    )
    carried = {name: sent.get(name) for name in carried_columns(predictor)}
    if sale_id := lone_sale_id(schema, sent):
        if sale_id not in sales:
            raise InputError(f"the log has no sale {quote(sale_id)} of {predictor.name}")
        (fields, doubt), carried = sales[sale_id], {}
    elif text := text_of(sent.get("valuation_id")).strip():
        valuation = valuations.get(text)
        if not valuation or valuation["model"]["name"] != predictor.name:
            raise InputError(f"the log has no valuation {quote(text)} by {predictor.name}")
        fields, doubt = valuation["row"], GUESSED_DATE
        if schema.date and (as_of := valuation["options"]["as_of"]):
            fields = fields | {schema.date: as_of}
    else:
        fields = dict(sent)
    named = bool(sale_id or valuation)
    row, key = canonical_row(predictor, fields | date, FILLED_IN if named else Options())
    for name in carried_columns(predictor):
        row[name] = text_of(carried.get(name) or fields.get(name)).strip() or None
    if date or not schema.date:
        doubt = ""
    if schema.date and row[schema.date] is None:
        if not named:
            raise InputError(f"{quote(schema.date)} is required: a sale needs its date")
        doubt = UNKNOWN_DATE
    elif schema.date and row[schema.date] > str(
        datetime.now(UTC).date() + timedelta(MAX_DAYS_AHEAD)
    ):
        raise InputError(f"{quote(schema.date)}: {row[schema.date]} is over a year ahead")
    return PostedSale(place, row | {target: value}, key, doubt, valuation, sale_id)


def _kept_target(predictor: Predictor, sent: Mapping[str, Any]) -> Any:
    """A sale's target, times any unit beside it. InputError if the model keeps no such sale."""
    for name, values in predictor.manifest.spec["keep"].items():
        if sent.get(name) is not None and other_rows([sent[name]], values):
            raise InputError(
                f"{quote(name)} is {quote(text_of(sent[name]))}, and {predictor.name} keeps only "
                f"the sales with {join_truncated(map(quote, values))}"
            )
    target = predictor.schema.target
    value = predictor.task.read_target(sent.get(target.name))
    if not target.unit_column or isinstance(value, str):
        return value
    if math.isnan(times := unit_multiplier(unit := sent.get(target.unit_column))):
        raise InputError(f"{quote(target.unit_column)}: {quote(unit)} is not a known unit")
    return predictor.task.read_target(round(value * times, 6))


def canonical_row(
    predictor: Predictor, sent: Mapping[str, Any], options: Options
) -> tuple[dict[str, Any], str | None]:
    """A row's name and fields, each in one spelling and with what its record fills in; and the key
    of its property. Raises InputError for a bad row."""
    schema, inputs = predictor.schema, predictor.check_rows([sent], options, numbered=False)
    identifier, address = predictor.directory.recorded_names(inputs.names, inputs.subjects).of(0)
    row: dict[str, Any] = {schema.id: identifier or None} if schema.id else {}
    if address and not (identifier and schema.has_identifier):
        row[schema.whole_address or schema.address[0]] = shown_address(address)
    recorded = predictor.directory.from_records(inputs.subjects).get(0, {})
    for field, value in zip(schema.fields, inputs.values[0].tolist(), strict=True):
        row[field.name] = field.decode(value)
        if field.kind == "category" and value == UNKNOWN_LEVEL:
            row[field.name] = recorded.get(field.name) or text_of(sent.get(field.name)).strip()
    return row, property_key(identifier or address)


def as_sales(predictor: Predictor, stored: Sequence[StoredSale]) -> tuple[SalesTable, Ints]:
    """Those of some sales that a version can read, and their numbers."""
    rows = [from_json(sale["row"]) for sale in stored]
    schema, target, kept = predictor.schema, predictor.schema.target, list(range(len(rows)))
    known = {*schema.positions, *schema.naming_columns}
    fields = [{name: row[name] for name in known & row.keys()} for row in rows]
    while True:  # A row may have been stored under a version with other fields.
        try:
            inputs = predictor.check_rows([fields[row] for row in kept], FILLED_IN)
            break
        except InputError as error:
            kept = np.delete(kept, [int(problem.loc[0]) for problem in error.problems]).tolist()
    if (position := schema.date_position) is not None:
        dates = inputs.values[:, position]
        np.copyto(dates, np.array([stored[row]["day"] for row in kept]), where=np.isnan(dates))
    prices = np.full(len(kept), np.nan)
    for number, row in enumerate(kept):
        with suppress(TypeError, ValueError):
            value = rows[row].get(target.name)
            prices[number] = value if target.has_amounts else target.labels.index(value)
    names = predictor.directory.recorded_names(inputs.names, inputs.subjects)
    deeds = tuple(text_of(rows[row].get(schema.deed)) for row in kept) if schema.deed else ()
    sales = replace(SalesTable.of(schema, inputs.values, prices, *names), deeds=deeds)
    doubts = {number: stored[row]["date_doubt"] for number, row in enumerate(kept)}
    return sales.with_texts("date_doubts", doubts), np.array(kept, np.int64)
