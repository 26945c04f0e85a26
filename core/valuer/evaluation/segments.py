"""Scores by group of rows, and names the groups that are clearly biased, weak or under-covered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import quote
from valuer.errors import option_error
from valuer.evaluation.groups import (
    MIN_JUDGED_ROWS,
    Grouping,
    Groups,
    bands_of,
    groups_of,
    in_group,
    month_groups,
)
from valuer.evaluation.metrics import LEVEL, compute_metrics, confidences
from valuer.evaluation.ratio_study import market_values, outliers, rank_tests
from valuer.evaluation.spread import robust_std
from valuer.inference.predictions import (
    ClassPredictions,
    Predictions,
    RegressionPredictions,
    take_rows,
)
from valuer.schemas.display import format_metric
from valuer.schemas.fields import Target
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import Grade, GroupScores

# The groupings that need no column, and what each needs instead.
BUILT_IN = {
    "month": "sale dates",
    "band": "a numeric target",
    "decile": "positive prices",
    **dict.fromkeys(("grade", "confidence_grade"), "a model of a positive price"),
}
CHANCE = 3.0  # Standard errors. Many groups are judged at once, so two would name some by chance.
MAX_BIAS = 0.03
MIN_COVERAGE = 0.85
WEAK_RATIO = 1.15  # A weak group's median error is at least so many times that of all rows.


@dataclass(frozen=True)
class Outcomes:
    """Predictions beside the truth. `days` and `grades` are None where a model has none."""

    target: Target
    y_true: Floats
    predictions: Predictions
    days: Floats | None
    grades: Sequence[str] | None
    trimmed: Bools | None = None  # The rows that the ratio study leaves out.

    def metrics(self, rows: Ints | None = None, *, bootstrap: bool = False) -> Metrics:
        """The scores of some rows, or of all."""
        chosen = self if rows is None else self.take(rows)
        return compute_metrics(
            self.target,
            chosen.y_true,
            chosen.predictions,
            bootstrap=bootstrap,
            trimmed=chosen.trimmed,
        )

    def take(self, rows: Ints) -> "Outcomes":
        """The outcomes of some rows."""
        days = None if self.days is None else self.days[rows]
        grades = self.grades and [self.grades[row] for row in rows.tolist()]
        trimmed = None if self.trimmed is None else self.trimmed[rows]
        return Outcomes(
            self.target, self.y_true[rows], take_rows(self.predictions, rows), days, grades, trimmed
        )

    def trim(self, ranges: float | None) -> "Outcomes":
        """The same outcomes, whose ratio study leaves out the ratios beyond so many interquartile
        ranges; or with None, leaves out none."""
        ratios = self.ratios
        trimmed = None if ranges is None or ratios is None else outliers(ratios, ranges)
        return replace(self, trimmed=trimmed)

    @property
    def ratios(self) -> Floats | None:
        """Each estimate over its price. None unless prices and most estimates are positive."""
        if isinstance(self.predictions, ClassPredictions) or (self.y_true <= 0).any():
            return None
        ratios = self.predictions.estimate / self.y_true
        return ratios if np.median(ratios) > 0 else None

    def groups(self, by: str) -> Groups:
        """The groups of one of BUILT_IN, or InputError."""
        unit, predictions = self.target.unit, self.predictions
        if by == "month" and self.days is not None:
            return month_groups(self.days)
        if by in ("grade", "confidence_grade") and self.grades:
            by_grade = groups_of(self.grades)
            return {grade: by_grade[grade] for grade in get_args(Grade) if grade in by_grade}
        if by == "band" and isinstance(predictions, RegressionPredictions):
            return bands_of(predictions.estimate, unit)
        if by == "decile" and self.ratios is not None:
            return bands_of(market_values(predictions[0], self.y_true), unit, 10)
        message = f"[[by]]: {quote(by)} needs {BUILT_IN[by]}."
        raise option_error("by", message)

    def by_group(self, grouping: Grouping) -> tuple[list[GroupScores], list[str]]:
        """Each group's scores, and a sentence for each clear fault."""
        return self.group_scores(grouping), self.group_faults(grouping)

    def group_scores(self, grouping: Grouping) -> list[GroupScores]:
        """Each group's scores, and whether it differs from the other rows."""
        by, groups = grouping
        differs: Sequence[bool | None] = [None] * len(groups)
        if (ratios := self.ratios) is not None:
            differs = (rank_tests(ratios, list(groups.values())) != 0).tolist()
        return [
            GroupScores(
                group=name, rows=len(rows), scores=self.metrics(rows, bootstrap=True), by=by,
                differs=is_off,
            )
            for (name, rows), is_off in zip(groups.items(), differs, strict=True)
        ]  # fmt: skip

    def group_faults(self, grouping: Grouping) -> list[str]:
        """A sentence for each group that is biased or under-covered."""
        return [
            f"{in_group(grouping.by, name)}, {fault}."
            for name, rows in grouping.groups.items()
            for fault in self.take(rows).faults()
        ]

    def weak_groups(self, grouping: Grouping) -> list[str]:
        """A sentence for each group whose errors are clearly much larger, worst first."""
        if isinstance(self.predictions, ClassPredictions):
            return []
        errors, is_share = np.abs(self.predictions.estimate - self.y_true), self.ratios is not None
        errors, weak = errors / self.y_true if is_share else errors, []
        signs = rank_tests(errors, list(grouping.groups.values()))
        for (name, rows), sign in zip(grouping.groups.items(), signs, strict=True):
            if sign > 0 and len(rows) >= MIN_JUDGED_ROWS:
                inside, outside = np.median(errors[rows]), np.median(np.delete(errors, rows))
                if inside > WEAK_RATIO * max(outside, np.median(errors)):
                    weak.append((inside, outside, name))
        shown = partial(format_metric, "median_ape" if is_share else "mae")
        return [
            f"{in_group(grouping.by, name)}, it is weak: the median error is {shown(inside)}, "
            f"against {shown(outside)} elsewhere."
            for inside, outside, name in sorted(weak, reverse=True)
        ]

    def faults(self) -> list[str]:
        """How the level or the coverage has left its band by more than chance, in words."""
        predictions, count = self.predictions, len(self.y_true)
        if count < MIN_JUDGED_ROWS:
            return []
        if isinstance(predictions, ClassPredictions):
            claimed, came_true = confidences(
                self.target, self.y_true.astype(np.int64), predictions.probabilities
            )
            gap, spread = (claimed - came_true).mean(), math.sqrt(claimed @ (1 - claimed)) / count
            side = "high" if gap > 0 else "low"
            off = f"probabilities run {100 * abs(gap):.0f} points too {side} over {count:,} rows"
            return [off] * bool(abs(gap) > max(MAX_BIAS, CHANCE * spread))
        sentences, scores = [], self.metrics()
        if (self.y_true > 0).all():
            errors, bias = predictions.estimate / self.y_true - 1, scores["bias"]
            # The standard error of a median, from the median absolute deviation.
            chance = CHANCE * 1.2533 * robust_std(errors - bias) / math.sqrt(count)
            if abs(bias) > max(MAX_BIAS, chance):
                side = "high" if bias > 0 else "low"
                sentences.append(f"estimates run {abs(bias):.1%} too {side} over {count:,} sales")
        coverage, chance = scores["interval_coverage"], math.sqrt(LEVEL * (1 - LEVEL) / count)
        if coverage is not None and coverage < min(MIN_COVERAGE, LEVEL - CHANCE * chance):
            sentences.append(f"the 90% intervals hold only {coverage:.0%} of {count:,} prices")
        return sentences
