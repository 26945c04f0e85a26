"""Describes the fitted columns as a schema's fields, and reads their values."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_rows, quote
from valuer.errors import InputError
from valuer.inference.column_values import areas_in, read_column
from valuer.schemas.fields import ColumnFormat, Declaration, Field, Topic
from valuer.tables.cells import text_of
from valuer.tables.conventions import collect_votes, infer_formats
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.address import names_area
from valuer_training.intake.coordinates import MAX_DEGREES
from valuer_training.intake.notes import ambiguities, format_bad_cells
from valuer_training.intake.profile import category_levels
from valuer_training.intake.rules import Column
from valuer_training.intake.strays import stray_rows
from valuer_training.intake.vocabulary import known_only_after_sale, says, says_blank

MAX_WILD_SHARE = 0.005
MIN_WILD_ROWS = 30


def read_fields(
    table: Table,
    columns: Mapping[int, Column],
    roles: Mapping[int, ColumnRole],
    spec: Spec,
    options: ReadOptions,
) -> tuple[dict[int, tuple[Field, Floats]], dict[int, list[Note]]]:
    """Each fitted column's field and values, and its notes, by its position in the table."""
    kinds = {position: chosen.kind for position, chosen in roles.items() if chosen.kind}
    declared = {p: spec.fields[name] for name, p in table.match(list(spec.fields)).items()}
    worded = [p for p in kinds if kinds[p] == "number" and columns[p].shared_words is not None]
    votes = collect_votes(table, kinds, worded)
    fields, notes = {}, {}
    for p, column_format in infer_formats(table, kinds, declared, options, votes).items():
        field, values, remarks = _read_field(table, p, roles[p], spec, column_format, columns[p])
        fields[p] = field, values
        notes[p] = [*remarks, *ambiguities(table, p, field.kind, column_format, options)]
    return fields, notes


def _read_field(
    table: Table,
    position: int,
    chosen: ColumnRole,
    spec: Spec,
    column_format: ColumnFormat,
    column: Column,
) -> tuple[Field, Floats, list[Note]]:
    """A column's field and values. A cell that the field refuses is a blank, and gets a note."""
    cells, name = table.columns[position], quote(chosen.column)
    declared = spec.fields.get(chosen.column, Declaration()).model_dump(exclude_defaults=True)
    if limit := MAX_DEGREES.get(chosen.role):
        declared = {"minimum": -limit, "maximum": limit, "unit": "degrees", **declared}
    levels = category_levels(cells) if chosen.kind == "category" else ()
    inferred = {
        "name": chosen.column,
        "kind": chosen.kind,
        "levels": levels,
        "words": column.shared_words if chosen.kind == "number" else None,
        "digits": column.digit_pattern if chosen.kind == "date" else None,
    }
    field = Field.model_validate(declared | column_format.model_dump() | inferred)
    values, refusals = read_column(cells, field, column_format)
    refused, notes = sorted(refusals), []
    blanks = int(np.isnan(np.delete(values, refused)).sum())
    values[refused] = np.nan
    if refused:
        bounded = {"minimum", "maximum", "greater_than"} & declared.keys()
        wanted = f"a {field.kind}{' within bounds' * bool(bounded)}"
        text = f"Read as blank: {format_bad_cells(table, position, refused, wanted)}."
        advice = "If the column holds categories, use [[categorical]]."
        odd = sum(not says_blank(text_of(cells[row])) for row in refused)
        notes.append(Note(f"{text} {advice}", Concern.of_share(odd / len(cells))))
    if np.isnan(values).all():
        why = "".join(note.template for note in notes)
        raise InputError(f"{name} was asked for, but has no {field.kind} in any row. {why}")
    if len(stray := stray_rows(values, chosen.role, spec)):
        values[stray], kind = np.nan, "dates" if chosen.kind == "date" else "places"
        cited = format_bad_cells(table, position, stray, f"near the other {kind}")
        notes.append(Note(f"Read as blank: {cited}."))
    if declared.get("optional") is False and blanks:
        notes.append(Note(f"{name} stays required, though it is blank in {format_rows(blanks)}."))
    if late := chosen.role != Role.SALE_DATE and known_only_after_sale(chosen.column):
        unknown = (
            f"{name} may be unknown at valuation, so it is optional, and may flatter the scores."
        )
        notes.append(Note(f"{unknown} To leave it out, use [[ignore]].", Concern.MEDIUM))
    # A word such as "Included" in many rows is a kind of blank. A typing error is not.
    often_blank = blanks > 0 or len(refused) > max(0.02 * len(cells), 2)
    # A caller who gives a whole address need not repeat its house number or unit.
    is_detail = (
        len(spec.address) > 1 and chosen.column in spec.address and not names_area(chosen.column)
    )
    seen: dict[str, Any] = {
        "optional": chosen.role == Role.SALE_DATE
        or declared.get("optional", often_blank or late or is_detail),
        "blanks": tuple(sorted({text_of(cells[row]) for row in [*refused, *stray]})),
        "percent": chosen.kind == "number"
        and any(text_of(cell).rstrip().endswith("%") for cell in cells[:200]),
        "describes": _topic(chosen.column, spec, late),
    }
    if chosen.role == Role.NUMBER and says(chosen.column, "counts_years"):
        seen["yearly_change"] = -1 if says(chosen.column, "counts_down") else 1
    if chosen.role == Role.NUMBER and not field.unit and len(units := areas_in(cells)) == 1:
        seen["unit"] = units.pop()
    if not levels:
        seen["low"], seen["high"] = _usual_range(values, chosen.role)
        notes += _range_notes(table, position, values, chosen, seen["low"], seen["high"])
    return field.model_copy(update=seen), values, notes


