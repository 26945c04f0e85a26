"""From a row's fields to the matrix that is fitted. Training and serving both go through here."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.features.encoding import Encoding
from valuer.model.features.hedonic import ESTIMATE, TREND, Hedonic
from valuer.model.inputs import ModelInputs
from valuer.model.market.comparables import ADJUSTED, ComparableFeatures
from valuer.model.market.kriging import KRIGED_ESTIMATE, KRIGED_PREMIUM, KRIGING_FEATURES, Kriging
from valuer.model.market.past_sales import OWN_SALE_FEATURES, SEGMENT_FEATURES, PastSales
from valuer.model.market.search import SaleSearch
from valuer.model.market.spatial_index import SpatialIndex

Block = Literal["columns", "hedonic", "comparables", "kriging", "segments", "own_sales"]


@dataclass(frozen=True)
class FeaturePipeline:
    """The matrix is made of blocks, in the order of `Block`. All but the first are optional.

    `search` finds the sales that are near and alike, for kriging. `area_search` hardly asks for
    likeness, and finds those that `comparables` sums up. A model of format 1 has neither, and takes
    the nearest on the map.
    """

    names: tuple[str, ...]
    factors: tuple[str, ...]  # What an explanation calls each feature; "" for no one factor.
    encoding: Encoding
    spatial_index: SpatialIndex | None = None
    hedonic: Hedonic | None = None
    comparables: ComparableFeatures | None = None
    search: SaleSearch | None = None
    area_search: SaleSearch | None = None
    kriging: Kriging | None = None
    past_sales: PastSales | None = None

    @cached_property
    def blocks(self) -> dict[Block, range]:
        """The positions of each block's features."""
        past = self.past_sales
        widths: dict[Block, int] = {
            "columns": len(self.encoding.source),
            "hedonic": 2 if self.hedonic else 0,
            "comparables": len(self.comparables.fill) if self.comparables else 0,
            "kriging": len(KRIGING_FEATURES) if self.kriging else 0,
            "segments": len(past.sources) * len(SEGMENT_FEATURES) if past else 0,
            "own_sales": len(OWN_SALE_FEATURES) if past and past.uses_own_sales else 0,
        }
        ends = accumulate(widths.values())
        return {
            block: range(end - width, end)
            for (block, width), end in zip(widths.items(), ends, strict=True)
        }

    @cached_property
    def estimate_slopes(self) -> dict[int, float]:
        """The features that follow the hedonic estimate, and how much each rises with it."""
        slopes = {self.blocks["hedonic"][ESTIMATE]: 1.0} if self.hedonic else {}
        if self.comparables:
            slopes[self.blocks["comparables"][ADJUSTED]] = self.comparables.prior_slope
        if self.kriging:
            slopes[self.blocks["kriging"][KRIGED_ESTIMATE]] = 1.0
        return slopes

    def compute(
        self, inputs: ModelInputs, estimates: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The matrix, and `ForwardPass.nearest_km`.

        A training row must not see its own target, so training passes leave-one-out `estimates`.
        """
        columns = self.encoding.columns(inputs.raw_features)
        points, distances = np.zeros((0, 0), np.int64), np.zeros((0, 0))
        if self.spatial_index:
            on_map = self.comparables if self.search is None else None
            count = int(on_map.neighbour_counts[-1]) if on_map else 1
            points, distances = self.spatial_index.nearest(inputs.raw_features, count)
        nearest_km = np.full((2, len(columns)), np.inf)
        if self.spatial_index:
            nearest_km[0] = distances[:, 0]
            nearest_km[1] = self.spatial_index.max_neighbour_km[points[:, 0]]
        if not self.hedonic:
            return columns, nearest_km
        if estimates is None:
            estimates = self.hedonic.estimate(columns)
        parts = [columns, estimates]
        if self.search:
            parts += self.from_sales(inputs, columns, estimates)
        elif self.comparables:
            parts.append(self.comparables.features(columns, estimates, points, distances))
        return np.concatenate(parts, axis=1), nearest_km

    def from_sales(
        self, inputs: ModelInputs, columns: Floats, estimates: Floats, excluded: Ints | None = None
    ) -> list[Floats]:
        """The blocks after the hedonic one. `excluded` replaces that of `inputs` in the
        searches."""
        search, area, comparables = self.search, self.area_search, self.comparables
        if not (search and area and comparables and self.kriging and self.past_sales):
            return []
        asking = inputs if excluded is None else inputs._replace(excluded=excluded)
        around = area.nearest(asking, int(comparables.neighbour_counts[-1]))
        kriged, _ = self.kriging.solve(
            search, search.nearest(asking, self.kriging.neighbours), estimates
        )
        past = self.past_sales.features(inputs, np.ascontiguousarray(kriged[:, KRIGED_PREMIUM]))
        return [
            comparables.features(columns, estimates, around.points, around.distances),
            kriged,
            *past,
        ]

    def with_fields(self, features: Floats, raw_features: Floats) -> Floats:
        """Rows of features with other field values, while the evidence of sales is held still."""
        changed = features.copy()
        changed[:, self.blocks["columns"]] = columns = self.encoding.columns(raw_features)
        if self.hedonic:
            estimates, own = self.hedonic.estimate(columns), self.blocks["hedonic"]
            rise = estimates[:, ESTIMATE] - features[:, own[ESTIMATE]]
            changed[:, own[TREND]] = estimates[:, TREND]
            for feature, slope in self.estimate_slopes.items():
                changed[:, feature] += slope * rise
        return changed
