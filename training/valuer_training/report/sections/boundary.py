"""A classifier's decision boundary over two fields."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import model_inputs
from valuer.pages.blocks import Block, Text
from valuer_training.data.dataset import median, non_missing
from valuer_training.report.canvas import COLOURS, Canvas, label, with_unit
from valuer_training.report.context import ReportContext

STEPS = 70


def boundary(context: ReportContext) -> Block:
    """The predicted classes over the two strongest number fields."""
    data, fields = context.sample, context.data.schema.fields
    numbers = [p for p in context.strongest if fields[p].kind == "number"]
    numbers = [p for p in numbers if np.ptp(non_missing(data.raw_features[:, p]))]
    if len(numbers) < 2:
        return Text(
            "A decision boundary is drawn over two number fields, and this model has fewer."
        )
    place = data.schema.coordinates if context.spec.comparables else None
    pair = [place[1], place[0]] if place else numbers[:2]
    across, up = (_span(non_missing(data.raw_features[:, position])) for position in pair)
    logs = _log_probabilities(context, pair, across, up)
    canvas = Canvas(*(with_unit(fields[p]) for p in pair), private=context.spec.private)
    commonest = np.argsort(-np.bincount(data.classes), kind="stable")[: len(COLOURS)]
    for index, colour in zip(sorted(commonest), COLOURS, strict=False):
        lead = logs[..., index] - np.delete(logs, index, axis=-1).max(axis=-1)
        if lead.max() > 0:
            canvas.axes.contourf(across, up, lead, [0, lead.max() + 1], colors=[colour], alpha=0.13)
        rows = data.raw_features[data.classes == index]
        canvas.dots(rows[:, pair[0]], rows[:, pair[1]], colour, label(context.target.labels[index]))
    canvas.axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    caption = "Training rows, on the colour of the class predicted there. " + (
        "The model has only these two fields, so the boundary is exact."
        if len(fields) == 2
        else "The other fields are held at a borderline case's values, so a row on another colour "
        "need not be a mistake."
    )
    return canvas.picture("Decision boundary", caption, legend=True)


def _span(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.01, 0.99] if len(values) > 500 else [0, 1])
    margin = 0.05 * ((high - low) or np.ptp(values))
    return np.linspace(low - margin, high + margin, STEPS)


def _log_probabilities(
    context: ReportContext, pair: list[int], across: Floats, up: Floats
) -> Floats:
    """Differences of these are linear where the model is, so a contour through them is exact."""
    values = np.tile(_borderline_row(context, pair), (STEPS * STEPS, 1))
    values[:, pair] = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    logs: Floats = np.log(_probabilities(context, values).clip(1e-300))
    return logs.reshape(STEPS, STEPS, -1)


def _borderline_row(context: ReportContext, pair: list[int]) -> Floats:
    """The row that is hardest to call once the pair is typical: its boundary is then in view."""
    data = context.sample
    values = data.raw_features[:, : len(data.schema.fields)].copy()
    values[:, pair] = [median(values[:, position]) for position in pair]
    probabilities = np.sort(_probabilities(context, values), axis=1)
    row: Floats = values[(probabilities[:, -1] - probabilities[:, -2]).argmin()]
    return row


def _probabilities(context: ReportContext, values: Floats) -> Floats:
    fit, schema = context.holdout.final, context.data.schema
    inputs = model_inputs(with_ratios(values, ratio_positions(schema)), schema)
    return fit.predictions(fit.estimator.run(inputs))[0]
