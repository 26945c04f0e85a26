"""Reads one column of a table as a field's values."""

from collections.abc import Sequence

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.inference.parsers import (
    InvalidValueError,
    area_fault,
    bounds,
    parser,
)
from valuer.schemas.fields import ColumnFormat, Field
from valuer.tables.cells import Cell, text_of
from valuer.tables.dates import read_dates
from valuer.tables.numbers import area_unit, read_numbers


def read_column(
    cells: Sequence[Cell], field: Field, column_format: ColumnFormat
) -> tuple[Floats, dict[int, str]]:
    """A column's values, and by row why the field refuses some. A blank is NaN."""
    parse = parser(field, allow_missing=True)
    if field.kind == "category":
        texts = [text_of(cell) for cell in cells]
        codes = {text: parse(text) if text.strip() else np.nan for text in set(texts)}
        values, unparsed = np.array([codes[text] for text in texts]), np.zeros(len(cells), np.bool_)
    elif field.kind == "date":
        values, unparsed = read_dates(cells, column_format.day_first, field.digits)
    else:
        values, unparsed = read_numbers(cells, column_format.decimal, field.words)
    refusals = {
        row: f"{quote(field.name)}: {quote(text_of(cells[row]))} is not a {field.kind}"
        for row in np.flatnonzero(unparsed).tolist()
    }
    least, greatest = bounds(field)
    for row in np.flatnonzero((values < least) | (values > greatest)).tolist():
        try:
            parse(float(values[row]))
        except InvalidValueError as refusal:
            refusals[row] = str(refusal)
    if field.kind == "number":
        refusals |= _percent_mismatches(cells, values, field) | _area_mismatches(cells, field)
    if blanks := frozenset(field.blanks):
        for row in (row for row, cell in enumerate(cells) if text_of(cell) in blanks):
            values[row] = np.nan
            refusals.pop(row, None)
    return values, refusals


def _percent_mismatches(cells: Sequence[Cell], values: Floats, field: Field) -> dict[int, str]:
    """A workbook holds 18% as 0.18, where a CSV file has `18%`, which is read as 18."""
    if field.high is None:
        return {}
    if field.percent:
        small = np.flatnonzero((values > 0) & (values < min(field.low or 0, 1))).tolist()
        rows = [row for row in small if isinstance(cells[row], float)]
        cause = "looks like a workbook's percentage, but training read 18% as 18"
    else:
        large = np.flatnonzero(values > field.high).tolist() if field.high <= 1 else []
        rows = [row for row in large if text_of(cells[row]).rstrip().endswith("%")]
        cause = "is a percentage, but training saw fractions, as a workbook holds 18% as 0.18"
    return {row: f"{quote(field.name)}: {quote(text_of(cells[row]))} {cause}" for row in rows}


def areas_in(cells: Sequence[Cell]) -> set[str]:
    """The units of area that some cells are written with."""
    texts = (cell for cell in set(cells) if isinstance(cell, str) and not cell.isdecimal())
    return set(filter(None, map(area_unit, texts)))


def _area_mismatches(cells: Sequence[Cell], field: Field) -> dict[int, str]:
    if not (unit := area_unit(field.unit or "")) or areas_in(cells) <= {unit}:
        return {}
    faults = ((row, area_fault(field, c)) for row, c in enumerate(cells) if isinstance(c, str))
    return {row: fault for row, fault in faults if fault}
