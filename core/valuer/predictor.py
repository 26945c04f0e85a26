"""The one path from values to answers. Every route, command and function goes through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valuer.arrays import Floats
from valuer.errors import InputError, Problem
from valuer.manifest import Manifest
from valuer.model.artifact import Artifact
from valuer.model.cautions import Caution, Screen, no_interval, unknown_field
from valuer.model.explanation import Explainer
from valuer.model.readout import read_out
from valuer.options import Options
from valuer.quantities import ratio_positions, with_ratios
from valuer.rows import RowChecker

Answer = dict[str, Any]  # A result as it is sent: valuer.results describes it.


class Outcome(NamedTuple):
    """A batch's answers as arrays, with `numbers` as `read_out` gives them."""

    quantities: Floats
    features: Floats
    numbers: Floats
    cautions: dict[int, list[Caution]]

    @property
    def codes(self) -> list[str]:
        return [caution["code"] for cautions in self.cautions.values() for caution in cautions]


@dataclass(frozen=True)
class Answers:
    results: list[Answer]
    values: Floats
    outcome: Outcome


class Predictor:
    """One version of a model, ready to answer."""

    def __init__(self, name: str, version: int, manifest: Manifest, artifact: Artifact) -> None:
        self.name, self.version, self.manifest, self.artifact = name, version, manifest, artifact
        self.schema = schema = manifest.schema_
        self.labels, self._positive = schema.target.labels, schema.target.positive
        self._positive_index = schema.target.positive_index
        self._ratios = ratio_positions(schema)
        self._screen = Screen(schema, artifact.estimator.features.atlas)
        self._checkers = [RowChecker(schema, allow_missing=allow) for allow in (False, True)]
        self._signature = {"name": name, "version": version}

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.name, self.version, self.manifest, self.artifact)

    def score(self, values: Floats, level: float) -> Outcome:
        """Answer rows of checked values."""
        estimator, intervals = self.artifact.estimator, self.artifact.intervals
        quantities = with_ratios(values, self._ratios)
        trace = estimator.run(quantities)
        numbers = read_out(trace, self.schema.target, estimator.scale, intervals, level)
        cautions = self._screen.cautions(quantities, trace.chords, numbers)
        if numbers.shape[1] == 1:
            for row in range(len(values)):
                cautions.setdefault(row, []).append(no_interval(self.schema.target.name, level))
        return Outcome(quantities, trace.features, numbers, cautions)

    def choose(self, chances: Sequence[float], threshold: float) -> str:
        """The label that these probabilities stand for."""
        if self._positive is None:
            return self.labels[chances.index(max(chances))]
        wins = chances[self._positive_index] >= threshold
        return self._positive if wins else self.labels[1 - self._positive_index]

    def answer(self, rows: Sequence[Any], options: Options, *, numbered: bool = True) -> Answers:
        """Check and answer rows given as dicts."""
        checked = self._checkers[options.allow_missing].check(rows, numbered=numbered)
        outcome = self.score(checked.values, options.level)
        build = self._classifications if self.labels else self._valuations
        results = build(outcome.numbers.tolist(), options)
        for row, strays in checked.strays.items():
            outcome.cautions.setdefault(row, []).extend(unknown_field(*stray) for stray in strays)
        for row, cautions in outcome.cautions.items():
            results[row]["warnings"] = cautions
        for row, identifier in checked.ids.items():
            results[row]["id"] = identifier
        if options.explain:
            self._explain(results, outcome)
        if options.comparables:
            self._compare(results, outcome, options.comparables)
        return Answers(results, checked.values, outcome)

    def rehearse(self) -> None:
        """Run every kernel once, so that no caller waits for one to load and a fault shows now."""
        options = Options(level=0.5, explain=True, comparables=int(bool(self.artifact.sales)))
        answers = self.answer([self.schema.example], options)
        self.artifact.profile.bins(answers.values, answers.outcome.numbers)
        if not np.isfinite(answers.outcome.numbers).all():
            raise InputError("the model's answer to its own example is not a finite number")

    def _valuations(self, numbers: list[list[float]], options: Options) -> list[Answer]:
        level, signature = options.level, self._signature
        return [
            {
                "prediction": row[0],
                "interval": {"low": row[1], "high": row[2], "level": level}
                if len(row) > 1
                else None,
                "warnings": (),
                "model": signature,
            }
            for row in numbers
        ]

    def _classifications(self, numbers: list[list[float]], options: Options) -> list[Answer]:
        return [
            {
                "prediction": self.choose(chances, options.threshold),
                "probabilities": dict(zip(self.labels, chances, strict=True)),
                "positive": self._positive,
                "threshold": options.threshold if self._positive else None,
                "warnings": (),
                "model": self._signature,
            }
            for chances in numbers
        ]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.artifact.estimator)

    def _explain(self, results: list[Answer], outcome: Outcome) -> None:
        for result, features in zip(results, outcome.features, strict=True):
            if self.labels:
                label = self._positive or result["prediction"]
                output = 0 if self._positive else self.labels.index(label)
                result["explanation"] = self._explainer.explain_label(features, output, label)
            else:
                result["explanation"] = self._explainer.explain(features, result["prediction"])

    def _compare(self, results: list[Answer], outcome: Outcome, count: int) -> None:
        sales, atlas = self.artifact.sales, self.artifact.estimator.features.atlas
        if not sales:
            message = f"{self.name} is private and shows no single sale: leave out comparables"
            raise InputError([Problem(("query", "comparables"), message, "private_model")])
        for result, quantities in zip(results, outcome.quantities, strict=True):
            result["comparables"] = sales.comparables(quantities, count, self.schema, atlas)
