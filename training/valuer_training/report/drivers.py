"""The section on what moves the answers."""

import math
from collections.abc import Iterator

import numpy as np

from valuer.arrays import Floats
from valuer.model.encoding import IS_BLANK, LOOKUP
from valuer.model.linear import NO_FEATURE
from valuer.wording import figure
from valuer_training.evaluation import influence
from valuer_training.evaluation.curves import FEWEST_ROWS, PENALTY_CS, penalised_specs
from valuer_training.fitting.design import make_design, term_name
from valuer_training.fitting.linear import fit_linear
from valuer_training.fitting.parallel import each
from valuer_training.report.blocks import Block, Bullets, Grid, Picture, Section, Text
from valuer_training.report.canvas import Canvas, label
from valuer_training.report.evidence import Evidence

MOST_FACTORS = 15
MOST_TERMS = 60
MOST_CLASSES = 8
SENTENCES = 5


def drivers_section(evidence: Evidence) -> Section:
    if evidence.spec.method == "auto":
        return Section("What moves the estimate", [_importance(evidence), _blend(evidence)])
    fit = evidence.trial.final
    weights = influence.standardised(fit)
    errors = None if evidence.spec.strength else influence.standard_errors(fit)
    blocks: list[Block] = [
        Bullets("With the other terms held still:", _sentences(evidence, weights))
    ]
    for output in range(min(len(weights), MOST_CLASSES)):
        blocks.append(_coefficients(evidence, output, weights[output], errors))
    return Section("Coefficients", [*blocks, *_norms(evidence, weights)])


def _importance(evidence: Evidence) -> Picture:
    sample = evidence.data.sample(influence.EXPLAINED_ROWS, evidence.spec.seed)
    found = list(influence.importances(evidence.trial.final, sample).items())[:MOST_FACTORS]
    names, sizes = zip(*found, strict=True)
    canvas = Canvas(
        f"mean effect on {label(evidence.target.name)}", "", wide=True, height=1 + 0.25 * len(names)
    )
    canvas.bars(names, sizes, [_rounded(size, 3) for size in sizes])
    caption = (
        f"How far each of the largest factors moves an estimate, on average over {len(sample):,} "
        "rows. Be wary of a factor at the top that no caller could know before the sale."
    )
    return canvas.picture("Importance of each factor", caption)


def _blend(evidence: Evidence) -> Grid:
    fit = evidence.manifest.fit
    rows = [
        [
            name.replace("_", " "),
            f"{part['share']:.0%}",
            *(str(part.get(k, "–")) for k in ("trees", "depth")),
        ]
        for name, part in fit["blend"].items()
    ]
    caption = f"These are fitted on the {fit['scale']} scale. A blend has no coefficients to read."
    return Grid("The blend", ["Learner", "Share", "Trees", "Depth"], rows, caption)


def _coefficients(evidence: Evidence, output: int, standard: Floats, errors: Floats | None) -> Grid:
    estimator, labels = evidence.trial.final.estimator, evidence.target.labels
    linear = estimator.linear
    names = ["(intercept)", *(term_name(estimator.features, term) for term in linear.terms)]
    raw = np.r_[linear.intercepts[output], linear.weights[output]]
    columns = {"Coefficient": [f"{weight:,.8g}" for weight in raw]}
    if errors is not None:
        columns["Standard error"] = [f"{error:,.6g}" for error in errors[output]]
    columns["Standardised"] = ["–", *(f"{weight:.3f}" for weight in standard)]
    if labels:
        columns["Odds ratio"] = ["–", *(f"{math.exp(min(weight, 700)):.4g}" for weight in raw[1:])]
    order = [0, *(1 + np.argsort(-np.abs(standard), kind="stable")[:MOST_TERMS])]
    rows = [[names[term], *(cells[term] for cells in columns.values())] for term in order]
    unit = "in log-odds" if labels else "in standard deviations of the target"
    caption = f"Standardised is the effect of one standard deviation, {unit}: compare terms by it."
    if errors is None:
        caption += (
            " Standard errors need a fit with no penalty, unique coefficients and rows to spare."
        )
    if len(standard) > MOST_TERMS:
        caption += f" These are the largest of {len(standard):,}; /models/{evidence.name} has all."
    title = f"For {evidence.target.positive or labels[output]}" if labels else "Every term"
    return Grid(title, ["Term", *columns], rows, caption)


def _sentences(evidence: Evidence, standard: Floats) -> list[str]:
    fit, target = evidence.trial.final, evidence.target
    spreads, sentences = influence.term_deviations(fit), []
    for flat in np.argsort(-np.abs(standard).ravel(), kind="stable")[:SENTENCES]:
        output, term = divmod(int(flat), standard.shape[1])
        if not standard[output, term]:
            break
        cause, step = _cause(evidence, term, spreads[term])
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
    return figure(float(f"{number:.{digits}g}"))


def _cause(evidence: Evidence, term: int, spread: float) -> tuple[str, float]:
    """A change in a term of about its usual size, in words and as a number."""
    estimator = evidence.trial.final.estimator
    parts = [part for part in estimator.linear.terms[term] if part != NO_FEATURE]
    name = term_name(estimator.features, estimator.linear.terms[term])
    operations = estimator.features.encoding.operation
    if not evidence.spec.comparables and all(operations[p] in (LOOKUP, IS_BLANK) for p in parts):
        return f"Having {name}", 1.0
    step = 10.0 ** round(math.log10(spread))
    unit = next((f.unit for f in evidence.data.schema.fields if f.name == name), None)
    if unit and unit[0].isdigit() and step == 1:
        return f"{unit} more of {name}", step
    more = f"{figure(step)} more in “{name}”"
    return f"{more} ({unit})" if unit else more, step


def _norms(evidence: Evidence, standard: Floats) -> Iterator[Block]:
    own = influence.norms(standard)
    caption = "L0 counts the terms in use, L1 sums their sizes, L2 is their length, L∞ the largest."
    yield Grid(
        "Norms of the standardised coefficients",
        ["", *own],
        [["This model", *(f"{n:.4g}" for n in own.values())]],
        caption,
    )
    if len(evidence.sample) < FEWEST_ROWS:
        yield Text(f"Their path under a growing penalty is drawn from {FEWEST_ROWS} rows on.")
        return
    specs, design = penalised_specs(evidence.spec), make_design(evidence.sample, evidence.spec)
    fits = each(lambda spec: fit_linear(evidence.sample, spec, design), specs)
    path = [influence.norms(influence.standardised(fit)) for fit in fits]
    for title, names in (
        ("The norms as the penalty grows", ["L1", "L2", "L∞"]),
        ("Terms in use as the penalty grows", ["L0"]),
    ):
        canvas = Canvas(f"strength of the {specs[0].penalty} penalty, 1 / C", "")
        for name in names:
            canvas.axes.plot(
                [1 / c for c in PENALTY_CS], [step[name] for step in path], "o-", label=name
            )
        canvas.log_scale("x")
        canvas.axes.set_ylim(0, 1.1 * max(step[names[0]] for step in path) or 1)
        lesson = (
            "Only a penalty with an L1 part drops terms."
            if names == ["L0"]
            else "A steep early fall marks coefficients that the data barely fix."
        )
        yield canvas.picture(title, f"{lesson} {evidence.sample_note}", "best")
