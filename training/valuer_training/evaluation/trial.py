"""Tests a spec on rows that it was not fitted on, beside two baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from valuer.arrays import Floats
from valuer.manifest import Evaluation, Holdout, Scores
from valuer_training.dataset import Dataset
from valuer_training.evaluation.scores import measure
from valuer_training.evaluation.splits import later_sales, random_folds
from valuer_training.fitting.design import make_design
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.linear import fit_linear
from valuer_training.fitting.methods import FOLDS, fit_model
from valuer_training.spec import Spec

FEWEST_HOLDOUT_ROWS = 500  # A fifth of fewer rows is too noisy a test, so all are tested in turn.
BASELINE_ROWS = 50_000  # A plain linear fit learns nothing more from further rows.

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Trial:
    """The model to store, and the evidence on it."""

    final: Fit
    scored: Fit  # The fit whose training scores are reported.
    evaluation: Evaluation
    tested: Dataset
    numbers: Floats  # For each tested row, as `read_out` gives them.
    baselines: dict[str, Scores]

    @property
    def train_scores(self) -> Scores:
        scores = measure(self.tested.schema.target, self.scored.data.truth, self.scored.fitted())
        return {name: score for name, score in scores.items() if not name.startswith("interval")}

    @property
    def test_scores(self) -> Scores:
        return measure(self.tested.schema.target, self.tested.truth, self.numbers)


def run_trial(data: Dataset, test: Dataset | None, spec: Spec, progress: Progress) -> Trial:
    method, pairs, tested = _plan(data, test, spec.seed)
    fits = []
    for number, (fitted, _) in enumerate(pairs, 1):
        fold = f", fold {number} of {len(pairs)}" if len(pairs) > 1 else ""
        progress(f"fitting {len(fitted):,} rows{fold}")
        fits.append(fit_model(fitted, spec))
    answers = [fit.predict(unseen) for fit, (_, unseen) in zip(fits, pairs, strict=True)]
    numbers = np.vstack([answer[:, : min(a.shape[1] for a in answers)] for answer in answers])
    progress("fitting the baselines")
    baselines = {
        name: measure(
            data.schema.target, tested.truth, np.vstack([predict(*pair, spec) for pair in pairs])
        )
        for name, predict in (("naive", _naive), ("linear", _linear))
    }
    if test is None:
        progress(f"fitting all {len(data):,} rows")
    final = fits[0] if test is not None else fit_model(data, spec)
    scored = fits[0] if len(fits) == 1 else final
    evaluation = Evaluation(
        method=method,
        train_rows=len(scored.data),
        test_rows=len(tested),
        folds=len(pairs) if len(pairs) > 1 else None,
        refitted=test is None,
    )
    return Trial(final, scored, evaluation, tested, numbers, baselines)


def baseline_spec(data: Dataset, spec: Spec) -> Spec:
    """Plain least squares or logistic regression; a ridge where terms crowd the rows."""
    plain = Spec(
        target=spec.target,
        seed=spec.seed,
        method="logistic" if data.schema.target.labels else "linear",
    )
    crowded = spec.method == "auto" and len(make_design(data, plain).terms) * 3 > len(data)
    return plain.changed(penalty="l2") if crowded else plain


def fields_only(data: Dataset) -> Dataset:
    """The dataset with its ratios left unfitted."""
    ratios = tuple(ratio.model_copy(update={"fitted": False}) for ratio in data.schema.ratios)
    return replace(data, schema=data.schema.model_copy(update={"ratios": ratios}))


def _plan(
    data: Dataset, test: Dataset | None, seed: int
) -> tuple[Holdout, list[tuple[Dataset, Dataset]], Dataset]:
    """The method, each pair of fitted and unseen rows, and all the unseen rows in that order."""
    if test is not None:
        return "test_file", [(data, test)], test
    method: Holdout = "cross_validation"
    splits = random_folds(data, FOLDS, seed)
    if len(data) >= FEWEST_HOLDOUT_ROWS:
        newest = later_sales(data, 1 - 1 / FOLDS)
        method, splits = ("newest_sales", [newest]) if newest else ("random_holdout", splits[:1])
    pairs = [(data.take(split.fitted), data.take(split.tested)) for split in splits]
    return method, pairs, data.take(np.concatenate([split.tested for split in splits]))


def _naive(fitted: Dataset, unseen: Dataset, _: Spec) -> Floats:
    """The mean of the target, or each class's share, whatever the row."""
    labels = fitted.schema.target.labels
    shares = np.bincount(fitted.classes, minlength=len(labels)) / len(fitted) if labels else None
    return np.tile(fitted.amounts.mean() if shares is None else shares, (len(unseen), 1))


def _linear(fitted: Dataset, unseen: Dataset, spec: Spec) -> Floats:
    sample = fields_only(fitted.sample(BASELINE_ROWS, spec.seed))
    return fit_linear(sample, baseline_spec(sample, spec)).predict(unseen)
