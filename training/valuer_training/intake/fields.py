"""Describes the fitted columns as a schema's fields, and reads their values."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_rows, quote
from valuer.errors import InputError
from valuer.inference.parsers import KM_PER_DEGREE
from valuer.inference.table_inputs import areas_in, read_column
from valuer.schemas.fields import KM_PER_UNIT, ColumnFormat, Declaration, Field, Ratio, Schema
from valuer.tables.cells import text_of
from valuer.tables.table import Table
from valuer_training.data.dataset import median, non_missing
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.coordinates import MAX_DEGREES
from valuer_training.intake.kinds import category_levels
from valuer_training.intake.names import COUNTS_YEARS, known_only_after_sale, says
from valuer_training.intake.notes import format_bad_cells

EXAMPLE_NEIGHBOURS = 8  # The example's place is the mean of so many, so that it is no one's home.
DATE_OUTLIER_DAYS = 5 * 365  # So long beyond the other sales, and twice their span, is an error.
PLACE_OUTLIER_KM = 500.0  # Likewise for a coordinate, beyond twenty times the span of the rest.
MAX_WILD_SHARE = 0.005
MIN_WILD_ROWS = 30


def read_field(
    table: Table,
    position: int,
    own: ColumnRole,
    spec: Spec,
    column_format: ColumnFormat,
    words: tuple[str, ...] | None,
) -> tuple[Field, Floats, list[Note]]:
    """A column's field and values. A cell that the field refuses is a blank, and gets a note."""
    cells, name = table.columns[position], quote(own.column)
    declared = spec.fields.get(own.column, Declaration()).model_dump(exclude_defaults=True)
    if limit := MAX_DEGREES.get(own.role):
        declared = {"minimum": -limit, "maximum": limit, "unit": "degrees", **declared}
    levels = category_levels(cells) if own.kind == "category" else ()
    inferred = {"name": own.column, "kind": own.kind, "levels": levels, "words": words}
    field = Field.model_validate(declared | column_format.model_dump() | inferred)
    values, refusals = read_column(cells, field, column_format, allow_missing=True)
    blanks, refused, notes = (
        int(np.isnan(np.delete(values, list(refusals))).sum()),
        sorted(refusals),
        [],
    )
    values[refused] = np.nan
    if refused:
        bounded = {"minimum", "maximum", "greater_than"} & declared.keys()
        found = format_bad_cells(
            table, position, refused, f"a {field.kind}{' within bounds' * bool(bounded)}"
        )
        advice = "If the column holds categories, use [[categorical]]."
        notes.append(
            Note(f"Read as blank: {found}. {advice}", Concern.of_share(len(refused) / len(cells)))
        )
    if np.isnan(values).all():
        why = "".join(note.template for note in notes)
        raise InputError(f"{name} was asked for, but has no {field.kind} in any row. {why}")
    if len(stray := _stray_rows(values, own.role, spec)):
        values[stray], kind = np.nan, "dates" if own.kind == "date" else "places"
        notes.append(
            Note(
                "Read as blank: "
                f"{format_bad_cells(table, position, stray, f'near the other {kind}')}."
            )
        )
    if declared.get("optional") is False and blanks:
        notes.append(Note(f"{name} stays required, though it is blank in {format_rows(blanks)}."))
    late = own.role != Role.SALE_DATE and known_only_after_sale(own.column)
    if late:
        unknown = (
            f"{name} may be unknown at valuation, so it is optional, and may flatter the scores."
        )
        notes.append(Note(f"{unknown} To leave it out, use [[ignore]].", Concern.MEDIUM))
    # A word such as "Included" in many rows is a kind of blank. A typing error is not.
    often_blank = blanks > 0 or len(refused) > max(0.02 * len(cells), 2)
    seen: dict[str, Any] = {
        "optional": own.role == Role.SALE_DATE or declared.get("optional", often_blank or late),
        "blanks": tuple(sorted({text_of(cells[row]) for row in [*refused, *stray]})),
        "percent": own.kind == "number"
        and any(text_of(cell).rstrip().endswith("%") for cell in cells[:200]),
        "counts_years": own.role == Role.NUMBER and says(own.column, COUNTS_YEARS),
    }
    if own.role == Role.NUMBER and not field.unit and len(units := areas_in(cells)) == 1:
        seen["unit"] = units.pop()
    if not levels:
        seen["low"], seen["high"] = _usual_range(values, own.role)
        notes += _range_notes(table, position, values, own, seen["low"], seen["high"])
    return field.model_copy(update=seen), values, notes


