"""A study of estimates against sales: what `evaluate` and `backtest` measure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import field_validator

from valuer.base.arrays import Floats
from valuer.base.text import format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.evaluation.comparison import compare
from valuer.evaluation.ratio_study import EXTREME, MEASURES, OUTLIER
from valuer.evaluation.segments import BUILT_IN, Outcomes
from valuer.inference.predictions import RegressionPredictions
from valuer.schemas.display import format_metric, in_a_sentence
from valuer.schemas.fields import Field, Frozen, Target
from valuer.schemas.manifest import Manifest, Metrics
from valuer.schemas.options import validated
from valuer.schemas.results import GroupScores, Scores
from valuer.tables.table import ReadOptions, Table, loose_key, name_key
from valuer_training.evaluation.holdout import resale_scores
from valuer_training.evaluation.sample import Sample
from valuer_training.intake.target import read_target_column

# Why a row is not in the study. The first two are scored apart.
TRAINED_ON, SCREENED, NO_ESTIMATE = "trained on", "screened out", "no usable estimate"
MIN_COMPARED_ROWS = 20


class StudyOptions(Frozen):
    """The options that `evaluate` and `backtest` share. docs/ratio-study.md describes them."""

    by: tuple[str, ...] = ()
    own_sales: bool = True
    estimates: str | None = None
    trim: float | None = None
    misses: Path | None = None

    @field_validator("by", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("trim")
    @classmethod
    def _is_standard(cls, ranges: float | None) -> float | None:
        if ranges not in (None, OUTLIER, EXTREME):
            raise InputError("[[trim]] is 1.5 or 3 interquartile ranges.")
        return ranges

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        """Take these options out of `options`, where None is not given; or InputError."""
        given = {key: options.pop(key, None) for key in cls.model_fields}
        return validated(cls, {k: v for k, v in given.items() if v is not None})


@dataclass(frozen=True)
class Study:
    """`sample` is what the scores are of, and `apart` what is scored beside it, by its reason."""

    sample: Sample
    options: StudyOptions
    notes: Sequence[str]
    left_out: Mapping[int, str]  # By row of the table, why it is not in the sample.
    apart: Mapping[str, Sample] = field(default_factory=dict)
    manifest: Manifest | None = None  # Of a stored model.
    is_training: bool = False  # The model was trained on the sample.
    as_of: str | None = None  # The date to which the prices were moved.

    @property
    def caution(self) -> str:
        """For a sample of training sales, a sentence that gives the tested figure; else ""."""
        if not (self.is_training and self.manifest):
            return ""
        test = self.manifest.test
        tested = f"it picked the right class for {test.get('accuracy', 0):.1%}"
        if "accuracy" not in test:
            score = "mae" if test["median_ratio"] is None else "median_ape"
            tested = f"its {in_a_sentence(score)} was {format_metric(score, test[score])}"
        return (
            "These are training sales, so the scores flatter the model. "
            f"On sales that it had not seen, {tested}."
        )

    def scores(self, by: Sequence[str] | None = None) -> Scores:
        """The sample's scores, in the groups of `by`, or else of the options'."""
        named = dict[str, str]()
        for name in self.options.by if by is None else by:
            named.setdefault(loose_key(name), name)
        by = list(named.values())
        sample, trim = self.sample.trim(self.options.trim), self.options.trim
        if trim and sample.outcomes.ratios is None:
            raise InputError("[[trim]] is for a ratio study, which needs positive prices.")
        scores, groups, alerts = _scored(sample, by)
        subsets = resale_scores(sample.outcomes, sample.resold)
        subsets |= {why: {"rows": len(s), **s.outcomes.metrics()} for why, s in self.apart.items()}
        scores |= {"subsets": subsets} if subsets else {}
        if self.manifest or self.apart:
            trained = len(sample) if self.is_training else len(self.apart.get(TRAINED_ON, ()))
            scores |= {"trained_on": trained, "screened": len(self.apart.get(SCREENED, ()))}
        scores |= {"as_of": self.as_of} if self.as_of else {}
        if other := sample.other:
            theirs, their_groups, _ = _scored(other.trim(trim), by)
            scores["estimates"] = {
                "column": self.options.estimates,
                "rows": len(other),
                **theirs,
                "groups": [group.model_dump() for group in their_groups],
                "model_is": _verdict(other.outcomes, sample.outcomes),
            }
        alerts = [*filter(None, [self.caution]), *alerts]
        notes = [*self.notes, *self._clashes(by)]
        return Scores(rows=len(sample), scores=scores, groups=groups, alerts=alerts, notes=notes)

    def _clashes(self, by: Sequence[str]) -> Iterator[str]:
        for name in by:
            if name_key(name) in BUILT_IN.keys() - {"month"} and self.sample.has_column(name):
                is_grade = name_key(name) == "grade" and self.sample.outcomes.grades
                advice = " For Valuer's own grade, use [[by=confidence_grade]]." * bool(is_grade)
                yield f"The groups by {quote(name)} are those of the table's own column.{advice}"


def read_estimates(
    table: Table, name: str, target: Target, reading: ReadOptions, fields: Sequence[Field] = ()
) -> Floats:
    """A column of someone else's estimates, with NaN where there is none to use."""
    if target.is_class:
        raise InputError("[[estimates]] are amounts, but this model picks a class.")
    if (position := table.require(name, "the estimates")) == table.find(target.name):
        raise InputError(f"[[estimates]] names {quote(name)}, which holds the prices themselves.")
    amounts, _ = read_target_column(table, position, target, reading, fields)
    return np.where(amounts > 0, amounts, np.nan) if target.is_price else amounts


