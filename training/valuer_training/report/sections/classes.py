"""The section on how right a classifier is."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from valuer.evaluation.metrics import CALIBRATION_BINS, confidences
from valuer.pages.blocks import Block, FigureBlock, Section, TableBlock, Text
from valuer_training.report.canvas import COLOURS, GREY, RED, Canvas, label
from valuer_training.report.context import MIN_GROUP_SIZE, ReportContext
from valuer_training.report.sections.accuracy import by_district_and_kind, scores_beside_baselines
from valuer_training.report.sections.boundary import boundary

SCORES = (
    "accuracy",
    "precision",
    "recall",
    "f1",
    "roc_auc",
    "log_loss",
    "brier",
    "calibration_error",
)


def classes_section(context: ReportContext) -> Section:
    """The section on a classifier's errors."""
    blocks: list[Block] = [scores_beside_baselines(context, SCORES), _confusion(context)]
    blocks += [*by_district_and_kind(context), _roc(context), _calibration(context)]
    if context.target.positive is None:
        lacking = "there is no threshold to vary and no single sigmoid"
        blocks.append(Text(f"With more than two classes the likeliest wins, so {lacking}."))
    else:
        blocks += [*_thresholds(context), _sigmoid(context)]
    return Section("Accuracy", [*blocks, boundary(context), *_descent(context)])


def _confusion(context: ReportContext) -> TableBlock:
    confusion = context.manifest.test["confusion"]
    rows = [
        [f"truly {name}", *(f"{n:,}" for n in given.values())] for name, given in confusion.items()
    ]
    caption = "Test rows. Those off the diagonal are mistakes: see which kind is the commoner."
    return TableBlock(
        "Confusion matrix", ["", *(f"predicted {name}" for name in confusion)], rows, caption
    )


def _roc(context: ReportContext) -> FigureBlock:
    target, classes = context.target, context.holdout.tested.classes
    commonest = np.argsort(-np.bincount(classes), kind="stable")[: len(COLOURS)]
    canvas = Canvas("false positive rate", "true positive rate")
    for index in [target.positive_index] if target.positive else sorted(commonest):
        if 0 < (actual := classes == index).mean() < 1:
            false, true, _ = roc_curve(actual, context.predicted[:, index])
            name = f"{label(target.labels[index])}: AUC {auc(false, true):.3f}"
            canvas.axes.plot(false, true, label=name)
    canvas.axes.plot([0, 1], [0, 1], "--", color=GREY)
    caption = (
        "A class against the rest. The nearer the top left, the better; the diagonal is chance."
    )
    return canvas.picture("ROC curve", caption, legend=True)


def _calibration(context: ReportContext) -> FigureBlock:
    confidence, outcomes = confidences(
        context.target, context.holdout.tested.classes, context.predicted
    )
    bins = np.minimum(confidence * CALIBRATION_BINS // 1, CALIBRATION_BINS - 1)
    fewest = MIN_GROUP_SIZE * context.spec.private
    groups = [bins == b for b in np.unique(bins) if (bins == b).sum() >= fewest]
    canvas = Canvas("probability claimed", "share that came true")
    canvas.axes.plot([0, 1], [0, 1], "--", color=GREY)
    canvas.axes.plot(
        [confidence[g].mean() for g in groups], [outcomes[g].mean() for g in groups], "o-"
    )
    caption = "On the diagonal, a claim of 80% comes true 80% of the time. Few rows make it jagged."
    return canvas.picture("Calibration", caption)


def _thresholds(context: ReportContext) -> Iterator[FigureBlock]:
    confidence, outcomes = confidences(
        context.target, context.holdout.tested.classes, context.predicted
    )
    if outcomes.any():
        precision, recall, thresholds = precision_recall_curve(outcomes, confidence)
        canvas = Canvas("threshold", "share of rows")
        canvas.axes.plot(thresholds, precision[:-1], label="precision")
        canvas.axes.plot(thresholds, recall[:-1], label="recall")
        canvas.axes.axvline(0.5, color=GREY, linestyle="--")
        caption = "Raise the threshold to be surer of each positive, and lower it to miss fewer."
        yield canvas.picture("Precision and recall by threshold", caption, legend=True)


def _sigmoid(context: ReportContext) -> FigureBlock:
    confidence, outcomes = confidences(
        context.target, context.holdout.tested.classes, context.predicted
    )
    odds, positive = logit(confidence).clip(-12, 12), label(context.target.positive or "")
    canvas = Canvas("log-odds", f"probability of {positive}", private=context.spec.private)
    along = np.linspace(min(odds.min(), -5), max(odds.max(), 5), 200)
    canvas.axes.plot(along, expit(along), color=GREY, linewidth=1)
    jitter = np.random.default_rng(0).uniform(-0.03, 0.03, len(odds))
    for outcome, colour, name in ((1, RED, positive), (0, COLOURS[0], "the other class")):
        rows = outcomes == outcome
        canvas.dots(odds[rows], outcome + jitter[rows], colour, name)
    caption = (
        "Test rows sit at their true outcome. Those on the wrong side of zero are the mistakes."
    )
    return canvas.picture("The sigmoid", caption, legend=True)


def _descent(context: ReportContext) -> Iterator[FigureBlock]:
    if losses := context.manifest.fit.get("loss_per_epoch"):
        canvas = Canvas("epoch", "log loss on the training rows")
        canvas.axes.plot(range(1, len(losses) + 1), losses)
        caption = (
            "The loss should fall and then lie flat. Still falling, the descent stopped early."
        )
        yield canvas.picture("Stochastic gradient descent", caption)
