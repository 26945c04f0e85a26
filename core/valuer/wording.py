"""How numbers and scores are put for people to read."""

from valuer.manifest import Evaluation, Manifest

ALIKE = 0.02  # Two errors that differ by a smaller share are about the same.
SCORE_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "median_ape": "Median error",
    "interval_coverage": "90% interval: coverage",
    "interval_width": "90% interval: mean width",
    "median_ratio": "Median ratio",
    "cod": "COD",
    "prd": "PRD",
    "prb": "PRB",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
}
HEADLINE_SCORES = (
    *("rmse", "mae", "r2", "median_ape", "interval_coverage", "interval_width"),
    *("accuracy", "f1", "roc_auc", "log_loss", "calibration_error"),
)


def figure(number: float) -> str:
    """A number with no needless digit, and no exponent unless it is very large or small."""
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:,.5g}"


def spell_score(name: str, value: float | None) -> str:
    if value is None:
        return "–"
    if name in ("median_ape", "interval_coverage"):
        return f"{value:.1%}"
    return figure(value) if name in ("mse", "rmse", "mae", "interval_width") else f"{value:z.3f}"


def warning_if_useless(manifest: Manifest) -> str:
    score = "log_loss" if manifest.schema_.target.labels else "rmse"
    if manifest.test[score] > manifest.baselines["naive"][score] * (1 - ALIKE):
        return "Do not rely on this model: it is no better than a guess."
    return ""


def how_tested(evaluation: Evaluation) -> str:
    rows = f"{evaluation.test_rows:,}"
    tested = {
        "test_file": f"Tested on {rows} separate test rows",
        "newest_sales": f"Tested on the {rows} newest sales",
        "random_holdout": f"Tested on {rows} rows held out at random",
        "cross_validation": f"Tested by {evaluation.folds}-fold cross-validation over {rows} rows",
    }[evaluation.method]
    return f"{tested}, then refitted on all rows." if evaluation.refitted else f"{tested}."