def _topic(name: str, spec: Spec, of_sale: bool) -> Topic:
    if name in spec.address:
        return "address"
    is_area = says(name, "postcode", "district") and not says(name, "measure")
    return "sale" if of_sale else "area" if is_area else "property"


def holds_years(values: Floats) -> bool:
    """Whether a number field's values, apart from zeros, look like calendar years."""
    others = non_missing(np.where(values == 0, np.nan, values))
    return bool(1500 < np.median(others) < 2100 and np.ptp(others) < 500)


def _usual_range(values: Floats, role: Role) -> tuple[float, float]:
    """The range, less a few values that are further from the rest than the rest are wide."""
    ordered = np.sort(non_missing(values))
    trimmed = role == Role.NUMBER and len(ordered) >= MIN_WILD_ROWS
    few = max(int(MAX_WILD_SHARE * len(ordered)), 2) * trimmed
    low, high = few, len(ordered) - 1 - few
    if ordered[low] == ordered[high]:  # A field that is nearly always the same has no wild values.
        return float(ordered[0]), float(ordered[-1])
    gaps = np.diff(ordered)
    while high < len(gaps) and gaps[high] <= 1.5 * (ordered[high] - ordered[low]):
        high += 1
    while low and gaps[low - 1] <= 1.5 * (ordered[high] - ordered[low]):
        low -= 1
    return float(ordered[low]), float(ordered[high])


def _range_notes(
    table: Table, position: int, values: Floats, chosen: ColumnRole, low: float, high: float
) -> Iterator[Note]:
    if len(wild := np.flatnonzero((values < low) | (values > high))):
        cited = format_bad_cells(table, position, wild, "near the other values")
        yield Note(
            f"Fitted, but left out of the accepted range: {cited}. Correct it, or declare bounds "
            "in [[spec]]."
        )
    zeros = int((values == 0).sum())
    if chosen.role == Role.NUMBER and zeros and holds_years(values):
        text = f"{quote(chosen.column)} is 0 in {format_rows(zeros)}, and else a year."
        yield Note(f'{text} The 0 is fitted as a value of its own, such as "never".', Concern.NONE)
    future = np.flatnonzero(values > date.today().toordinal() + 366)
    if chosen.role == Role.SALE_DATE and len(future):
        cited = format_bad_cells(table, position, future, "a past date")
        yield Note(f"Check the years: {cited}.", Concern.HIGH)
