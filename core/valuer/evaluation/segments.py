"""Scores by group of rows, and names the groups that are clearly biased or under-covered."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import get_args

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import quote
from valuer.errors import InputError, Problem
from valuer.evaluation.metrics import LEVEL, compute_metrics, confidences
from valuer.inference.predictions import (
    ClassPredictions,
    Predictions,
    RegressionPredictions,
    take_rows,
)
from valuer.schemas.display import format_amount
from valuer.schemas.fields import Target
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import Grade, GroupScores
from valuer.tables.cells import Cell, text_of
from valuer.tables.numbers import read_numbers

BANDS = 5
MAX_GROUPS = 200  # Past so many, the smallest are pooled.
MIN_JUDGED_ROWS = 30
CHANCE = 3.0  # Standard errors. Many groups are judged at once, so two would name some by chance.
MAX_BIAS = 0.03
MIN_COVERAGE = 0.85
BLANK = "(blank)"


@dataclass(frozen=True)
class Outcomes:
    """Predictions beside the truth. `days` and `grades` are None where a model has none."""

    target: Target
    y_true: Floats
    predictions: Predictions
    days: Floats | None
    grades: Sequence[str] | None

    def metrics(self, rows: Ints | None = None, *, bootstrap: bool = False) -> Metrics:
        """The scores of some rows, or of all."""
        chosen = self if rows is None else self.take(rows)
        return compute_metrics(self.target, chosen.y_true, chosen.predictions, bootstrap=bootstrap)

    def take(self, rows: Ints) -> "Outcomes":
        """The outcomes of some rows."""
        days = None if self.days is None else self.days[rows]
        grades = self.grades and [self.grades[row] for row in rows.tolist()]
        return Outcomes(
            self.target, self.y_true[rows], take_rows(self.predictions, rows), days, grades
        )

    def groups(self, by: str, cells: Sequence[Cell] | None = None) -> dict[str, Ints]:
        """Each group's rows, in order: by a column's `cells`, or by `month`, `band` or `grade`."""
        if cells is not None:
            return groups_of([text_of(cell).strip() or BLANK for cell in cells])
        if by == "month" and self.days is not None:
            return groups_of([date.fromordinal(int(d)).isoformat()[:7] for d in self.days.tolist()])
        if by == "grade" and self.grades:
            by_grade = groups_of(self.grades)
            return {grade: by_grade[grade] for grade in get_args(Grade) if grade in by_grade}
        if by == "band" and isinstance(self.predictions, RegressionPredictions):
            return bands_of(self.predictions.estimate, self.target.unit)
        needs = {"month": "sale dates", "grade": "a positive price", "band": "a numeric target"}
        fault = f"needs {needs[by]}" if by in needs else "is no column, nor month, band or grade"
        raise InputError([Problem(("query", "by"), f"[[by]]: {quote(by)} {fault}.", "value_error")])

    def by_group(self, groups: Mapping[str, Ints]) -> tuple[list[GroupScores], list[str]]:
        """Each group's scores, and a sentence for each clear fault."""
        scores = [
            GroupScores(group=name, rows=len(rows), scores=self.metrics(rows, bootstrap=True))
            for name, rows in groups.items()
        ]
        faults = ((name, self.take(rows).faults()) for name, rows in groups.items())
        return scores, [
            f"In {quote(name)}, {fault}." for name, sentences in faults for fault in sentences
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
            chance = CHANCE * 1.2533 * 1.4826 * np.median(np.abs(errors - bias)) / math.sqrt(count)
            if abs(bias) > max(MAX_BIAS, chance):
                side = "high" if bias > 0 else "low"
                sentences.append(f"estimates run {abs(bias):.1%} too {side} over {count:,} sales")
        coverage, chance = scores["interval_coverage"], math.sqrt(LEVEL * (1 - LEVEL) / count)
        if coverage is not None and coverage < min(MIN_COVERAGE, LEVEL - CHANCE * chance):
            sentences.append(f"the 90% intervals hold only {coverage:.0%} of {count:,} prices")
        return sentences


def groups_of(names: Sequence[str]) -> dict[str, Ints]:
    """Rows by name. Numbers of very many values are put in bands."""
    rows = defaultdict[str, list[int]](list)
    for row, name in enumerate(names):
        rows[name].append(row)
    values, unparsed = read_numbers(list(rows), ".")
    if not unparsed.any() and len(rows) > MAX_GROUPS:
        return bands_of(read_numbers(names, ".").values, None)
    order = sorted(rows) if unparsed.any() else [list(rows)[slot] for slot in np.argsort(values)]
    kept = set(sorted(order, key=lambda name: -len(rows[name]))[:MAX_GROUPS])
    groups = {name: np.array(rows[name]) for name in order if name in kept}
    others = [row for name in order if name not in kept for row in rows[name]]
    return groups | ({"(others)": np.array(others)} if others else {})


def bands_of(values: Floats, unit: str | None) -> dict[str, Ints]:
    """Rows by fifths of their value, lowest first."""
    blank, groups = np.isnan(values), dict[str, Ints]()
    order = np.argsort(values, kind="stable")[: (~blank).sum()]
    for rows in filter(len, np.array_split(order, BANDS)):
        name = " to ".join(format_amount(values[row], unit) for row in rows[[0, -1]])
        groups[name] = np.r_[groups.get(name, rows[:0]), rows]
    return groups | ({BLANK: np.flatnonzero(blank)} if blank.any() else {})
