"""The one path from values to answers. Every route, command and function goes through it."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Ints
from valuer.errors import InputError, Problem, UnknownModelError
from valuer.inference.evidence import Evidence
from valuer.inference.inputs import Inputs, RowChecker
from valuer.inference.predictions import (
    ClassPredictions,
    Predictions,
    RegressionPredictions,
    grades_of,
    to_predictions,
)
from valuer.inference.reasons import Reasons
from valuer.inference.warnings import (
    LOW_GRADE_CODES,
    WarningChecker,
    Warnings,
    no_interval,
    weak_comparables,
)
from valuer.model.artifact import Artifact
from valuer.model.estimator import ForwardPass
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.schemas.manifest import Manifest
from valuer.schemas.options import Options
from valuer.schemas.outputs import PROBABILITY
from valuer.schemas.results import Grade, PriceIndex

Answer = dict[str, Any]  # A result as it is sent: `valuer.schemas.results` describes it.


class BatchResult(NamedTuple):
    """A batch's answers as arrays. `details` holds each row's explanation and comparables."""

    forward: ForwardPass
    predictions: Predictions
    warnings: Warnings
    details: list[Answer]

    @property
    def codes(self) -> list[str]:
        return [warning["code"] for found in self.warnings.values() for warning in found]

    def grades(self) -> list[Grade] | None:
        if isinstance(self.predictions, ClassPredictions) or self.predictions.fsd is None:
            return None
        grades = grades_of(self.predictions.fsd)
        for row, found in self.warnings.items():
            if any(warning["code"] in LOW_GRADE_CODES for warning in found):
                grades[row] = "low"
        return grades


class Predictor:
    """One version of a model, ready to answer."""

    def __init__(self, name: str, version: int, manifest: Manifest, artifact: Artifact) -> None:
        self.name, self.version, self.manifest, self.artifact = name, version, manifest, artifact
        self.schema = schema = manifest.schema_
        self.labels = schema.target.labels
        self._ratios = ratio_positions(schema)
        self._warning_checker = WarningChecker(schema, artifact)
        self._row_checkers = [RowChecker(schema, allow_missing=allow) for allow in (False, True)]
        self._signature = {"name": name, "version": version}

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.name, self.version, self.manifest, self.artifact)

    def check_rows(self, rows: Sequence[Any], options: Options, *, numbered: bool = True) -> Inputs:
        """Validate rows given as dicts, or raise InputError."""
        return self._row_checkers[options.allow_missing].check(rows, numbered=numbered)

    def predict_arrays(self, inputs: Inputs, options: Options) -> BatchResult:
        """Predict validated rows."""
        self.check_options(options)
        artifact, estimator, target = self.artifact, self.artifact.estimator, self.schema.target
        forward = estimator.run(self._model_inputs(inputs, options))
        predictions = to_predictions(
            forward, target, estimator.transform, artifact.intervals, options.level
        )
        warnings = self._warning_checker.check(forward, predictions)
        if isinstance(predictions, RegressionPredictions) and predictions.low is None:
            for row in range(len(inputs.values)):
                warnings.setdefault(row, []).append(no_interval(target.name, options.level))
        for row, found in inputs.warnings.items():
            warnings.setdefault(row, []).extend(found)
        batch = BatchResult(forward, predictions, warnings, [])
        if options.detailed:
            batch.details.extend(
                self._details(batch, r, options) for r in range(len(inputs.values))
            )
        return batch

    def answers(self, inputs: Inputs, batch: BatchResult, options: Options) -> list[Answer]:
        """A batch's results as JSON has them."""
        if isinstance(batch.predictions, ClassPredictions):
            results = self._classifications(batch.predictions, options)
        else:
            results = self._valuations(batch.predictions, batch.grades(), options)
        if self.schema.date:
            for result, day in zip(results, self.valuation_dates(batch), strict=True):
                result["as_of"] = day
        for row, found in batch.warnings.items():
            results[row]["warnings"] = found
        for row, identifier in inputs.echoed.items():
            results[row]["id"] = identifier
        for result, details in zip(results, batch.details, strict=False):
            result |= details
        return results

    def predict_rows(
        self, rows: Sequence[Any], options: Options, *, numbered: bool = True
    ) -> list[Answer]:
        inputs = self.check_rows(rows, options, numbered=numbered)
        return self.answers(inputs, self.predict_arrays(inputs, options), options)

    def columns(self, batch: BatchResult, options: Options) -> dict[str, list[Any]]:
        """A batch's results as the columns of `valuer.schemas.outputs`, all but `error`."""
        predictions, count = batch.predictions, len(batch.forward.features)
        columns: dict[str, list[Any]] = {"model_version": [self.version] * count}
        if isinstance(predictions, ClassPredictions):
            columns["prediction"] = self._labels(predictions, options)
            for label, column in zip(self.labels, predictions.probabilities.T, strict=True):
                columns[PROBABILITY + label] = column.tolist()
        else:
            names = ["prediction", "low", "high"]
            if self.schema.target.sign == "positive":
                names += ["confidence", "fsd"]
                columns["grade"] = batch.grades() or [None] * count
            for name, part in zip(names, predictions, strict=False):
                columns[name] = [None] * count if part is None else part.tolist()
        columns["warnings"] = [None] * count
        for row, found in batch.warnings.items():
            columns["warnings"][row] = " | ".join([f"{w['code']}: {w['message']}" for w in found])
        if self.schema.date:
            columns["as_of"] = self.valuation_dates(batch)
        details = ["explanation"] * options.explain
        if options.comparables:
            details += ["comparables", "history", *["indicated_value"] * (not self.labels)]
        return columns | {name: [row[name] for row in batch.details] for name in details}

    def valuation_dates(self, batch: BatchResult) -> list[str]:
        return list(map(_iso_date, batch.forward.inputs.days.tolist()))

    def drift_counts(self, batch: BatchResult) -> Ints:
        return self.artifact.drift_baseline.bins(
            batch.forward.inputs.raw_features, batch.predictions.monitored
        )

    def index(self) -> PriceIndex:
        if self.artifact.price_index:
            return self.artifact.price_index.published()
        if not self.schema.date:
            why = "its table had no sale dates"
        elif self.labels or self.schema.target.sign != "positive":
            why = "its target is not a price"
        else:
            why = "it was stored by an earlier release. Train it again"
        raise UnknownModelError(f"{self.name} has no price index: {why}.")

    def warm_up(self) -> None:
        """Run every kernel once, so that no caller waits for one to load and a fault shows now."""
        options = Options(level=0.5, explain=True, comparables=int(bool(self.artifact.sales)))
        batch = self.predict_arrays(self.check_rows([self.schema.example], options), options)
        self.drift_counts(batch)
        if not np.isfinite(batch.predictions.monitored).all():
            raise InputError("the model's answer to its own example is not a finite number")

    def check_options(self, options: Options) -> None:
        """Refuse an option that this model cannot honour."""
        if options.comparables and not self.artifact.sales:
            self._refuse("comparables", "is private and shows no single sale", "private_model")
        if options.as_of and not self.schema.date:
            self._refuse("as_of", "was trained without sale dates")
        if options.max_age_days is not None and not self.schema.date:
            self._refuse("max_age_days", "was trained without sale dates")
        if options.max_km is not None and not self.schema.coordinates:
            self._refuse("max_km", "was trained without coordinates")

    def _refuse(self, option: str, why: str, kind: str = "value_error") -> None:
        message = f"{self.name} {why}: leave out [[{option}]]"
        raise InputError([Problem(("query", option), message, kind)])

    def _model_inputs(self, inputs: Inputs, options: Options) -> ModelInputs:
        raw_features, properties = with_ratios(inputs.values, self._ratios), None
        if options.as_of:
            raw_features[:, self.schema.date_position] = options.as_of.toordinal()
        if self.artifact.properties and any(inputs.identifiers):
            properties = self.artifact.properties.find(inputs.identifiers, raw_features)
        return model_inputs(raw_features, self.schema, properties, own_sales=options.own_sales)

    def _labels(self, predictions: ClassPredictions, options: Options) -> list[str]:
        choices = predictions.choices(self.schema.target, options.threshold)
        return [self.labels[choice] for choice in choices.tolist()]

    def _valuations(
        self, predictions: RegressionPredictions, grades: list[Grade] | None, options: Options
    ) -> list[Answer]:
        level, signature, nothing = options.level, self._signature, repeat(None)
        parts = (nothing if part is None else part.tolist() for part in predictions)
        return [
            {
                "prediction": estimate,
                "interval": None if low is None else {"low": low, "high": high, "level": level},
                "confidence": grade and {"score": score, "fsd": fsd, "grade": grade},
                "warnings": (),
                "model": signature,
            }
            for estimate, low, high, score, fsd, grade in zip(
                *parts, grades or nothing, strict=False
            )
        ]

    def _classifications(self, predictions: ClassPredictions, options: Options) -> list[Answer]:
        positive, labels = self.schema.target.positive, self._labels(predictions, options)
        return [
            {
                "prediction": label,
                "probabilities": dict(zip(self.labels, probabilities, strict=True)),
                "positive": positive,
                "threshold": options.threshold if positive else None,
                "warnings": (),
                "model": self._signature,
            }
            for label, probabilities in zip(labels, predictions.probabilities.tolist(), strict=True)
        ]

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.artifact.estimator, self.schema)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.artifact, self.schema)

    def _details(self, batch: BatchResult, row: int, options: Options) -> Answer:
        details: Answer = {}
        forward, predictions, target = batch.forward, batch.predictions, self.schema.target
        if options.explain and isinstance(predictions, ClassPredictions):
            output = 0 if target.positive else int(predictions.probabilities[row].argmax())
            label = target.positive or self.labels[output]
            details["explanation"] = self._reasons.of_label(forward, row, output, label)
        elif options.explain:
            estimate = float(predictions.monitored[row])
            details["explanation"] = self._reasons.of_estimate(forward, row, estimate)
        if options.comparables:
            found, weak = self._evidence.of(forward.inputs.take(np.array([row])), options)
            details |= found
            if weak:
                counts = len(found["comparables"]), options.comparables
                batch.warnings.setdefault(row, []).append(weak_comparables(target.name, *counts))
        return details


@lru_cache(maxsize=1 << 14)
def _iso_date(day: float) -> str:
    return date.fromordinal(int(day)).isoformat()
