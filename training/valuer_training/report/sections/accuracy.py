"""The section on how right a regression is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from valuer.evaluation.groups import Grouping
from valuer.evaluation.metrics import LEVEL
from valuer.pages.blocks import Block, FigureBlock, Section, TableBlock, Text
from valuer.schemas.display import how_tested
from valuer_training.evaluation.holdout import MIN_KIND_ROWS
from valuer_training.report.canvas import GREY, RED, Canvas, with_unit
from valuer_training.report.context import ReportContext
from valuer_training.report.scores import group_table, ratio_study_table, score_table

MAX_SHOWN_GROUPS = 60
SCORES = (
    *("median_ape", "within_10", "within_20", "over_20", "bias", "mae", "rmse", "mse", "r2"),
    *("interval_coverage", "interval_width"),
)


def accuracy_section(context: ReportContext) -> Section:
    """The section on a regression's errors."""
    outcomes = context.holdout.outcomes
    blocks: list[Block] = [_expected_against_predicted(context), _coverage(context)]
    blocks.append(scores_beside_baselines(context, SCORES))
    blocks += ratio_study_table(context.manifest.test)
    blocks += by_district_and_kind(context)
    if outcomes.grades and (graded := context.scores_by(outcomes.groups("grade"))):
        blocks.append(group_table("Confidence grade", graded))
    blocks += [group_table("Estimate", context.price_bands)] if context.price_bands else []
    return Section("Accuracy", blocks)


def by_district_and_kind(context: ReportContext) -> Iterator[TableBlock]:
    """A table of the tested rows' scores for each, of the groups that are large enough to show."""
    for field in context.usual_fields:
        grouping = context.grouping(field)
        title = "Kind of property" if field.name == context.data.schema.strata else field.title
        large = sorted(grouping.groups.items(), key=lambda group: -len(group[1]))[:MAX_SHOWN_GROUPS]
        kept = {name for name, rows in large if len(rows) >= MIN_KIND_ROWS}
        groups = {name: rows for name, rows in grouping.groups.items() if name in kept}
        if len(groups) > 1:
            scores = context.holdout.outcomes.group_scores(Grouping(grouping.by, groups))
            table, hidden = group_table(title, scores), len(grouping.groups) - len(groups)
            smaller = f" The {hidden:,} smallest groups are not shown." * bool(hidden)
            yield replace(table, caption=table.caption + smaller)


def scores_beside_baselines(context: ReportContext, names: Sequence[str]) -> TableBlock:
    """A table of these scores, for the model and for each baseline."""
    manifest = context.manifest
    baselines = {f"{kind} baseline": scores for kind, scores in manifest.baselines.items()}
    caption = (
        f"{how_tested(manifest.evaluation)} The baselines are scored on the same test rows: a "
        "plain linear fit, and one answer for every row. Training scores far better than test "
        "scores mean overfitting."
    )
    columns = {"test rows": manifest.test, **manifest.subsets}
    columns |= {"training rows": manifest.train, **baselines}
    return score_table(columns, names, caption, context.target.unit)


def _expected_against_predicted(context: ReportContext) -> FigureBlock:
    y_true, estimates, target = context.holdout.tested.y_true, context.predicted, context.target
    canvas = Canvas(
        with_unit(target, "estimated"), with_unit(target, "true"), private=context.spec.private
    )
    canvas.dots(estimates, y_true)
    ends = np.quantile(estimates, [0.02, 0.98] if context.spec.private else [0, 1])
    canvas.axes.plot(ends, ends, "--", color=GREY, label="ideal")
    if np.ptp(estimates):
        slope = np.cov(estimates, y_true)[0, 1] / estimates.var(ddof=1)
        line = y_true.mean() + slope * (ends - estimates.mean())
        canvas.axes.plot(ends, line, color=RED, label=f"fitted, slope {slope:.2f}")
    caption = (
        "Test rows should lie along the ideal line. A fitted line that leans away from it "
        "shows a bias."
    )
    return canvas.picture("Expected against predicted", caption, legend=True)


def _coverage(context: ReportContext) -> Block:
    bands = [band for band in context.price_bands if band.scores["interval_coverage"] is not None]
    if not bands:
        return Text("There are too few rows to measure the intervals' coverage by price band.")
    shares = [100 * band.scores["interval_coverage"] for band in bands]
    canvas = Canvas("% inside their 90% interval", "estimate")
    canvas.bars([band.group for band in bands], shares, [f"{share:.1f}%" for share in shares])
    canvas.axes.axvline(100 * LEVEL, color=RED, linestyle="--", zorder=0)
    canvas.axes.set_xticks([0, 25, 50, 75, 90])
    caption = (
        f"Each fifth of the test rows, about {bands[0].rows:,}, should reach the dashed 90%. "
        "A short bar is a price band in which the intervals are too narrow."
    )
    return canvas.picture("Interval coverage by price band", caption)
