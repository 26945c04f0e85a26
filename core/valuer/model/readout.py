"""The last step: from scores to the numbers that a caller sees."""

from valuer.arrays import Floats
from valuer.model.estimator import Trace
from valuer.model.intervals import Intervals
from valuer.model.scale import Scale, probabilities
from valuer.schema import Target


def read_out(
    trace: Trace, target: Target, scale: Scale, intervals: Intervals | None, level: float
) -> Floats:
    """Per row: each class's probability; or the prediction, low and high; or, if there is no
    interval at this level, the prediction alone."""
    if target.labels:
        return probabilities(trace.scores, target.positive_index)
    if intervals and (bounds := intervals.bounds(trace, level)) is not None:
        return scale.answers(bounds)
    return scale.answers(trace.scores)
