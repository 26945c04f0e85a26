"""Finds the rows that carry one deed's price. `errors` and `spread` are as `rough_errors` gives."""

import math

import numpy as np
import pandas as pd

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.market.identity import text_keys
from valuer_training.data.dataset import Dataset
from valuer_training.intake.identifiers import id_codes, row_codes

MIN_SHARING, MIN_SHARING_ROWS = 0.1, 10  # Fewer rows that share a day and a price mislead no fit.
TIMES_CHANCE = 3
LESSER_RATIO = 2.5  # The main part of a deed is worth at least so many times a lesser one.


def share_day_and_price(data: Dataset) -> Bools:
    """The rows with the day and the price of a different row, if far more than by chance."""
    if (days := data.dates) is None:
        return np.zeros(len(data), np.bool_)
    _, distinct, copies = np.unique(
        row_codes(*data.raw_features.T, data.target), return_index=True, return_inverse=True
    )
    days, prices = days[distinct], data.target[distinct]

    def sharing(prices: Floats) -> Bools:
        codes = row_codes(days, prices)
        return np.asarray(np.bincount(codes)[codes] > 1)

    shared, by_chance = sharing(prices), sharing(np.random.default_rng(0).permutation(prices))
    least = max(MIN_SHARING * len(prices), MIN_SHARING_ROWS, TIMES_CHANCE * int(by_chance.sum()))
    return np.asarray(shared[copies] & (shared.sum() >= least))


def identified_deeds(data: Dataset) -> Ints:
    """A number for each row, shared by rows with one sale identifier and one price."""
    if not data.sales.deeds:
        return np.arange(len(data))
    return row_codes(id_codes(text_keys(data.sales.deeds)), data.target)


def deed_numbers(data: Dataset, errors: Floats, spread: float, suspect: Bools) -> Ints:
    """A number for each row, shared by rows that carry one deed's price.

    With no sale identifier, those are sales of one day at one price, if that price is nearer to the
    sum of their estimates than to each. Less proof is asked of rows that are `suspect` already.
    """
    if data.sales.deeds or data.dates is None:
        return identified_deeds(data)
    alone = np.arange(len(data))
    codes = row_codes(data.dates, data.target)
    sizes, total = np.bincount(codes)[codes], np.bincount(codes, np.exp(-errors))[codes]
    least = pd.Series(errors).groupby(codes).transform("min").to_numpy()
    too_dear = least > np.maximum(2.5 * spread / np.sqrt(sizes / 2), np.where(suspect, 0.2, 0.4))
    shared = (sizes > 1) & (total < np.sqrt(sizes)) & too_dear
    return pd.factorize(np.where(shared, codes, -1 - alone))[0].astype(np.int64)


def lesser_parts(data: Dataset, errors: Floats, spread: float, suspect: Bools) -> Ints:
    """The `suspect` rows, such as a garage, whose price suits another row of its day better."""
    if data.dates is None:
        return np.zeros(0, np.int64)
    codes = row_codes(data.dates, data.target)
    least = pd.Series(errors).groupby(codes).transform("min").to_numpy()
    is_lesser = errors - least > max(math.log(LESSER_RATIO), 3 * spread)
    return np.flatnonzero(suspect & is_lesser & (np.abs(least) < max(2.5 * spread, 0.4)))
