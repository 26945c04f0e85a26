"""A measure of spread that a few wild values do not move."""

import numpy as np

from valuer.base.arrays import Floats

NORMAL_STD_PER_MEDIAN = 1.4826


def robust_std(deviations: Floats) -> float:
    """The standard deviation of normal errors whose median size is that of these `deviations`."""
    return NORMAL_STD_PER_MEDIAN * float(np.median(np.abs(deviations)))
