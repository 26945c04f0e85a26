"""The two plain fits that a model is scored beside."""

from dataclasses import replace

import numpy as np

from valuer.inference.predictions import (
    ClassPredictions,
    Predictions,
    RegressionPredictions,
)
from valuer.schemas.manifest import Method
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Spec
from valuer_training.features.design import MAX_TERMS, make_design
from valuer_training.fitting.linear import fit_linear

BASELINE_ROWS = 20_000  # A plain linear fit learns little more from further rows.


def baseline_spec(data: Dataset, spec: Spec) -> Spec:
    """Plain least squares or logistic regression; a ridge where terms crowd the rows."""
    method: Method = "logistic" if data.schema.target.is_class else "linear"
    plain = Spec(target=spec.target, seed=spec.seed, method=method)
    could_crowd = spec.method == "auto" and len(data) < 3 * MAX_TERMS
    crowded = could_crowd and len(make_design(data, plain).terms) * 3 > len(data)
    return plain.changed(penalty="l2") if crowded else plain


def fields_only(data: Dataset) -> Dataset:
    """The dataset with its ratios left unfitted."""
    ratios = tuple(ratio.model_copy(update={"fitted": False}) for ratio in data.schema.ratios)
    return replace(data, schema=data.schema.model_copy(update={"ratios": ratios}))


def _naive(train: Dataset, test: Dataset, _: Spec) -> Predictions:
    """The mean of the target, or each class's share, whatever the row."""
    if counts := train.class_counts:
        shares = np.array(list(counts.values())) / len(train)
        return ClassPredictions(np.tile(shares, (len(test), 1)))
    return RegressionPredictions(np.full(len(test), train.target.mean()))


def _linear(train: Dataset, test: Dataset, spec: Spec) -> Predictions:
    sample = fields_only(train.sample(BASELINE_ROWS, spec.seed))
    return fit_linear(sample, baseline_spec(sample, spec)).predict(test)


BASELINES = {"naive": _naive, "linear": _linear}
