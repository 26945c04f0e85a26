"""Sales with their estimates, and the groups that they fall into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import quote
from valuer.errors import option_error
from valuer.evaluation.groups import (
    FEW_VALUES,
    Grouping,
    Groups,
    field_groups,
    groups_of,
    is_measure,
    month_groups,
    ranges_of,
    usual_fields,
)
from valuer.evaluation.segments import BUILT_IN, Outcomes
from valuer.inference.predictions import RegressionPredictions
from valuer.schemas.fields import Field, Schema
from valuer.tables.cells import Cell
from valuer.tables.dates import order_votes, read_dates
from valuer.tables.numbers import decimal_votes, read_numbers
from valuer.tables.table import Table, loose_key, name_key
from valuer_training.intake.vocabulary import says

# The topics of a name that says whether whole numbers are codes or a measure.
CODE_TOPICS = "district", "postcode", "identifier", "kind_of"
MEASURE_TOPICS = "measure", "size", "year", "counts_years", "price"
ROWS_PER_CODE = 10  # Failing a telling name, codes repeat at least so often.


@dataclass(frozen=True)
class Sample:
    """The scored `rows` of a table. Every other array has an entry for each of them."""

    table: Table
    rows: Ints
    outcomes: Outcomes
    schema: Schema | None  # None if the estimates are a column's, with no model.
    values: Floats  # The model's fields, with what the records filled in.
    resold: Bools  # Whether the model knows an earlier sale of the property.
    other_estimates: Floats | None = None  # A column's, beside the model's.

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: Bools) -> "Sample":
        """A sample of some of the rows."""
        other = None if self.other_estimates is None else self.other_estimates[kept]
        outcomes = self.outcomes.take(np.flatnonzero(kept))
        return Sample(
            self.table,
            self.rows[kept],
            outcomes,
            self.schema,
            self.values[kept],
            self.resold[kept],
            other,
        )

    def trim(self, ranges: float | None) -> "Sample":
        """As `Outcomes.trim`."""
        return replace(self, outcomes=self.outcomes.trim(ranges))

    @property
    def other(self) -> "Sample | None":
        """The same sales with the column's estimates in place of the model's, and untrimmed."""
        if self.other_estimates is None:
            return None
        predictions = RegressionPredictions(self.other_estimates)
        outcomes = replace(self.outcomes, predictions=predictions, trimmed=None)
        return replace(self, outcomes=outcomes, other_estimates=None)

    @property
    def usual_groupings(self) -> list[str]:
        """The names of the model's district and kind of property, as far as it has them."""
        return [f.name for f in usual_fields(self.schema, self.values)] if self.schema else []

    def has_column(self, name: str) -> bool:
        """Whether the table has a column of this name, or the model a field."""
        return bool(self.table.match([name]) or self._field(name))

    def grouping(self, by: str) -> Grouping:
        """By a column of the table, or else a field of the model, or else one of BUILT_IN."""
        if self.has_column(by):
            return Grouping(by, self._column_groups(by))
        if name_key(by) in BUILT_IN:
            return Grouping(by, self.outcomes.groups(name_key(by)))
        fault = f"{quote(by)} is no column, nor month, band, decile or grade"
        message = f"[[by]]: {fault}. {self.table.nearest(by)}"
        raise option_error("by", message)

    def _field(self, name: str) -> Field | None:
        fields = self.schema.fields if self.schema else ()
        return next((f for f in fields if loose_key(f.name) == loose_key(name)), None)

    def _column_groups(self, name: str) -> Groups:
        field, position = self._field(name), self.table.match([name]).get(name)
        cells = [] if position is None else [self.table.columns[position][r] for r in self.rows]
        if not (field and self.schema):
            if (days := days_in(cells, None)) is not None:
                return month_groups(days)
            values = _as_measure(name, cells)
            return groups_of(cells) if values is None else ranges_of(values)
        values = self.values[:, self.schema.positions[field.name]]
        if field.levels and cells:  # A level that training never saw is known by its cell alone.
            pairs = zip(values.tolist(), cells, strict=True)
            return groups_of([field.decode(value) or cell for value, cell in pairs])
        return field_groups(field, values, self.schema)


def days_in(cells: Sequence[Cell], day_first: bool | None) -> Floats | None:
    """A column's ordinal days, if it holds dates and no plain numbers, and their order is clear."""
    votes = order_votes(cells)
    if not np.isnan(read_numbers(cells, ".").values).all() or (
        votes.ambiguous and day_first is None and votes.shown is None
    ):
        return None
    days, unparsed = read_dates(cells, day_first if votes.shown is None else votes.shown)
    return None if unparsed.any() or np.isnan(days).all() else days


def _as_measure(name: str, cells: list[Cell]) -> Floats | None:
    """The numbers of a column that the model does not know, unless they are codes."""
    values, unparsed = read_numbers(cells, decimal_votes(cells, worded=False).shown)
    distinct = len(np.unique(values))
    if unparsed.mean() > 0.1 or distinct <= FEW_VALUES:
        return None
    if is_measure(values, None, None):
        return values
    if says(name, *CODE_TOPICS):
        return None
    return values if says(name, *MEASURE_TOPICS) or distinct * ROWS_PER_CODE > len(cells) else None
