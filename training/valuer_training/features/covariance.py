"""Fits the covariance of local kriging, by the likelihood of each row given its neighbours."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.blocks.kriging import NAMES, TERMS, Kriging
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN

KRIGED_NEIGHBOURS = 20
MIN_FITTED_ROWS = 20
TAIL = 5.0  # The degrees of freedom of the Student's t errors, which lets odd sales count less.
PRIOR_STD = 2.0  # Of each parameter's logarithm, around its start.
MAX_STEP, DAMPING = 1.5, 1.0  # The longest step in a logarithm, and a ridge on the Hessian.
# At the start: each term's share of the variance, and its weights over the search's, for place,
# date, columns and codes. One term is local, one follows likeness and one is broad.
START_SHARES = np.array([0.25, 0.25, 0.25])
START_WEIGHTS = np.array([[12.0, 0.3, 0.3, 3.0], [1.0, 0.3, 3.0, 0.5], [0.1, 1.0, 0.05, 0.1]])


def prior_covariance(market: Market, *, with_slope: bool) -> Kriging:
    """A first guess, from the premiums' variance and the search's weights. It has no factors."""
    assert market.search
    variance, axes = float(np.var(market.premiums)) or 1e-12, np.arange(market.points.shape[1])
    kind = np.searchsorted([DATE_AXIS, FIRST_COLUMN, market.embedding.first_code], axes, "right")
    weights = np.ascontiguousarray(START_WEIGHTS[:, kind] * market.search.weights)
    amplitudes, slope = variance * START_SHARES, 0.03 * with_slope
    return Kriging(NAMES, (), amplitudes, weights, variance / 4, slope, KRIGED_NEIGHBOURS)


def fit_covariance(
    start: Kriging, prior: Kriging, market: Market, rows: Ints, nearest: Ints, iterations: int
) -> tuple[Kriging, Floats]:
    """The likeliest covariance, and search weights that rank neighbours about as it does.

    It is fitted on these `rows` of the market, each with its `nearest` rows.
    """
    assert market.search
    count = min(start.neighbours, int(np.median((nearest >= 0).sum(axis=1))))
    sets = np.c_[nearest[:, :count], rows][nearest[:, count - 1] >= 0]  # Each row comes last.
    if len(sets) < MIN_FITTED_ROWS or count < 3:
        return start, market.search.weights
    dimensions = market.search.weights, market.embedding.first_code
    with_slope = start.slope_variance > 0
    likelihood = _Likelihood(market.points[sets], market.records[sets], *dimensions, with_slope)
    best = _maximised(likelihood, likelihood.packed(start), likelihood.packed(prior), iterations)
    return likelihood.unpacked(best, start), likelihood.search_weights(best)


def _maximised(likelihood: "_Likelihood", start: Floats, usual: Floats, steps: int) -> Floats:
    """The likeliest parameters under a normal prior about the `usual` ones.

    The outer product of the rows' gradients stands in for the Hessian (the method of Berndt, Hall,
    Hall and Hausman), which needs far fewer steps than L-BFGS.
    """
    least, most = usual - 7, usual + 7
    least[TERMS] = usual[TERMS] - 4.5  # Some noise keeps the matrices well conditioned.
    logs, best, least_loss, step = start, start, np.inf, np.zeros(len(start))
    for _ in range(steps):
        value, gradients = likelihood(logs)
        gaps = (logs - usual) / PRIOR_STD
        if (loss := value + float(gaps @ gaps) / 2) < least_loss:
            hessian = gradients.T @ gradients + np.eye(len(logs)) * (PRIOR_STD**-2 + DAMPING)
            step = -np.linalg.solve(hessian, gradients.sum(axis=0) + gaps / PRIOR_STD)
            best, least_loss, step = logs, loss, step.clip(-MAX_STEP, MAX_STEP)
        else:
            step /= 3
        logs = (best + step).clip(least, most)
    return logs


class _Likelihood:
    """The parameters are the logarithms of: the amplitudes, the noise, the slope's variance, and
    each term's weights over the search's. The three axes of place share a weight."""

    def __init__(
        self, local: Floats, sales: Floats, weights: Floats, first_code: int, with_slope: bool
    ) -> None:
        self._size, self._search_weights = local.shape[1], weights
        self._pairs = i, j = np.triu_indices(self._size, 1)
        local = (local - local[:, -1:]).astype(np.float32)
        squares = local.take(i, axis=1) - local.take(j, axis=1)
        squares *= squares
        np.minimum(squares[..., first_code:], 1, out=squares[..., first_code:])
        squares *= weights.astype(np.float32)
        squares[..., DATE_AXIS - 1] = squares[..., :DATE_AXIS].sum(axis=2)
        self._squares = squares[..., DATE_AXIS - 1 :].reshape(len(local) * len(i), -1).copy()
        premiums = sales[..., 0] - sales[..., 1]
        self._scale = float(premiums.std()) or 1.0
        self._premiums = premiums / self._scale
        self._gaps = (sales[..., 1] - sales[:, -1:, 1]) / self._scale * with_slope

    def packed(self, kriging: Kriging) -> Floats:
        used = self._search_weights > 0
        relative = np.divide(
            kriging.weights, self._search_weights, np.ones_like(kriging.weights), where=used
        )
        sizes = np.r_[kriging.amplitudes, kriging.noise] / self._scale**2
        every = np.r_[sizes, kriging.slope_variance or 1, relative[:, DATE_AXIS - 1 :].ravel()]
        return np.asarray(np.log(every))

    def unpacked(self, logs: Floats, start: Kriging) -> Kriging:
        amplitudes, noise, slope, weights = self._split(logs)
        return replace(
            start,
            amplitudes=amplitudes * self._scale**2,
            noise=noise * self._scale**2,
            weights=np.ascontiguousarray(self._by_axis(weights)),
            slope_variance=slope * (start.slope_variance > 0),
        )

    def search_weights(self, logs: Floats) -> Floats:
        """How fast the covariance with a usual neighbour falls along each dimension."""
        amplitudes, _, _, weights = self._split(logs)
        usual = np.median(self._squares[::7] @ weights.T, axis=0)
        slopes = (amplitudes / (1 + usual) ** 2) @ weights
        total = float(np.median(self._squares[::7] @ slopes)) or 1.0
        return self._by_axis(slopes / total)

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """The negative log likelihood, and each row's part of its gradient."""
        amplitudes, noise, slope, weights = self._split(logs)
        (i, j), count = self._pairs, len(self._gaps)
        terms = 1 / (1 + self._squares @ weights.T.astype(np.float32))
        matrix = slope * self._gaps[:, :, None] * self._gaps[:, None, :]
        matrix[:, i, j] += (terms @ amplitudes).reshape(count, -1)
        matrix[:, j, i] = matrix[:, i, j]
        matrix += (amplitudes.sum() + noise) * np.eye(self._size)
        across, premiums = matrix[:, :-1, -1], self._premiums[:, :-1]
        solved = np.linalg.solve(matrix[:, :-1, :-1], np.stack([across, premiums], axis=2))
        errors = self._premiums[:, -1] - (solved[..., 0] * premiums).sum(axis=1)
        variances = np.maximum(matrix[:, -1, -1] - (solved[..., 0] * across).sum(axis=1), noise)
        spread = (TAIL - 2) * variances + errors**2
        value = (np.log(variances) + (TAIL + 1) * np.log(spread / variances)).sum() / 2
        # With u and a as below, a change dK moves the mean by u·dK·a and the variance by u·dK·u.
        by_mean = -(TAIL + 1) * errors / spread
        by_variance = ((TAIL + 1) * (TAIL - 2) / spread - TAIL / variances) / 2
        u, a = np.c_[-solved[..., 0], np.ones(count)], np.c_[solved[..., 1], np.zeros(count)]
        v = by_mean[:, None] * a + by_variance[:, None] * u
        by_pair = (u[:, i] * v[:, j] + u[:, j] * v[:, i]).astype(np.float32)[:, None]
        diagonal, terms = (u * v).sum(axis=1), terms.reshape(count, -1, TERMS).swapaxes(1, 2)
        by_slope = (u * self._gaps).sum(axis=1) * (v * self._gaps).sum(axis=1) * slope
        by_amplitude = ((by_pair * terms).sum(axis=2) + diagonal[:, None]) * amplitudes
        by_weight = (terms**2 * by_pair) @ self._squares.reshape(count, len(i), -1)
        by_weight = (-by_weight * amplitudes[:, None] * weights).reshape(count, -1)
        return float(value), np.c_[by_amplitude, diagonal * noise, by_slope, by_weight]

    def _split(self, logs: Floats) -> tuple[Floats, float, float, Floats]:
        sizes = np.exp(logs)
        return sizes[:TERMS], sizes[TERMS], sizes[TERMS + 1], sizes[TERMS + 2 :].reshape(TERMS, -1)

    def _by_axis(self, weights: Floats) -> Floats:
        shared = np.maximum(np.arange(len(self._search_weights)) - (DATE_AXIS - 1), 0)
        return weights[..., shared] * self._search_weights
