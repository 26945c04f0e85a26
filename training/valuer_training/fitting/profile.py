"""Records how the training rows were distributed, to detect drift by."""

from dataclasses import replace

import numpy as np

from valuer.arrays import Floats
from valuer.model.profile import BINS, OTHER, Profile
from valuer_training.dataset import Dataset, is_category, known


def make_profile(data: Dataset, predictions: Floats) -> Profile:
    """`predictions` has a row for each of the dataset's."""
    fields = data.schema.fields
    values = np.ascontiguousarray(data.quantities[:, : len(fields)])
    categories = np.array([*map(is_category, fields), False], np.int64)
    cuts = np.full((len(categories), OTHER), np.inf)
    for row, column in enumerate([*values.T, predictions[:, 0]]):
        if categories[row]:
            counts = np.bincount(known(column).astype(np.int64))
            found = np.argsort(-counts, kind="stable")[:OTHER].astype(np.float64)
        else:
            found = np.unique(np.quantile(known(column), np.arange(1, OTHER) / OTHER))
        cuts[row, : len(found)] = found
    profile = Profile(cuts, categories, np.zeros((len(cuts), BINS), np.int64))
    return replace(profile, counts=profile.bins(values, predictions))
