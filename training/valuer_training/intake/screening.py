"""Finds sales that are plainly not at market, as assessors do before they fit."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats, Ints
from valuer.base.text import format_rows, join_truncated
from valuer.model.market.identity import text_keys
from valuer_training.data.dataset import Dataset, median, non_missing, safe_std
from valuer_training.data.events import Concern, Note
from valuer_training.intake.exclusions import Exclusions, Reason
from valuer_training.intake.identifiers import id_codes, row_codes
from valuer_training.intake.vocabulary import says

NOMINAL_RATIO = 50  # A price this many times below the median is a transfer, not a sale.
WILD_RATIO, WILD_ERRORS = 6.0, 7.0  # Times the estimate, and robust standard errors from it.
WILD_FROM_MEDIAN = 4.0  # A wild price is also this many times above or below the median.
MIN_SCREENED_ROWS = 20
MIN_PRICE = 10_000  # A target that is not named as a price must usually be so large, and round.
MAX_PARCELS_SHARE = 0.5  # If more rows than this share a deed, they are kept.
MAX_SCREENING_COLUMNS = 60


def is_sale_price(name: str, amounts: Floats) -> bool:
    """Whether a target is a price. One that is often negative, or shades into zero, is not."""
    positive = amounts[amounts > 0]
    if len(positive) < MIN_SCREENED_ROWS or (amounts < 0).mean() > 0.02:
        return False
    real = positive[positive > np.quantile(positive, 0.75) / 1_000]
    middle = float(np.median(real))
    if np.mean((real < middle / 10) & (real > middle / NOMINAL_RATIO)) > 0.1:
        return False
    looks_so = middle >= MIN_PRICE and bool(np.mean(real % 100 == 0) > 0.5)
    return (says(name, "price") or looks_so) and not says(name, "not_a_price")


def nominal_rows(amounts: Floats) -> Ints:
    """The rows whose price is NOMINAL_RATIO times below the usual one."""
    positive = amounts[amounts > 0]
    usual = np.median(positive[positive > np.quantile(positive, 0.75) / 1_000])
    return np.flatnonzero(amounts < usual / NOMINAL_RATIO)


def screen(
    data: Dataset, repeats: Ints, excluded: Exclusions, priced: Callable[[int], str]
) -> list[Note]:
    """Exclude these repeats, wild prices, and deeds of several parcels, of the rows still kept."""
    rows, (errors, spread), notes = excluded.kept, rough_errors(data), []
    shared = _sharing_a_deed(data, errors, spread, repeats)
    excluded.add(rows[repeats], Reason.REPEAT)
    if len(shared) <= MAX_PARCELS_SHARE * len(data):
        excluded.add(rows[shared], Reason.MANY_PARCELS, priced)
    else:
        lines = join_truncated(map(excluded.table.line, rows[shared].tolist()), 3, "; ")
        many = f"{format_rows(len(shared))} carry {Reason.MANY_PARCELS}: {lines}. They are too many"
        advice = "to leave out, and no test divides a deed. Give each deed one row."
        notes.append(Note(f"{many} {advice}", Concern.HIGH))
    excluded.add(rows[wild_rows(data, errors, spread)], Reason.WILD, priced)
    return notes


def screened_rows(data: Dataset) -> dict[int, Reason]:
    """Why each of some sales, of which none repeats another, is not at market."""
    nominal = nominal_rows(data.target)
    rows = np.delete(np.arange(len(data)), nominal)
    sold = data.take(rows, with_texts=True)
    errors, spread = rough_errors(sold)
    reasons = dict.fromkeys(rows[wild_rows(sold, errors, spread)].tolist(), Reason.WILD)
    if len(shared := _sharing_a_deed(sold, errors, spread, rows[:0])) <= MAX_PARCELS_SHARE * len(
        sold
    ):
        reasons |= dict.fromkeys(rows[shared].tolist(), Reason.MANY_PARCELS)
    return reasons | dict.fromkeys(nominal.tolist(), Reason.NOMINAL)


def rough_errors(data: Dataset) -> tuple[Floats, float]:
    """Each log price less a rough and robust estimate of it, and the usual size of those errors."""
    logs, columns = np.log(data.target), []
    tempered = np.clip(logs, *np.quantile(logs, [0.02, 0.98]))
    centred, fields = tempered - tempered.mean(), data.schema.fields[:MAX_SCREENING_COLUMNS]
    for field, values in zip(fields, data.raw_features.T, strict=False):
        if field.levels:  # The mean of the level's other rows.
            codes = np.nan_to_num(values, nan=-1).astype(np.int64) + 1
            others = np.bincount(codes, centred)[codes] - centred
            values = others / (np.bincount(codes)[codes] + 2)
        elif field.kind == "number" and non_missing(values).min() >= 0:
            values = np.log(values + median(values) / 20 + 1e-9)
        columns.append(np.nan_to_num(values, nan=median(values)))
    matrix = np.column_stack(columns)
    matrix = np.c_[(matrix - matrix.mean(axis=0)) / safe_std(matrix), np.ones(len(logs))]
    errors = logs - np.median(logs)
    for _ in range(3):
        spread = 1.4826 * float(np.median(np.abs(errors))) + 1e-9
        usual = np.abs(errors) < 4 * spread
        gram = matrix[usual].T @ matrix[usual] + np.diag(np.r_[np.ones(len(columns)), 1e-9])
        errors = logs - matrix @ np.linalg.solve(gram, matrix[usual].T @ logs[usual])
    return errors, 1.4826 * float(np.median(np.abs(errors)))


def wild_rows(data: Dataset, errors: Floats, spread: float) -> Ints:
    """Prices far from both their estimate and the median. A mansion is near its estimate."""
    from_median = np.log(data.target / np.median(data.target))
    far = np.abs(errors) > max(math.log(WILD_RATIO), WILD_ERRORS * spread)
    return np.flatnonzero(far & (from_median * np.sign(errors) > math.log(WILD_FROM_MEDIAN)))


def _sharing_a_deed(data: Dataset, errors: Floats, spread: float, repeats: Ints) -> Ints:
    deed = _deeds(data, errors, spread)
    return np.flatnonzero(np.bincount(np.delete(deed, repeats), minlength=len(deed))[deed] > 1)


def _deeds(data: Dataset, errors: Floats, spread: float) -> Ints:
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
    too_dear = least > np.maximum(2.5 * spread / np.sqrt(sizes / 2), 0.4)
    shared = (sizes > 1) & (total < np.sqrt(sizes)) & too_dear
    return pd.factorize(np.where(shared, codes, -1 - alone))[0].astype(np.int64)
