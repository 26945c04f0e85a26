"""Turns fields and ratios into the columns that a fit sees: all numbers, none blank."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INT, INTS, Nullable, Record
from valuer.model.inputs import months_of

# What a column does with its field or ratio x.
PLAIN = 0  # x
LOG = 1  # log(x + parameter)
ROTATED = 2  # x + parameter * the partner field: a diagonal across the map
IS_BLANK = 3  # 1 if x is blank, else 0
LOOKUP = 4  # tables[partner + 1 + x]; the entry before the first level is for unknown ones

SWEEPS = 3  # Blanks help to estimate each other, so each is estimated this many times.


@dataclass(frozen=True)
class YearShift:
    """Reads a year after the last fitted one as the year that stood alike to the sale date then.

    A table of today's fields has lots that were sold before they were built on. So a fit learns
    that next year, as the year built, is worth little. That is wrong once next year has come.
    """

    positions: Ints  # Of the fields that hold years.
    last_year: float  # Of the fitted sales.
    date_position: int
    default_day: float

    def shifted(self, raw_features: Floats) -> Floats:
        """Some rows with their later years moved back by the time since `last_year`."""
        days = np.nan_to_num(raw_features[:, self.date_position], nan=self.default_day)
        passed = np.maximum(1970 + months_of(days) // 12 - self.last_year, 0)
        shifted, years = raw_features.copy(), raw_features[:, self.positions]
        shifted[:, self.positions] = np.minimum(
            years, np.maximum(years - passed[:, None], self.last_year)
        )
        return shifted


@dataclass(frozen=True)
class Encoding:
    """One entry per column. A blank becomes `fill`; the result is held within `low` and `high`.

    With an `imputation`, a blank is then estimated from the other columns. That has a row for each
    column: a slope on every column, and an intercept.
    """

    operation: Ints
    source: Ints
    partner: Ints
    parameter: Floats
    fill: Floats
    low: Floats
    high: Floats
    tables: Floats
    imputation: Floats | None = None
    year_shift: YearShift | None = None  # Only a refresh adds one.

    def columns(self, raw_features: Floats) -> Floats:
        """A row of columns for each row of raw features."""
        if self.year_shift:
            raw_features = self.year_shift.shifted(raw_features)
        columns = _encode(
            raw_features, self.operation, self.source, self.partner, self.parameter, self.fill,
            self.low, self.high, self.tables,
        )  # fmt: skip
        if self.imputation is not None:
            _impute(
                columns,
                raw_features,
                self.source,
                self.operation,
                self.imputation,
                self.low,
                self.high,
            )
        return columns


YEAR_SHIFT = Record(
    YearShift, positions=INTS, last_year=FLOAT, date_position=INT, default_day=FLOAT
)
ENCODING = Record(
    Encoding, operation=INTS, source=INTS, partner=INTS, parameter=FLOATS, fill=FLOATS, low=FLOATS,
    high=FLOATS, tables=FLOATS, imputation=Nullable(FLOATS), year_shift=Nullable(YEAR_SHIFT),
)  # fmt: skip


@kernel
def _encode(
    raw_features: Floats,
    operation: Ints,
    source: Ints,
    partner: Ints,
    parameter: Floats,
    fill: Floats,
    low: Floats,
    high: Floats,
    tables: Floats,
) -> Floats:
    columns = np.empty((len(raw_features), len(source)))
    for row in range(len(raw_features)):
        for column in range(len(source)):
            value = raw_features[row, source[column]]
            if operation[column] == ROTATED:
                value += parameter[column] * raw_features[row, partner[column]]
            if operation[column] == IS_BLANK:
                value = 1.0 if math.isnan(value) else 0.0
            elif math.isnan(value):
                value = fill[column]
            elif operation[column] == LOG:
                value = math.log(max(value + parameter[column], 1e-300))
            elif operation[column] == LOOKUP:
                value = tables[partner[column] + 1 + int(value)]
            columns[row, column] = min(max(value, low[column]), high[column])
    return columns


@kernel
def _impute(
    columns: Floats,
    raw_features: Floats,
    source: Ints,
    operation: Ints,
    slopes: Floats,
    low: Floats,
    high: Floats,
) -> None:
    blanks = np.empty(len(source), np.int64)
    for row in range(len(columns)):
        count = 0
        for column in range(len(source)):
            if operation[column] in (PLAIN, LOG) and math.isnan(raw_features[row, source[column]]):
                blanks[count], count = column, count + 1
        for _ in range(SWEEPS if count > 1 else 1):
            for column in blanks[:count]:
                value = slopes[column, len(source)]
                for other in range(len(source)):
                    value += slopes[column, other] * columns[row, other]
                columns[row, column] = min(max(value, low[column]), high[column])
