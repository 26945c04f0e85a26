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
from valuer.base.records import FLOAT, FLOATS, INT
from valuer.model.blocks.hedonic import Hedonic
from valuer.model.features.block import Context, FeatureBlock, Follower, block_record
from valuer.model.market.market import Market

NAMES = "kriged estimate", "kriged premium", "log kriging variance"
KRIGED_ESTIMATE, KRIGED_PREMIUM, KRIGING_VARIANCE = NAMES
TERMS = 3
WIDTH = 24  # Room for a row and its neighbours. It is fixed, so that the loops are vectorised.


@dataclass(frozen=True, eq=False)
class Kriging(FeatureBlock):
    tag = "kriging"
    amplitudes: Floats
    weights: Floats  # A row per term, and a column per dimension.
    noise: float  # The variance that no other sale shares.
    slope_variance: float  # Of the local slope of premium on hedonic estimate.
    neighbours: int  # How many of the nearest are used: fewer than WIDTH.

    def compute(self, context: Context) -> Floats:
        """The features in NAMES, from the nearest sales of the market's search."""
        assert context.market.search
        nearest = context.nearest(context.market.search, self.neighbours).rows
        return self.solve(context.market, context.points, nearest, context.features[Hedonic.tag])[0]

    def weights_of(self, context: Context) -> dict[int, float]:
        """The weight of each sale that the context's one row is kriged from, by its row."""
        assert context.market.search
        nearest = context.nearest(context.market.search, self.neighbours).rows
        _, shares = self.solve(
            context.market, context.points, nearest, context.features[Hedonic.tag]
        )
        pairs = zip(nearest[0].tolist(), shares[0].tolist(), strict=True)
        return {row: share for row, share in pairs if row >= 0}

    def followers(self) -> dict[str, Follower]:
        """The kriged estimate."""
        return {KRIGED_ESTIMATE: Follower(1.0)}

    def solve(
        self, market: Market, queries: Floats, nearest: Ints, estimates: Floats
    ) -> tuple[Floats, Floats]:
        """The features of some points, and the weight of each of their `nearest` sales."""
        return _krige(
            queries, nearest, self.neighbours, estimates, market.points,
            market.embedding.first_code, market.records, self.amplitudes, self.weights, self.noise,
            self.slope_variance,
        )  # fmt: skip


def kriged_premiums(context: Context) -> Floats:
    """Each row's kriged premium, or zero in a model without kriging."""
    kriged = context.features.get(Kriging.tag, np.zeros((len(context.points), len(NAMES))))
    return kriged[:, NAMES.index(KRIGED_PREMIUM)].copy()


RECORD = block_record(
    Kriging, amplitudes=FLOATS, weights=FLOATS, noise=FLOAT, slope_variance=FLOAT, neighbours=INT
)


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
    local, gaps = np.zeros((dimensions, WIDTH), np.float32), np.zeros(WIDTH)
    sums, matrix = np.empty(TERMS * WIDTH, np.float32), np.empty((WIDTH, WIDTH))
    roots, pivots = np.empty(dimensions), np.empty(WIDTH)
    local_part, alike_part, broad_part = amplitudes[0], amplitudes[1], amplitudes[2]
    relative = np.empty((TERMS, dimensions), np.float32)
    for axis in range(dimensions):  # Differences are scaled, so that 32 bits can hold them.
        roots[axis] = math.sqrt(weights[0, axis]) if axis < first_code else 1.0
        for term in range(TERMS):
            relative[term, axis] = weights[term, axis] / max(roots[axis] * roots[axis], 1e-300)
    for row in range(len(queries)):
        count = np.uint64(0)
        while count < most and nearest[row, count] >= 0:
            for axis in range(dimensions):
                apart = roots[axis] * (points[nearest[row, count], axis] - queries[row, axis])
                local[axis, count] = min(max(apart, -1e15), 1e15)
            gaps[count] = records[nearest[row, count], 1] - estimates[row, 0]
            count += one
        for axis in range(dimensions):  # The row itself comes last.
            local[axis, count] = 0
        gaps[count], size = 0.0, count + one
        for i in range(size):  # The covariance matrix.
            for j in range(TERMS * WIDTH):
                sums[j] = 1
            for axis in range(dimensions):
                place, cap = local[axis, i], np.float32(np.inf if axis < first_code else 1.0)
                first, second, third = relative[0, axis], relative[1, axis], relative[2, axis]
                for j in range(WIDTH):
                    square = min((local[axis, j] - place) * (local[axis, j] - place), cap)
                    sums[j] += first * square
                    sums[WIDTH + j] += second * square
                    sums[2 * WIDTH + j] += third * square
            for j in range(TERMS * WIDTH):
                sums[j] = np.float32(1) / sums[j]
            slope = slope_variance * gaps[i]
            for j in range(WIDTH):
                shared = local_part * sums[j] + alike_part * sums[WIDTH + j]
                matrix[i, j] = shared + broad_part * sums[2 * WIDTH + j] + slope * gaps[j]
            matrix[i, i] += noise
        # Gaussian elimination leaves the row's conditional variance in the last corner.
        for pivot in range(count):
            inverse = 1 / matrix[pivot, pivot]
            for j in range(WIDTH):
                pivots[j] = matrix[pivot, j] * inverse
            for i in range(pivot + one, size):
                factor = matrix[i, pivot]
                for j in range(size):
                    matrix[i, j] -= factor * pivots[j]
        premium = 0.0
        for back in range(count):
            k = count - one - np.uint64(back)
            rest = matrix[k, count]
            for j in range(k + one, count):
                rest -= matrix[k, j] * shares[row, j]
            shares[row, k] = rest / matrix[k, k]
            premium += shares[row, k] * (records[nearest[row, k], 0] - records[nearest[row, k], 1])
        features[row, 0], features[row, 1] = estimates[row, 0] + premium, premium
        features[row, 2] = math.log(max(matrix[count, count], noise))
    return features, shares
