"""Keeps the training rows to show as comparables, with what makes two of them alike."""

import numpy as np
import pandas as pd

from valuer.arrays import Floats
from valuer.model.sales import Sales
from valuer_training.dataset import Dataset, is_category, known

BANDS = 10


def associations(data: Dataset) -> Floats:
    """How much of the target's variance each quantity's bands or levels explain, beyond chance."""
    target = data.schema.target
    many = len(target.labels) > 2
    truth = pd.DataFrame(np.eye(len(target.labels))[data.classes] if many else data.truth).rank()
    shares = []
    for quantity, values in zip(data.described, data.quantities.T, strict=True):
        ranks = pd.Series(values).rank(pct=True).to_numpy()
        bands = values if is_category(quantity) else ranks * BANDS // 1
        grouped = truth.groupby(np.nan_to_num(bands, nan=-2))
        explained = grouped.transform("mean").var().sum() / (truth.var().sum() or 1)
        chance = (grouped.ngroups - 1) / len(data)
        shares.append(max(explained - chance, 1e-6 * explained))
    return np.array(shares)


def make_sales(data: Dataset) -> Sales:
    schema = data.schema
    apart = [quantity.name in (schema.latitude, schema.longitude) for quantity in data.described]
    importance = np.where(apart, 0, associations(data))
    spreads = [
        0.0 if is_category(quantity) else _spread(known(values))
        for quantity, values in zip(data.described, data.quantities.T, strict=True)
    ]
    importance /= importance.sum() or 1
    return Sales(data.quantities, data.amounts, data.ids, data.shown, importance, np.array(spreads))


def _spread(values: Floats) -> float:
    """The standard deviation that the quartiles imply, so that outliers do not hide differences."""
    low, high = np.quantile(values, [0.25, 0.75])
    return float((high - low) / 1.349 or values.std() or 1)
