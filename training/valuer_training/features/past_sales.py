"""Sums up past sales by segment and by property."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.inputs import ModelInputs
from valuer.model.market.past_sales import DAY_SPAN, WHOLE_MARKET, PastSales, segment_keys
from valuer_training.data.codes import explained_share, whole_values
from valuer_training.data.dataset import Dataset
from valuer_training.data.splits import FOLDS
from valuer_training.features.encoding import MAX_LEVELS

MAX_SEGMENT_FIELDS = 8
MAX_SEGMENT_NUMBERS = 60  # A field of whole numbers with more values than this defines no segments.
DECAY_DAYS = np.array([1100.0, 180.0, 180.0])  # Of each series in SEGMENT_FEATURES.
PRIOR_ROWS = 5.0
OWN_SALE_DAYS = 180.0  # A price under review must not confirm itself.
OWN_DECAY_DAYS = 5 * 365.0
MIN_RESALES = 30  # Fewer cannot show what an own sale is worth.


def segment_sources(
    data: Dataset, y: Floats, codes: Collection[int], unused: Collection[int]
) -> list[int]:
    """The categories, and fields of a few whole numbers, that say most about the target."""
    shares = {}
    for position, field in enumerate(data.schema.fields):
        few = (
            field.kind == "number"
            and 0 < whole_values(data.raw_features[:, position]) <= MAX_SEGMENT_NUMBERS
        )
        coded = field.kind == "category" or few or position in codes
        # Without dates, a field that has its own hedonic curve leaves a segment nothing to add.
        adds = data.schema.date or len(field.levels) > MAX_LEVELS or position in codes
        if coded and adds and position not in unused:
            shares[position] = explained_share(data.raw_features[:, position], y)
    ranked = sorted((position for position in shares if shares[position]), key=lambda p: -shares[p])
    return ranked[:MAX_SEGMENT_FIELDS] + [WHOLE_MARKET] * bool(data.schema.date)


def fit_past_sales(
    data: Dataset, sources: Sequence[int], premiums: Floats, errors: Floats
) -> PastSales:
    """`errors` are the premiums less what kriging made of them from earlier sales."""
    order = np.lexsort((data.inputs.days, data.properties))
    days, properties, positions = (
        data.inputs.days[order],
        data.properties[order],
        np.array(sources, np.int64),
    )
    amounts = np.c_[premiums, premiums, errors][order]
    segments = segment_keys(data.raw_features[order], positions)
    keys, of_sale = np.unique(
        (segments + days.astype(np.int64)[:, None]).ravel(), return_inverse=True
    )
    sums = np.zeros((len(keys), len(DECAY_DAYS), 2))
    for series, column in enumerate(amounts.T):
        sums[:, series, 0] = np.bincount(of_sale, np.repeat(column, len(sources)), len(keys))
    sums[..., 1] = np.bincount(of_sale, minlength=len(keys))[:, None]
    _accumulate(keys, sums, DECAY_DAYS)
    resales = ((np.diff(properties) == 0) & (np.diff(days) > OWN_SALE_DAYS)).sum()
    return PastSales(
        starts=np.searchsorted(properties, np.arange(properties.max() + 2)),
        days=days,
        amounts=amounts,
        segments=segments,
        sources=positions,
        keys=keys,
        sums=sums,
        decay_days=DECAY_DAYS,
        prior_rows=PRIOR_ROWS,
        last_day=float(days.max()),
        own_sale_days=OWN_SALE_DAYS if data.schema.id and resales >= MIN_RESALES else math.inf,
        own_decay_days=OWN_DECAY_DAYS,
    )


def training_features(
    data: Dataset, past: PastSales, inputs: ModelInputs, premiums: Floats, kriged: Floats
) -> list[Floats]:
    """`past.features` for the training rows.

    Without dates they are made out of fold. Leaving out only the row itself would give its price
    away, as the one thing by which it differs from the rest of its segment.
    """
    if data.schema.date or not len(past.sources):
        return past.features(inputs, kriged)
    fold = np.random.default_rng(0).integers(FOLDS, size=data.properties.max() + 1)[data.properties]
    means = np.zeros((len(data), len(past.sources) * len(DECAY_DAYS)))
    for own in (fold == number for number in np.unique(fold)):
        rest, rows = np.flatnonzero(~own), np.flatnonzero(own)
        others = fit_past_sales(
            data.take(rest), past.sources.tolist(), premiums[rest], (premiums - kriged)[rest]
        )
        means[rows] = others.features(inputs.take(rows), kriged[rows])[0]
    return [means]


@kernel
def _accumulate(keys: Ints, sums: Floats, decay_days: Floats) -> None:
    """Add to each day's sums those of the segment's earlier days, decayed."""
    for key in range(1, len(keys)):
        if keys[key] // DAY_SPAN == keys[key - 1] // DAY_SPAN:
            for series in range(len(decay_days)):
                decay = math.exp((keys[key - 1] - keys[key]) / decay_days[series])
                sums[key, series, 0] += decay * sums[key - 1, series, 0]
                sums[key, series, 1] += decay * sums[key - 1, series, 1]
