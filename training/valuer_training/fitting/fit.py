"""A fitted model, before it is stored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from valuer.arrays import Floats
from valuer.model.estimator import Estimator, Trace
from valuer.model.intervals import Gauge, Intervals
from valuer.model.readout import read_out
from valuer_training.dataset import Dataset
from valuer_training.evaluation.scores import LEVEL
from valuer_training.evaluation.splits import later_sales
from valuer_training.fitting.calibration import (
    Misses,
    calibrate,
    make_gauge,
    measure_swings,
    misses,
)
from valuer_training.fitting.parallel import each

LATER_SALES = ((0.6, 0.8), (0.8, 1.0))  # The stretches of time on which intervals are calibrated.
FEWEST_LATER_ROWS = 250  # A smaller table has too few later sales to calibrate on.


@dataclass(frozen=True)
class Fit:
    estimator: Estimator
    data: Dataset
    matrix: Floats  # The training rows' features, as they were fitted.
    refit: Callable[[Dataset], "Fit"]  # Fits other rows for a trial, with the same choices.
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    intervals: Intervals | None = None

    def predict(self, data: Dataset, level: float = LEVEL) -> Floats:
        """Numbers as `read_out` gives them."""
        trace = self.estimator.run(data.quantities)
        return read_out(trace, data.schema.target, self.estimator.scale, self.intervals, level)

    def fitted(self) -> Floats:
        """The same for the training rows, none of which is its own comparable. With no interval."""
        trace = Trace(
            self.data.quantities, self.matrix, np.zeros(0), self.estimator.scores(self.matrix)
        )
        return read_out(trace, self.data.schema.target, self.estimator.scale, None, LEVEL)

    @property
    def gauge(self) -> Gauge:
        scores = self.estimator.scale.scores(self.data.amounts)
        return make_gauge(self.estimator.features, self.matrix, scores)

    def misses_on(self, unseen: Dataset) -> Misses:
        trace = self.estimator.run(unseen.quantities)
        return misses(self.gauge, trace, self.estimator.scale.scores(unseen.amounts))

    def calibrated(self, random: list[Misses]) -> "Fit":
        """With intervals. Where there are dates, they are sized on later sales than were fitted."""
        data = self.data
        stretches = LATER_SALES if len(data) >= FEWEST_LATER_ROWS else ()
        splits = [split for stretch in stretches if (split := later_sales(data, *stretch))]
        later = each(
            lambda s: self.refit(data.take(s.fitted)).misses_on(data.take(s.tested)), splits
        )
        swings = measure_swings(self.estimator, data)
        intervals = calibrate(self.gauge, self.estimator.features, random, later, swings)
        return replace(self, intervals=intervals)
