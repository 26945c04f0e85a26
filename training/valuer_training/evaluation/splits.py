"""Divides rows so that no property is on both sides."""

from typing import NamedTuple

import numpy as np

from valuer.arrays import Flags, Ints
from valuer_training.dataset import Dataset


class Split(NamedTuple):
    fitted: Ints
    tested: Ints


def random_folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Deal the properties out in turn; for a classifier, class by class."""
    _, first_rows, group = np.unique(data.groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if data.schema.target.labels:
        order = order[np.argsort(data.classes[first_rows[order]], kind="stable")]
    fold = (np.argsort(order) % count)[group]
    return [_split(fold != tested, fold == tested) for tested in np.unique(fold)]


def later_sales(data: Dataset, start: float, end: float = 1.0) -> Split | None:
    """Test the sales between two quantiles of the dates, and fit on those before them.

    None if there are no dates, or too few different ones to divide the rows so.
    """
    if (dates := data.dates) is None:
        return None
    first, last = np.quantile(dates, [start, end], method="lower")
    tested = (dates > first) & (dates <= last)
    fitted = (dates <= first) & ~np.isin(data.groups, data.groups[tested])
    enough = tested.mean() >= (end - start) / 4 and fitted.mean() >= start / 2
    return _split(fitted, tested) if enough else None


def _split(fitted: Flags, tested: Flags) -> Split:
    return Split(np.flatnonzero(fitted), np.flatnonzero(tested))
