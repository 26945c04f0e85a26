"""The table of sales with what a model made of each sale, and the indexes into it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import ModelInputs
from valuer.model.market.sales_table import SalesTable
from valuer.model.market.search import DATE_AXIS, Embedding, Neighbours, SaleSearch, Tree
from valuer.model.market.spatial_index import SpatialIndex, nearest_places
from valuer.model.transform import TargetTransform

Index = TypeVar("Index")


@dataclass(frozen=True, eq=False)
class Market:
    """Each array has a row for each of `sales`. Trees and sums are built from them on first use.

    A premium is a sale's value less its hedonic estimate. A model without one has only zeros.
    """

    sales: SalesTable
    embedding: Embedding
    points: Floats
    transform: TargetTransform  # From a price to the scale of the values.
    records: Floats  # The value, winsorized and net of the trend; and the hedonic estimate.
    search: SaleSearch | None  # Finds sales that are near and alike.
    spatial_index: SpatialIndex | None

    @property
    def premiums(self) -> Floats:
        """Each sale's premium."""
        return self.records[:, 0] - self.records[:, 1]

    @cached_property
    def days(self) -> Floats:
        """The day from which each sale is evidence. It is known even where its date is not."""
        return self.points[:, DATE_AXIS].copy()

    @cached_property
    def last_day(self) -> float:
        """The day of the latest usable sale."""
        return float(self.days[self.sales.usable].max())

    @cached_property
    def by_property(self) -> tuple[Ints, Ints]:
        """The usable rows sorted by property and date, and where each property's start."""
        rows, properties = np.flatnonzero(self.sales.usable), self.sales.properties
        rows = rows[np.lexsort((self.days[rows], properties[rows]))]
        return rows, np.searchsorted(properties[rows], np.arange(properties.max() + 2))

    def rows_of(self, number: int) -> Ints:
        """The usable sales of the property with this number, oldest first."""
        rows, starts = self.by_property
        return rows[starts[number] : starts[number + 1]] if number >= 0 else rows[:0]

    def cached(self, build: Callable[["Market"], Index]) -> Index:
        """What `build` makes of this market, such as a block's sums. It is called only once."""
        return self._cached(build, self)

    def tree(self, search: SaleSearch) -> Tree:
        """The tree in which `search` finds these sales."""
        sales, first_code = self.sales, self.embedding.first_code
        return self._cached(search.tree, self.points, first_code, sales.usable, sales.properties)

    @cached_property
    def map_tree(self) -> tuple[Floats, Floats, Ints]:
        """The tree in which `nearest_places` finds these sales."""
        assert self.spatial_index
        return self.spatial_index.tree(self.points[:, :DATE_AXIS])

    def embed(self, inputs: ModelInputs) -> Floats:
        """Some rows as points, to be searched around."""
        days = np.minimum(inputs.days, self.last_day + self.embedding.lead_days)
        return self.embedding.points(inputs, days)

    def exact_nearest(self, inputs: ModelInputs, weights: Floats, count: int) -> Neighbours:
        """Each row's nearest sales by other `weights` than those of the market's search."""
        assert self.search
        exact = replace(self.search, weights=weights, slack=1.0)
        return exact.nearest(self.tree(self.search), self.embed(inputs), inputs, count)

    def nearest_on_map(self, points: Floats, count: int) -> Neighbours:
        """The sales whose places are nearest, whatever their dates, with distances in km."""
        index, nearest, chord_km = self._on_map(points, count)
        return Neighbours(np.where(nearest < 0, -1, index.rows[nearest]), chord_km)

    def nearest_km(self, points: Floats) -> Floats:
        """Two rows: the distance to the nearest sale, and the distance past which that is far."""
        distances = np.full((2, len(points)), np.inf)
        if self.spatial_index:
            index, nearest, chord_km = self._on_map(points, 1)
            distances[0], distances[1] = chord_km[:, 0], index.max_neighbour_km[nearest[:, 0]]
        return distances

    def extended(self, sales: SalesTable, inputs: ModelInputs, estimates: Floats) -> "Market":
        """The market with `sales`, a table that starts with its own. Nothing is fitted again.

        Each further row has its `inputs`, and two `estimates`: the hedonic one and the trend.
        Its premium is clipped to the range of those in training.
        """
        hedonic, trend = estimates.T
        added, limit = np.arange(len(self.sales), len(sales)), np.abs(self.premiums).max()
        usable, premiums = sales.usable[added], np.zeros(len(added))
        values = self.transform.forward(sales.prices[added[usable]])
        premiums[usable] = np.clip(values - (trend + hedonic)[usable], -limit, limit)
        points = np.r_[self.points, self.embedding.points(inputs, inputs.days)]
        index = self.spatial_index
        if index and len(rows := added[usable & points[added, :DATE_AXIS].any(axis=1)]):
            limits = np.r_[index.max_neighbour_km, self.nearest_km(points[rows])[1]]
            index = SpatialIndex.of(points[:, :DATE_AXIS], np.r_[index.rows, rows], limits)
        records = np.r_[self.records, np.c_[hedonic + premiums, hedonic]]
        return replace(self, sales=sales, points=points, records=records, spatial_index=index)

    @cached_property
    def _indexes(self) -> dict[Callable[..., Any], Any]:
        return {}

    def _cached(self, build: Callable[..., Index], *arguments: Any) -> Index:
        index: Index | None = self._indexes.get(build)
        if index is None:
            index = self._indexes[build] = build(*arguments)
        return index

    def _on_map(self, points: Floats, count: int) -> tuple[SpatialIndex, Ints, Floats]:
        assert self.spatial_index
        return self.spatial_index, *nearest_places(points, count, *self.map_tree)
