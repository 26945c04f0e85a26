"""Finds sales that are plainly not at market, as assessors do before they fit."""

import math

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats, Ints
from valuer.model.market.identity import text_keys
from valuer_training.data.dataset import Dataset, median, non_missing, safe_std
from valuer_training.intake.identifiers import id_codes, row_codes
from valuer_training.intake.names import NOT_A_PRICE, PRICE, says

NOMINAL_RATIO = 50  # A price this many times below the median is a transfer, not a sale.
WILD_RATIO, WILD_ERRORS = 6.0, 7.0  # Times the estimate, and robust standard errors from it.
WILD_FROM_MEDIAN = 4.0  # A wild price is also this many times above or below the median.
MIN_SCREENED_ROWS = 20
MIN_PRICE = 10_000  # A target that is not named as a price must usually be so large, and round.
MAX_PARCELS_SHARE = 0.5  # If more rows than this share a deed, they are kept.
MAX_SCREENING_COLUMNS = 60


def is_price(name: str, amounts: Floats) -> bool:
    """Whether a target is a price. One that is often negative, or shades into zero, is not."""
    positive = amounts[amounts > 0]
    if len(positive) < MIN_SCREENED_ROWS or (amounts < 0).mean() > 0.02:
        return False
    real = positive[positive > np.quantile(positive, 0.75) / 1_000]
    middle = float(np.median(real))
    if np.mean((real < middle / 10) & (real > middle / NOMINAL_RATIO)) > 0.1:
        return False
    looks_so = middle >= MIN_PRICE and bool(np.mean(real % 100 == 0) > 0.5)
    return (says(name, PRICE) or looks_so) and not says(name, NOT_A_PRICE)


def nominal_rows(amounts: Floats) -> Ints:
    positive = amounts[amounts > 0]
    usual = np.median(positive[positive > np.quantile(positive, 0.75) / 1_000])
    return np.flatnonzero(amounts < usual / NOMINAL_RATIO)


def rough_errors(data: Dataset) -> tuple[Floats, float]:
    """Each log price less a rough and robust estimate of it, and the usual size of those errors."""
    logs, columns = np.log(data.target), []
    tempered = np.clip(logs, *np.quantile(logs, [0.02, 0.98]))
    for field, values in zip(
        data.schema.fields[:MAX_SCREENING_COLUMNS], data.raw_features.T, strict=False
    ):
        if field.levels:  # The mean of the level's other rows.
            codes, centred = (
                np.nan_to_num(values, nan=-1).astype(np.int64) + 1,
                tempered - tempered.mean(),
            )
            values = (np.bincount(codes, centred)[codes] - centred) / (
                np.bincount(codes)[codes] + 2
            )
        elif field.kind == "number" and non_missing(values).min() >= 0:
            values = np.log(values + median(values) / 20 + 1e-9)
        columns.append(np.nan_to_num(values, nan=median(values)))
    matrix = np.column_stack(columns)
    matrix = np.c_[(matrix - matrix.mean(axis=0)) / safe_std(matrix), np.ones(len(logs))]
    errors = logs - np.median(logs)
    for _ in range(3):
        spread = 1.4826 * float(np.median(np.abs(errors))) + 1e-9
        own = np.abs(errors) < 4 * spread
        gram = matrix[own].T @ matrix[own] + np.diag(np.r_[np.ones(len(columns)), 1e-9])
        errors = logs - matrix @ np.linalg.solve(gram, matrix[own].T @ logs[own])
    return errors, 1.4826 * float(np.median(np.abs(errors)))


def wild_rows(data: Dataset, errors: Floats, spread: float) -> Ints:
    """Prices far from both their estimate and the median. A mansion is near its estimate."""
    from_median = np.log(data.target / np.median(data.target))
    far = np.abs(errors) > max(math.log(WILD_RATIO), WILD_ERRORS * spread)
    return np.flatnonzero(far & (from_median * np.sign(errors) > math.log(WILD_FROM_MEDIAN)))


def deeds(data: Dataset, errors: Floats, spread: float) -> Ints:
    """A number for each row, shared by rows that carry one deed's price.

    With no sale identifier, those are sales of one day at one price, if that price is nearer to the
    sum of their estimates than to each.
    """
    if data.sales.deeds:
        return row_codes(id_codes(text_keys(data.sales.deeds)), data.target)
    alone = np.arange(len(data))
    if data.dates is None:
        return alone
    codes = row_codes(data.dates, data.target)
    sizes, total = np.bincount(codes)[codes], np.bincount(codes, np.exp(-errors))[codes]
    least = pd.Series(errors).groupby(codes).transform("min").to_numpy()
    shared = (
        (sizes > 1)
        & (total < np.sqrt(sizes))
        & (least > np.maximum(2.5 * spread / np.sqrt(sizes / 2), 0.4))
    )
    return pd.factorize(np.where(shared, codes, -1 - alone))[0].astype(np.int64)
