"""The one path from values to answers. Every route, command and function goes through it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import iso_date, join_truncated, quote
from valuer.errors import InputError, UnknownModelError, option_error
from valuer.inference.directory import Directory
from valuer.inference.evidence import Evidence
from valuer.inference.inputs import Inputs, RowChecker
from valuer.inference.predictions import Predictions, RegressionPredictions
from valuer.inference.reasons import Reasons
from valuer.inference.resolve import Resolver
from valuer.inference.subjects import Subjects, as_inputs
from valuer.inference.tasks import Answer, task_of
from valuer.inference.warning_checker import WarningChecker
from valuer.inference.warnings import (
    LOW_GRADE_CODES,
    Warnings,
    no_interval,
)
from valuer.model.artifact import Artifact
from valuer.model.components.trees import MANY_ROWS
from valuer.model.estimator import ForwardPass
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import ModelInputs, model_inputs
from valuer.model.market.streets import street_codes
from valuer.schemas.manifest import Manifest
from valuer.schemas.options import SALE_LISTS, Options
from valuer.schemas.results import Grade, PriceIndex
from valuer.tables.table import name_key


class BatchResult(NamedTuple):
    """A batch's answers as arrays. `details` holds each row's explanation and comparables."""

    forward: ForwardPass
    predictions: Predictions
    warnings: Warnings
    details: list[Answer]
    subjects: Subjects | None
    as_recorded: Floats | None  # The estimate of each of the subjects by its record.
    grade_limits: dict[int, Grade]  # By row, where the fields contradict the record.

    @property
    def codes(self) -> list[str]:
        """The code of every warning in the batch."""
        return [warning["code"] for drawn in self.warnings.values() for warning in drawn]

    def grades(self) -> list[Grade] | None:
        """Each row's grade, which some warnings lower. None if there are no grades."""
        if grades := self.predictions.grades():
            for row, limit in self.grade_limits.items():
                grades[row] = "low" if grades[row] == "low" else limit
            for row, drawn in self.warnings.items():
                if any(warning["code"] in LOW_GRADE_CODES for warning in drawn):
                    grades[row] = "low"
        return grades


