"""Fits the first two blocks: the columns, and their hedonic curves with the trend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import Hedonic
from valuer_training.data.codes import numeric_codes
from valuer_training.data.dataset import Dataset
from valuer_training.features.encoding import Column, columns_block, market_columns
from valuer_training.features.hedonic import Whitening, fit_hedonic, winsorize
from valuer_training.features.imputation import with_imputation
from valuer_training.features.tuning import TUNED, Tuning


@dataclass(frozen=True)
class Curves:
    """The two blocks, and what they make of the rows that they were fitted on."""

    columns: list[Column]
    block: Columns
    hedonic: Hedonic
    estimates: Floats  # The hedonic block's features, each row's made without that row.
    records: Floats  # As `Market.records`.
    row_weights: Floats
    effect_std: Floats  # The spread of each column's hedonic effect, within a kind of property.
    codes: list[int]  # The number fields that hold codes.
    yearly_drift: float

    @property
    def y(self) -> Floats:
        """The target on the fitted scale, winsorized and net of the trend."""
        return self.records[:, 0].copy()


def fit_curves(
    data: Dataset,
    y: Floats,
    unit: float,
    directions: Mapping[int, int],
    tuning: Tuning = TUNED,
    whitening: Whitening | None = None,
    *,
    imputes: bool = False,
) -> Curves:
    """Fit `y`, in which a change of one in log price has the size `unit`.

    `directions` holds 1 or -1 by position, for each field whose curve must be monotone. With
    `imputes`, a blank number is estimated from the row's other fields, and else it is the median.
    """
    columns, days = market_columns(data, y), data.inputs.days
    block = columns_block(columns)
    if imputes:
        block = replace(block, encoding=with_imputation(block.encoding, data, directions))
    weights = np.maximum(np.exp((days - days.max()) / tuning.recency_days), tuning.min_row_weight)
    weights /= weights.mean()
    hedonic, estimates, drift = fit_hedonic(
        data, block.encoding, y, weights, unit, directions, whitening, tuning
    )
    effect_std = _effect_std(data.sample(20_000, 0), block, hedonic)
    effect_std[effect_std < 1e-9 * y.std()] = 0
    estimate, trend = estimates.T
    net = winsorize(y - trend, estimate)
    codes = [position for position in numeric_codes(data, net) if position not in directions]
    records = np.c_[net, estimate]
    return Curves(columns, block, hedonic, estimates, records, weights, effect_std, codes, drift)


def _effect_std(sample: Dataset, block: Columns, hedonic: Hedonic) -> Floats:
    columns = block.encoding.columns(sample.inputs.raw_features)
    kinds, total = sample.schema.kinds_of(sample.raw_features), np.zeros(columns.shape[1])
    for kind in np.unique(kinds).tolist():
        total += hedonic.effects(columns[kinds == kind], kind).std(axis=0) * np.mean(kinds == kind)
    return total
