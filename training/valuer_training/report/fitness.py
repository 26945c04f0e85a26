"""The section on underfitting and overfitting."""

from valuer_training.evaluation.curves import FEWEST_ROWS, Curve, capacity_curve, learning_curve
from valuer_training.report.blocks import Section, Text
from valuer_training.report.canvas import RED, Canvas, short
from valuer_training.report.evidence import Evidence

TITLE = "Underfitting and overfitting"


def fitness_section(evidence: Evidence) -> Section:
    fit, sample, note = evidence.trial.final, evidence.sample, evidence.sample_note
    if len(set(sample.groups.tolist())) < FEWEST_ROWS:
        return Section(
            TITLE, [Text(f"These curves take {FEWEST_ROWS} different rows, to hold some out.")]
        )
    measure = "log loss" if evidence.target.labels else "RMSE"
    learning = _draw(learning_curve(fit, sample, evidence.spec.seed), measure).picture(
        "Learning curve",
        "If the validation error is still falling, more rows will help. If both curves have met "
        f"at a high error, the model underfits. {note}",
        "best",
    )
    curve = capacity_curve(fit, sample, evidence.spec)
    canvas, good = _draw(curve, measure), curve.simplest_good_step
    canvas.axes.plot(
        curve.steps[good],
        curve.validation[good],
        "ko",
        ms=12,
        mfc="none",
        label="simplest good model",
    )
    capacity = canvas.picture(
        "Capacity curve",
        "Where training error falls but validation error does not, the model overfits. The ring, "
        f"at {short(curve.steps[good])}, is the simplest within one standard error of the best. "
        + ("This is one forest alone, not the blend. " if evidence.spec.method == "auto" else "")
        + note,
        "best",
    )
    return Section(TITLE, [learning, capacity])


def _draw(curve: Curve, measure: str) -> Canvas:
    canvas = Canvas(curve.axis, measure)
    canvas.axes.plot(curve.steps, curve.training, "o-", label="training")
    canvas.axes.errorbar(
        curve.steps,
        curve.validation,
        curve.standard_errors,
        fmt="o-",
        color=RED,
        label="validation",
    )
    if curve.steps[-1] > 5 * curve.steps[0]:
        canvas.log_scale("x")
    if curve.validation.max() > 20 * curve.validation.min() > 0:
        canvas.log_scale("y")
    canvas.axes.set_xticks(curve.steps, [short(step) for step in curve.steps])
    return canvas
