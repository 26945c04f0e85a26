"""The section on the five assumptions of linear regression."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from valuer.pages.blocks import Check, FigureBlock, Section, Text
from valuer_training.evaluation import assumptions as tests
from valuer_training.evaluation.assumptions import CheckResult, Residuals
from valuer_training.evaluation.baselines import BASELINE_ROWS, fields_only
from valuer_training.features.design import make_design
from valuer_training.report.canvas import GREY, RED, Canvas, label, with_unit
from valuer_training.report.context import MIN_GROUP_SIZE, ReportContext

TITLE = "The five assumptions of linear regression"
MAX_CHECKED_TERMS = 800
MAX_BARS = 10
_IF = f"Fails if p < {tests.SIGNIFICANCE} and"


def assumptions_section(context: ReportContext) -> Section:
    """The checks of a linear fit; for `auto`, those of its linear baseline."""
    boosted = not context.holdout.final.is_linear
    data = context.data.sample(BASELINE_ROWS, context.spec.seed)
    data = fields_only(data) if boosted else data
    design = make_design(data, context.spec.changed(comparables=False) if boosted else context.spec)
    if len(design.terms) > MAX_CHECKED_TERMS:
        return Section(
            TITLE, [Text(f"They are checked on fits of up to {MAX_CHECKED_TERMS} terms.")]
        )
    residuals = Residuals(data, design)
    opening = f"These are checked on the errors of least squares, on {len(data):,} training rows. "
    if boosted:
        opening += (
            "That is the linear baseline, not this model, which assumes none of them. Each failure "
            "is a reason why the richer model is used."
        )
    else:
        opening += "Where one fails, read the coefficients and their standard errors with care."
    checks = _checks(residuals, context, boosted)
    title = "Appendix: the linear baseline's assumptions" if boosted else TITLE
    return Section(title, [Text(opening), *checks], boosted)


def _checks(residuals: Residuals, context: ReportContext, boosted: bool) -> Iterator[Check]:
    for title, test, draw, rule, advice, remedy in _ON_ERRORS:
        skip_reason = residuals.skip_reason
        outcome = CheckResult(None, skip_reason) if skip_reason else test(residuals)
        pictures = [] if outcome.holds is None or boosted else list(draw(residuals, context))
        yield Check(
            title, outcome.holds, outcome.evidence, rule, remedy if boosted else advice, pictures
        )
    factors = tests.inflation_factors(residuals)
    outcome = tests.no_collinearity(factors)
    rule = f"Fails if a number field's variance inflation factor reaches {tests.INFLATION:g}."
    advice = (
        "Predictions are not harmed, but these fields' coefficients cannot be read one by one. "
        "Leave one out, replace it by a ratio, or use --penalty l2."
    )
    if boosted:
        advice = "This model is penalised and blended, which such fields do not upset."
    figures = [] if boosted else [*_inflation(factors)]
    yield Check("No multicollinearity", outcome.holds, outcome.evidence, rule, advice, figures)


def _error(context: ReportContext, name: str = "estimate − truth") -> str:
    return f"{name} ({label(context.target.unit)})" if context.target.unit else name


def _against_fitted(residuals: Residuals, context: ReportContext) -> Iterator[FigureBlock]:
    canvas = Canvas(
        with_unit(context.target, "estimated"), _error(context), private=context.spec.private
    )
    canvas.dots(residuals.fitted, residuals.errors)
    canvas.trend(residuals.fitted, residuals.errors)
    canvas.axes.axhline(0, color=GREY, linestyle="--")
    yield canvas.picture("Errors against the fit", "The red mean should stay flat, on zero.")


def _against_neighbours(residuals: Residuals, context: ReportContext) -> Iterator[FigureBlock]:
    series = tests.in_time(residuals)
    views = {
        "the sale before": None if series is None else (series[1:], series[:-1]),
        f"the {tests.NEIGHBOURS} nearest rows": tests.on_map(residuals),
    }
    for name, pair in views.items():
        if pair is not None:
            canvas = Canvas(
                _error(context), _error(context, f"error of {name}"), private=context.spec.private
            )
            canvas.dots(*pair)
            canvas.trend(*pair)
            caption = "The red mean should be flat. A slope means that neighbours err together."
            yield canvas.picture(f"Errors against those of {name}", caption)


def _sizes(residuals: Residuals, context: ReportContext) -> Iterator[FigureBlock]:
    titles = with_unit(context.target, "estimated"), _error(context, "size of the error")
    canvas = Canvas(*titles, private=context.spec.private)
    canvas.dots(residuals.fitted, np.abs(residuals.errors))
    canvas.trend(residuals.fitted, np.abs(residuals.errors))
    yield canvas.picture(
        "Size of the errors", "The red mean should be level, with no funnel of dots."
    )


def _quantiles(residuals: Residuals, context: ReportContext) -> Iterator[FigureBlock]:
    errors = np.sort(residuals.errors) / residuals.errors.std()
    normal = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    fewest = MIN_GROUP_SIZE if context.spec.private else 1
    groups = np.array_split(np.arange(len(errors)), min(len(errors) // fewest, 300))
    canvas = Canvas("normal quantile", "error, in standard deviations")
    x, y = (np.array([values[rows].mean() for rows in groups]) for values in (normal, errors))
    canvas.dots(x, y)
    canvas.axes.axline((0, 0), slope=1, color=RED)
    yield canvas.picture(
        "Quantiles of the errors", "Normal errors follow the line. Heavy tails curl away."
    )


def _inflation(factors: dict[str, float]) -> Iterator[FigureBlock]:
    if len(factors) > 1:
        names = list(factors)[:MAX_BARS]
        lengths = [min(factors[name], 1e4) for name in names]
        canvas = Canvas("variance inflation factor", "field")
        canvas.bars(names, lengths, [f"{n:,.2f}" if n < 1e4 else "over 10,000" for n in lengths])
        canvas.axes.axvline(tests.INFLATION, color=RED, linestyle="--", zorder=0)
        yield canvas.picture(
            "Variance inflation", "A bar past the dashed line repeats other fields."
        )


Draw = Callable[[Residuals, ReportContext], Iterator[FigureBlock]]

# The title, the test, its picture and its rule; then what a failure means for a linear model,
# and for a boosted one.
_ON_ERRORS: list[tuple[str, Callable[[Residuals], CheckResult], Draw, str, str, str]] = [
    (
        "Linearity",
        tests.linearity,
        _against_fitted,
        f"{_IF} squares and cubes explain {tests.CURVED_SHARE:.0%} of the errors' variance.",
        "Try --degree 2, --interactions or --method auto.",
        "This model follows curves and interactions.",
    ),
    (
        "Independent errors",
        tests.independence,
        _against_neighbours,
        f"{_IF} neighbours in time or on the map correlate by {tests.CORRELATION}.",
        "Standard errors are too small. --method auto uses comparable sales.",
        "This model learns from comparable sales.",
    ),
    (
        "Constant variance",
        tests.constant_variance,
        _sizes,
        f"{_IF} the noisiest fifth of the rows has {tests.SPREAD_RATIO} times the "
        "calmest fifth's spread.",
        "Standard errors mislead, though the intervals adapt. --method auto can fit a log scale.",
        "This model chooses its scale, and widens the intervals of hard rows.",
    ),
    (
        "Normal errors",
        tests.normality,
        _quantiles,
        f"{_IF} skewness reaches ±{tests.SKEW} or excess kurtosis ±{tests.KURTOSIS:g}.",
        "Look for outliers or a capped target. The intervals do not assume normal errors.",
        "This model's intervals come from measured errors, whatever their shape.",
    ),
]
