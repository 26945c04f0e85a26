"""Finds sales that are plainly not at market, as assessors do before they fit."""

import math
from collections.abc import Callable

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import format_rows, join_truncated
from valuer.evaluation.spread import robust_std
from valuer_training.data.dataset import Dataset, median, non_missing, safe_std
from valuer_training.data.events import Concern, Note
from valuer_training.intake.deeds import deed_numbers, lesser_parts, share_day_and_price
from valuer_training.intake.exclusions import Exclusions, Reason
from valuer_training.intake.vocabulary import says

NOMINAL_RATIO = 50  # A price this many times below the median is a transfer, not a sale.
WILD_RATIO, WILD_ERRORS = 6.0, 7.0  # Times the estimate, and robust standard errors from it.
WILD_FROM_MEDIAN = 4.0  # A wild price is also this many times above or below the median.
MIN_SCREENED_ROWS = 20
MIN_PRICE = 10_000  # A target that is not named as a price must usually be so large, and round.
MAX_PARCELS_SHARE = 0.5  # If more rows than this share a deed, they are kept,
MAX_LARGE_DEEDS_SHARE = 0.1  # unless those deeds are so few of all.
MAX_SCREENING_COLUMNS = 60


def is_sale_price(name: str, amounts: Floats) -> bool:
    """Whether a target is a price. One that is often negative, or shades into zero, is not."""
    if (amounts > 0).sum() < MIN_SCREENED_ROWS or (amounts < 0).mean() > 0.02:
        return False
    middle = float(np.median(real := _real_prices(amounts)))
    if np.mean((real < middle / 10) & (real > middle / NOMINAL_RATIO)) > 0.1:
        return False
    looks_so = middle >= MIN_PRICE and bool(np.mean(real % 100 == 0) > 0.5)
    return (says(name, "price") or looks_so) and not says(name, "not_a_price")


def nominal_rows(amounts: Floats) -> Ints:
    """The rows whose price is NOMINAL_RATIO times below the usual one."""
    return np.flatnonzero(amounts < np.median(_real_prices(amounts)) / NOMINAL_RATIO)


