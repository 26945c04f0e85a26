"""The section on what moves the answers."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_number
from valuer.model.components.linear import NO_FEATURE
from valuer.model.features.encoding import IS_BLANK, LOOKUP
from valuer.pages.blocks import Block, Bullets, Section, TableBlock, Text
from valuer_training.evaluation import influence
from valuer_training.evaluation.curves import MIN_CURVE_ROWS, PENALTY_CS, penalised_fits, penalty_of
from valuer_training.features.design import term_name
from valuer_training.report.canvas import Canvas
from valuer_training.report.context import ReportContext
from valuer_training.report.sections.factors import factor_blocks

MAX_LISTED_TERMS = 60
MAX_LISTED_CLASSES = 8
SENTENCES = 5
DERIVED_TERMS = (
    "Some terms are worked out from the fields and from nearby sales, and they move together. So "
    "no coefficient here is the effect of a field."
)


def drivers_sections(context: ReportContext) -> list[Section]:
    """A linear fit's coefficients; or each factor's effect, and the blend. A linear fit that draws
    on nearby sales has terms that no caller gives, so its coefficients are an appendix."""
    if not context.holdout.final.is_linear:
        return [Section("What moves the estimate", [*factor_blocks(context), _blend(context)])]
    if not context.spec.comparables:
        return [_coefficients_section(context)]
    appendix = replace(_coefficients_section(context), closed=True)
    return [Section("What moves the answer", factor_blocks(context)), appendix]


def _coefficients_section(context: ReportContext) -> Section:
    fit = context.holdout.final
    weights = influence.standardised(fit)
    errors = None if context.spec.strength else influence.standard_errors(fit)
    blocks: list[Block] = [
        Text(DERIVED_TERMS)
        if context.spec.comparables
        else Bullets("With the other terms held still:", _sentences(context, weights))
    ]
    for output in range(min(len(weights), MAX_LISTED_CLASSES)):
        blocks.append(_coefficients(context, output, weights[output], errors))
    return Section("Coefficients", [*blocks, *_norms(context, weights)])


def _blend(context: ReportContext) -> TableBlock:
    fit = context.manifest.fit
    rows = []
    for name, part in fit["blend"].items():
        sizes = (str(part.get(key, "–")) for key in ("trees", "depth"))
        rows.append([name.replace("_", " "), f"{part['share']:.0%}", *sizes])
    caption = f"These are fitted on the {fit['scale']} scale. A blend has no coefficients to read."
    return TableBlock("The blend", ["Learner", "Share", "Trees", "Depth"], rows, caption)


def _coefficients(
    context: ReportContext, output: int, standard: Floats, errors: Floats | None
) -> TableBlock:
    estimator, labels = context.holdout.final.estimator, context.target.labels
    linear = estimator.linear
    names = ["(intercept)", *(term_name(estimator.features, term) for term in linear.terms)]
    raw = np.r_[linear.intercepts[output], linear.weights[output]]
    columns = {"Coefficient": [f"{weight:,.8g}" for weight in raw]}
    if errors is not None:
        columns["Standard error"] = [f"{error:,.6g}" for error in errors[output]]
    columns["Standardised"] = ["–", *(f"{weight:.3f}" for weight in standard)]
    if labels:
        columns["Odds ratio"] = ["–", *(f"{math.exp(min(weight, 700)):.4g}" for weight in raw[1:])]
    order = [0, *(1 + np.argsort(-np.abs(standard), kind="stable")[:MAX_LISTED_TERMS])]
    rows = [[names[term], *(cells[term] for cells in columns.values())] for term in order]
    unit = "in log-odds" if labels else "in standard deviations of the target"
    caption = f"Standardised is the effect of one standard deviation, {unit}: compare terms by it."
    if errors is None:
        caption += (
            " Standard errors need a fit with no penalty, unique coefficients and rows to spare."
        )
    if len(standard) > MAX_LISTED_TERMS:
        caption += f" These are the largest of {len(standard):,}; /models/{context.name} has all."
    title = f"For {context.target.positive or labels[output]}" if labels else "Every term"
    return TableBlock(title, ["Term", *columns], rows, caption)


def _sentences(context: ReportContext, standard: Floats) -> list[str]:
    fit, target = context.holdout.final, context.target
    spreads, sentences = influence.term_deviations(fit), []
    for flat in np.argsort(-np.abs(standard).ravel(), kind="stable")[:SENTENCES]:
        output, term = divmod(int(flat), standard.shape[1])
        if not standard[output, term]:
            break
        cause, step = _cause(context, term, spreads[term])
        change = step * fit.estimator.linear.weights[output, term]
        if target.labels:
            odds = f"the odds of {target.positive or target.labels[output]}"
            factor = _rounded(math.exp(min(abs(change), 700)), 2 if abs(change) > 0.5 else 3)
            effect = f"{'multiplies' if change > 0 else 'divides'} {odds} by {factor}"
        else:
            amount = f"{_rounded(abs(change), 4)} {target.unit or ''}".strip()
            effect = f"{'raises' if change > 0 else 'lowers'} {target.name} by {amount}"
        sentences.append(f"{cause} {effect}.")
    return sentences or ["Every coefficient is zero: the penalty is too strong. Raise --C."]


def _rounded(number: float, digits: int) -> str:
    return format_number(float(f"{number:.{digits}g}"))


def _cause(context: ReportContext, term: int, spread: float) -> tuple[str, float]:
    """A change in a term of about its usual size, in words and as a number."""
    estimator = context.holdout.final.estimator
    parts = [part for part in estimator.linear.terms[term] if part != NO_FEATURE]
    name = term_name(estimator.features, estimator.linear.terms[term])
    operations = estimator.features.encoding.operation
    if all(operations[p] in (LOOKUP, IS_BLANK) for p in parts):
        return f"Having {name}", 1.0
    step = 10.0 ** round(math.log10(spread))
    unit = next((f.unit for f in context.data.schema.fields if f.name == name), None)
    if unit and unit[0].isdigit() and step == 1:
        return f"{unit} more of {name}", step
    more = f"{format_number(step)} more in “{name}”"
    return f"{more} ({unit})" if unit else more, step


def _norms(context: ReportContext, standard: Floats) -> Iterator[Block]:
    sizes_by_norm = influence.norms(standard)
    caption = "L0 counts the terms in use, L1 sums their sizes, L2 is their length, L∞ the largest."
    row = ["This model", *(f"{size:.4g}" for size in sizes_by_norm.values())]
    yield TableBlock("Norms of the standardised coefficients", ["", *sizes_by_norm], [row], caption)
    if len(context.sample) < MIN_CURVE_ROWS:
        yield Text(f"Their path under a growing penalty is drawn from {MIN_CURVE_ROWS} rows on.")
        return
    fits = penalised_fits(context.spec, context.sample)
    path = [influence.norms(influence.standardised(fit)) for fit in fits]
    for title, names in (
        ("The norms as the penalty grows", ["L1", "L2", "L∞"]),
        ("Terms in use as the penalty grows", ["L0"]),
    ):
        strength = f"strength of the {penalty_of(context.spec)} penalty, 1 / C"
        canvas = Canvas(strength, "terms" if names == ["L0"] else "norm")
        for name in names:
            canvas.axes.plot(
                [1 / c for c in PENALTY_CS], [step[name] for step in path], "o-", label=name
            )
        canvas.log_scale("x")
        canvas.axes.set_ylim(0, 1.1 * max(step[names[0]] for step in path) or 1)
        lesson = "A steep early fall marks coefficients that the data barely fix."
        if names == ["L0"]:
            lesson = "Only a penalty with an L1 part drops terms."
        yield canvas.picture(title, f"{lesson} {context.sample_note}", legend=True)
