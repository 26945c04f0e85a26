"""Fits the kriging block, and lets it improve the search and then the curves."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from valuer.model.blocks.kriging import NAMES, Kriging
from valuer.model.features.block import Context
from valuer_training.features.context import TrainingContext
from valuer_training.features.covariance import fit_covariance, prior_covariance
from valuer_training.features.hedonic import Whitening
from valuer_training.features.search import weighted_search

# The rows and the iterations of the first fit, which weighs the search, and of the second.
ROWS, ITERATIONS = (700, 2_500), (5, 5)


def fit(context: TrainingContext) -> Kriging:
    """Fit the covariance on recent rows."""
    market, inputs, tuning = context.market, context.inputs, context.tuning
    recent = context.by_recency[: tuning.max_learned_rows // 8]
    few, more = (np.sort(recent[:count]) for count in ROWS)
    prior = prior_covariance(market, with_slope=not context.directions)
    prior = replace(prior, factors=(context.location_factor,) * len(NAMES))
    assert market.search
    nearest = Context(inputs.take(few), market).nearest(market.search, prior.neighbours).rows
    kriging, weights = fit_covariance(prior, prior, market, few, nearest, ITERATIONS[0])
    search = weighted_search(market, weights)
    context.batch.market = market = replace(market, search=search)
    rows = context.rows
    points = market.points[rows]
    nearest = Context(context.batch.inputs, market).nearest(search, prior.neighbours).rows
    if context.refits_curves:
        # Compared with its neighbours, a house shows what its size is worth apart from its place.
        kriged, shares = kriging.solve(market, points, nearest, context.curves.estimates[rows])
        starts, shape = np.arange(len(rows) + 1) * prior.neighbours, (len(rows), len(market.points))
        mix = csr_array((shares.ravel().astype(np.float32), nearest.ravel().clip(0), starts), shape)
        _, _, log_variances = kriged.T
        context.refit_curves(Whitening(rows, mix, np.exp(-log_variances)))
        market = context.market
    of_more = nearest[rows.searchsorted(more)]
    kriging, _ = fit_covariance(kriging, prior, market, more, of_more, ITERATIONS[1])
    estimates = context.curves.estimates[rows]
    context.batch.features[Kriging.tag], _ = kriging.solve(market, points, nearest, estimates)
    return kriging
