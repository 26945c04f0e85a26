"""Chooses how each raw feature becomes columns: plainly for a linear fit, robustly for `auto`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.columns import Columns
from valuer.model.features.encoding import IS_BLANK, LOG, LOOKUP, PLAIN, ROTATED, Encoding
from valuer.schemas.fields import Field, Ratio, Schema
from valuer_training.data.dataset import Dataset, median, non_missing

MAX_LEVELS = 100  # Of one field. Past that, the rarest levels are pooled.
RARE = 3  # A level with fewer rows has no effect of its own in `auto`'s columns.
LEVEL_PRIOR = 10  # Rows' worth of pull towards the overall mean, on a level's mean.
SKEWED = 1.0
MIN_BLANKS = 30  # Fewer cannot show that a blank is itself worth something.


@dataclass(frozen=True)
class Column:
    name: str
    factor: str
    source: int
    operation: int = PLAIN
    parameter: float = 0.0
    partner: int = 0
    fill: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    table: Floats = field(default_factory=lambda: np.zeros(0))  # Unknown first, then each level.


def columns_block(columns: Sequence[Column]) -> Columns:
    """The feature block that computes these columns."""
    starts = np.cumsum([0, *(len(column.table) for column in columns)])[:-1]
    partners = [
        start if c.operation == LOOKUP else c.partner
        for c, start in zip(columns, starts, strict=True)
    ]

    def floats(attribute: str) -> Floats:
        return np.array([getattr(column, attribute) for column in columns], np.float64)

    encoding = Encoding(
        operation=floats("operation").astype(np.int64),
        source=floats("source").astype(np.int64),
        partner=np.array(partners, np.int64),
        parameter=floats("parameter"),
        fill=floats("fill"),
        low=floats("low"),
        high=floats("high"),
        tables=np.concatenate([np.zeros(0), *(column.table for column in columns)]),
    )
    return Columns(tuple(c.name for c in columns), tuple(c.factor for c in columns), encoding)


def plain_columns(data: Dataset) -> list[Column]:
    """Numbers as they are, and an indicator for each level of a category but the first."""
    columns = []
    for source, described, values in _fitted(data):
        name, factor = described.name, data.schema.factor(described.name)
        if isinstance(described, Field) and described.kind == "category":
            columns += _indicators(described, source, values)
        elif name == data.schema.date:
            columns.append(Column(name, factor, source, fill=float(non_missing(values).max())))
        else:
            columns.append(Column(name, factor, source, fill=median(values)))
        if np.isnan(values).any() and name != data.schema.date:
            columns.append(Column(f"{name}=(blank)", factor, source, IS_BLANK))
    return columns


def market_columns(data: Dataset, y: Floats) -> list[Column]:
    """One column a raw feature, held within its training range: skewed numbers as logarithms, and
    categories as the mean target of their level. The map gains its two diagonals."""
    columns = []
    for source, described, values in _fitted(data):
        name, factor = described.name, data.schema.factor(described.name)
        if isinstance(described, Field) and described.kind == "category":
            columns.append(_target_encode(described, source, values, y))
        elif name == data.schema.date:
            first, last = float(non_missing(values).min()), float(non_missing(values).max())
            end = last + horizon(first, last)
            columns.append(Column(name, factor, source, fill=last, low=first, high=end))
        else:
            columns.append(_number(name, factor, source, values, data.schema))
            if np.isnan(values).sum() >= MIN_BLANKS:
                columns.append(Column(f"{name}=(blank)", factor, source, IS_BLANK))
    return columns + list(_diagonals(data))


def horizon(first_day: float, last_day: float) -> float:
    """For how many days past the last sale the trend is carried on: half its span, up to a year."""
    return min((last_day - first_day) / 2, 365.0)


def _fitted(data: Dataset) -> Iterator[tuple[int, Field | Ratio, Floats]]:
    for source, described in enumerate(data.described):
        if isinstance(described, Field) or described.fitted:
            yield source, described, data.raw_features[:, source]


def _indicators(category: Field, source: int, values: Floats) -> list[Column]:
    counts = np.bincount(values[values >= 0].astype(np.int64), minlength=len(category.levels))
    kept = counts > 0
    if kept.sum() > MAX_LEVELS:
        kept[np.argsort(-counts, kind="stable")[MAX_LEVELS:]] = False
        kept &= counts > 1
    members = {category.levels[k]: np.arange(len(counts)) == k for k in np.flatnonzero(kept)}
    if counts[~kept].any():
        members["(other)"] = ~kept
    columns = []
    for level, member in list(members.items())[1:] or members.items():
        # An unknown level counts as the average one, and so does a blank that training never saw.
        share = counts[member].sum() / len(values)
        table = np.r_[share, np.where(counts > 0, member, share)]
        fill = 0.0 if np.isnan(values).any() else share
        name, factor = f"{category.name}={level}", category.factor or category.name
        columns.append(Column(name, factor, source, LOOKUP, fill=fill, table=table))
    return columns


def _target_encode(category: Field, source: int, values: Floats, y: Floats) -> Column:
    blank = len(category.levels)
    codes = np.where(np.isnan(values), blank, values).astype(np.int64)
    counts = np.bincount(codes, minlength=blank + 1)
    means = np.bincount(codes, y - y.mean(), blank + 1) / (counts + LEVEL_PRIOR)
    # With very many levels, a mean that holds the row's own target misleads the trees. Such a field
    # counts through the comparables, which leave that target out.
    means[(counts < RARE) | ((counts >= RARE).sum() > MAX_LEVELS)] = 0
    means[blank] *= counts[blank] >= MIN_BLANKS
    name, factor = f"mean value by {category.name}", category.factor or category.name
    return Column(name, factor, source, LOOKUP, fill=means[blank], table=np.r_[0, means[:blank]])


def _number(name: str, factor: str, source: int, values: Floats, schema: Schema) -> Column:
    present = non_missing(values)
    span = np.quantile(present, [0, 0.5, 1])
    standard = (present - present.mean()) / (present.std() or 1)
    skew = np.square(standard) @ standard / len(standard)
    if source in (schema.coordinates or ()) or span[0] < 0 or skew <= SKEWED:
        return Column(name, factor, source, low=span[0], fill=span[1], high=span[2])
    shift = 0.0 if span[0] > 0 else float(present.mean())
    low, fill, high = np.log(span + shift)
    name = f"log({name} + {shift:.4g})" if shift else f"log {name}"
    return Column(name, factor, source, LOG, shift, low=low, fill=fill, high=high)


def _diagonals(data: Dataset) -> Iterator[Column]:
    if not data.schema.coordinates:
        return
    north, east = data.schema.coordinates
    latitude = 0.0 if data.schema.xy_unit else median(data.raw_features[:, north])
    squeeze = math.cos(math.radians(latitude))
    for name, slope in (("north-east position", squeeze), ("north-west position", -squeeze)):
        along = non_missing(data.raw_features[:, north] + slope * data.raw_features[:, east])
        low, fill, high = np.quantile(along, [0, 0.5, 1])
        yield Column(
            name, data.schema.location_factor, north, ROTATED, slope, east, fill, low, high
        )
