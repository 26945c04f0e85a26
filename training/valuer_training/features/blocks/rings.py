"""Fits the block that sums up the nearest sales of the area."""

from dataclasses import replace

import numpy as np

from valuer.model.blocks.rings import NAMES, NEIGHBOUR_COUNTS, Rings
from valuer.model.market.search import FIRST_COLUMN, NO_AXIS
from valuer_training.data.dataset import safe_std
from valuer_training.features.context import TrainingContext
from valuer_training.features.search import likeness_effects, weighted_search

AREA_SIMILARITY = 0.02  # The share of their weights that columns keep in the search of the area.
DISTANCE_OFFSET = 0.4  # As a share of the usual distance between neighbours.
SLOPE_PRIOR = 0.1  # As a share of the variance of all hedonic estimates.
SIMILARITY_FLOOR, PRIOR_SLOPE = 0.25, 0.6


def fit(context: TrainingContext) -> Rings:
    """Likeness is judged on the strongest columns, and scaled to be 1 between usual neighbours."""
    market, curves, similar = context.market, context.curves, context.similar
    search, first_code = market.search, market.embedding.first_code
    assert search
    if market.embedding.coordinates or first_code < len(search.weights):  # Areas can be told apart.
        weights = search.weights.copy()
        weights[FIRST_COLUMN:first_code] *= AREA_SIMILARITY
        # Sales of every kind tell of the area, which a rare kind's own sales are too few to do.
        search = weighted_search(
            replace(market, search=replace(search, kind_axis=NO_AXIS)), weights
        )
    nearest, distances = context.batch.nearest(search, NEIGHBOUR_COUNTS[-1])
    columns = market.points[:, FIRST_COLUMN : FIRST_COLUMN + len(similar)]
    scales = np.sqrt(likeness_effects(curves, similar, context.directions)) / safe_std(columns)
    scaled, usual = columns * scales, nearest[:, NEIGHBOUR_COUNTS[1]]
    gaps = ((scaled[context.rows] - scaled[usual]) ** 2).sum(axis=1)
    near = distances[:, : NEIGHBOUR_COUNTS[1]]
    apart, (values, estimates) = near[np.isfinite(near) & (near > 0)], market.records.T
    names = (*NAMES, *(f"neighbours' {curves.block.names[column]}" for column in similar))
    rings = Rings(
        names,
        factors=(context.location_factor,) * len(names),
        search=search,
        similarity_scales=scales / np.sqrt(np.median(gaps) or gaps.mean() or 1),
        distance_offset=DISTANCE_OFFSET * float(np.median(apart) if len(apart) else 1),
        prior_weight=SLOPE_PRIOR * float(max(estimates.var(), 0.01 * values.var()) or 1),
        fill=np.zeros(len(names)),
        neighbour_counts=np.array(NEIGHBOUR_COUNTS),
        similarity_floor=SIMILARITY_FLOOR,
        prior_slope=PRIOR_SLOPE,
        least_slope=0.0,
    )
    some = np.flatnonzero(nearest[:, 0] >= 0)[:: len(nearest) // 5_000 + 1]
    return replace(rings, fill=rings.compute(context.batch)[some].mean(0)) if len(some) else rings
