"""The section on the market's movement, and on the errors month by month."""

from collections.abc import Iterator
from datetime import date

from valuer.pages.blocks import Block, FigureBlock, Section
from valuer_training.report.canvas import BLUE, GREY, Canvas, as_dates, label
from valuer_training.report.context import ReportContext

MAX_MONTHS, MAX_KINDS = 36, 5


def over_time_section(context: ReportContext) -> list[Section]:
    """Empty for a model without sale dates."""
    if not context.data.schema.date:
        return []
    blocks: list[Block] = [*_index(context), *_index_by_kind(context), *_errors_by_month(context)]
    return [Section("Over time", blocks)] if blocks else []


def _index(context: ReportContext) -> Iterator[FigureBlock]:
    if not (index := context.price_index) or len(index.values) < 2:
        return
    canvas = Canvas(index.period, "price index (first period = 100)")
    canvas.axes.plot(index.starts, index.values, color=BLUE)
    as_dates(canvas.axes.xaxis)
    change = index.values[-1] / index.values[0] - 1
    moved = f"{'rose' if change > 0 else 'fell'} by {abs(change):.1%}"
    first, last = (date.fromordinal(int(day)).strftime("%B %Y") for day in index.starts[[0, -1]])
    caption = f"The price of a property of constant quality {moved} from {first} to {last}."
    yield canvas.picture("Price index", caption)


def _index_by_kind(context: ReportContext) -> Iterator[FigureBlock]:
    index, schema = context.price_index, context.data.schema
    if not index or len(index.values) < 2 or schema.strata_position not in index.groupings:
        return
    by = schema.fields[schema.strata_position], index.groupings[schema.strata_position]
    groups = sorted(index.published(by).groups, key=lambda g: -sum(p.sales for p in g.points))
    canvas = Canvas(index.period, "price index (first period = 100)")
    for group in groups[:MAX_KINDS]:
        canvas.axes.plot(index.starts, [p.value for p in group.points], label=label(group.group))
    as_dates(canvas.axes.xaxis)
    caption = "The commonest kinds. One of few sales is drawn toward the whole market."
    yield canvas.picture("Price index by kind of property", caption, legend=True)


def _errors_by_month(context: ReportContext) -> Iterator[FigureBlock]:
    months = context.scores_by(context.holdout.outcomes.groups("month"))[-MAX_MONTHS:]
    if not (months := [month for month in months if month.scores["bias"] is not None]):
        return
    canvas = Canvas("month of sale", "% of the price")
    for score, name in (("median_ape", "median size of error"), ("bias", "bias")):
        canvas.axes.plot([100 * month.scores[score] for month in months], "o-", label=name)
    ticks = range(0, len(months), len(months) // 5 + 1)
    canvas.axes.set_xticks(ticks, [months[tick].group for tick in ticks])
    canvas.axes.axhline(0, color=GREY, linestyle="--")
    caption = (
        "Test rows. A bias above zero means that estimates were too high. `valuer backtest` "
        "tests more periods."
    )
    yield canvas.picture("Errors by month", caption, legend=True)
