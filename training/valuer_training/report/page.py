"""Puts the sections together as one self-contained page."""

import warnings
from base64 import b64encode

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from valuer.manifest import Manifest
from valuer_training.evaluation.trial import Trial
from valuer_training.report.accuracy import accuracy_section
from valuer_training.report.assumptions import assumptions_section
from valuer_training.report.canvas import style
from valuer_training.report.classes import classes_section
from valuer_training.report.data import data_section
from valuer_training.report.drivers import drivers_section
from valuer_training.report.evidence import Evidence
from valuer_training.report.fitness import fitness_section
from valuer_training.report.verdict import verdict
from valuer_training.spec import Spec


def render(name: str, manifest: Manifest, trial: Trial, spec: Spec) -> str:
    evidence = Evidence(name, manifest, trial, spec)
    scoring = (
        [classes_section] if evidence.target.labels else [accuracy_section, assumptions_section]
    )
    # Tiny or exact tables make matplotlib and statsmodels warn. The page says what does not apply.
    with style(), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        sections = [
            draw(evidence) for draw in (data_section, *scoring, drivers_section, fitness_section)
        ]
    templates = Environment(
        loader=PackageLoader("valuer_training.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    page = templates.get_template("page.html")
    return page.render(
        name=name, manifest=manifest, spec=spec, verdict=verdict(evidence), sections=sections
    )
