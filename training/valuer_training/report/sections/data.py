"""The section on the training rows."""

import math
from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats
from valuer.base.text import format_number
from valuer.pages.blocks import Block, FigureBlock, Section, TableBlock, Text
from valuer.schemas.display import format_value
from valuer.schemas.fields import Field, Kind, Ratio
from valuer_training.data.dataset import is_category, non_missing
from valuer_training.intake.vocabulary import words
from valuer_training.report.canvas import Canvas, as_dates, label, with_unit
from valuer_training.report.context import MIN_GROUP_SIZE, ReportContext
from valuer_training.report.sections.maps import averaged_target, maps

STRONGEST = 4
MAX_BARS = 10
MAX_CORRELATED = 14
_OF_AGE = {"age", "built", "year", "yr"}


def data_section(context: ReportContext) -> Section:
    """The section on the training rows."""
    blocks: list[Block] = [_summary(context)]
    blocks += [_against_target(context, position) for position in context.strongest[:STRONGEST]]
    blocks += [*maps(context), *_bands(context), *_correlations(context)]
    return Section("The data", blocks)


def _summary(context: ReportContext) -> TableBlock:
    data, private = context.data, context.spec.private
    columns = list(zip(data.described, data.raw_features.T, strict=True))
    labels = () if context.target.has_amounts else context.target.labels
    kind: Kind = "category" if labels else "number"
    target = Field(name=context.target.title, unit=context.target.unit, kind=kind, levels=labels)
    rows = [_describe(*column, private) for column in [(target, data.target), *columns]]
    ends = ["5th percentile", "95th percentile"] if private else ["Least", "Greatest"]
    caption = "Look for many blanks, a range that cannot be true, or a mean far from its median."
    header = ["Column", "Count", "Blanks", "Mean", "Median", "Standard deviation", *ends]
    return TableBlock("Every column", header, rows, caption)


def _describe(described: Field | Ratio, values: Floats, private: bool) -> list[str]:
    present = values[~np.isnan(values)]
    title = with_unit(described) if isinstance(described, Field) else described.name
    counts = [title, f"{len(present):,}", f"{len(values) - len(present):,}"]
    if isinstance(described, Field) and described.kind == "category":
        commonest = described.levels[np.bincount(non_missing(values).astype(np.int64)).argmax()]
        return [*counts, f"{len(described.levels):,} levels; the commonest is {commonest}"]
    if len(present) < (20 * MIN_GROUP_SIZE if private else 2):
        return [*counts, f"too few rows to sum up{' in a private report' if private else ''}"]
    ends = np.quantile(present, [0.05, 0.95] if private else [0, 1])
    places = [present.mean(), np.median(present), *ends]
    if isinstance(described, Field) and described.kind == "date":
        mean, middle, *span = (str(date.fromordinal(int(day))) for day in places)
        return [*counts, mean, middle, f"{present.std(ddof=1):,.0f} days", *span]
    cells = [*map(_decimal, [*places[:2], present.std(ddof=1), *ends])]
    is_year = isinstance(described, Field) and "," not in format_value(described, float(ends[1]))
    return [*counts, *(cell.replace(",", "") if is_year else cell for cell in cells)]


def _decimal(number: float) -> str:
    return f"{number:,.2f}".removesuffix(".00") if 1 <= abs(number) < 1e12 else f"{number:.4g}"


def _against_target(context: ReportContext, position: int) -> FigureBlock:
    field, values = context.data.schema.fields[position], context.data.raw_features[:, position]
    title, (name, outcome) = f"{context.target.name} by {field.name}", averaged_target(context)
    if field.kind == "category":
        caption = (
            "The mean in each of the commonest levels. Unequal bars are what the model learns from."
        )
        return _means(context, values, dict(enumerate(field.levels)), field).picture(title, caption)
    canvas = Canvas(with_unit(field), name, private=context.spec.private)
    canvas.dots(values, outcome)
    canvas.trend(values, outcome)
    if field.kind == "date":
        as_dates(canvas.axes.xaxis)
    caption = (
        f"On its own it explains {field.importance:.0%} of how the rows rank. The red line is "
        "the mean."
    )
    return canvas.picture(title, caption)