def _real_prices(amounts: Floats) -> Floats:
    """The amounts that are not plainly tokens. No one price, as of a deed, fills over a tenth."""
    prices, counts = np.unique(amounts[amounts > 0], return_counts=True)
    positive = np.repeat(prices, np.minimum(counts, max(len(amounts) // 10, 1)))
    return np.asarray(positive[positive > np.quantile(positive, 0.75) / 1_000])


def screen(
    data: Dataset, repeats: Ints, excluded: Exclusions, priced: Callable[[int], str]
) -> list[Note]:
    """Exclude these repeats, wild prices, and deeds of several parcels, of the rows still kept."""
    rows, (reasons, doubtful) = excluded.kept, _judged(data, repeats)
    excluded.add(rows[repeats], Reason.REPEAT)
    for row, reason in reasons.items():
        excluded.add([rows[row]], reason, priced)
    if not (len(doubtful) or data.sales.deeds):
        rest = np.searchsorted(rows, excluded.kept)
        doubtful = rest[share_day_and_price(data.take(rest))]
    if not len(doubtful):
        return []
    lines = join_truncated(map(excluded.table.line, rows[doubtful].tolist()), 3, "; ")
    if data.sales.deeds:
        many = f"carry {Reason.MANY_PARCELS}: {lines}. They are too many to leave out, and no test "
        many += "divides a deed."
    else:
        many = f"share a day and a price with another row, and so perhaps a deed: {lines}."
    return [Note(f"{format_rows(len(doubtful))} {many} Give each deed one row.", Concern.HIGH)]


def screened_rows(data: Dataset) -> dict[int, Reason]:
    """Why each of some sales, of which none repeats another, is not at market."""
    nominal = nominal_rows(data.target)
    rows = np.delete(np.arange(len(data)), nominal)
    reasons, _ = _judged(data.take(rows, with_texts=True), rows[:0])
    of_sold = {int(rows[row]): reason for row, reason in reasons.items()}
    return of_sold | dict.fromkeys(nominal.tolist(), Reason.NOMINAL)


def _judged(data: Dataset, repeats: Ints) -> tuple[dict[int, Reason], Ints]:
    """Why some rows are not at market, and those that share a deed if too many to leave out."""
    suspect = share_day_and_price(data)
    trusted = ~suspect if (~suspect).sum() >= MIN_SCREENED_ROWS else None
    errors, spread = rough_errors(data, trusted)
    reasons = dict.fromkeys(wild_rows(data, errors, spread).tolist(), Reason.WILD)
    lesser = lesser_parts(data, errors, spread, suspect & (not data.sales.deeds))
    reasons |= dict.fromkeys(lesser.tolist(), Reason.LESSER_PART)
    deeds = deed_numbers(data, errors, spread, suspect)
    sizes = np.bincount(np.delete(deeds, np.r_[repeats, lesser]), minlength=len(deeds))
    shared = np.flatnonzero(sizes[deeds] > 1)
    are_few = (sizes > 1).sum() <= MAX_LARGE_DEEDS_SHARE * (sizes > 0).sum()
    if len(shared) > MAX_PARCELS_SHARE * len(data) and not are_few:
        return reasons, shared
    return reasons | dict.fromkeys(shared.tolist(), Reason.MANY_PARCELS), shared[:0]


def rough_errors(
    data: Dataset, trusted: Bools | None = None, without: str | None = None
) -> tuple[Floats, float]:
    """Each log price less a rough and robust estimate of it, and the usual size of those errors.

    The estimate learns from the `trusted` rows, by default all, and not from the field `without`.
    """
    logs, columns = np.log(data.target), []
    trusted = np.ones(len(logs), np.bool_) if trusted is None else trusted
    tempered = np.clip(logs, *np.quantile(logs[trusted], [0.02, 0.98]))
    centred = (tempered - tempered[trusted].mean()) * trusted
    fields = data.schema.fields[:MAX_SCREENING_COLUMNS]
    for field, values in zip(fields, data.raw_features.T, strict=False):
        if field.name == without:
            values = np.zeros(len(logs))
        elif field.levels:
            codes = np.nan_to_num(values, nan=-1).astype(np.int64) + 1
            sizes = np.bincount(codes, trusted)[codes]
            # A rare level's mean leaves out the row itself. In a common one, a fit would read the
            # row's own price off that small difference.
            own = centred * (sizes < MIN_SCREENED_ROWS)
            values = (np.bincount(codes, centred)[codes] - own) / (sizes + 2)
        elif field.kind == "number" and non_missing(values).min() >= 0:
            values = np.log(values + median(values) / 20 + 1e-9)
        columns.append(np.nan_to_num(values, nan=median(values)))
    matrix = np.column_stack(columns)
    known, margin = matrix[trusted], 4 * matrix[trusted].std(axis=0)
    matrix = matrix.clip(known.min(axis=0) - margin, known.max(axis=0) + margin)
    matrix = np.c_[(matrix - matrix.mean(axis=0)) / safe_std(matrix), np.ones(len(logs))]
    errors = logs - np.median(logs[trusted])
    for _ in range(3):
        spread = robust_std(errors[trusted]) + 1e-9
        usual = trusted & (np.abs(errors) < 4 * spread)
        gram = matrix[usual].T @ matrix[usual] + np.diag(np.r_[np.ones(len(columns)), 1e-9])
        errors = logs - matrix @ np.linalg.solve(gram, matrix[usual].T @ logs[usual])
    return errors, robust_std(errors[trusted])


def wild_rows(data: Dataset, errors: Floats, spread: float) -> Ints:
    """Prices far from both their estimate and the median. A mansion is near its estimate."""
    from_median = np.log(data.target / np.median(_real_prices(data.target)))
    far = np.abs(errors) > max(math.log(WILD_RATIO), WILD_ERRORS * spread)
    return np.flatnonzero(far & (from_median * np.sign(errors) > math.log(WILD_FROM_MEDIAN)))
