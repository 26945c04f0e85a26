"""Records how the training rows were distributed, to detect drift by."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.drift import BINS, OTHER, DriftBaseline
from valuer_training.data.dataset import Dataset, is_category, non_missing


def make_drift_baseline(data: Dataset, predictions: Floats) -> DriftBaseline:
    """`predictions` holds one number for each of the dataset's rows."""
    fields = data.schema.fields
    values = np.ascontiguousarray(data.raw_features[:, : len(fields)])
    categories = np.array([*map(is_category, fields), False], np.int64)
    cuts = np.full((len(categories), OTHER), np.inf)
    for row, column in enumerate([*values.T, predictions]):
        if categories[row]:
            counts = np.bincount(non_missing(column).astype(np.int64))
            edges = np.argsort(-counts, kind="stable")[:OTHER].astype(np.float64)
        else:
            edges = np.unique(np.quantile(non_missing(column), np.arange(1, OTHER) / OTHER))
        cuts[row, : len(edges)] = edges
    drift_baseline = DriftBaseline(cuts, categories, np.zeros((len(cuts), BINS), np.int64))
    return replace(drift_baseline, counts=drift_baseline.bins(values, predictions))
