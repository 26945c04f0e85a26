"""A smooth surface through the training rows: kernel ridge regression with a Matérn 3/2 kernel."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints, kernel


@dataclass(frozen=True)
class Surface:
    """Each training row adds `weight × (1 + d) × exp(-d)`, at a distance d in scaled features."""

    features: Ints
    scales: Floats
    centres: Floats  # Scaled, with a row per feature and a column per training row.
    weights: Floats

    def add_to(self, scores: Floats, features: Floats) -> None:
        _add_bumps(scores, features, self.features, self.scales, self.centres, self.weights)

    def shares(self, row: Floats) -> tuple[float, Floats]:
        """The height at the mean training row, and each feature's part in the rise to `row`.

        A bump's rise is divided among the features as they changed the squared distance to it.
        """
        before = (self.centres - self.centres.mean(axis=1, keepdims=True)) ** 2
        after = (self.centres - (row[self.features] * self.scales)[:, None]) ** 2
        start, end = before.sum(axis=0), after.sum(axis=0)
        rise, run = matern(end) - matern(start), end - start
        slopes = np.divide(rise, run, out=np.zeros_like(rise), where=np.abs(run) > 1e-12)
        return float(self.weights @ matern(start)), (after - before) @ (self.weights * slopes)


def matern(squared_distances: Floats) -> Floats:
    distances = np.sqrt(squared_distances)
    heights: Floats = (1 + distances) * np.exp(-distances)
    return heights


@kernel
def _add_bumps(
    scores: Floats, rows: Floats, features: Ints, scales: Floats, centres: Floats, weights: Floats
) -> None:
    for row in range(len(rows)):
        squares = np.zeros(len(weights))
        for axis in range(len(features)):
            own = rows[row, features[axis]] * scales[axis]
            for centre in range(len(weights)):
                squares[centre] += (centres[axis, centre] - own) * (centres[axis, centre] - own)
        height = 0.0
        for centre in range(len(weights)):
            distance = math.sqrt(squares[centre])
            height += weights[centre] * (1 + distance) * math.exp(-distance)
        scores[row, 0] += height
