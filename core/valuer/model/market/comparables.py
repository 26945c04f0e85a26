"""Sums up what a row's nearest sales sold for, as features."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel

# Chosen by cross-validation on California's training rows: 64 comparables were no better than 32.
NEIGHBOUR_COUNTS = (3, 8, 32)

RING_FEATURES = (
    "value of the {} nearest",
    "premium of the {} nearest",
    "value of the {} nearest, by likeness",
    "premium of the {} nearest, by likeness",
    "log distance to the {} nearest",
)
COMPARABLE_FEATURES = (
    *(name.format(ring) for ring in NEIGHBOUR_COUNTS for name in RING_FEATURES),
    "log spread of comparables",
    "adjusted value of comparables",
)
INNER, DISTANCE, OUTER = (
    COMPARABLE_FEATURES.index(f"log distance to the {ring} nearest") for ring in NEIGHBOUR_COUNTS
)
SPREAD = COMPARABLE_FEATURES.index("log spread of comparables")
ADJUSTED = COMPARABLE_FEATURES.index("adjusted value of comparables")
FIRST_SIMILARITY_FEATURE = len(COMPARABLE_FEATURES)


@dataclass(frozen=True)
class ComparableFeatures:
    """The features are COMPARABLE_FEATURES, then the neighbours' mean of each similarity feature.

    A premium is a value less its hedonic estimate. Values are net of the market's trend.
    """

    records: Floats  # Per point: value, hedonic estimate, scaled similarity features.
    similarity_features: Ints  # The columns by which similarity is judged.
    similarity_scales: Floats
    distance_offset: float  # Added to distances, so that a sale next door has finite weight.
    prior_weight: float  # The weight of `prior_slope` against what the neighbours show.
    fill: Floats  # The features of a row that has no neighbour.
    neighbour_counts: Ints
    similarity_floor: float  # Keeps one identical sale from taking all the weight.
    prior_slope: float  # Of value on hedonic estimate among neighbours.

    def features(
        self, columns: Floats, estimates: Floats, points: Ints, distances: Floats
    ) -> Floats:
        return _compare(
            columns, estimates, points, distances, self.records, self.similarity_features,
            self.similarity_scales, self.distance_offset, self.prior_weight, self.fill,
            self.neighbour_counts, self.similarity_floor, self.prior_slope,
        )  # fmt: skip


@kernel
def _compare(
    columns: Floats,
    estimates: Floats,
    points: Ints,
    distances: Floats,
    records: Floats,
    similarity_features: Ints,
    similarity_scales: Floats,
    distance_offset: float,
    prior_weight: float,
    fill: Floats,
    counts: Ints,
    similarity_floor: float,
    prior_slope: float,
) -> Floats:
    features = np.zeros((len(columns), len(fill)))
    own = np.empty(len(similarity_features))
    for row in range(len(columns)):
        out, estimate = features[row], estimates[row, 0]
        if points[row, 0] < 0:
            for feature in range(len(fill)):
                out[feature] = fill[feature]
            out[ADJUSTED] = estimate
            continue
        for column in range(len(similarity_features)):
            own[column] = columns[row, similarity_features[column]] * similarity_scales[column]
        near = near_value = near_residual = near_square = distance = 0.0
        like = like_value = like_gap = like_square = like_product = 0.0
        for ring in range(len(NEIGHBOUR_COUNTS)):
            for slot in range(counts[ring - 1] if ring else 0, counts[ring]):
                point = points[row, slot]
                if point < 0:
                    break
                distance, value, feature_distance = (
                    distances[row, slot],
                    records[point, 0],
                    similarity_floor,
                )
                residual, gap = value - records[point, 1], records[point, 1] - estimate
                weight = 1 / (distance + distance_offset)
                for column in range(len(similarity_features)):
                    theirs = records[point, 2 + column]
                    feature_distance += (theirs - own[column]) * (theirs - own[column])
                    out[FIRST_SIMILARITY_FEATURE + column] += weight * theirs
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
        out[ADJUSTED] = mean_value - mean_gap * covariance / variance
        out[SPREAD] = 0.5 * math.log(near_square / near + 0.01 * prior_weight)
        for column in range(len(similarity_features)):
            out[FIRST_SIMILARITY_FEATURE + column] /= near * similarity_scales[column]
    return features
