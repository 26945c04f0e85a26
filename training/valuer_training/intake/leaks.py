"""Finds columns that are the target in disguise, which no caller would know beforehand."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from valuer.arrays import Floats
from valuer.errors import quote
from valuer_training.intake.kinds import words

# What a disguise leaves unexplained, as a share of the target's standard deviation. Rounding
# leaves far less, and a predictor with r = 0.999 leaves 0.045.
TOLERANCE = 0.015
FEWEST_ROWS = 10
MOST_ROWS = 5_000
TRIMMED = 0.97  # The share of rows that must agree: a few typing errors hide nothing.

_PRICE_WORDS = {"price", "per", "value", "cost", "rate", "unit", "ppsf", "psf", "rent"}


def numeric_leaks(columns: Mapping[str, Floats], amounts: Floats, target: str) -> dict[str, str]:
    """Each column that gives the target away, with how it does."""
    rows = slice(None, None, len(amounts) // MOST_ROWS + 1)
    amounts, columns = amounts[rows], {name: values[rows] for name, values in columns.items()}
    if len(np.unique(amounts)) < FEWEST_ROWS:
        return {name: "it equals the target" for name, v in columns.items() if (v == amounts).all()}
    log_target, logs = _log(amounts), {name: _log(values) for name, values in columns.items()}
    leaks = {
        name: "it is the target on another scale"
        for name, values in columns.items()
        if any(_is_line(x, y) for x in (values, logs[name]) for y in (amounts, log_target))
    }
    varied = [n for n, v in logs.items() if n not in leaks and np.isfinite(v).mean() > 0.5]
    for pair in combinations(varied, 2):
        one, other = (logs[name] for name in pair)
        if not leaks.keys() & pair and any(
            _is_constant(log_target - mix, log_target)
            for mix in (one + other, one - other, other - one)
        ):
            innocent, leak = sorted(pair, key=lambda name: _suspicion(name, columns[name], target))
            leaks[leak] = f"with {quote(innocent)} it gives the target exactly"
    return leaks


def is_relabelling(codes: Floats, classes: Floats) -> bool:
    """Whether a column's values and the classes correspond one to one."""
    if len(codes) < 3 * FEWEST_ROWS:
        return False
    values = np.nan_to_num(codes, nan=-np.pi)
    pairs = len(np.unique(values + 1j * classes))
    return pairs == len(np.unique(values)) == len(np.unique(classes))


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _is_line(x: Floats, y: Floats) -> bool:
    both = np.isfinite(x + y)
    x, y = x[both], y[both]
    if len(x) < FEWEST_ROWS:
        return False
    # Quartiles set the slope, so that a few wild rows do not.
    (x_low, x_high), (y_low, y_high) = np.quantile([x, y], [0.25, 0.75], axis=1).T
    if x_low == x_high:
        return False
    slope = (y_high - y_low) / (x_high - x_low)
    return _is_constant(y - slope * x, y) or _is_constant(y + slope * x, y)


def _is_constant(residuals: Floats, target: Floats) -> bool:
    both = np.isfinite(residuals)
    if both.sum() < FEWEST_ROWS:
        return False
    residuals, target = residuals[both], target[both]
    spread = np.quantile(np.abs(target - np.median(target)), TRIMMED)
    return bool(np.quantile(np.abs(residuals - np.median(residuals)), TRIMMED) < TOLERANCE * spread)


def _suspicion(name: str, values: Floats, target: str) -> tuple[int, int]:
    """A derived price is named like a price, and is less often a round number than an area is."""
    return len({*words(name)} & (_PRICE_WORDS | {*words(target)})), len(np.unique(values))
