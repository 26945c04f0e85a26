"""The opening of a report: how wrong the model is, where it is weak, and what it may be used
for."""

from collections.abc import Iterator

import numpy as np

from valuer.evaluation.groups import MIN_JUDGED_ROWS
from valuer.evaluation.ratio_study import SIGNIFICANCE
from valuer.pages.blocks import Check, Section
from valuer.pages.template import Verdict
from valuer.schemas.display import (
    TIE_TOLERANCE,
    format_amount,
    how_tested,
    warning_on_scores,
)
from valuer_training.report.context import ReportContext
from valuer_training.report.scores import headline, missed_standards

FEW_TEST_ROWS = 100
MIN_RECALL_GAP = 0.05
SURE = 0.9  # The probability from which a class is advised to be taken unchecked.
MISCALIBRATED = 0.05
MAX_NAMED_FAULTS = 3
# The share of estimates within 10% from which each use is reasonable. Lenders commonly ask for 75%.
USES = (
    (
        0.75,
        "valuing single properties whose confidence grade is high, with a person reviewing "
        "the rest",
    ),
    (
        0.5,
        "valuing portfolios, and a first check of a single price. Have a person review any value "
        "that a loan or a tax rests on",
    ),
    (0.0, "totals over many properties, and rough guidance. Do not rest a decision on one value"),
)


def verdict(context: ReportContext, assumptions: Section) -> Verdict:
    """The report's opening: how wrong the model is, where, and what it may be used for."""
    manifest, target = context.manifest, context.target
    weaknesses = list((_class_weaknesses if target.is_class else _price_weaknesses)(context))
    checks = (block for block in assumptions.blocks if isinstance(block, Check))
    failed = [check.title.lower() for check in checks if check.holds is False]
    if failed and not assumptions.closed:
        weaknesses.append(f"It breaks these assumptions of a linear fit: {', '.join(failed)}.")
    if (rows := manifest.evaluation.test_rows) < FEW_TEST_ROWS:
        weaknesses.append(f"Only {rows} rows were tested, so every figure here is rough.")
    warning = warning_on_scores(manifest)
    paragraphs = [" ".join(_how_wrong(context)), *([] if warning else _use(context))]
    opening = f"{warning} {headline(manifest.test, target)}".lstrip()
    return Verdict(opening, paragraphs, weaknesses, manifest.notes)


def _how_wrong(context: ReportContext) -> Iterator[str]:
    manifest, test, is_class = context.manifest, context.manifest.test, context.target.is_class
    if test.get("median_ratio") is not None:
        yield (
            f"{test['within_10']:.0%} are within 10% and {test['within_20']:.0%} within 20%, and "
            f"{test['over_20']:.1%} are over 20% too high."
        )
    if (coverage := test.get("interval_coverage")) is not None:
        yield (
            "The range given with each estimate, which should hold 90% of true values, held "
            f"{coverage:.1%}."
        )
    score = "log_loss" if is_class else "rmse"
    others = {
        "always answering " + ("each class's overall share" if is_class else "the mean"): "naive"
    }
    spec = context.spec
    is_plain = spec.degree == 1 and not (spec.interactions or spec.comparables)
    if not (context.holdout.final.is_linear and is_plain):
        others = {"a plain linear fit": "linear"} | others
    compared = (
        f"{_against(test[score], manifest.baselines[key][score])} that of {name}"
        for name, key in others.items()
    )
    yield f"Its error is {', and '.join(compared)}. {how_tested(manifest.evaluation)}"


def _use(context: ReportContext) -> Iterator[str]:
    schema, test = context.data.schema, context.manifest.test
    if schema.target.is_class:
        yield _use_of_classes(context)
    if test.get("median_ratio") is None:
        return
    use = next(words for least, words in USES if test["within_10"] >= least)
    limit = "It knows no dates, so it cannot follow the market."
    if schema.date_position is not None and (field := schema.fields[schema.date_position]).high:
        limit = f"It knows the market up to {field.decode(field.high)}, so retrain it monthly."
    yield f"Use it for {use}. {limit}"


def _use_of_classes(context: ReportContext) -> str:
    probabilities, truth = context.predicted, context.holdout.tested.classes
    is_right, is_sure = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1) >= SURE
    if is_sure.sum() < MIN_JUDGED_ROWS or is_right[is_sure].mean() < SURE - MISCALIBRATED:
        return (
            "Use it to rank rows by their probability, and have a person decide each: too few "
            "tested rows were both sure and right to take a class on trust."
        )
    advice = (
        f"Use it to sort rows. It gave {is_sure.mean():.0%} of them a probability of {SURE:.0%} or "
        f"more, and was right about {is_right[is_sure].mean():.1%} of those."
    )
    if is_sure.all():
        return advice
    rest = is_right[~is_sure].mean()
    return f"{advice} Have a person decide the rest, of which it got {rest:.0%} right."


def _against(ours: float, other: float) -> str:
    if abs(ours - other) <= TIE_TOLERANCE * other or max(ours, other) < 1e-12:
        return "about the same as"
    return f"{1 - ours / other:.0%} below" if ours < other else "above"


def _price_weaknesses(context: ReportContext) -> Iterator[str]:
    test, target, outcomes = context.manifest.test, context.target, context.holdout.outcomes
    for grouping in context.segments:
        yield from outcomes.weak_groups(grouping)[:MAX_NAMED_FAULTS]
    faults = [fault for grouping in context.segments for fault in outcomes.group_faults(grouping)]
    yield from [f"Overall, {fault}." for fault in outcomes.faults()] or faults[:MAX_NAMED_FAULTS]
    if test["interval_coverage"] is None:
        yield "There were too few rows to test a 90% interval."
    if target.cap is not None:
        cap = format_amount(target.cap, target.unit, 9)
        yield f"Training values stop at {cap}, so it knows nothing of higher ones."
    if missed := missed_standards(test):
        yield (
            f"It clearly misses the assessors' standard for {', '.join(missed)}: the ratio study "
            "says what that means."
        )


def _class_weaknesses(context: ReportContext) -> Iterator[str]:
    test = context.manifest.test
    counts = {name: (given[name], sum(given.values())) for name, given in test["confusion"].items()}
    counts = {name: pair for name, pair in counts.items() if pair[1]}
    worst = min(counts, key=lambda name: counts[name][0] / counts[name][1])
    right, rows = counts[worst]
    others_right, others = np.sum(list(counts.values()), axis=0) - counts[worst]
    if others and (gap := others_right / others - right / rows) > MIN_RECALL_GAP:
        from scipy.stats import fisher_exact  # Slow to import.

        table = [[right, rows - right], [others_right, others - others_right]]
        if fisher_exact(table).pvalue < SIGNIFICANCE / (len(counts) - 1):
            yield (
                f"It is weak on {worst}: it finds {right / rows:.1%} of those rows, against "
                f"{right / rows + gap:.1%} of the others."
            )
    if test["calibration_error"] > MISCALIBRATED:
        yield (
            f"Its probabilities are off by {100 * test['calibration_error']:.0f} points on average."
        )
