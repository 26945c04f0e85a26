"""Says which group each row of a book is in. The rule is settled once, so that chunks agree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import iso_date, quote
from valuer.errors import option_error
from valuer.evaluation.groups import Ranges, is_measure
from valuer.inference.predictor import Predictor
from valuer.schemas.fields import UNKNOWN_LEVEL, Field
from valuer.tables.cells import Cell, text_of
from valuer.tables.dates import read_dates
from valuer.tables.numbers import decimal_votes, read_numbers
from valuer.tables.table import Table, loose_key

GRADE_NAMES = "grade", "confidencegrade"


class Membership(NamedTuple):
    """Some groups' names, and each row's position among them."""

    names: Sequence[str]
    slots: Ints

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Membership":
        """A group for each distinct cell."""
        texts = cells if set(map(type, cells)) == {str} else list(map(text_of, cells))
        slots = defaultdict[str, int](count().__next__)
        of_rows = np.fromiter(map(slots.__getitem__, texts), np.int64, len(texts))
        return cls(list(slots), of_rows)


@dataclass(frozen=True)
class GroupRule:
    """The groups of a field of the model, or else of a column, or else of the confidence grade."""

    by: str
    field: Field | None = None
    column: str | None = None
    ranges: Ranges | None = None  # For a measure.
    is_dated: bool = False  # A column of dates gives years, whichever comes first of day and month.

    def membership(self, cells: Sequence[Cell], values: Floats | None) -> Membership:
        """From some rows' cells, and their numbers if the rule has a field or ranges."""
        if self.is_dated:
            days, slots = np.unique(read_dates(cells, True)[0], return_inverse=True)
            return Membership([iso_date(day)[:4] if day == day else "" for day in days], slots)
        if values is None:
            return Membership.of(cells)
        if self.ranges:
            return Membership(self.ranges.names, self.ranges.slots(values))
        assert self.field
        distinct, slots = np.unique(values, return_inverse=True)
        names = [text_of(self.field.decode(value)) for value in distinct.tolist()]
        if self.field.levels and cells:  # A level that training never saw is known by its cell.
            unknown = np.flatnonzero(values == UNKNOWN_LEVEL)
            theirs = Membership.of([cells[row] for row in unknown.tolist()])
            slots[unknown], names = len(names) + theirs.slots, [*names, *theirs.names]
        return Membership(names, slots)


def usual_values(predictor: Predictor) -> Floats:
    """A column for each field: of the model's sales, or for a private model of its range."""
    if sales := predictor.artifact.sales:
        return sales.raw_features
    low, high = np.array([[f.low or 0, f.high or len(f.levels)] for f in predictor.schema.fields]).T
    return np.asarray(np.linspace(low, high, 100).round())


def group_rule(by: str, predictor: Predictor, first: Table, amounts: Sequence[str]) -> GroupRule:
    """The rule for one name, from a book's `first` rows; or InputError. `amounts` are the columns
    that are known to be measures."""
    schema, position = predictor.schema, first.match([by]).get(by)
    column = None if position is None else first.names[position]
    fields = (field for field in schema.fields if field.kind != "date")
    if field := next((f for f in fields if loose_key(f.name) == loose_key(by)), None):
        values = usual_values(predictor)[:, schema.positions[field.name]]
        return GroupRule(
            by, field, column, Ranges.of(values) if is_measure(values, field, schema) else None
        )
    if position is not None:
        if loose_key(by) == loose_key(schema.date or ""):
            return GroupRule(by, column=column, is_dated=True)
        cells = first.columns[position]
        values, unparsed = read_numbers(cells, decimal_votes(cells, worded=False).shown)
        if np.isnan(values).all():
            return GroupRule(by, column=column, is_dated=_are_dates(cells, unparsed.sum()))
        is_ranged = column in amounts or (is_measure(values, None, None) and unparsed.mean() < 0.1)
        return GroupRule(by, column=column, ranges=Ranges.of(values) if is_ranged else None)
    if loose_key(by) in GRADE_NAMES and schema.target.is_price:
        return GroupRule(by)
    message = (
        f"[[by]]: {quote(by)} is no column, nor a field, nor confidence_grade. {first.nearest(by)}"
    )
    raise option_error("by", message)


def _are_dates(cells: Sequence[Cell], filled: int) -> bool:
    return bool((~np.isnan(read_dates(cells, True)[0])).sum() > 0.9 * filled)
