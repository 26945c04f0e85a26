"""Sums up what a row's nearest sales sold for, in three rings of growing size."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INTS, Nullable
from valuer.model.blocks.hedonic import Hedonic
from valuer.model.features.block import Context, FeatureBlock, Follower, block_record
from valuer.model.market.search import FIRST_COLUMN, SEARCH, SaleSearch

# Chosen by cross-validation on California's training rows: 64 comparables were no better than 32.
NEIGHBOUR_COUNTS = (3, 8, 32)

RING_FEATURES = (
    "value of the {} nearest",
    "premium of the {} nearest",
    "value of the {} nearest, by likeness",
    "premium of the {} nearest, by likeness",
    "log distance to the {} nearest",
)
INNER, DISTANCE, OUTER = (RING_FEATURES[-1].format(count) for count in NEIGHBOUR_COUNTS)
SPREAD, ADJUSTED = "log spread of comparables", "adjusted value of comparables"
NAMES = (*(name.format(n) for n in NEIGHBOUR_COUNTS for name in RING_FEATURES), SPREAD, ADJUSTED)
_SPREAD, _ADJUSTED, _FIRST_MEAN = NAMES.index(SPREAD), NAMES.index(ADJUSTED), len(NAMES)


@dataclass(frozen=True, eq=False)
class Rings(FeatureBlock):
    """The features are NAMES, then the neighbours' mean of each column that judges likeness.

    Those are the first columns of the market's points. Values are net of the market's trend.
    """

    tag = "rings"
    search: SaleSearch | None  # It hardly asks for likeness. Format 1 takes the nearest on the map.
    similarity_scales: Floats
    distance_offset: float  # Added to distances, so that a sale next door has finite weight.
    prior_weight: float  # The weight of `prior_slope` against what the neighbours show.
    fill: Floats  # The features of a row that has no neighbour.
    neighbour_counts: Ints
    similarity_floor: float  # Keeps one identical sale from taking all the weight.
    prior_slope: float  # Of value on hedonic estimate among neighbours.
    least_slope: float  # At zero, the adjusted value never falls as the hedonic estimate rises.

    def compute(self, context: Context) -> Floats:
        """Means over the nearest sales, weighted by distance, and by likeness as well."""
        market, count = context.market, int(self.neighbour_counts[-1])
        if self.search:
            nearest = context.nearest(self.search, count)
        else:
            nearest = market.nearest_on_map(context.points, count)
        return _compare(
            context.points, context.features[Hedonic.tag], *nearest, market.points, market.records,
            self.similarity_scales, self.distance_offset, self.prior_weight, self.fill,
            self.neighbour_counts, self.similarity_floor, self.prior_slope, self.least_slope,
        )  # fmt: skip

    def followers(self) -> dict[str, Follower]:
        """The comparables' adjusted value."""
        return {ADJUSTED: Follower(self.prior_slope, float(self.fill[_ADJUSTED]))}


RECORD = block_record(
    Rings, search=Nullable(SEARCH), similarity_scales=FLOATS, distance_offset=FLOAT,
    prior_weight=FLOAT, fill=FLOATS, neighbour_counts=INTS, similarity_floor=FLOAT,
    prior_slope=FLOAT, least_slope=FLOAT,
)  # fmt: skip


@kernel
def _compare(
    queries: Floats,
    estimates: Floats,
    nearest: Ints,
    distances: Floats,
    points: Floats,
    records: Floats,
    scales: Floats,
    distance_offset: float,
    prior_weight: float,
    fill: Floats,
    counts: Ints,
    similarity_floor: float,
    prior_slope: float,
    least_slope: float,
) -> Floats:
    features = np.zeros((len(queries), len(fill)))
    ours, units = np.empty(len(scales)), np.empty(len(scales))
    for column, scale in enumerate(scales):
        units[column] = scale if scale > 0 else 1.0
    for row in range(len(queries)):
        out, estimate = features[row], estimates[row, 0]
        if nearest[row, 0] < 0:
            for feature in range(len(fill)):
                out[feature] = fill[feature]
            out[_ADJUSTED] = estimate
            continue
        for column in range(len(scales)):
            ours[column] = queries[row, FIRST_COLUMN + column] * scales[column]
        near = near_value = near_residual = near_square = distance = 0.0
        like = like_value = like_gap = like_square = like_product = 0.0
        for ring in range(len(NEIGHBOUR_COUNTS)):
            for slot in range(counts[ring - 1] if ring else 0, counts[ring]):
                sale = nearest[row, slot]
                if sale < 0:
                    break
                distance, value = distances[row, slot], records[sale, 0]
                residual, gap = value - records[sale, 1], records[sale, 1] - estimate
                weight, feature_distance = 1 / (distance + distance_offset), similarity_floor
                for column in range(len(scales)):
                    position = points[sale, FIRST_COLUMN + column]
                    theirs = position * scales[column]
                    feature_distance += (theirs - ours[column]) * (theirs - ours[column])
                    out[_FIRST_MEAN + column] += weight * (position * units[column])
                near += weight
                near_value += weight * value
                near_residual += weight * residual
                near_square += weight * residual * residual
                weight /= feature_distance * feature_distance
                like += weight
                like_value += weight * value
                like_gap += weight * gap
                like_square += weight * gap * gap
                like_product += weight * gap * value
            out[5 * ring] = near_value / near
            out[5 * ring + 1] = near_residual / near
            out[5 * ring + 2] = like_value / like
            out[5 * ring + 3] = (like_value - like_gap) / like - estimate
            out[5 * ring + 4] = math.log(distance + distance_offset)
        # Regress the comparables' values on their estimates, and read the line at this row's.
        mean_gap, mean_value = like_gap / like, like_value / like
        covariance = like_product / like - mean_gap * mean_value + prior_slope * prior_weight
        variance = like_square / like - mean_gap * mean_gap + prior_weight
        covariance = max(covariance, least_slope * variance)
        out[_ADJUSTED] = mean_value - mean_gap * covariance / variance
        out[_SPREAD] = 0.5 * math.log(near_square / near + 0.01 * prior_weight)
        for column in range(len(scales)):
            out[_FIRST_MEAN + column] /= near * units[column]
    return features
