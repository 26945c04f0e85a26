"""The parts of a ratio study's page: the sample, the trimming, the deciles and the groups."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from valuer.base.text import iso_date
from valuer.pages.blocks import FigureBlock, TableBlock
from valuer.schemas.display import (
    SCORE_NAMES,
    differs_cell,
    format_metric,
    group_label,
    in_a_sentence,
)
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import GroupScores
from valuer_training.evaluation.study import TRAINED_ON, Study
from valuer_training.report.canvas import GREY, Canvas, label, style
from valuer_training.report.scores import DIFFERS, STANDARDS, missed_standards


def sample_table(study: Study, scores: Metrics) -> TableBlock:
    """What became of each row of the table."""
    sample, days = study.sample, study.sample.outcomes.days
    counts = {"In the table": len(sample.table)}
    for why, count in Counter(study.left_out.values()).most_common():
        counts[f"Left out: {'the model was trained on them' if why == TRAINED_ON else why}"] = count
    counts["Studied"] = len(sample)
    if study.options.trim:
        counts["Of those, trimmed from the ratio study"] = scores["trimmed"]
    caption = (
        "" if days is None else f"Sold from {iso_date(days.min())} to {iso_date(days.max())}. "
    )
    if days is not None and sample.schema and not study.as_of:
        caption += "Each is valued at its own date, and no price is adjusted for time."
    outcomes = sample.outcomes.trim(study.options.trim)
    kept = slice(None) if outcomes.trimmed is None else ~outcomes.trimmed
    estimates, prices = outcomes.predictions[0][kept], outcomes.y_true[kept]
    means = np.mean(estimates / prices), estimates.sum() / prices.sum()
    caption += " The mean ratio is {:.3f}, and weighted by price {:.3f}.".format(*means)
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    return TableBlock("The sample", ["Sales", "Rows"], rows, caption)


def trimming_table(scores: Metrics, trim: float | None) -> TableBlock:
    """The measures under each of the standard's rules for outliers. `trim` is the one in use."""
    rival, rows = scores.get("estimates"), []
    sides = {"Valuer: ": scores, f"{rival['column']}:  ": rival} if rival else {"": scores}
    for side, of_side in sides.items():
        for ranges, measures in of_side["by_trim"].items():
            rule = "untrimmed" if ranges == "none" else f"trimmed at {ranges} × IQR"
            rule += " (used on this page)" * (ranges == (f"{trim:g}" if trim else "none"))
            figures = (format_metric(name, measures[name]) for name in ("trimmed", *STANDARDS))
            rows.append([f"{side}{rule if side else rule[0].upper() + rule[1:]}", *figures])
    caption = (
        "IQR is the interquartile range of the ratios. The standard calls a ratio an outlier "
        "beyond 1.5 of them from the nearer quartile, and extreme beyond 3. Ratios are trimmed "
        "once, over all groups."
    )
    header = ["Rule", *(SCORE_NAMES[name] for name in ("trimmed", *STANDARDS))]
    return TableBlock("Outliers", header, rows, caption)


def decile_picture(sides: Mapping[str, Sequence[GroupScores]]) -> FigureBlock:
    """The median ratio of each tenth by value, for one set of estimates or two."""
    with style():
        canvas = Canvas("decile of value, from the cheapest", "median ratio", wide=True, height=2.8)
        for slot, (name, groups) in enumerate(sides.items()):
            ratios = np.array([group.scores["median_ratio"] for group in groups], np.float64)
            ends = np.array([_interval(group) or (np.nan, np.nan) for group in groups])
            deciles = np.arange(1, len(groups) + 1) + 0.06 * slot
            errors = np.abs(ends.T - ratios)
            canvas.axes.errorbar(deciles, ratios, errors, fmt="o-", capsize=3, label=label(name))
        canvas.axes.axhline(1, color=GREY, linestyle="--")
        canvas.axes.set_xticks(range(1, 11))
        caption = (
            "A line that falls to the right is regressive: cheap homes are valued high beside dear "
            "ones. The bars are 95% intervals. As in the standard, value is the mean of the price "
            "and the estimate, since by price alone even fair estimates seem regressive."
        )
        return canvas.picture("Ratios by decile of value", caption, legend=True)


def ratio_group_table(by: str, side: str, groups: Sequence[GroupScores]) -> TableBlock:
    """Each group's ratio study, for the estimates that are called `side`."""
    # Within a narrow range of value, the measures across values mean nothing.
    later = ("cod",) if by in ("decile", "band") else ("cod", "prd", "prb", "mki")
    counted = ["trimmed"] * ("trimmed" in groups[0].scores)
    shown = {in_a_sentence(name) for name in ("median_ratio", *later)}
    rows = [
        [
            group_label(by, group.group),
            f"{group.rows:,}",
            *(format_metric(name, group.scores[name]) for name in (*counted, "median_ratio")),
            " to ".join(f"{end:.3f}" for end in _interval(group)) or "–",
            *(
                format_metric(name, group.scores[name] if _interval(group) else None)
                for name in later
            ),
            differs_cell(group),
            ", ".join(name for name in missed_standards(group.scores) if name in shown) or "–",
        ]
        for group in groups
    ]
    header = [by, "Rows", *(SCORE_NAMES[name] for name in (*counted, "median_ratio"))]
    header += ["95% interval", *(SCORE_NAMES[name] for name in later), "Differs", "Clearly misses"]
    caption = f"{DIFFERS} A group of under five sales has only its median."
    return TableBlock(f"Ratios by {by}: {side}", header, rows, caption, [len(header) - 1])


def _interval(group: GroupScores) -> Sequence[float]:
    return list((group.scores["ratio_study_intervals"] or {}).get("median_ratio", ()))
