"""Fits a dataset by whichever method its spec names."""

from valuer.errors import InputError
from valuer_training.dataset import Dataset
from valuer_training.evaluation.splits import random_folds
from valuer_training.fitting.auto import fit_auto
from valuer_training.fitting.design import make_design
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.linear import fit_linear
from valuer_training.fitting.parallel import each
from valuer_training.spec import Spec

FOLDS = 5


def check_enough_rows(data: Dataset, spec: Spec) -> None:
    if len(set(data.groups.tolist())) < 3:
        raise InputError(
            "Training needs three different rows or properties. Add rows, or check --id."
        )
    if spec.method != "auto" and (terms := len(make_design(data, spec).terms) + 1) > len(data):
        raise InputError(
            f"The fit has {terms:,} terms, its intercept included, but only {len(data):,} rows. "
            "Add rows, or use fewer --features or a lower --degree."
        )


def fit_model(data: Dataset, spec: Spec) -> Fit:
    """A regression comes with its intervals."""
    if spec.method == "auto":
        return fit_auto(data, spec)
    fit = fit_linear(data, spec)
    if spec.method == "logistic":
        return fit
    random = each(
        lambda split: fit_linear(data.take(split.fitted), spec).misses_on(data.take(split.tested)),
        random_folds(data, FOLDS, spec.seed),
    )
    return fit.calibrated(random)
