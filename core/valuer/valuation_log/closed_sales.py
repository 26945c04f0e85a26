"""Takes in closed sales, and sets each against a valuation made before its price was known."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from pydantic_core import to_json

from valuer.base.text import quote, spell_options
from valuer.errors import InputError
from valuer.evaluation.metrics import LEVEL
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import FieldColumns, identifiers_in, read_column
from valuer.inference.tasks import Answer
from valuer.model.market.addresses import shown_address
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import UNKNOWN_LEVEL, Field, Kind, Schema
from valuer.schemas.options import Options
from valuer.schemas.results import SalesReceipt
from valuer.tables.cells import Cell, text_of
from valuer.tables.table import ReadOptions, Table
from valuer.valuation_log.entries import property_key
from valuer.valuation_log.repository import StoredSale, ValuationLog

MATCH_DAYS = 365  # An older valuation is not of this sale.
MIN_MATCHING_FIELDS = 0.75  # Of a sale and a valuation with the same identifier.
MAX_ERRORS = 1_000


@dataclass(frozen=True)
class _Sale:
    """`row` has each field as it is read, the identifier and the target."""

    place: str  # Such as "row 3".
    row: dict[str, Any]
    valuation: dict[str, Any] | None


def record_sales(
    log: ValuationLog, predictor: Predictor, rows: Mapping[str, Any], errors: Sequence[str] = ()
) -> SalesReceipt:
    """Store the good ones of `rows`, all at once. They are keyed by how a message names them."""
    schema, faults, sales = predictor.schema, list(errors), list[_Sale]()
    given = [row.get("valuation_id") for row in rows.values() if isinstance(row, Mapping)]
    logged = log.find([each.strip() for each in given if isinstance(each, str)])
    for place, row in rows.items():
        try:
            sales.append(_read(predictor, place, row, logged))
        except InputError as error:
            faults.append(f"{place}: {spell_options(error.template, 'query')}")
    sales = _with_earlier_valuations(log, predictor, sales)
    valued = iter(_value_on_arrival(predictor, [sale for sale in sales if not sale.valuation]))
    stored = [
        _stored(predictor, s, s.valuation["result"] if s.valuation else next(valued)) for s in sales
    ]
    fresh, duplicates = log.add_sales(stored), 0
    for sale in (sale for sale, new in zip(sales, fresh, strict=True) if not new):
        earlier = sale.valuation and sale.valuation["sale"]
        if earlier and earlier["value"] != sale.row[schema.target.name]:
            faults.append(f"{sale.place}: this valuation has a sale already, at {earlier['value']}")
        else:
            duplicates += 1
    more = [f"and {len(faults) - MAX_ERRORS:,} more"] * (len(faults) > MAX_ERRORS)
    return SalesReceipt(
        accepted=sum(fresh), duplicates=duplicates, errors=faults[:MAX_ERRORS] + more
    )


def table_sales(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[dict[str, Any], list[str]]:
    """A table's rows as JSON would give them, by line; and why some cannot be read."""
    table, target = table.with_date(schema.date, schema.date_parts), schema.target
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
    for name in ("valuation_id", *schema.naming_columns):
        columns.setdefault(name, identifiers_in(table, name) or [None] * len(table))
    rows = {
        table.line(row): {name: cells[row] for name, cells in columns.items()}
        for row in range(len(table))
        if row not in table.row_errors
    }
    return rows, list(table.row_errors.values())


def _read(
    predictor: Predictor, place: str, sent: Any, logged: Mapping[str, dict[str, Any]]
) -> _Sale:
    schema = predictor.schema
    if not isinstance(sent, Mapping):
        raise InputError(f"a sale must be an object with {quote(schema.target.name)}")
    value = predictor.task.read_target(sent.get(schema.target.name))
    valuation, options = None, Options()
    if text := text_of(sent.get("valuation_id")).strip():
        valuation = logged.get(text)
        if not valuation or valuation["model"]["name"] != predictor.name:
            raise InputError(f"the log has no valuation {quote(text)} by {predictor.name}")
        day = sent.get(schema.date or "") or valuation["options"]["as_of"]
        sent = valuation["row"] | ({schema.date: day} if schema.date and day else {})
        options = Options(allow_missing=True)
    row, today = canonical_row(predictor, sent, options), datetime.now(UTC).date()
    if schema.date:
        if row[schema.date] is None and not valuation:
            raise InputError(f"{quote(schema.date)} is required: a sale needs its date")
        row[schema.date] = row[schema.date] or str(today)
        if row[schema.date] > str(today + timedelta(MATCH_DAYS)):
            raise InputError(f"{quote(schema.date)}: {row[schema.date]} is over a year ahead")
    return _Sale(place, row | {schema.target.name: value}, valuation)


