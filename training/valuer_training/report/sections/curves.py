"""The section on underfitting and overfitting."""

from valuer.pages.blocks import Section, Text
from valuer_training.evaluation.curves import MIN_CURVE_ROWS, Curve, capacity_curve, learning_curve
from valuer_training.report.canvas import RED, Canvas, label, short
from valuer_training.report.context import ReportContext

TITLE = "Underfitting and overfitting"


def fit_both_curves(context: ReportContext) -> list[Curve]:
    """The learning curve and the capacity curve, or neither if the rows are too few."""
    fit, sample, spec = context.holdout.final, context.sample, context.spec
    if len(set(sample.groups.tolist())) < MIN_CURVE_ROWS:
        return []
    return [learning_curve(fit, sample, spec.seed), capacity_curve(fit, sample, spec)]


def curves_section(context: ReportContext, curves: list[Curve]) -> Section:
    """The section with the curves that `fit_both_curves` gave."""
    fit, note = context.holdout.final, context.sample_note
    if not curves:
        return Section(
            TITLE, [Text(f"These curves take {MIN_CURVE_ROWS} different rows, to hold some out.")]
        )
    unit = f" ({label(context.target.unit)})" if context.target.unit else ""
    measure = "log loss" if context.target.is_class else f"RMSE{unit}"
    learning = _draw(curves[0], measure).picture(
        "Learning curve",
        "If the validation error is still falling, more rows will help. If both curves have met "
        f"at a high error, the model underfits. {note}",
        legend=True,
    )
    curve = curves[1]
    canvas, good = _draw(curve, measure), curve.simplest_good_step
    ring = curve.steps[good], curve.validation[good]
    canvas.axes.plot(*ring, "ko", ms=12, mfc="none", label="simplest good model")
    capacity = canvas.picture(
        "Capacity curve",
        "Where training error falls but validation error does not, the model overfits. The ring, "
        f"at {short(curve.steps[good])}, is the simplest within one standard error of the best. "
        + ("This is one set of trees alone, not the blend. " if not fit.is_linear else "")
        + note,
        legend=True,
    )
    return Section(TITLE, [learning, capacity])


def _draw(curve: Curve, measure: str) -> Canvas:
    canvas = Canvas(curve.axis, measure)
    canvas.axes.plot(curve.steps, curve.training, "o-", label="training")
    with_errors = curve.steps, curve.validation, curve.standard_errors
    canvas.axes.errorbar(*with_errors, fmt="o-", color=RED, label="validation")
    if curve.steps[-1] > 5 * curve.steps[0]:
        canvas.log_scale("x")
    if curve.validation.max() > 20 * curve.validation.min() > 0:
        canvas.log_scale("y")
    canvas.axes.set_xticks(curve.steps, [short(step) for step in curve.steps])
    return canvas
