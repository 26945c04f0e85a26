"""Local kriging: the best linear estimate of a property's premium from its neighbours' premiums.

A premium is a price less its hedonic estimate. The covariance of two premiums is a sum of three
rational quadratic terms, `amplitude / (1 + weights · squared differences)`, over the dimensions
of the sale search.
"""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.market.search import Neighbours, SaleSearch

KRIGING_FEATURES = ("kriged estimate", "kriged premium", "log kriging variance")
KRIGED_ESTIMATE, KRIGED_PREMIUM, KRIGING_VARIANCE = range(3)
TERMS = 3


@dataclass(frozen=True)
class Kriging:
    amplitudes: Floats
    weights: Floats  # A row per term, and a column per dimension.
    noise: float  # The variance that no other sale shares.
    slope_variance: float  # Of the local slope of premium on hedonic estimate.
    neighbours: int  # How many of the nearest are used.
    records: Floats  # The value and the hedonic estimate of each point of the search.

    def solve(
        self, search: SaleSearch, found: Neighbours, estimates: Floats
    ) -> tuple[Floats, Floats]:
        """KRIGING_FEATURES for each row, and the weight of each of its neighbours."""
        return _krige(
            found.queries, found.points, self.neighbours, estimates, search.points,
            search.first_code, self.records, self.amplitudes, self.weights, self.noise,
            self.slope_variance,
        )  # fmt: skip


@kernel
def _krige(
    queries: Floats,
    nearest: Ints,
    most: int,
    estimates: Floats,
    points: Floats,
    first_code: int,
    records: Floats,
    amplitudes: Floats,
    weights: Floats,
    noise: float,
    slope_variance: float,
) -> tuple[Floats, Floats]:
    features, shares = np.empty((len(queries), 3)), np.zeros((len(queries), most))
    dimensions, one = queries.shape[1], np.uint64(1)
    local, gaps = np.empty((dimensions, most + 1)), np.empty(most + 1)
    sums, matrix = np.empty((TERMS, most + 1)), np.empty((most + 1, most + 1))
    for row in range(len(queries)):
        count = np.uint64(0)
        while count < most and nearest[row, count] >= 0:
            for axis in range(dimensions):
                local[axis, count] = points[axis, nearest[row, count]]
            gaps[count] = records[nearest[row, count], 1] - estimates[row, 0]
            count += one
        for axis in range(dimensions):  # The row itself comes last.
            local[axis, count] = queries[row, axis]
        gaps[count], size = 0.0, count + one
        # The upper triangle of the covariance matrix.
        for i in range(size):
            for j in range(i, size):
                sums[0, j] = sums[1, j] = sums[2, j] = 1.0
            for axis in range(dimensions):
                own, cap = local[axis, i], np.inf if axis < first_code else 1.0
                first, second, third = weights[0, axis], weights[1, axis], weights[2, axis]
                for j in range(i, size if first else i):
                    square = min((local[axis, j] - own) * (local[axis, j] - own), cap)
                    sums[0, j] += first * square
                    sums[1, j] += second * square
                    sums[2, j] += third * square
            for j in range(i, size):
                shared = amplitudes[0] / sums[0, j] + amplitudes[1] / sums[1, j]
                shared += amplitudes[2] / sums[2, j]
                matrix[i, j] = shared + slope_variance * gaps[i] * gaps[j]
            matrix[i, i] += noise
        # Gaussian elimination leaves the row's conditional variance in the last corner.
        for pivot in range(count):
            for i in range(pivot + one, size):
                factor = matrix[pivot, i] / matrix[pivot, pivot]
                for j in range(i, size):
                    matrix[i, j] -= factor * matrix[pivot, j]
        premium = 0.0
        for back in range(count):
            k = count - one - np.uint64(back)
            rest = matrix[k, count]
            for j in range(k + one, count):
                rest -= matrix[k, j] * shares[row, j]
            shares[row, k] = rest / matrix[k, k]
            premium += shares[row, k] * (records[nearest[row, k], 0] - records[nearest[row, k], 1])
        features[row, KRIGED_ESTIMATE] = estimates[row, 0] + premium
        features[row, KRIGED_PREMIUM] = premium
        features[row, KRIGING_VARIANCE] = math.log(max(matrix[count, count], noise))
    return features, shares
