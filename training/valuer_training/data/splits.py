"""Divides rows into those to fit and those to test: by property, or by time."""

from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Ints
from valuer.schemas.manifest import Holdout
from valuer_training.data.dataset import Dataset

FOLDS = 5
MIN_HOLDOUT_ROWS = 500  # A fifth of fewer rows is too noisy a test, so all are tested in turn.
MAX_ALL_FOLDS_ROWS = 4_000  # Past this, two folds validate well enough.
WINDOW_DAYS, MIN_WINDOW_ROWS = 91, 500
MIN_ORIGIN_ROWS = 30


class Split(NamedTuple):
    train: Ints
    test: Ints


class Validation(NamedTuple):
    """The splits that make a model's choices. The first `tested` also give its scores."""

    method: Holdout
    splits: list[Split]
    tested: int


def validation_splits(data: Dataset, seed: int) -> Validation:
    """Folds of a small table; else the newest sales; or with no dates, random fifths."""
    if len(data) < MIN_HOLDOUT_ROWS:
        folds = random_folds(data, FOLDS, seed)
        return Validation("cross_validation", folds, len(folds))
    few = len(data) <= MAX_ALL_FOLDS_ROWS
    if len(windows := latest_windows(data, 3 if few else 2)) > 1:
        return Validation("newest_sales", windows, 1)
    return Validation("random_holdout", random_folds(data, FOLDS, seed)[: FOLDS if few else 2], 1)


def random_folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Folds that never divide a group, with each class spread over them where it is large
    enough."""
    groups = np.unique(data.groups)
    count = min(count, len(groups))
    if data.schema.target.is_class and np.bincount(data.classes).max() >= count:
        from sklearn.model_selection import StratifiedGroupKFold  # Slow to import.

        folds = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        divided = folds.split(data.groups, data.classes, data.groups)
        return [Split(train, test) for train, test in divided if len(test)]
    parts = np.array_split(np.random.RandomState(seed).permutation(groups), count)
    tested = (np.isin(data.groups, part) for part in parts)
    return [Split(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in tested]


def latest_windows(data: Dataset, count: int) -> list[Split]:
    """Up to `count` stretches of time, newest first, each to be tested after all earlier sales.

    A stretch is three months long, but holds at least MIN_WINDOW_ROWS and at most a fifth of the
    rows. A property's earlier sales stay among those fitted, as they do in real use.
    """
    if (dates := data.dates) is None:
        return []
    splits, ordered = list[Split](), np.sort(dates)
    while len(splits) < count:
        recent = int((ordered > ordered[-1] - WINDOW_DAYS).sum())
        size = min(max(recent, MIN_WINDOW_ROWS), len(data) // FOLDS)
        start = ordered[-size - 1]
        if (ordered > start).sum() < size / 2:  # Many sales share that day, so it is tested whole.
            start -= 1
        train, test = dates <= start, (dates > start) & (dates <= ordered[-1])
        if train.mean() < 0.3:
            break
        splits.append(Split(np.flatnonzero(train), np.flatnonzero(test)))
        ordered = ordered[ordered <= start]
    return splits


def rolling_origins(last_day: float, count: int, months: int) -> list[tuple[date, date]]:
    """The first day of each of the latest `count` periods and of the period after, oldest first."""
    last = date.fromordinal(int(last_day))
    after = last.year * 12 + last.month  # The month after the last sale, counted from zero.
    firsts = [max(after - back * months, 12) for back in range(count, -1, -1)]
    return list(pairwise(date(month // 12, month % 12 + 1, 1) for month in firsts))
