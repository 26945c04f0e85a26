"""The section on the training rows."""

import math
from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from valuer.arrays import Floats
from valuer.schema import Field, Ratio
from valuer.wording import figure
from valuer_training.dataset import is_category, known
from valuer_training.intake.kinds import words
from valuer_training.report.blocks import Block, Grid, Picture, Section, Text
from valuer_training.report.canvas import Canvas, as_dates, label
from valuer_training.report.evidence import CROWD, Evidence
from valuer_training.report.maps import maps

STRONGEST = 4
MOST_BARS = 10
MOST_CORRELATED = 14
_OF_AGE = {"age", "built", "year", "yr"}


def data_section(evidence: Evidence) -> Section:
    blocks: list[Block] = [_summary(evidence)]
    blocks += [_against_target(evidence, position) for position in evidence.strongest[:STRONGEST]]
    blocks += [*maps(evidence), *_bands(evidence), *_correlations(evidence)]
    return Section("The data", blocks)


def _summary(evidence: Evidence) -> Grid:
    data, private = evidence.data, evidence.spec.private
    columns = list(zip(data.described, data.quantities.T, strict=True))
    labels = () if evidence.has_amounts else evidence.target.labels
    target = Field(
        name=evidence.target.name, kind="category" if labels else "number", levels=labels
    )
    rows = [_describe(*column, private) for column in [(target, data.amounts), *columns]]
    ends = ["5th percentile", "95th percentile"] if private else ["Least", "Greatest"]
    caption = "Look for many blanks, a range that cannot be true, or a mean far from its median."
    header = ["Column", "Count", "Blanks", "Mean", "Median", "Standard deviation", *ends]
    return Grid("Every column", header, rows, caption)


def _describe(quantity: Field | Ratio, values: Floats, private: bool) -> list[str]:
    present = values[~np.isnan(values)]
    counts = [quantity.name, f"{len(present):,}", f"{len(values) - len(present):,}"]
    if isinstance(quantity, Field) and quantity.kind == "category":
        commonest = quantity.levels[np.bincount(known(values).astype(np.int64)).argmax()]
        return [*counts, f"{len(quantity.levels):,} levels; the commonest is {commonest}"]
    if len(present) < (20 * CROWD if private else 2):
        return [*counts, f"too few rows to sum up{' in a private report' if private else ''}"]
    ends = np.quantile(present, [0.05, 0.95] if private else [0, 1])
    places = [present.mean(), np.median(present), *ends]
    if isinstance(quantity, Field) and quantity.kind == "date":
        mean, middle, *span = (str(date.fromordinal(int(day))) for day in places)
        return [*counts, mean, middle, f"{present.std(ddof=1):,.0f} days", *span]
    return [*counts, *map(_decimal, [*places[:2], present.std(ddof=1), *ends])]


def _decimal(number: float) -> str:
    return f"{number:,.2f}".removesuffix(".00") if 1 <= abs(number) < 1e12 else f"{number:.4g}"


def _outcome(evidence: Evidence) -> tuple[str, Floats]:
    """The target as a number to average: its amount, or 1 for the positive or the first class."""
    target, data = evidence.target, evidence.data
    if evidence.has_amounts:
        return label(target.name), data.amounts
    index = target.positive_index
    return f"share of {label(target.labels[index])}", (data.classes == index) * 1.0


def _against_target(evidence: Evidence, position: int) -> Picture:
    field, values = evidence.data.schema.fields[position], evidence.data.quantities[:, position]
    title, (name, outcome) = f"{evidence.target.name} by {field.name}", _outcome(evidence)
    if field.kind == "category":
        caption = (
            "The mean in each of the commonest levels. Unequal bars are what the model learns from."
        )
        return _means(evidence, values, dict(enumerate(field.levels))).picture(title, caption)
    canvas = Canvas(label(field.name), name, private=evidence.spec.private)
    canvas.dots(values, outcome)
    canvas.trend(values, outcome)
    if field.kind == "date":
        as_dates(canvas.axes.xaxis)
    caption = (
        "One of the strongest fields. The red line is the mean: look for bends, and for a ceiling."
    )
    return canvas.picture(title, caption)


def _means(evidence: Evidence, groups: Floats, names: dict[int, str]) -> Canvas:
    name, outcome = _outcome(evidence)
    found = pd.Series(outcome).groupby(groups).agg(["mean", "size"])
    found = found[found["size"] >= (CROWD if evidence.spec.private else 1)]
    found = found.nlargest(MOST_BARS, "size").sort_index()
    canvas = Canvas(f"mean {name}" if evidence.has_amounts else name, "")
    means = found["mean"].tolist()
    canvas.bars([names[int(group)] for group in found.index], means, [*map(figure, means)])
    return canvas


def _bands(evidence: Evidence) -> Iterator[Picture]:
    """By age, whose effect is seldom a line, if there is such a field; else by the strongest."""
    fields, quantities = evidence.data.schema.fields, evidence.data.quantities
    numbers = [
        p for p in evidence.strongest
        if fields[p].kind == "number" and len(np.unique(known(quantities[:, p]))) > 2
    ]  # fmt: skip
    if not numbers:
        return
    position = next((p for p in numbers if _OF_AGE & {*words(fields[p].name)}), numbers[0])
    canvas = _means(evidence, *_banded(quantities[:, position]))
    canvas.axes.set_ylabel(label(fields[position].name))
    caption = "Steps that are uneven, or that turn back, are more than a straight line can follow."
    yield canvas.picture(f"{evidence.target.name} by bands of {fields[position].name}", caption)


def _banded(values: Floats) -> tuple[Floats, dict[int, str]]:
    """About six bands of a round width. Each holds its upper edge, and the outer two are open."""
    present = known(values)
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


def _correlations(evidence: Evidence) -> Iterator[Block]:
    data = evidence.data
    order = [*evidence.strongest, *range(len(data.schema.fields), len(data.described))]
    kept = [p for p in order if not is_category(data.described[p])][: MOST_CORRELATED - 1]
    if not kept:
        yield Text("There is no number field, so there are no correlations.")
        return
    name, outcome = _outcome(evidence)
    names = [name, *(label(data.described[p].name) for p in kept)]
    matrix = pd.DataFrame(np.c_[outcome, data.quantities[:, kept]]).corr().to_numpy()
    canvas = Canvas("", "", wide=True, height=1.8 + 0.27 * len(names))
    canvas.axes.pcolormesh(matrix, cmap="RdBu", vmin=-1, vmax=1)
    middles = np.arange(len(names)) + 0.5
    canvas.axes.set_xticks(middles, names, rotation=30, ha="right", rotation_mode="anchor")
    canvas.axes.set_yticks(middles, names)
    canvas.axes.invert_yaxis()
    for row, column in np.argwhere(np.isfinite(matrix)):
        r = matrix[row, column]
        shade = "white" if abs(r) > 0.6 else "black"
        canvas.axes.text(
            column + 0.5,
            row + 0.5,
            f"{r:z.2f}",
            ha="center",
            va="center",
            color=shade,
            in_layout=False,
        )
    caption = (
        "Pearson's r among the strongest numbers. The first row is the target's. Two fields near "
        "1 or −1 say the same thing, which makes their coefficients unstable."
    )
    yield canvas.picture("Correlations", caption)
