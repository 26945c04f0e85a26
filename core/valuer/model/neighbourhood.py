"""Sums up what a row's comparables sold for, as features."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints, kernel

# Chosen by cross-validation on California's training rows: 64 comparables were no better than 32.
RINGS = (3, 8, 32)
COMPARABLES = RINGS[-1]
LIKENESS_FLOOR = 0.25  # Keeps one identical comparable from taking all the weight.
USUAL_SLOPE = 0.6  # Of value on hedonic estimate among neighbours, where they say nothing else.

RING_FEATURES = (
    "value of the {} nearest",
    "premium of the {} nearest",
    "value of the {} nearest, by likeness",
    "premium of the {} nearest, by likeness",
    "log distance to the {} nearest",
)
NAMES = (
    *(name.format(ring) for ring in RINGS for name in RING_FEATURES),
    "log spread of comparables",
    "adjusted value of comparables",
)
INNER, REMOTENESS, OUTER = (NAMES.index(f"log distance to the {ring} nearest") for ring in RINGS)
SPREAD = NAMES.index("log spread of comparables")
ADJUSTED = NAMES.index("adjusted value of comparables")
FIRST_TRAIT = len(NAMES)


@dataclass(frozen=True)
class Neighbourhood:
    """The features are NAMES, then the comparables' mean of each trait.

    A premium is a value less its hedonic estimate. Values are net of the market's trend.
    """

    records: Floats  # Per point of the atlas: value, hedonic estimate, scaled traits.
    traits: Ints  # The columns by which likeness is judged.
    trait_scales: Floats
    softening_km: float  # Added to distances, so that a comparable next door has finite weight.
    usual_variance: float  # The weight of USUAL_SLOPE against what the comparables show.
    fill: Floats  # The features of a row that has no place.

    def features(self, columns: Floats, estimates: Floats, points: Ints, chords: Floats) -> Floats:
        return _compare(
            columns,
            estimates,
            points,
            chords,
            self.records,
            self.traits,
            self.trait_scales,
            self.softening_km,
            self.usual_variance,
            self.fill,
        )


@kernel
def _compare(
    columns: Floats,
    estimates: Floats,
    points: Ints,
    chords: Floats,
    records: Floats,
    traits: Ints,
    trait_scales: Floats,
    softening: float,
    usual_variance: float,
    fill: Floats,
) -> Floats:
    features = np.zeros((len(columns), len(fill)))
    own = np.empty(len(traits))
    for row in range(len(columns)):
        out, estimate = features[row], estimates[row, 0]
        if points[row, 0] < 0:
            for feature in range(len(fill)):
                out[feature] = fill[feature]
            out[ADJUSTED] = estimate
            continue
        for trait in range(len(traits)):
            own[trait] = columns[row, traits[trait]] * trait_scales[trait]
        near = near_value = near_premium = near_square = chord = 0.0
        like = like_value = like_gap = like_square = like_product = 0.0
        for ring in range(len(RINGS)):
            for slot in range(RINGS[ring - 1] if ring else 0, RINGS[ring]):
                point = points[row, slot]
                if point < 0:
                    break
                chord, value, unlikeness = chords[row, slot], records[point, 0], LIKENESS_FLOOR
                premium, gap = value - records[point, 1], records[point, 1] - estimate
                weight = 1 / (chord + softening)
                for trait in range(len(traits)):
                    theirs = records[point, 2 + trait]
                    unlikeness += (theirs - own[trait]) * (theirs - own[trait])
                    out[FIRST_TRAIT + trait] += weight * theirs
                near += weight
                near_value += weight * value
                near_premium += weight * premium
                near_square += weight * premium * premium
                weight /= unlikeness * unlikeness
                like += weight
                like_value += weight * value
                like_gap += weight * gap
                like_square += weight * gap * gap
                like_product += weight * gap * value
            out[5 * ring] = near_value / near
            out[5 * ring + 1] = near_premium / near
            out[5 * ring + 2] = like_value / like
            out[5 * ring + 3] = (like_value - like_gap) / like - estimate
            out[5 * ring + 4] = math.log(chord + softening)
        # Regress the comparables' values on their estimates, and read the line at this row's.
        mean_gap, mean_value = like_gap / like, like_value / like
        covariance = like_product / like - mean_gap * mean_value + USUAL_SLOPE * usual_variance
        variance = like_square / like - mean_gap * mean_gap + usual_variance
        out[ADJUSTED] = mean_value - mean_gap * covariance / variance
        out[SPREAD] = 0.5 * math.log(near_square / near + 0.01 * usual_variance)
        for trait in range(len(traits)):
            out[FIRST_TRAIT + trait] /= near * trait_scales[trait]
    return features