class Predictor:
    """One version of a model, ready to answer."""

    def __init__(self, name: str, version: int, manifest: Manifest, artifact: Artifact) -> None:
        self.name, self.version, self.manifest, self.artifact = name, version, manifest, artifact
        self.schema = schema = manifest.schema_
        self.task = task_of(schema.target)
        self._ratios = ratio_positions(schema)
        self._warning_checker = WarningChecker(schema, artifact)
        self.directory = Directory(
            name, schema, artifact.sales, artifact.properties, artifact.register
        )
        self.resolver = Resolver(self.directory)
        self._row_checker = RowChecker(schema, self.resolver)
        self._signature = {"name": name, "version": version}

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.name, self.version, self.manifest, self.artifact)

    def check_rows(self, rows: Sequence[Any], options: Options, *, numbered: bool = True) -> Inputs:
        """Validate rows given as dicts and fill them from their records, or raise InputError."""
        return self._row_checker.check(rows, options, numbered=numbered)

    def predict_arrays(self, inputs: Inputs, options: Options) -> BatchResult:
        """Predict validated rows."""
        self.check_options(options)
        artifact, estimator, target = self.artifact, self.artifact.estimator, self.schema.target
        forward = estimator.run(self._model_inputs(inputs, options))
        predictions = self.task.predict(
            forward, estimator.transform, artifact.intervals, options.level
        )
        warnings = self._warning_checker.check(forward, predictions)
        if isinstance(predictions, RegressionPredictions) and predictions.low is None:
            for row in range(len(inputs.values)):
                warnings.setdefault(row, []).append(no_interval(target.name, options.level))
        for row, drawn in inputs.warnings.items():
            warnings.setdefault(row, []).extend(drawn)
        as_recorded, limits = None, dict[int, Grade]()
        if subjects := inputs.subjects:
            as_recorded = self._as_recorded(forward.inputs, subjects, predictions)
            contradictions = subjects.contradictions(
                self.schema, predictions.monitored, as_recorded
            )
            for row, (worded, limits[row]) in contradictions.items():
                warnings.setdefault(row, []).append(worded)
        batch = BatchResult(forward, predictions, warnings, [], subjects, as_recorded, limits)
        for row in range(len(inputs.values) if options.detailed else 0):
            batch.details.append(self._details(batch, row, options))
        return batch

    def answers(self, inputs: Inputs, batch: BatchResult, options: Options) -> list[Answer]:
        """A batch's results as JSON has them."""
        results = self.task.answers(batch.predictions, batch.grades(), options, self._signature)
        if self.schema.date:
            for result, day in zip(results, self.valuation_dates(batch), strict=True):
                result["as_of"] = day
        for row, drawn in batch.warnings.items():
            results[row]["warnings"] = drawn
        for row, identifier in inputs.echoed.items():
            results[row]["id"] = identifier
        if subjects := batch.subjects:
            described = subjects.described(self.directory.records, inputs.values, batch.as_recorded)
            for row, subject in zip(subjects.rows.tolist(), described, strict=True):
                results[row]["subject"] = subject
        for result, details in zip(results, batch.details, strict=False):
            result |= details
        return results

    def predict_rows(
        self, rows: Sequence[Any], options: Options, *, numbered: bool = True
    ) -> list[Answer]:
        """Validate rows given as dicts, and answer each."""
        inputs = self.check_rows(rows, options, numbered=numbered)
        return self.answers(inputs, self.predict_arrays(inputs, options), options)

    def columns(self, batch: BatchResult, options: Options) -> dict[str, list[Any]]:
        """A batch's results as the columns of `valuer.schemas.outputs`, all but `error`."""
        count = len(batch.forward.features)
        columns = self.task.columns(batch.predictions, batch.grades(), options)
        columns["model_version"] = [self.version] * count
        columns["warnings"] = [None] * count
        for row, drawn in batch.warnings.items():
            columns["warnings"][row] = " | ".join([f"{w['code']}: {w['message']}" for w in drawn])
        if self.schema.date:
            columns["as_of"] = self.valuation_dates(batch)
        columns["matched_by"] = (
            batch.subjects.matched_by_row(count) if batch.subjects else [None] * count
        )
        details = ["explanation"] * options.explain
        details += self.task.evidence_columns if options.shown else ()
        details += ["selection"] * bool(options.exclude_sales or options.include_sales)
        return columns | {name: [row[name] for row in batch.details] for name in details}

    def valuation_dates(self, batch: BatchResult) -> list[str]:
        """Each row's valuation date, in ISO form."""
        return list(map(iso_date, batch.forward.inputs.days.tolist()))

    def drift_counts(self, batch: BatchResult) -> Ints:
        """A batch's rows, counted in the bins of the drift baseline. The market's own rise or fall
        is no drift, so it is taken out of the answers."""
        inputs, answers = batch.forward.inputs, batch.predictions.monitored
        if index := self.artifact.price_index:
            answers = index.deflated(answers, inputs.days)
        return self.artifact.drift_baseline.bins(inputs.raw_features, answers)

    def index(self, by: str | None = None) -> PriceIndex:
        """The price index, with the groups of the field `by`; or an error that says why not."""
        if index := self.artifact.price_index:
            fields = self.schema.fields
            groupings = {fields[p].name: (fields[p], each) for p, each in index.groupings.items()}
            named = [
                pair for name, pair in groupings.items() if name_key(name) == name_key(by or "")
            ]
            if by is None or named:
                return index.published(None if by is None else groupings.get(by, named[0]))
            advice = f"Use {join_truncated(map(quote, groupings), 10, ' or ')}"
            if not groupings:
                advice = "It has no kinds or districts" if index.moves else "Train it again"
            message = f"[[by]]: {self.name} has no index by {quote(by)}. {advice}."
            raise option_error("by", message)
        if not self.schema.date:
            why = "its table had no sale dates"
        elif not self.schema.target.is_price:
            why = "its target is not a price"
        else:
            why = "it was stored by an earlier release. Train it again"
        raise UnknownModelError(f"{self.name} has no price index: {why}.")

    def warm_up(self) -> None:
        """Run every kernel once, so that no caller waits for one to load and a fault shows now."""
        options = Options(level=0.5, explain=True, comparables=int(bool(self.artifact.sales)))
        batch = self.predict_arrays(self.check_rows([self.schema.example], options), options)
        self.artifact.estimator.raw_predictions(batch.forward.features.repeat(MANY_ROWS, axis=0))
        self.drift_counts(batch)
        self.resolver.warm_up()
        if not np.isfinite(batch.predictions.monitored).all():
            raise InputError("the model's answer to its own example is not a finite number")

    def check_options(self, options: Options) -> None:
        """Refuse an option that this model cannot honour."""
        if options.shown and not self.artifact.sales:
            option = next(name for name in ("comparables", *SALE_LISTS) if getattr(options, name))
            self._refuse(option, "is private and shows no single sale", "private_model")
        if options.exclude_sales or options.include_sales:
            self._evidence.chooser.chosen(options)
        if options.as_of and not self.schema.date:
            self._refuse("as_of", "was trained without sale dates")
        if options.max_age_days is not None and not self.schema.date:
            self._refuse("max_age_days", "was trained without sale dates")
        if options.max_km is not None and not self.schema.coordinates:
            self._refuse("max_km", "was trained without coordinates")

    def _refuse(self, option: str, why: str, kind: str = "value_error") -> None:
        message = f"{self.name} {why}: leave out [[{option}]]"
        raise option_error(option, message, kind)

    def _model_inputs(self, inputs: Inputs, options: Options) -> ModelInputs:
        raw_features, streets = with_ratios(inputs.values, self._ratios), None
        if self.schema.located_by_street:
            names = self.directory.recorded_names(inputs.names, inputs.subjects)
            streets = street_codes(names.addresses)
        if options.as_of:
            raw_features[:, self.schema.date_position] = options.as_of.toordinal()
        return model_inputs(
            raw_features, self.schema, inputs.properties, streets, own_sales=options.own_sales
        )

    def _as_recorded(
        self, inputs: ModelInputs, subjects: Subjects, predictions: Predictions
    ) -> Floats | None:
        """Each subject's estimate with its record's fields, or NaN if the record is not used."""
        if not isinstance(predictions, RegressionPredictions):
            return None
        known = subjects.used & ~np.isnan(subjects.recorded).all(axis=1)
        estimates = np.where(known, predictions.estimate[subjects.rows], np.nan)
        if (changed := known & subjects.differs.any(axis=1)).any():
            given, estimator = inputs.take(subjects.rows[changed]), self.artifact.estimator
            recorded = as_inputs(self.schema, subjects.recorded[changed])
            values = given.raw_features[:, : len(self.schema.fields)]
            values = np.where(subjects.differs[changed], recorded, values)
            forward = estimator.run(given._replace(raw_features=with_ratios(values, self._ratios)))
            estimates[changed] = estimator.transform.inverse(forward.raw_predictions[:, 0])
        return estimates

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.artifact, self.schema)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.artifact, self.schema)

    def _details(self, batch: BatchResult, row: int, options: Options) -> Answer:
        details: Answer = {}
        forward = batch.forward
        if options.explain:
            details["explanation"] = self.task.explain(
                self._reasons, forward, batch.predictions, row
            )
        if options.shown:
            evidence, warnings = self._evidence.of(forward.inputs.take(np.array([row])), options)
            details |= evidence
            if warnings:
                batch.warnings.setdefault(row, []).extend(warnings)
        return details
