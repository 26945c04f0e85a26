"""Scores a fit on rows that it did not see, beside two baselines."""

from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Bools
from valuer.evaluation.metrics import compute_metrics
from valuer.evaluation.ratio_study import OUTLIER
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import (
    Predictions,
    concatenate,
)
from valuer.schemas.display import format_metric, in_a_sentence
from valuer.schemas.manifest import Evaluation, Metrics
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Listener, Step
from valuer_training.data.spec import Spec
from valuer_training.data.splits import validation_splits
from valuer_training.evaluation.baselines import BASELINES
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.methods import fit_model

MIN_SUBSET_ROWS, MIN_KIND_ROWS = 20, 10


@dataclass(frozen=True)
class HoldoutResult:
    """The model to store, and the evidence on it."""

    final: Fit
    scored: Fit  # The fit whose training scores are reported.
    evaluation: Evaluation
    tested: Dataset
    predictions: Predictions
    baselines: dict[str, Metrics]
    subsets: dict[str, Metrics]
    uncorrected: Predictions | None = None  # With no stretch, if the model has one.

    @property
    def equity_cost(self) -> str:
        """A sentence on what the stretch for vertical equity did to the tested rows, or ""."""
        if not (self.final.stretch and self.uncorrected):
            return ""
        before, after = (
            outcomes_of(self.tested, predictions).trim(OUTLIER).metrics()
            for predictions in (self.uncorrected, self.predictions)
        )
        is_worse = abs(after["prb"] or 0) > abs(before["prb"] or 0)
        changes = ", ".join(
            f"{in_a_sentence(name)} from {format_metric(name, before[name])} "
            f"to {format_metric(name, after[name])}"
            for name in ("prb", "cod", "median_ape")
        )
        return (
            f"For vertical equity, estimates are stretched by {1 + self.final.stretch.share:.3f} "
            "about the middle. On the tested rows, trimmed at 1.5 interquartile ranges, "
            f"it took {changes}."
        ) + " It did not help there, so the model may do without it." * is_worse

    @property
    def outcomes(self) -> Outcomes:
        """The tested rows' predictions beside their truth."""
        return outcomes_of(self.tested, self.predictions)

    @property
    def kind_scores(self) -> dict[str, Metrics]:
        """The scores of each kind of property that has enough tested rows, commonest first."""
        schema, outcomes = self.tested.schema, self.outcomes
        kinds = schema.kinds_of(self.tested.raw_features)
        by_kind = {name: np.flatnonzero(kinds == code) for code, name in enumerate(schema.kinds)}
        return {
            name: {"rows": len(rows), **outcomes.metrics(rows)}
            for name, rows in sorted(by_kind.items(), key=lambda item: -len(item[1]))
            if len(rows) >= MIN_KIND_ROWS
        }

    @property
    def train_scores(self) -> Metrics:
        """The scores on rows that were fitted, less those of intervals."""
        scores = compute_metrics(
            self.tested.schema.target, self.scored.data.y_true, self.scored.fitted()
        )
        return {name: score for name, score in scores.items() if not name.startswith("interval")}


def outcomes_of(tested: Dataset, predictions: Predictions) -> Outcomes:
    """Predictions for a dataset, beside its truth."""
    target, grades = tested.schema.target, predictions.grades()
    return Outcomes(target, tested.y_true, predictions, tested.dates, grades)


def resale_scores(outcomes: Outcomes, resold: Bools) -> dict[str, Metrics]:
    """The scores on properties that have an earlier sale in training, and on the others."""
    if min(resold.sum(), (~resold).sum()) < MIN_SUBSET_ROWS:
        return {}
    subsets = {"resales": np.flatnonzero(resold), "first sales": np.flatnonzero(~resold)}
    return {name: {"rows": len(rows), **outcomes.metrics(rows)} for name, rows in subsets.items()}


def evaluate(data: Dataset, test: Dataset | None, spec: Spec, emit: Listener) -> HoldoutResult:
    """Fit all of `data`, and test on `test`; without that, on the splits of `validation_splits`."""
    method, splits, count = validation_splits(data, spec.seed)
    if data.schema.target.is_class:  # It makes no choice, so it needs only the tested splits.
        splits = splits[: count * (test is None)]
    validating = f", and validating on {len(splits)} splits" * bool(splits)
    emit(Step(f"fitting {len(data):,} rows{validating}"))
    validated = fit_model(data, spec, splits)
    if test is None:
        pairs = [(data.take(split.train), data.take(split.test)) for split in splits[:count]]
        tested = data.take(np.concatenate([split.test for split in splits[:count]]))
        predictions = concatenate([validated.predictions(index) for index in range(count)])
    else:
        method, pairs, tested = "test_file", [(data, test)], test
        predictions = validated.final.predict(test)
    uncorrected = None
    if validated.final.stretch and test is not None:
        uncorrected = replace(validated.final, stretch=None).predict(test)
    elif validated.final.stretch:
        uncorrected = concatenate([validated.predictions(n, corrected=False) for n in range(count)])
    emit(Step("fitting the baselines"))
    baselines = {}
    for name, fit in BASELINES.items():
        guessed = concatenate([fit(*pair, spec) for pair in pairs])
        baselines[name] = compute_metrics(data.schema.target, tested.y_true, guessed)
    evaluation = Evaluation(
        method=method,
        train_rows=len(pairs[0][0]) if len(pairs) == 1 else len(data),
        test_rows=len(tested),
        folds=len(pairs) if len(pairs) > 1 else None,
        refitted=test is None,
    )
    resold = np.isin(tested.sales.properties, pairs[0][0].sales.properties) & (len(pairs) == 1)
    scored = validated.folds[0].fit if test is None and count == 1 else validated.final
    subsets = resale_scores(outcomes_of(tested, predictions), resold)
    return HoldoutResult(
        validated.final, scored, evaluation, tested, predictions, baselines, subsets, uncorrected
    )