def with_estimates(
    sample: Sample, estimates: Floats, name: str, notes: list[str], left_out: dict[int, str]
) -> Sample:
    """The rows for which the column `name` has an estimate, with it. `estimates` has one for each
    row of the table. The others go into `left_out`, with a note."""
    given = estimates[sample.rows]
    if (lacks := np.isnan(given)).all():
        raise InputError(f"No sale has a usable estimate in {quote(name)}.")
    if rows := sample.rows[lacks].tolist():
        left_out |= dict.fromkeys(rows, NO_ESTIMATE)
        lines = join_truncated(map(sample.table.line, rows), 3, "; ")
        notes.append(
            f"Left out {format_rows(len(rows))} with {NO_ESTIMATE} in {quote(name)}: {lines}."
        )
    return replace(sample, other_estimates=given).take(~lacks)


def _scored(sample: Sample, by: Sequence[str]) -> tuple[Metrics, list[GroupScores], list[str]]:
    """A sample's scores, those of its groups, and a sentence for each clear fault."""
    outcomes, groups = sample.outcomes, list[GroupScores]()
    scores, overall = outcomes.metrics(bootstrap=True), outcomes.faults()
    alerts = [f"Overall, {fault}." for fault in overall]
    if outcomes.ratios is not None:
        scores.setdefault("trimmed", 0)
        scores["by_trim"] = {
            f"{ranges:g}" if ranges else "none": _ratio_scores(outcomes.trim(ranges))
            for ranges in (None, EXTREME, OUTLIER)
        }
    for grouping in map(sample.grouping, by):
        of_grouping, judged = outcomes.group_scores(grouping), grouping.groups
        # A group that only shares the overall fault is no news.
        if overall and outcomes.ratios is not None:
            judged = {group.group: judged[group.group] for group in of_grouping if group.differs}
        faults = outcomes.group_faults(grouping._replace(groups=judged))
        is_graded = grouping.groups.keys() <= {"high", "medium", "low"}  # Low is meant to be weak.
        groups += of_grouping
        alerts += [*([] if is_graded else outcomes.weak_groups(grouping)), *faults]
    return scores, groups, alerts


def _ratio_scores(outcomes: Outcomes) -> Metrics:
    scores = outcomes.metrics()
    return {"trimmed": scores.get("trimmed", 0), **{name: scores[name] for name in MEASURES}}


def _verdict(column: Outcomes, model: Outcomes) -> str | None:
    """How the model does beside a column. Each is first brought to the market's level, since a roll
    may be kept at a fraction of it. None if the rows are too few to tell."""
    if len(model.y_true) < MIN_COMPARED_ROWS:
        return None

    def levelled(outcomes: Outcomes) -> Outcomes:
        level = 1.0 if (ratios := outcomes.ratios) is None else np.median(ratios)
        return replace(outcomes, predictions=RegressionPredictions(outcomes.predictions[0] / level))

    return compare(levelled(column), levelled(model)).verdict
