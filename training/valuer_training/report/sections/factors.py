"""What each of the caller's own fields does to the answer, from the explanations of a sample."""

import numpy as np
from scipy.special import expit, logit

from valuer.base.arrays import Floats
from valuer.pages.blocks import Block, Bullets, FigureBlock
from valuer.schemas.display import format_amount, format_value
from valuer_training.data.dataset import Dataset
from valuer_training.evaluation import influence
from valuer_training.report.canvas import Canvas, with_unit
from valuer_training.report.context import MIN_GROUP_SIZE, ReportContext

MAX_FACTORS, SENTENCES = 15, 5


def factor_blocks(context: ReportContext) -> list[Block]:
    """A picture of the largest factors, and a sentence on each of the first few."""
    sample = context.data.sample(influence.EXPLAINED_ROWS, context.spec.seed)
    amounts, schema = influence.contributions(context.holdout.final, sample), sample.schema
    titles = {schema.own_sale_factor: "Own earlier sale", schema.location_factor: "Location"}
    titles |= {field.name: field.title for field in schema.fields}
    largest = [(name, titles.get(name, name)) for name in list(amounts)[:MAX_FACTORS]]
    sizes = {title: float(np.abs(amounts[name]).mean()) for name, title in largest}
    sentences = [_sentence(context, sample, *pair, amounts[pair[0]]) for pair in largest]
    worded = Bullets("For a typical row:", [*filter(None, sentences)][:SENTENCES])
    return [_picture(context, sizes, len(sample)), *[worded] * bool(worded.items)]


def _picture(context: ReportContext, sizes: dict[str, float], rows: int) -> FigureBlock:
    target = context.target
    axis = "mean effect on the log-odds" if target.is_class else with_unit(target, "mean effect on")
    canvas = Canvas(axis, "factor", height=1.2 + 0.22 * len(sizes))
    canvas.bars(list(sizes), list(sizes.values()), [format_amount(s, None) for s in sizes.values()])
    caption = (
        f"How far each of the largest factors moves an answer, on average over {rows:,} rows. Be "
        "wary of a factor at the top that no caller could know before the sale."
    )
    return canvas.picture("Importance of each factor", caption)


def _sentence(
    context: ReportContext, sample: Dataset, factor: str, title: str, amounts: Floats
) -> str | None:
    """How the answer differs between two kinds of row, or None if the sample shows no two."""
    schema, target = sample.schema, context.target
    if factor == schema.location_factor:
        cause = "A place in the best quarter, rather than one in the worst,"
        change = float(np.diff(np.quantile(amounts, [0.125, 0.875]))[0])
    elif contrast := _contrast(sample, factor, amounts):
        cause, change = f"{title} {contrast[0]},", contrast[1]
    else:
        return None
    if abs(change) <= amounts.std():  # The factor works through other fields, or not in one way.
        return None
    if not target.is_class:
        verb = "adds" if change > 0 else "takes off"
        return f"{cause} {verb} {format_amount(abs(change), target.unit, 2)}."
    usual = logit(np.mean(context.data.classes == target.positive_index))
    before, after = expit(usual + np.array([-change, change]) / 2).clip(0.01, 0.99)
    verb = "raises" if change > 0 else "lowers"
    span = f"from about {before:.0%} to {after:.0%}"
    return f"{cause} {verb} the probability of {target.positive} {span}."


def _contrast(sample: Dataset, factor: str, amounts: Floats) -> tuple[str, float] | None:
    """Two values of a field in words, and how far the mean contribution differs between them: of
    its best and worst level, or of its upper and lower third."""
    schema = sample.schema
    names = [described.name for described in sample.described]
    if factor not in names:
        return None
    values, position = sample.raw_features[:, names.index(factor)], schema.positions.get(factor)
    field = None if position is None else schema.fields[position]
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(codes) < 2:
        return None
    if field and field.levels:
        common = sorted(codes[counts >= MIN_GROUP_SIZE], key=lambda c: amounts[values == c].mean())
        sides = [values == code for code in common[-1:] + common[:1]] * (len(common) > 1)
    else:
        lower, upper = np.nanquantile(values, [1 / 3, 2 / 3])
        sides = [values >= upper, values <= lower]
        sides = sides if lower < upper else [values > lower, values <= lower]
    if not sides or min(side.sum() for side in sides) < MIN_GROUP_SIZE:
        return None
    middles = [float(np.quantile(values[side], 0.5, method="lower")) for side in sides]
    if not (field and field.kind != "number"):  # Rounded, so that no figure is one row's own.
        middles = [round(m) if 1_000 <= m < 2_200 else float(f"{m:.2g}") for m in middles]
    one, other = (
        format_value(field, field.decode(m)) if field else format_amount(m, None) for m in middles
    )
    change = float(amounts[sides[0]].mean() - amounts[sides[1]].mean())
    return f"of {one}, rather than {other}", change
