"""Fits the block that follows each segment of the market."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.segments import SERIES, WHOLE_MARKET, Segments
from valuer.model.features.block import Context
from valuer_training.data.codes import explained_share, whole_values
from valuer_training.data.splits import FOLDS
from valuer_training.features.context import TrainingContext
from valuer_training.features.encoding import MAX_LEVELS

MAX_SEGMENT_FIELDS = 8
MAX_SEGMENT_NUMBERS = 60  # A field of whole numbers with more values than this defines no segments.
DECAY_DAYS = np.array([1100.0, 180.0, 180.0])  # For each of SERIES.
PRIOR_ROWS = 5.0


def fit(context: TrainingContext) -> Segments | None:
    """None if there are no dates, and no field whose segments would add to its curve."""
    schema, sources = context.data.schema, _sources(context)
    if not sources:
        return None
    fields = [str(schema.date) if s == WHOLE_MARKET else schema.fields[s].name for s in sources]
    names = tuple(series.format(field) for field in fields for series in SERIES)
    factors = tuple(schema.factor(field) for field in fields for _ in SERIES)
    segments = Segments(names, factors, np.array(sources), DECAY_DAYS, PRIOR_ROWS)
    if not schema.date:
        context.batch.features[Segments.tag] = _out_of_fold(segments, context)
    return segments


def _sources(context: TrainingContext) -> list[int]:
    """The categories, and fields of a few whole numbers, that say most about the target."""
    data, codes, shares = context.data, context.curves.codes, {}
    for position, field in enumerate(data.schema.fields):
        values = data.raw_features[:, position]
        few = field.kind == "number" and 0 < whole_values(values) <= MAX_SEGMENT_NUMBERS
        coded = field.kind == "category" or few or position in codes
        # Without dates, a field that has its own hedonic curve leaves a segment nothing to add.
        adds = data.schema.date or len(field.levels) > MAX_LEVELS or position in codes
        if coded and adds and position not in context.directions:
            shares[position] = explained_share(values, context.curves.y)
    ranked = sorted((position for position in shares if shares[position]), key=lambda p: -shares[p])
    return ranked[:MAX_SEGMENT_FIELDS] + [WHOLE_MARKET] * bool(data.schema.date)


def _out_of_fold(segments: Segments, context: TrainingContext) -> Floats:
    """Each row's features from the other folds' sales. Leaving out only the row itself would give
    its price away, as the one thing by which it differs from the rest of its segment."""
    market, means = context.market, np.zeros((len(context.rows), len(segments.names)))
    properties = market.sales.properties
    folds = np.random.default_rng(0).integers(FOLDS, size=properties.max() + 1)[properties]
    for in_fold in (folds == fold for fold in np.unique(folds)):
        others = market.sales.excluding(dict.fromkeys(np.flatnonzero(in_fold).tolist(), "in fold"))
        rows = np.flatnonzero(in_fold[context.rows])
        batch = Context(context.batch.inputs.take(rows), replace(market, sales=others))
        means[rows] = segments.compute(batch)
    return means
