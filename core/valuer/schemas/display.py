"""The names and formats of metrics, and sentences about a model's test."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from valuer.base.text import format_number, format_rows, quote
from valuer.schemas.fields import Field
from valuer.schemas.manifest import Evaluation, Manifest, Metrics
from valuer.schemas.results import GroupScores

BLANK = "(blank)"  # The name of the group that has no value.
MIN_TESTED_ROWS = 5  # Fewer get no interval of a ratio study, and no test.
TIE_TOLERANCE = 0.02  # Two errors that differ by a smaller share are about the same.
SCORE_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "median_ape": "Median error",
    "interval_coverage": "90% interval: coverage",
    "interval_width": "90% interval: mean width",
    "rmse_log": "RMSE of logs",
    "within_10": "Within 10%",
    "within_20": "Within 20%",
    "over_20": "Over 20% too high",
    "bias": "Bias",
    "median_ratio": "Median ratio",
    "cod": "COD",
    "prd": "PRD",
    "prb": "PRB",
    "mki": "MKI",
    "trimmed": "Trimmed",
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
    *("median_ape", "within_10", "within_20", "over_20", "bias", "rmse", "mae", "r2"),
    *("interval_coverage", "interval_width", "median_ratio", "cod", "prd", "prb", "mki"),
    *("accuracy", "f1", "roc_auc", "log_loss", "calibration_error"),
)

GROUP_SCORES = (
    *("median_ape", "within_10", "within_20", "over_20", "bias", "interval_coverage", "cod", "prd"),
    *("accuracy", "roc_auc", "log_loss"),
)


SHARES = ("median_ape", "interval_coverage", "within_10", "within_20", "over_20")
AMOUNTS = ("mse", "rmse", "mae", "interval_width")  # In the target's units.

_CURRENCY_SIGNS = {"dollars": "$", "usd": "$", "euros": "€", "eur": "€", "gbp": "£"}


def format_metric(name: str, value: float | None) -> str:
    """A score as people read it, such as `8.5%`."""
    if value is None:
        return "–"
    if name in SHARES:
        return f"{value:.1%}"
    if name == "trimmed":
        return f"{value:,}"
    if name == "bias":
        return f"{value:+z.1%}"
    if name == "cod":
        return f"{value:,.1f}"
    return format_number(value) if name in AMOUNTS else f"{value:z.3f}"


def format_amount(amount: float, unit: str | None, digits: int = 3) -> str:
    """An amount rounded to so many significant digits, with its unit: $48,000, or 3.5 mpg."""
    number = format_number(float(f"{amount:.{digits}g}"))
    sign = _CURRENCY_SIGNS.get((unit or "").casefold(), unit or "")
    if len(sign) == 1 and unicodedata.category(sign) == "Sc":
        return f"{'-' if amount < 0 else ''}{sign}{number.removeprefix('-')}"
    return f"{number} {unit or ''}".strip()


def format_value(field: Field, value: float | str | None) -> str:
    """A field's value for a sentence. A year has no comma."""
    if value is None or isinstance(value, str):
        return value or "blank"
    is_year = field.low is not None and 1000 < value <= 2200 and (field.high or 0) <= 2200
    named = {"yr", "year", "built", "renovated", "date"} & set(
        re.split(r"[\W_]+", field.name.lower())
    )
    return f"{value:g}" if is_year and (named or (field.low or 0) > 1500) else format_number(value)


def warning_on_scores(manifest: Manifest) -> str:
    """A warning if a model tests too well to be true, or no better than a guess; and else ""."""
    if factors := manifest.fit.get("suspect_factors"):
        name = "accuracy" if manifest.schema_.target.is_class else "median_ape"
        return (
            f"Do not rely on this model yet: its {in_a_sentence(name)} of "
            f"{format_metric(name, manifest.test[name])} is too good to be true. It leans on "
            f"{', '.join(map(quote, factors))}. Leave out any column that is only known once the "
            "price is, and look for sales that are listed twice."
        )
    score = manifest.schema_.target.loss
    if manifest.test[score] > manifest.baselines["naive"][score] * (1 - TIE_TOLERANCE):
        return "Do not rely on this model: it is no better than a guess."
    return ""


def how_tested(evaluation: Evaluation) -> str:
    """A sentence on which rows the scores come from."""
    rows = f"{evaluation.test_rows:,}"
    tested = {
        "test_file": f"Tested on {rows} separate test rows",
        "newest_sales": f"Tested on the {rows} newest sales",
        "random_holdout": f"Tested on {rows} rows held out at random",
        "cross_validation": f"Tested by {evaluation.folds}-fold cross-validation over {rows} rows",
    }[evaluation.method]
    sentence = f"{tested}, then refitted on all rows." if evaluation.refitted else f"{tested}."
    if evaluation.excluded_rows:
        sentence += (
            f" The scores do not cover the {format_rows(evaluation.excluded_rows)} left out."
        )
    return sentence


def comparison_sentence(scores: Metrics) -> str:
    """Whether the model beats the column of estimates, or "" if there is none."""
    if not (rival := scores.get("estimates")):
        return ""
    if not rival["model_is"]:
        return f"There are too few sales to compare Valuer with “{rival['column']}”."
    verbs = {"better": "clearly beats", "worse": "is clearly behind"}
    name = "mae" if scores["cod"] is None else "cod"
    # Each side is trimmed by its own ratios, so only the untrimmed figures are of the same sales.
    ours, theirs = (side.get("by_trim", {}).get("none", side)[name] for side in (scores, rival))
    figures = (
        f"{SCORE_NAMES[name]} {format_metric(name, ours)} against {format_metric(name, theirs)}"
    )
    figures += ", untrimmed" * bool(scores.get("trimmed") or rival.get("trimmed"))
    standing = verbs.get(rival["model_is"], "is about level with")
    return f"On the same {rival['rows']:,} sales, Valuer {standing} “{rival['column']}”: {figures}."


def in_a_sentence(name: str) -> str:
    """A score's name with no capital, unless it is an abbreviation."""
    return title if (title := SCORE_NAMES[name]).isupper() else title.lower()


def kind_groups(manifest: Manifest) -> list[GroupScores]:
    """The test scores of each kind of property, as groups."""
    kinds = manifest.kinds.items()
    return [GroupScores(group=name, rows=scores["rows"], scores=scores) for name, scores in kinds]


def group_label(by: str | None, name: str) -> str:
    """A group's name, after its column's if it says little alone: `district 6`, but `North`."""
    is_code = sum(map(str.isalpha, name)) < 3 or name == BLANK
    return f"{by} {name}" if by and is_code and " " not in name else name


def differs_cell(group: GroupScores) -> str:
    """Whether a group differs from the other rows, or a dash if it is too small to be tested."""
    return "yes" if group.differs else "no" if group.rows >= MIN_TESTED_ROWS else "–"


def group_rows(
    title: str, groups: Iterable[GroupScores], scores: Sequence[str] = GROUP_SCORES
) -> list[list[str]]:
    """A header, and a row for each group with those of these `scores` that any has."""
    every = list(groups)
    names = [name for name in scores if any(g.scores.get(name) is not None for g in every)]
    is_tested = any(group.differs is not None for group in every)
    header = [SCORE_NAMES[name].replace("90% interval: c", "C") for name in names]
    return [[title, "Rows", *header, *["Differs"] * is_tested]] + [
        [
            group_label(group.by, group.group),
            f"{group.rows:,}",
            *(format_metric(name, group.scores.get(name)) for name in names),
            *[differs_cell(group)] * is_tested,
        ]
        for group in every
    ]
