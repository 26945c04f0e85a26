"""Describes the fitted columns as a schema's fields, and reads their values."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from valuer.arrays import Floats
from valuer.errors import InputError, quote
from valuer.schema import Convention, Declaration, Field, Ratio
from valuer.tables.table import Table
from valuer.tables.values import read_column
from valuer_training.dataset import known, median
from valuer_training.intake.kinds import spellings
from valuer_training.intake.notes import offenders, rows
from valuer_training.intake.roles import DEGREES, Decision
from valuer_training.spec import Spec

EXAMPLE_NEIGHBOURS = 8  # The example's place is the mean of so many, so that it is no one's home.
STRAY_DAYS = 5 * 365  # So long beyond the other sales, and twice their span, a date is an error.


def read_field(
    table: Table, position: int, decision: Decision, spec: Spec, convention: Convention
) -> tuple[Field, Floats, list[str]]:
    """A column's field and values. A cell that the field refuses is a blank, and gets a note."""
    declared = spec.fields.get(decision.column, Declaration()).model_dump(exclude_defaults=True)
    if limit := DEGREES.get(decision.role):
        declared = {"minimum": -limit, "maximum": limit, "unit": "degrees", **declared}
    levels = spellings(table.columns[position]) if decision.kind == "category" else ()
    settled = {"name": decision.column, "kind": decision.kind, "levels": levels}
    field = Field.model_validate(declared | convention.model_dump() | settled)
    values, refusals = read_column(table, position, field, convention, allow_missing=True)
    values[list(refusals)] = np.nan
    notes = []
    if refusals:
        refused = np.isin(np.arange(len(table)), list(refusals))
        bounded = {"minimum", "maximum", "greater_than"} & declared.keys()
        wanted = f"a {field.kind} within bounds" if bounded else f"a {field.kind}"
        found = offenders(table, position, refused, wanted)
        notes.append(f"Read as blank: {found}. If the column holds categories, use --categorical.")
    if np.isnan(values).all():
        raise InputError(
            f"{quote(field.name)} was asked for, but has no {field.kind} in any "
            f"row. {''.join(notes)}"
        )
    blanks = int(np.isnan(values).sum()) - len(refusals)  # A typing error is no blank.
    if declared.get("optional") is False and blanks:
        notes.append(f"{quote(field.name)} stays required, though it is blank in {rows(blanks)}.")
    optional = decision.role == "sale date" or declared.get("optional", blanks > 0)
    if decision.role == "sale date":
        notes += _drop_stray_dates(table, position, values)
    seen = {} if levels else {"low": float(np.nanmin(values)), "high": float(np.nanmax(values))}
    return field.model_copy(update={"optional": optional, **seen}), values, notes


def _drop_stray_dates(table: Table, position: int, days: Floats) -> list[str]:
    """Blank a mistyped year, which would otherwise set the day on which undated rows are valued."""
    first, last = np.quantile(known(days), [0.05, 0.95], method="nearest")
    reach = max(2 * (last - first), STRAY_DAYS)
    stray, notes = (days < first - reach) | (days > last + reach), []
    if stray.any():
        days[stray] = np.nan
        notes.append(f"Read as blank: {offenders(table, position, stray, 'near the other dates')}.")
    if (future := days > date.today().toordinal() + 366).any():
        notes.append(f"Check the years: {offenders(table, position, future, 'a past date')}.")
    return notes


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
        update={"low": float(known(values).min()), "high": float(known(values).max())}
    )


def with_examples(fields: Sequence[Field], values: Floats, roles: Mapping[str, str]) -> list[Field]:
    """Give each field a typical value, such that together they are no real row."""
    example = np.array(
        [_typical(field, column) for field, column in zip(fields, values.T, strict=True)]
    )
    names = [field.name for field in fields]
    if "latitude" in roles:
        place = [names.index(roles["latitude"]), names.index(roles["longitude"])]
        away = np.abs(values[:, place] - example[place]).sum(axis=1)
        nearest = values[np.argsort(away, kind="stable")[:EXAMPLE_NEIGHBOURS]][:, place]
        example[place] = np.nanmean(nearest, axis=0).round(3)
    if "sale date" in roles:
        dated = names.index(roles["sale date"])
        example[dated] = np.nanmax(values[:, dated])
    for position, field in enumerate(fields):
        distinct = np.unique(known(values[:, position]))
        if field.kind == "number" and len(distinct) > 1 and (values == example).all(axis=1).any():
            example[position] = distinct[len(distinct) // 2 - 1 :][:2].mean()
    return [
        field
        if field.example is not None
        else field.model_copy(update={"example": field.spell(value)})
        for field, value in zip(fields, example.tolist(), strict=True)
    ]


def _typical(field: Field, values: Floats) -> float:
    if field.kind == "category":
        return float(np.bincount(known(values).astype(np.int64)).argmax())
    return float(np.clip(float(f"{median(values):.7g}"), field.low, field.high))
