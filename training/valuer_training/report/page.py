"""Puts the sections together as one self-contained page."""

import warnings
from functools import partial

from valuer.base.text import format_rows
from valuer.inference.predictor import Predictor
from valuer.pages.blocks import Section
from valuer.pages.template import fill_page
from valuer_training.data.spec import Spec
from valuer_training.evaluation.holdout import HoldoutResult
from valuer_training.learners.parallel import in_parallel
from valuer_training.report.canvas import style
from valuer_training.report.context import ReportContext
from valuer_training.report.sections.accuracy import accuracy_section
from valuer_training.report.sections.assumptions import assumptions_section
from valuer_training.report.sections.curves import curves_section, fit_both_curves
from valuer_training.report.sections.data import data_section
from valuer_training.report.sections.drivers import drivers_sections
from valuer_training.report.sections.over_time import over_time_section
from valuer_training.report.sections.verdict import verdict


def render(predictor: Predictor, holdout: HoldoutResult, spec: Spec) -> str:
    """A version's report as HTML."""
    name, manifest = predictor.name, predictor.manifest
    context = ReportContext(name, manifest, holdout, spec, predictor.artifact.price_index)
    # Tiny or exact tables make matplotlib and NumPy warn. The page says what does not apply.
    with style(), warnings.catch_warnings(action="ignore"):
        curves, sections = in_parallel(
            partial(fit_both_curves, context), partial(_first_sections, context)
        )
        sections.append(curves_section(context, curves))
        sections += [] if context.target.is_class else [assumptions_section(context)]
        opening = verdict(context, sections[-1])
    about = spec.description or f"Predicts {context.target.title}."
    day, rows = manifest.trained_at[:10], format_rows(manifest.rows)
    about += f" Trained on {day}, on {rows}, by the method {manifest.method}."
    about += " This model is private, so every mark stands for at least five rows." * spec.private
    return fill_page(f"{name}: model report", about, opening, sections)


def _first_sections(context: ReportContext) -> list[Section]:
    """Those that can be drawn while the curves are fitted."""
    if context.target.is_class:
        from valuer_training.report.sections.classes import classes_section  # Slow to import.

        sections = [classes_section(context)]
    else:
        sections = [accuracy_section(context), *over_time_section(context)]
    return [*sections, *drivers_sections(context), data_section(context)]