def _means(context: ReportContext, groups: Floats, names: dict[int, str], field: Field) -> Canvas:
    name, outcome = averaged_target(context)
    by_group = pd.Series(outcome).groupby(groups).agg(["mean", "size"])
    by_group = by_group[by_group["size"] >= (MIN_GROUP_SIZE if context.spec.private else 1)]
    by_group = by_group.nlargest(MAX_BARS, "size").sort_index()
    canvas = Canvas(f"mean {name}" if context.target.has_amounts else name, with_unit(field))
    means = by_group["mean"].tolist()
    canvas.bars(
        [names[int(group)] for group in by_group.index], means, [*map(format_number, means)]
    )
    return canvas


def _bands(context: ReportContext) -> Iterator[FigureBlock]:
    """By age, whose effect is seldom a line, if there is such a field; else by the strongest."""
    fields, raw_features = context.data.schema.fields, context.data.raw_features
    numbers = [
        p for p in context.strongest
        if fields[p].kind == "number" and len(np.unique(non_missing(raw_features[:, p]))) > 2
    ]  # fmt: skip
    if not numbers:
        return
    position = next((p for p in numbers if _OF_AGE & {*words(fields[p].name)}), numbers[0])
    canvas = _means(context, *_banded(raw_features[:, position]), fields[position])
    caption = "Steps that are uneven, or that turn back, are more than a straight line can follow."
    yield canvas.picture(f"{context.target.name} by bands of {fields[position].name}", caption)


def _banded(values: Floats) -> tuple[Floats, dict[int, str]]:
    """About six bands of a round width. Each holds its upper edge, and the outer two are open."""
    present = non_missing(values)
    low, high = np.quantile(present, [0.01, 0.99])
    rough = ((high - low) or np.ptp(present)) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= rough)
    first, last = math.floor(low / width), max(math.ceil(high / width), math.floor(low / width) + 2)
    gap = 1 if width > 1 and (present % 1 == 0).all() else 0
    names = {k: f"{k * width + gap:.8g}–{(k + 1) * width:.8g}" for k in range(first, last)}
    start = f"{first * width:.8g}–" if present.min() >= first * width else "up to "
    names |= {
        first: f"{start}{(first + 1) * width:.8g}",
        last - 1: f"over {(last - 1) * width:.8g}",
    }
    return np.clip(np.ceil(values / width - 1e-9) - 1, first, last - 1), names


def _correlations(context: ReportContext) -> Iterator[Block]:
    data = context.data
    order = [*context.strongest, *range(len(data.schema.fields), len(data.described))]
    kept = [p for p in order if not is_category(data.described[p])][: MAX_CORRELATED - 1]
    if not kept:
        yield Text("There is no number field, so there are no correlations.")
        return
    name, outcome = averaged_target(context)
    names = [name, *(label(data.described[p].name) for p in kept)]
    matrix = pd.DataFrame(np.c_[outcome, data.raw_features[:, kept]]).corr().to_numpy()
    canvas = Canvas("field", "field", wide=True, height=1.8 + 0.27 * len(names))
    canvas.axes.pcolormesh(matrix, cmap="RdBu", vmin=-1, vmax=1)
    middles = np.arange(len(names)) + 0.5
    canvas.axes.set_xticks(middles, names, rotation=30, ha="right", rotation_mode="anchor")
    canvas.axes.set_yticks(middles, names)
    canvas.axes.invert_yaxis()
    for row, column in np.argwhere(np.isfinite(matrix)):
        r = matrix[row, column]
        shade = "white" if abs(r) > 0.6 else "black"
        label_at = column + 0.5, row + 0.5, f"{r:z.2f}"
        canvas.axes.text(*label_at, ha="center", va="center", color=shade, in_layout=False)
    caption = (
        "Pearson's r among the number fields. The first row is the target's. Two fields near "
        "1 or −1 say the same thing, which makes their coefficients unstable."
    )
    yield canvas.picture("Correlations", caption)
