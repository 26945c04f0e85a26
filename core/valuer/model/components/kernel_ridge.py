"""Kernel ridge regression with a Matérn 3/2 kernel, which gives a smooth function of features."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel


@dataclass(frozen=True)
class KernelRidgeComponent:
    """Each training row adds `weight × (1 + d) × exp(-d)`, at a distance d in scaled features."""

    features: Ints
    scales: Floats
    centres: Floats  # Scaled, with a row per feature and a column per training row.
    weights: Floats

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Add the sum of the kernel terms to each row's prediction."""
        _add_kernel_terms(
            raw_predictions, features, self.features, self.scales, self.centres, self.weights
        )

    def scaled(self, weight: float) -> Self:
        """A copy whose output is `weight` times as large."""
        return replace(self, weights=weight * self.weights)

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """The base is the output at the mean training row. Each kernel term's change from there
        is divided among the features by how they changed the squared distance to its centre."""
        before = (self.centres - self.centres.mean(axis=1, keepdims=True)) ** 2
        after = (self.centres - (row[self.features] * self.scales)[:, None]) ** 2
        start, end = before.sum(axis=0), after.sum(axis=0)
        rise, run = matern(end) - matern(start), end - start
        slopes = np.divide(rise, run, out=np.zeros_like(rise), where=np.abs(run) > 1e-12)
        by_feature = (after - before) @ (self.weights * slopes)
        amounts = np.bincount(groups[self.features], by_feature, groups.max() + 1)
        return float(self.weights @ matern(start)), amounts.astype(np.float64)


def matern(squared_distances: Floats) -> Floats:
    """The Matérn 3/2 kernel at some squared distances."""
    distances = np.sqrt(squared_distances)
    heights: Floats = (1 + distances) * np.exp(-distances)
    return heights


@kernel
def _add_kernel_terms(
    totals: Floats, rows: Floats, features: Ints, scales: Floats, centres: Floats, weights: Floats
) -> None:
    for row in range(len(rows)):
        squares = np.zeros(len(weights))
        for axis in range(len(features)):
            scaled = rows[row, features[axis]] * scales[axis]
            for centre in range(len(weights)):
                squares[centre] += (centres[axis, centre] - scaled) * (
                    centres[axis, centre] - scaled
                )
        height = 0.0
        for centre in range(len(weights)):
            distance = math.sqrt(squares[centre])
            height += weights[centre] * (1 + distance) * math.exp(-distance)
        totals[row, 0] += height
