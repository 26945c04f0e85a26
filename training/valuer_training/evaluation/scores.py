"""The measures of a model's answers against the truth."""

import math
from typing import Any

import numpy as np
from sklearn import metrics

from valuer.arrays import Floats, Ints
from valuer.manifest import Scores
from valuer.schema import Target

LEVEL = 0.9  # Of the intervals that are scored.
CALIBRATION_BINS = 10


def measure(target: Target, truth: Floats, numbers: Floats) -> Scores:
    """Score `numbers`, as `read_out` gives them."""
    found: dict[str, Any]
    if target.labels:
        found = _classification(target, truth.astype(np.int64), numbers)
    else:
        found = _regression(truth, numbers)
    return {name: _plain(score) for name, score in found.items()}


def ratio_study(estimates: Floats, prices: Floats) -> dict[str, float]:
    """The assessors' measures of level (median ratio), uniformity (COD) and fairness to cheap and
    dear properties alike (PRD, PRB). They need positive prices."""
    study = dict.fromkeys(["median_ratio", "cod", "prd", "prb"], math.nan)
    if (prices <= 0).any() or (middle := float(np.median(estimates / prices))) <= 0:
        return study
    ratios, worth = estimates / prices, (estimates / middle + prices) / 2
    study["median_ratio"] = middle
    study["cod"] = 100 * float(np.abs(ratios - middle).mean()) / middle
    if estimates.sum() > 0:
        study["prd"] = float(ratios.mean() / (estimates.sum() / prices.sum()))
    if (defined := worth > 0).any() and np.ptp(worth[defined]) > 0:
        covariance = np.cov(np.log2(worth[defined]), (ratios[defined] - middle) / middle)
        study["prb"] = float(covariance[0, 1] / covariance[0, 0])
    return study


def chosen(target: Target, chances: Floats) -> Ints:
    """The index of the class that each row is given at the default threshold."""
    if target.positive is None:
        return np.asarray(chances.argmax(axis=1))
    positive = target.positive_index
    return np.where(chances[:, positive] >= 0.5, positive, 1 - positive)


def claims(target: Target, classes: Ints, chances: Floats) -> tuple[Floats, Floats]:
    """The probability of the positive class, else of the likeliest, and 1 where it came true."""
    claimed = chances.argmax(axis=1) if target.positive is None else target.positive_index
    return chances[np.arange(len(chances)), claimed], (classes == claimed) * 1.0


def calibration_error(claimed: Floats, came_true: Floats) -> float:
    bins = np.minimum(claimed * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, claimed - came_true)).sum() / len(claimed))


def _regression(truth: Floats, numbers: Floats) -> dict[str, float]:
    errors, nonzero = numbers[:, 0] - truth, truth != 0
    relative = np.abs(errors[nonzero] / truth[nonzero])
    mse, variance = float(np.mean(errors**2)), float(truth.var())
    scores = {
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mae": float(np.abs(errors).mean()),
        "r2": 1 - mse / variance if variance else math.nan,
        "median_ape": float(np.median(relative)) if len(relative) else math.nan,
        "interval_coverage": math.nan,
        "interval_width": math.nan,
    }
    if numbers.shape[1] == 3:
        low, high = numbers[:, 1], numbers[:, 2]
        scores["interval_coverage"] = float(np.mean((low <= truth) & (truth <= high)))
        scores["interval_width"] = float(np.mean(high - low))
    return scores | ratio_study(numbers[:, 0], truth)


def _classification(target: Target, classes: Ints, chances: Floats) -> dict[str, Any]:
    labels, given = target.labels, chosen(target, chances)
    actual = classes[:, None] == np.arange(len(labels))
    judged = [target.positive_index] if target.positive else np.union1d(classes, given).tolist()
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        classes, given, labels=judged, average="macro", zero_division=0
    )
    areas = [
        metrics.roc_auc_score(actual[:, k], chances[:, k])
        for k in judged
        if 0 < actual[:, k].mean() < 1
    ]
    squares = (chances - actual) ** 2

    def tally(answers: Ints) -> dict[str, int]:
        return {label: int((answers == k).sum()) for k, label in enumerate(labels)}

    return {
        "accuracy": np.mean(given == classes),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "roc_auc": np.mean(areas) if areas else math.nan,
        "log_loss": -np.log(chances[actual].clip(1e-15)).mean(),
        "brier": squares[:, 0].mean() if target.positive else squares.sum(axis=1).mean(),
        "calibration_error": calibration_error(*claims(target, classes, chances)),
        "confusion": {label: tally(given[classes == k]) for k, label in enumerate(labels)},
    }


def _plain(score: Any) -> Any:
    if isinstance(score, dict):
        return score
    return float(score) if math.isfinite(score) else None
