"""Scores as tables and sentences, with each measure explained."""

from collections.abc import Iterable, Mapping, Sequence

from valuer.pages.blocks import Block, TableBlock, Text
from valuer.schemas.display import (
    AMOUNTS,
    GROUP_SCORES,
    SCORE_NAMES,
    format_amount,
    format_metric,
    group_rows,
    in_a_sentence,
)
from valuer.schemas.fields import Target
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import GroupScores

MEANINGS = {
    "mse": "the mean squared error",
    "rmse": "a typical error, in which large ones count most",
    "mae": "the mean size of an error",
    "r2": "the share of the variation that is explained",
    "median_ape": "half of the errors are smaller",
    "rmse_log": "a typical relative error, in which large ones count most",
    "within_10": "estimates this near to the truth",
    "within_20": "estimates this near to the truth",
    "over_20": "a lender's risk",
    "bias": "the median error; above zero is too high",
    "interval_coverage": "true values inside their range",
    "interval_width": "from the low end to the high",
    "accuracy": "rows given the right class",
    "precision": "of those given a class, the share that has it",
    "recall": "of those that have a class, the share that is found",
    "f1": "a mean of precision and recall",
    "roc_auc": "how well rows are ranked; 0.5 is chance",
    "log_loss": "a penalty for confident mistakes; less is better",
    "brier": "the mean squared error of the probabilities",
    "calibration_error": "how far probabilities are from what came true",
    "median_ratio": "the usual estimate over the price",
    "cod": "how widely those ratios scatter, in percent",
    "prd": "above 1, cheap properties are valued high beside dear ones",
    "prb": "how the ratio changes as the value doubles",
    "mki": "below 1, the estimates are more equal than the prices",
}
# The ranges that the International Association of Assessing Officers expects.
STANDARDS = {
    "median_ratio": (0.9, 1.1),
    "cod": (5.0, 15.0),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
    "mki": (0.95, 1.05),
}
DIFFERS = (
    "A group differs if its ratios of estimate to price lie above or below the other rows' by more "
    "than chance, allowing for the number of groups."
)


def headline(scores: Metrics, target: Target | None) -> str:
    """One sentence on how wrong a model is."""
    if "accuracy" in scores:
        share = f"{scores['accuracy']:.1%}"
        return f"It picks the right class for {share} of the rows that it has not seen."
    name = target.title if target else "value"
    if scores["median_ratio"] is None:
        miss = format_amount(scores["mae"], target.unit if target else None)
        return f"On rows that it has not seen, it misses {name} by {miss} on average."
    error = f"{scores['median_ape']:.1%}"
    return f"Half of its estimates of unseen rows are within {error} of the true {name}."


def score_table(
    columns: Mapping[str, Metrics], names: Iterable[str], caption: str, unit: str | None = None
) -> TableBlock:
    """The scores with these names, in a column for each set."""

    def title(name: str) -> str:
        in_unit = f", in {unit}{' squared' * (name == 'mse')}" if unit and name in AMOUNTS else ""
        return f"{SCORE_NAMES[name]}: {MEANINGS[name]}{in_unit}"

    rows = [
        [title(n), *(format_metric(n, scores.get(n)) for scores in columns.values())] for n in names
    ]
    return TableBlock(
        "Scores", ["Measure", *(name[:1].upper() + name[1:] for name in columns)], rows, caption
    )


def group_table(
    title: str, groups: Iterable[GroupScores], scores: Sequence[str] = GROUP_SCORES
) -> TableBlock:
    """A row of scores for each group."""
    header, *rows = group_rows(title, groups, scores)
    caption = (
        "Bias is the median error: above zero is too high. Coverage is that of the 90% intervals."
    )
    caption += f" {DIFFERS}" * ("Differs" in header)
    return TableBlock(
        f"Scores by {title.lower()}", header, rows, caption if "Bias" in header else ""
    )


def against_standard(scores: Metrics, name: str) -> str:
    """A measure is called outside its standard only if its whole bootstrap interval is."""
    least, most = STANDARDS[name]
    if not (interval := (scores.get("ratio_study_intervals") or {}).get(name)):
        return "too few rows"
    if interval[1] < least or interval[0] > most:
        return "below" if interval[1] < least else "above"
    return "within" if least <= interval[0] and interval[1] <= most else "too close to call"


def ratio_study_table(scores: Metrics, rival: Metrics | None = None) -> list[Block]:
    """The assessors' measures, or a sentence on why they do not apply. A `rival` is the scores of a
    column of estimates, which stand beside the model's."""
    if scores["median_ratio"] is None:
        return [Text("The ratio study needs positive prices, so it does not apply to this target.")]

    def cells(of: Metrics, name: str) -> list[str]:
        ends = (of.get("ratio_study_intervals") or {}).get(name, ())
        interval = " to ".join(format_metric(name, end) for end in ends) or "–"
        return [format_metric(name, of[name]), interval, against_standard(of, name)]

    sides = {"Valuer": scores, rival["column"] + " ": rival} if rival else {"Value": scores}
    rows = [
        [
            f"{SCORE_NAMES[name]}: {MEANINGS[name]}",
            f"{least:g} to {most:g}",
            *(cell for side in sides.values() for cell in cells(side, name)),
        ]
        for name, (least, most) in STANDARDS.items()
    ]
    caption = (
        "Estimate over price, against the standards of the International Association of Assessing "
        "Officers for homes. The 95% interval comes from resampling the tested rows, and a measure "
        "is above or below its standard only if its whole interval is."
    )
    header = [cell for side in sides for cell in (side, "95% interval", "Verdict")]
    worded = range(4, len(header) + 2, 3)
    return [TableBlock("Ratio study", ["Measure", "Standard", *header], rows, caption, worded)]


def missed_standards(scores: Metrics) -> list[str]:
    """The names of the measures that are clearly outside their standard. A low COD is no fault."""
    places = {name: against_standard(scores, name) for name in STANDARDS}
    return [
        in_a_sentence(name)
        for name, place in places.items()
        if place == "above" or (place == "below" and name != "cod")
    ]