def canonical_row(
    predictor: Predictor, sent: Mapping[str, Any], options: Options
) -> dict[str, Any]:
    """A row's name and fields, each in one spelling and with what its record fills in. Raises
    InputError for a bad row."""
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
    return row


def _with_earlier_valuations(
    log: ValuationLog, predictor: Predictor, sales: list[_Sale]
) -> list[_Sale]:
    """Give each whole row its property's latest valuation, if that was of the same home."""
    schema = predictor.schema
    keys = [
        None if sale.valuation else property_key(sale.row.get(schema.id or "")) for sale in sales
    ]
    since = datetime.now(UTC) - timedelta(MATCH_DAYS)
    latest = log.latest_by_property(predictor.name, list(filter(None, keys)), since)
    logged = log.find(list(latest.values()))
    names = [n for n in schema.positions if n != schema.date]

    def is_of(sale: _Sale, valuation: dict[str, Any]) -> bool:
        if valuation["sale"] and valuation["sale"]["value"] != sale.row[schema.target.name]:
            return False
        if schema.date and (day := valuation["result"].get("as_of")):
            gap = date.fromisoformat(sale.row[schema.date]) - date.fromisoformat(day)
            if abs(gap.days) > MATCH_DAYS:
                return False
        try:
            row = canonical_row(predictor, valuation["row"], Options(allow_missing=True))
        except InputError:
            return False
        return sum(row[name] == sale.row[name] for name in names) >= MIN_MATCHING_FIELDS * len(
            names
        )

    valuations = (logged.get(latest.get(key or "", "")) for key in keys)
    return [
        replace(s, valuation=v) if v and is_of(s, v) else s
        for s, v in zip(sales, valuations, strict=True)
    ]


def _value_on_arrival(predictor: Predictor, sales: Sequence[_Sale]) -> list[Answer | None]:
    """The model's answer to each sale, or None if it was trained on that sale."""
    if not sales:
        return []
    schema, kept, options = predictor.schema, predictor.artifact.sales, Options()
    rows = [{k: v for k, v in sale.row.items() if k != schema.target.name} for sale in sales]
    inputs = predictor.check_rows(rows, options)
    answers = predictor.answers(inputs, predictor.predict_arrays(inputs, options), options)
    if kept:
        values = [sale.row[schema.target.name] for sale in sales]
        amounts = [schema.target.labels.index(v) if isinstance(v, str) else v for v in values]
        prices = np.array(amounts, np.float64)
        seen = kept.contains(SalesTable.of(schema, inputs.values, prices, *inputs.names))
    elif (position := schema.date_position) is not None:  # Only the dates can tell.
        seen = inputs.values[:, position] <= (schema.fields[position].high or 0)
    else:
        seen = np.zeros(len(sales), np.bool_)
    return [None if trained else answer for answer, trained in zip(answers, seen, strict=True)]


def _stored(predictor: Predictor, sale: _Sale, result: Answer | None) -> StoredSale:
    schema, row, result = predictor.schema, to_json(sale.row).decode(), result or {}
    day = date.fromisoformat(sale.row[schema.date]) if schema.date else datetime.now(UTC).date()
    interval, probabilities = result.get("interval") or {}, result.get("probabilities")
    bounds = interval if interval.get("level") == LEVEL else {}
    return {
        "key": hashlib.blake2b(f"{predictor.name} {row}".encode(), digest_size=16).hexdigest(),
        "model": predictor.name,
        "received": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "day": day.toordinal(),
        "valuation_id": sale.valuation and sale.valuation["valuation_id"],
        "property": property_key(sale.row.get(schema.id or "")),
        "row": row,
        "value": to_json(sale.row[schema.target.name]).decode(),
        "version": result["model"]["version"] if result else None,
        "estimate": None if probabilities else result.get("prediction"),
        "low": bounds.get("low"),
        "high": bounds.get("high"),
        "grade": (result.get("confidence") or {}).get("grade"),
        "probabilities": probabilities and to_json(probabilities).decode(),
    }
