"""Finds columns that are the target in disguise, which no caller would know beforehand."""

from collections.abc import Iterator, Mapping

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import join_truncated, quote
from valuer.schemas.fields import Field, Target
from valuer_training.data.dataset import safe_std
from valuer_training.data.events import ColumnRole
from valuer_training.intake.vocabulary import WORDS, words

# A relation counts if so large a share of the rows keep to it within this share of the target's
# spread: nearly all after rounding, or most all but exactly. A predictor with r = 0.999 leaves
# 0.045.
AGREEMENTS = ((0.97, 0.015), (0.55, 0.001))
MIN_COMPARED_ROWS = 10
MAX_COMPARED_ROWS = 2_000
SCREENED_ROWS = 24  # Every pair of columns is tried on so many rows, and only then on the rest.
MAX_SUMMED_COLUMNS = 60


def find_leaks(
    columns: Mapping[int, tuple[Field, Floats]],
    roles: Mapping[int, ColumnRole],
    amounts: Floats,
    target: Target,
) -> dict[int, str]:
    """How each field that gives the target away does so, by its position in the table."""
    plain = {p: column for p, column in columns.items() if roles[p].role == column[0].kind}
    if target.has_amounts:
        numbers = {f.name: values for f, values in plain.values() if f.kind == "number"}
        by_name = _numeric_leaks(numbers, amounts, target.name)
    else:
        how = "it is the target under other labels"
        by_name = {f.name: how for f, values in plain.values() if _is_relabelling(values, amounts)}
    leaks = [(p, by_name[field.name]) for p, (field, _) in plain.items() if field.name in by_name]
    return dict(leaks[len(leaks) == len(columns) :])  # The last usable field stays.


def _numeric_leaks(columns: Mapping[str, Floats], amounts: Floats, target: str) -> dict[str, str]:
    rows = slice(None, None, len(amounts) // MAX_COMPARED_ROWS + 1)
    amounts, columns = amounts[rows], {name: values[rows] for name, values in columns.items()}
    if len(np.unique(amounts)) < MIN_COMPARED_ROWS:
        return {name: "it equals the target" for name, v in columns.items() if (v == amounts).all()}
    log_target, logs = _log(amounts), {name: _log(values) for name, values in columns.items()}
    leaks = {
        name: "it is the target on another scale"
        for name, values in columns.items()
        if any(_is_line(x, y) for x in (values, logs[name]) for y in (amounts, log_target))
    }
    varied = {n: v for n, v in logs.items() if n not in leaks and np.isfinite(v).mean() > 0.5}
    for one, other, sign in _likely_products(varied, log_target):
        if not leaks.keys() & {one, other} and _is_constant(
            log_target - logs[one] - sign * logs[other], log_target
        ):
            innocent, leak = sorted((one, other), key=lambda n: _suspicion(n, columns[n], target))
            leaks[leak] = f"with {quote(innocent)} it gives the target exactly"
    return leaks | _sum_leaks({n: v for n, v in columns.items() if n not in leaks}, amounts)


def _is_relabelling(codes: Floats, classes: Floats) -> bool:
    """Whether a column's values and the classes correspond one to one."""
    if len(codes) < 3 * MIN_COMPARED_ROWS:
        return False
    values = np.nan_to_num(codes, nan=-np.pi)
    pairs = len(np.unique(values + 1j * classes))
    return pairs == len(np.unique(values)) == len(np.unique(classes))


def _likely_products(
    logs: Mapping[str, Floats], log_target: Floats
) -> Iterator[tuple[str, str, int]]:
    """Pairs whose product (sign 1) or quotient (-1) follows the target over some pairs of rows."""
    if len(logs) < 2 or np.isfinite(log_target).sum() < MIN_COMPARED_ROWS:
        return
    names, usable = list(logs), np.flatnonzero(np.isfinite(log_target))
    first, second = np.random.default_rng(0).choice(usable, (2, SCREENED_ROWS))
    changes = np.array([values[first] - values[second] for values in logs.values()], np.float32)
    wanted, margin = log_target[first] - log_target[second], 0.04 * np.nanstd(log_target)
    for sign in (1, -1):
        for one, rest in enumerate((wanted - changes).astype(np.float32)):
            agreeing = (np.abs(rest - sign * changes) < margin).sum(axis=1)
            known = np.isfinite(rest - changes).sum(axis=1)
            for other in np.flatnonzero(agreeing >= np.maximum(known / 5, 3)).tolist():
                if other != one:
                    yield names[one], names[other], sign


def _sum_leaks(columns: Mapping[str, Floats], amounts: Floats) -> dict[str, str]:
    """The columns that are added, where the target is some columns less some others."""
    if not 2 <= len(columns) <= min(MAX_SUMMED_COLUMNS, len(amounts) / 4):
        return {}
    values = np.nan_to_num(np.column_stack(list(columns.values())))
    standard = np.c_[values / safe_std(values), np.ones(len(values))]
    kept = np.ones(len(values), np.bool_)
    for _ in range(5):  # Least squares on the rows that fit best.
        slopes = np.linalg.lstsq(standard[kept], amounts[kept])[0]
        errors = np.abs(amounts - standard @ slopes)
        kept = errors <= np.quantile(errors, 0.55)
    signs = np.round(slopes[:-1] / safe_std(values))
    is_sum = np.abs(signs).max() == 1 and np.count_nonzero(signs) >= 2
    if not (is_sum and _is_constant(amounts - values @ signs, amounts)):
        return {}
    used = {name: sign for name, sign in zip(columns, signs, strict=True) if sign}
    how = f"the target is a sum or difference of {join_truncated(map(quote, used))}"
    return {name: how for name, sign in used.items() if sign > 0}


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _is_line(x: Floats, y: Floats) -> bool:
    both = np.isfinite(x + y)
    x, y = x[both], y[both]
    if len(x) < MIN_COMPARED_ROWS:
        return False
    # Quartiles set the slope, so that a few wild rows do not.
    quartiles = [len(x) // 4, -1 - len(x) // 4]
    run, rise = (np.diff(np.sort(values)[quartiles])[0] for values in (x, y))
    return bool(run) and (
        _is_constant(y - rise / run * x, y) or _is_constant(y + rise / run * x, y)
    )


def _is_constant(residuals: Floats, target: Floats) -> bool:
    both = np.isfinite(residuals)
    if (count := int(both.sum())) < MIN_COMPARED_ROWS:
        return False
    errors, spreads = (
        np.sort(np.abs(v - np.sort(v)[count // 2])) for v in (residuals[both], target[both])
    )
    ranks = [(int(share * (count - 1)), tolerance) for share, tolerance in AGREEMENTS]
    return any(errors[rank] < tolerance * spreads[rank] for rank, tolerance in ranks)


def _suspicion(name: str, values: Floats, target: str) -> tuple[int, int]:
    """A derived price is named like a price, and is less often a round number than an area is."""
    return len({*words(name)} & {*WORDS["price"], *WORDS["derived_price"], *words(target)}), len(
        np.unique(values)
    )
