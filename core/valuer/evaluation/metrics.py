"""The measures of a model's predictions against the truth. They need no fitting library."""

import math
from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.evaluation.ratio_study import bootstrap_intervals, ratio_study
from valuer.inference.predictions import ClassPredictions, Predictions, RegressionPredictions
from valuer.schemas.fields import Target
from valuer.schemas.manifest import Metrics

LEVEL = 0.9  # Of the intervals that are scored.
CALIBRATION_BINS = 10


def compute_metrics(
    target: Target,
    y_true: Floats,
    predictions: Predictions,
    *,
    bootstrap: bool = False,
    trimmed: Bools | None = None,
) -> Metrics:
    """Scores by name. With `bootstrap`, `ratio_study_intervals` gives each measure's 95% range.

    The rows that are `trimmed` are left out of the ratio study alone, and counted.
    """
    computed: dict[str, Any]
    if isinstance(predictions, ClassPredictions):
        computed = _classification(target, y_true.astype(np.int64), predictions)
    else:
        kept = slice(None) if trimmed is None else ~trimmed
        studied = predictions.estimate[kept], y_true[kept]
        computed = _regression(y_true, predictions) | ratio_study(*studied)
        if bootstrap:
            computed["ratio_study_intervals"] = bootstrap_intervals(*studied)
    counted = {} if trimmed is None else {"trimmed": int(trimmed.sum())}
    return {name: _plain(score) for name, score in computed.items()} | counted


def row_losses(y_true: Floats, predictions: Predictions) -> Floats:
    """Each row's log loss, or its absolute error: in logs if all are positive."""
    if isinstance(predictions, ClassPredictions):
        of_truth = predictions.probabilities[np.arange(len(y_true)), y_true.astype(np.int64)]
        return np.asarray(-np.log(of_truth.clip(1e-15)))
    if (y_true > 0).all():
        return np.asarray(np.abs(np.log((predictions.estimate / y_true).clip(0.01))))
    return np.asarray(np.abs(predictions.estimate - y_true))


def confidences(target: Target, classes: Ints, probabilities: Floats) -> tuple[Floats, Floats]:
    """The probability of the positive class, else of the likeliest, and 1 where it came true."""
    label = probabilities.argmax(axis=1) if target.positive is None else target.positive_index
    return probabilities[np.arange(len(probabilities)), label], (classes == label) * 1.0


def calibration_error(confidence: Floats, outcomes: Floats) -> float:
    """The mean gap between probabilities and outcomes of 0 or 1, over equal bins."""
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - outcomes)).sum() / len(confidence))


def _regression(y_true: Floats, predictions: RegressionPredictions) -> dict[str, float]:
    estimate, low, high = predictions[:3]
    errors, nonzero = estimate - y_true, y_true != 0
    relative = errors[nonzero] / np.abs(y_true[nonzero])
    mse, variance = float(np.mean(errors**2)), float(y_true.var())
    scores = {
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mae": float(np.abs(errors).mean()),
        "r2": 1 - mse / variance if variance else math.nan,
    }
    later = "median_ape within_10 within_20 over_20 bias rmse_log interval_coverage interval_width"
    scores |= dict.fromkeys(later.split(), math.nan)
    if len(relative):
        scores["median_ape"] = float(np.median(np.abs(relative)))
        scores["within_10"] = float(np.mean(np.abs(relative) <= 0.1))
        scores["within_20"] = float(np.mean(np.abs(relative) <= 0.2))
        scores["over_20"] = float(np.mean(relative > 0.2))
        scores["bias"] = float(np.median(relative))
    if (y_true > 0).all() and (estimate > 0).all():
        scores["rmse_log"] = math.sqrt(np.mean(np.log(estimate / y_true) ** 2))
    if low is not None and high is not None and (known := ~np.isnan(low)).any():
        scores["interval_coverage"] = float(np.mean(((low <= y_true) & (y_true <= high))[known]))
        scores["interval_width"] = float(np.mean((high - low)[known]))
    return scores


def _classification(target: Target, classes: Ints, predictions: ClassPredictions) -> dict[str, Any]:
    labels = target.labels
    probabilities = predictions.probabilities
    given = predictions.choices(target)
    actual = classes[:, None] == np.arange(len(labels))
    judged = [target.positive_index] if target.positive else np.union1d(classes, given).tolist()
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (classes, given), 1)
    right, named, real = (
        n[judged] for n in (confusion.diagonal(), confusion.sum(0), confusion.sum(1))
    )
    areas = [
        _roc_auc(actual[:, k], probabilities[:, k]) for k in judged if 0 < actual[:, k].mean() < 1
    ]
    squares = (probabilities - actual) ** 2
    return {
        "accuracy": np.mean(given == classes),
        "precision": np.mean(right / np.maximum(named, 1)),
        "recall": np.mean(right / np.maximum(real, 1)),
        "f1": np.mean(2 * right / np.maximum(named + real, 1)),
        "roc_auc": np.mean(areas) if areas else math.nan,
        "log_loss": -np.log(probabilities[actual].clip(1e-15)).mean(),
        "brier": squares[:, 0].mean() if target.positive else squares.sum(axis=1).mean(),
        "calibration_error": calibration_error(*confidences(target, classes, probabilities)),
        "confusion": {
            label: dict(zip(labels, counts, strict=True))
            for label, counts in zip(labels, confusion.tolist(), strict=True)
        },
    }


def _roc_auc(actual: Bools, scores: Floats) -> float:
    """The chance that a row of the class outscores another row, with ties counting half."""
    others = np.sort(scores[~actual])
    beaten = np.searchsorted(others, scores[actual]) + np.searchsorted(
        others, scores[actual], "right"
    )
    return float(beaten.mean() / (2 * len(others)))


def _plain(score: Any) -> Any:
    if score is None or isinstance(score, dict):
        return score
    return float(score) if math.isfinite(score) else None
