"""Scores closed sales by what was decided of their valuations, and scores the overrides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from valuer.base.text import format_rows
from valuer.evaluation.groups import Grouping, groups_of
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions, RegressionPredictions
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import GroupScores
from valuer.schemas.reviews import UNREVIEWED, Decision

_OF_LABELS = ("accuracy", "precision", "recall", "f1", "confusion")  # These need no probability.


def by_decision(
    outcomes: Outcomes, reviews: Sequence[Sequence[Mapping[str, Any]]]
) -> tuple[list[GroupScores], list[str]]:
    """A group for each decision, and notes. `reviews` has each row's own, oldest first.

    The latest review that was made without knowing the sale counts. A later one would flatter
    the reviewer.
    """
    counted = [next((r for r in its[::-1] if not r["sale_known"]), {}) for its in reviews]
    rows = groups_of([review.get("decision", UNREVIEWED) for review in counted])
    rows = {name: rows[name] for name in (*get_args(Decision), UNREVIEWED) if name in rows}
    groups, notes = outcomes.by_group(Grouping("decision", rows))
    if "override" in rows:
        slot, values = list(rows).index("override"), [counted[n]["value"] for n in rows["override"]]
        scores = _override_scores(outcomes.take(rows["override"]), values)
        groups[slot] = groups[slot].model_copy(update={"override_scores": scores})
    if late := sum(any(review["sale_known"] for review in its) for its in reviews):
        notes.append(
            f"Reviews made after the sale was posted do not count, in {format_rows(late)}."
        )
    return groups, notes


def _override_scores(outcomes: Outcomes, values: Sequence[Any]) -> Metrics:
    """The overrides' own scores, and in how many sales they were `nearer` to the truth than the
    model was, and `further` from it."""
    target, truth, predictions = outcomes.target, outcomes.y_true, outcomes.predictions
    if isinstance(predictions, ClassPredictions):
        certain = [[value == label for label in target.labels] for value in values]
        theirs = ClassPredictions(np.array(certain, np.float64))
        every = replace(outcomes, predictions=theirs).metrics()
        scores = {name: every[name] for name in _OF_LABELS}
        gains = (theirs.choices(target) == truth) * 1.0 - (predictions.choices(target) == truth)
    else:
        estimates = np.array(values, np.float64)
        overridden = replace(outcomes, predictions=RegressionPredictions(estimates))
        scores = overridden.metrics(bootstrap=True)
        gains = np.abs(predictions.estimate - truth) - np.abs(estimates - truth)
    return scores | {"nearer": int((gains > 0).sum()), "further": int((gains < 0).sum())}
