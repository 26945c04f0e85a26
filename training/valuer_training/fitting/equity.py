"""Vertical equity: sizes the stretch that values cheap and dear properties at one level.

An estimate that errs least is drawn toward the middle, so cheap homes come out too high and dear
ones too low. docs/ratio-study.md says what the correction costs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from valuer.base.arrays import Floats
from valuer.evaluation.ratio_study import OUTLIER, outliers, ratio_study
from valuer.model.blocks.hedonic import TREND
from valuer.model.components.stretch import Stretch
from valuer.model.estimator import ForwardPass
from valuer.model.features.pipeline import ABSENT
from valuer_training.fitting.fit import Fit

MAX_SHARE = 0.25  # A model that needs more knows too little of what makes a home dear.
CENTRE_ROWS = 5_000  # The middle is that of so many of the latest sales.

# A fit, its pass over sales that it did not see, and their prices.
Unseen = tuple[Fit, ForwardPass, Floats]


def stretch_of(fit: Fit, share: float) -> Stretch:
    """A stretch about the median of a fit's own estimates, net of the trend."""
    latest = np.argsort(fit.data.inputs.days, kind="stable")
    matrix = fit.matrix[latest if fit.data.dates is None else latest[-CENTRE_ROWS:]]
    estimator = replace(fit, stretch=None).estimator
    position = estimator.features.position(TREND)
    trend = 0.0 if position == ABSENT else matrix[:, position]
    return Stretch(
        share, float(np.median(estimator.raw_predictions(matrix)[:, 0] - trend)), position
    )


def stretched(forward: ForwardPass, stretch: Stretch) -> ForwardPass:
    """A pass whose predictions are stretched."""
    stretch.add_to(raw_predictions := forward.raw_predictions.copy(), forward.features)
    return forward._replace(raw_predictions=raw_predictions)


def fair_share(folds: Sequence[Unseen]) -> float:
    """The share at which the folds' PRB is zero, with outliers trimmed; from 0 to MAX_SHARE.

    Trimming at 1.5 interquartile ranges gave a steadier share than at 3, on other quarters than
    those of benchmarks/vertical_equity.py.
    """
    prices = np.concatenate([of_fold for _, _, of_fold in folds])
    stretches = [stretch_of(fit, 1.0) for fit, _, _ in folds]

    def prb(share: float) -> float:
        parts = []
        for (fit, forward, of_fold), stretch in zip(folds, stretches, strict=True):
            raw = stretched(forward, stretch.scaled(share)).raw_predictions[:, 0]
            estimates = fit.estimator.transform.inverse(raw)
            parts.append(estimates / np.median(estimates / of_fold))  # Each period has its level.
        estimates = np.concatenate(parts)
        kept = ~outliers(estimates / prices, OUTLIER)
        return ratio_study(estimates[kept], prices[kept])["prb"]

    if not prb(0.0) < 0:
        return 0.0
    return float(brentq(prb, 0.0, MAX_SHARE, xtol=1e-4)) if prb(MAX_SHARE) > 0 else MAX_SHARE
