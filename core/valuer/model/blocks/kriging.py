"""Local kriging: the best linear estimate of a property's premium from its neighbours' premiums.

A premium is a price less its hedonic estimate. The covariance of two premiums is a sum of three
rational quadratic terms, `amplitude / (1 + weights · squared differences)`, over the dimensions
of the sale search.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuer.base.arrays import Floats, Ints, Singles
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INT
from valuer.base.vectors import load, repeated, store, where, widened
from valuer.model.blocks.hedonic import Hedonic
from valuer.model.features.block import Context, FeatureBlock, Follower, block_record
from valuer.model.market.market import Market

NAMES = "kriged estimate", "kriged premium", "log kriging variance"
KRIGED_ESTIMATE, KRIGED_PREMIUM, KRIGING_VARIANCE = NAMES
TERMS = 3
LANES = 8  # Points in a vector.
_CAP = TERMS  # An axis has a factor for each term, and then the most that its square counts.


@dataclass(frozen=True, eq=False)
class Kriging(FeatureBlock):
    tag = "kriging"
    amplitudes: Floats
    weights: Floats  # A row per term, and a column per dimension.
    noise: float  # The variance that no other sale shares.
    slope_variance: float  # Of the local slope of premium on hedonic estimate.
    neighbours: int  # How many of the nearest are used.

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
            market.embedding.first_code, market.records, self.amplitudes, self.weights, self._axes,
            self.noise, self.slope_variance,
        )  # fmt: skip

    @cached_property
    def _axes(self) -> Ints:
        """The dimensions that have a weight."""
        return np.flatnonzero(self.weights.sum(axis=0))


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
    axes: Ints,
    noise: float,
    slope_variance: float,
) -> tuple[Floats, Floats]:
    features, shares = np.empty((len(queries), 3)), np.zeros((len(queries), most))
    width = (most // LANES + 1) * LANES
    local, gaps = np.zeros((len(axes), width), np.float32), np.zeros(width)
    matrix, solved = np.zeros((width, width)), np.empty(width)
    # Differences are scaled, so that 32 bits can hold them.
    roots, factors = np.ones(len(axes)), np.ones((len(axes), TERMS + 1), np.float32)
    for slot, axis in enumerate(axes):
        if axis < first_code:
            roots[slot], factors[slot, _CAP] = math.sqrt(weights[0, axis]), np.inf
        for term in range(TERMS):
            factors[slot, term] = weights[term, axis] / max(roots[slot] * roots[slot], 1e-300)
    for row in range(len(queries)):
        count = 0
        while count < most and nearest[row, count] >= 0:
            gaps[count] = records[nearest[row, count], 1] - estimates[row, 0]
            count += 1
        for slot in range(len(axes)):
            column = np.uint64(axes[slot])  # Unsigned, which spares numba a check.
            root, here = roots[slot], queries[row, column]
            for sale in range(count):
                apart = root * (points[np.uint64(nearest[row, sale]), column] - here)
                local[slot, sale] = min(max(apart, -1e15), 1e15)
            local[slot, count] = 0  # The row itself comes last.
        gaps[count] = 0
        _fill_covariances(matrix, count + 1, local, factors, amplitudes, gaps, slope_variance)
        variance, premium = _solve(matrix, count, noise, solved), 0.0
        for sale in range(count):
            shares[row, sale], theirs = solved[sale], nearest[row, sale]
            premium += solved[sale] * (records[theirs, 0] - records[theirs, 1])
        features[row, 0], features[row, 1] = estimates[row, 0] + premium, premium
        features[row, 2] = math.log(max(variance, noise))
    return features, shares


@kernel
def _fill_covariances(
    matrix: Floats,
    size: int,
    local: Singles,
    factors: Singles,
    amplitudes: Floats,
    gaps: Floats,
    slope_variance: float,
) -> None:
    """The upper triangle, less the noise, for the first `size` points of `local`."""
    ones = repeated(np.float32(1), LANES)
    for start in range(0, size, LANES):
        for point in range(min(start + LANES, size)):
            first = second = third = ones
            for axis in range(len(local)):
                apart = load(local, (axis, start), LANES) - local[axis, point]
                square = apart * apart
                square = where(square > factors[axis, _CAP], factors[axis, _CAP], square)
                first = first + square * factors[axis, 0]
                second = second + square * factors[axis, 1]
                third = third + square * factors[axis, 2]
            shared = widened(ones / first) * amplitudes[0] + widened(ones / second) * amplitudes[1]
            slopes = load(gaps, (start,), LANES) * (slope_variance * gaps[point])
            store(matrix, (point, start), shared + widened(ones / third) * amplitudes[2] + slopes)


@kernel
def _solve(matrix: Floats, count: int, noise: float, solved: Floats) -> float:
    """Put in `solved` the weights of `count` sales, by Gaussian elimination on the upper triangle.
    Returns the conditional variance of the point that follows them."""
    for point in range(count + 1):
        matrix[point, point] += noise
    for pivot in range(count):
        solved[pivot] = inverse = 1 / matrix[pivot, pivot]
        for start in range((pivot + 1) // LANES * LANES, count + 1, LANES):
            scaled = load(matrix, (pivot, start), LANES) * inverse
            for point in range(np.uint64(pivot + 1), np.uint64(min(start + LANES, count + 1))):
                rest = load(matrix, (point, start), LANES) - scaled * matrix[pivot, point]
                store(matrix, (point, start), rest)
    for back in range(count):
        sale = np.uint64(count - 1 - back)
        solved[sale] *= matrix[sale, count]
        for earlier in range(sale):
            matrix[earlier, count] -= matrix[earlier, sale] * solved[sale]
    return float(matrix[count, count])