def _stray_rows(values: Floats, role: Role, spec: Spec) -> list[int]:
    """Mistyped years and coordinates, and placeholders such as 1900-01-01 or 0, however often they
    occur. One would set the default date, or the extent of the map.
    """
    first, last = np.quantile(np.unique(non_missing(values)), [0.05, 0.95], method="nearest")
    if role == Role.SALE_DATE:
        reach = max(2 * (last - first), DATE_OUTLIER_DAYS)
    elif role in (*MAX_DEGREES, Role.X, Role.Y):
        km = KM_PER_DEGREE if role in MAX_DEGREES else KM_PER_UNIT[spec.xy_unit or "m"]
        reach = max(20 * (last - first), PLACE_OUTLIER_KM / km)
    else:
        return []
    return np.flatnonzero((values < first - reach) | (values > last + reach)).tolist()


def _usual_range(values: Floats, role: Role) -> tuple[float, float]:
    """The range, less a few values that are further from the rest than the rest are wide."""
    ordered = np.sort(non_missing(values))
    few = max(int(MAX_WILD_SHARE * len(ordered)), 2) * (
        role == Role.NUMBER and len(ordered) >= MIN_WILD_ROWS
    )
    low, high = few, len(ordered) - 1 - few
    if ordered[low] == ordered[high]:  # A field that is nearly always the same has no wild values.
        return float(ordered[0]), float(ordered[-1])
    while high + 1 < len(ordered) and ordered[high + 1] - ordered[high] <= 1.5 * (
        ordered[high] - ordered[low]
    ):
        high += 1
    while low and ordered[low] - ordered[low - 1] <= 1.5 * (ordered[high] - ordered[low]):
        low -= 1
    return float(ordered[low]), float(ordered[high])


def _range_notes(
    table: Table, position: int, values: Floats, own: ColumnRole, low: float, high: float
) -> Iterator[Note]:
    if len(wild := np.flatnonzero((values < low) | (values > high))):
        found = format_bad_cells(table, position, wild, "near the other values")
        yield Note(
            f"Fitted, but left out of the accepted range: {found}. Correct it, or declare bounds "
            "in [[spec]]."
        )
    others = non_missing(np.where(values == 0, np.nan, values))
    if (
        own.role == Role.NUMBER
        and (values == 0).any()
        and 1500 < np.median(others) < 2100
        and np.ptp(others) < 500
    ):
        zeros = (
            f"{quote(own.column)} is 0 in {format_rows(int((values == 0).sum()))}, and else a year."
        )
        yield Note(f'{zeros} The 0 is fitted as a value of its own, such as "never".', Concern.NONE)
    if own.role == Role.SALE_DATE and len(
        future := np.flatnonzero(values > date.today().toordinal() + 366)
    ):
        yield Note(
            f"Check the years: {format_bad_cells(table, position, future, 'a past date')}.",
            Concern.HIGH,
        )


def declared_ratios(spec: Spec, fields: Sequence[Field]) -> list[Ratio]:
    numbers = {field.name for field in fields if field.kind == "number"}
    for name, parts in spec.ratios.items():
        if not numbers.issuperset(parts) or name in {field.name for field in fields}:
            raise InputError(
                f"The ratio {quote(name)} needs a new name and two fitted number fields."
            )
    return [
        Ratio(
            name=name, numerator=top, denominator=bottom, fitted=name in (spec.features or [name])
        )
        for name, (top, bottom) in spec.ratios.items()
    ]


def with_range(ratio: Ratio, values: Floats) -> Ratio:
    return ratio.model_copy(
        update={"low": float(non_missing(values).min()), "high": float(non_missing(values).max())}
    )


def with_examples(schema: Schema, values: Floats) -> tuple[Field, ...]:
    """The fields with their typical values, and examples that together are no real row."""
    fields = schema.fields
    typical = np.array([_typical(f, column) for f, column in zip(fields, values.T, strict=True)])
    example = typical.copy()
    if place := list(schema.coordinates or ()):
        away = np.abs(values[:, place] - example[place]).sum(axis=1)
        nearest = values[np.argsort(away, kind="stable")[:EXAMPLE_NEIGHBOURS]]
        for position, field in enumerate(fields):
            if field.factor == schema.location_factor and not np.isnan(nearest[:, position]).all():
                example[position] = _typical(field, nearest[:, position])
        example[place] = np.nanmean(nearest[:, place], axis=0).round(3)
    if schema.date_position is not None:
        example[schema.date_position] = np.nanmax(values[:, schema.date_position])
    for position, field in enumerate(fields):
        if field.kind == "number" and (values == example).all(axis=1).any():
            distinct = np.unique(non_missing(values[:, position]))
            example[position] = distinct[max(len(distinct) // 2 - 1, 0) :][:2].mean()
    return tuple(
        field.model_copy(
            update={"typical": field.decode(usual)}
            | ({"example": field.decode(value)} if field.example is None else {})
        )
        for field, usual, value in zip(fields, typical.tolist(), example.tolist(), strict=True)
    )


def _typical(field: Field, values: Floats) -> float:
    if field.kind == "category":
        return float(np.bincount(non_missing(values).astype(np.int64)).argmax())
    return float(np.clip(float(f"{median(values):.7g}"), field.low, field.high))
