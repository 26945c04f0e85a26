"""Finds the rows and predictions that are unlike what training saw, and warns of each."""

import math

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.jit import kernel
from valuer.base.text import format_number, join_truncated, quote
from valuer.inference.blanks import Blanks
from valuer.inference.predictions import Predictions, RegressionPredictions
from valuer.inference.warnings import (
    WarningDict,
    Warnings,
    no_street,
    own_sale_as_comparable,
    warning,
)
from valuer.model.artifact import Artifact
from valuer.model.blanks import without_street
from valuer.model.districts import levels_near, misplaced
from valuer.model.estimator import ForwardPass
from valuer.model.inputs import NO_PROPERTY, kind_slots
from valuer.model.market.market import Market
from valuer.model.market.properties import MIN_AGREEMENT
from valuer.model.market.spatial_index import arc_km
from valuer.schemas.fields import Field, Ratio, Schema, Sign
from valuer.schemas.outputs import WarningCode
from valuer.tables.cells import text_of

STALE_DAYS = 366
# Findings about a whole row. Any other is the position of a raw feature.
FAR, AT_CAP, IMPLAUSIBLE = -1, -2, -3
_LEAST_ESTIMATE: dict[Sign, float] = {"positive": 5e-324, "non_negative": 0.0, "any": -math.inf}


class WarningChecker:
    """Compares rows, and their predictions, with what training saw."""

    def __init__(self, schema: Schema, artifact: Artifact) -> None:
        self._schema, self._consistency = schema, artifact.consistency
        self._market = artifact.market
        self._described: list[Field | Ratio] = [*schema.fields, *schema.ratios]
        target, self._coordinates = schema.target, artifact.market.embedding.coordinates
        # An older model keeps its numbers, so a resale that it cannot recognise is only warned of.
        self._unrecognised = (
            artifact.market
            if artifact.properties and artifact.sales and not artifact.register
            else None
        )
        self._blanks = Blanks(schema, artifact)
        self._strata_position = schema.strata_position
        self._cap = math.inf if target.cap is None else target.cap
        self._limits = (
            np.array([self._valid_range(described) for described in self._described]),
            self._blanks.warned,
            _LEAST_ESTIMATE[target.sign],
            self._cap,
        )
        self._at_cap = warning(
            WarningCode.AT_CAP,
            target.name,
            f"Training values stop at {format_number(self._cap)}, and the answer or the top of its "
            "interval reaches that cap. Read the cap as 'this much or more'.",
        )

    def check(self, forward: ForwardPass, predictions: Predictions) -> Warnings:
        """The warnings of a batch, by row."""
        drawn: Warnings = {}
        raw_features, estimates = forward.inputs.raw_features, predictions.monitored
        highs = predictions.high if isinstance(predictions, RegressionPredictions) else None
        slots = kind_slots(raw_features, self._strata_position)
        highs = estimates if highs is None else highs
        findings = _findings(
            raw_features, slots, forward.nearest_km, estimates, highs, *self._limits
        )
        for row, finding in findings.tolist():
            if finding == AT_CAP:
                worded = self._at_cap
            elif finding == IMPLAUSIBLE:
                worded = self._implausible(float(estimates[row]))
            elif finding == FAR:
                worded = self._far(float(forward.nearest_km[0, row]))
            else:
                worded = self._unusual(self._described[finding], float(raw_features[row, finding]))
            drawn.setdefault(row, []).append(worded)
        for row in without_street(forward).tolist() if self._blanks.street_matters else ():
            drawn.setdefault(row, []).append(no_street(self._schema.address[0]))
        if self._consistency:
            for row, *fields in self._consistency.breaches(
                raw_features, self._coordinates
            ).tolist():
                drawn.setdefault(row, []).append(self._inconsistent(*fields))
        if self._consistency and len(districts := self._consistency.districts):
            for row, position in misplaced(districts, raw_features, self._market).tolist():
                worded = self._other_district(position, raw_features[row : row + 1])
                drawn.setdefault(row, []).append(worded)
        if self._unrecognised and not forward.nearest_km[0].all():
            for row in self._with_own_sale(forward, self._unrecognised).tolist():
                drawn.setdefault(row, []).append(own_sale_as_comparable(str(self._schema.id)))
        return drawn

    def _with_own_sale(self, forward: ForwardPass, market: Market) -> Ints:
        """The rows of no known property that lie on an earlier sale and have most of its fields."""
        inputs, fields = forward.inputs, self._schema.lasting
        rows = np.flatnonzero((forward.nearest_km[0] == 0) & (inputs.excluded[:, 0] == NO_PROPERTY))
        nearest = market.nearest_on_map(market.embed(inputs.take(rows)), 1).rows[:, 0]
        same = inputs.raw_features[rows][:, fields] == market.sales.raw_features[nearest][:, fields]
        is_earlier = market.days[nearest] <= inputs.days[rows]
        return np.asarray(rows[is_earlier & (same.mean(axis=1) >= MIN_AGREEMENT)])

    def _valid_range(self, described: Field | Ratio) -> tuple[float, float]:
        kind, schema = described.kind if isinstance(described, Field) else "number", self._schema
        if isinstance(described, Field) and kind == "category":
            is_detail = described.optional or len(schema.address) == 1
            # A home that has not sold before has a new address, or a new unit.
            return -math.inf if described.describes == "address" and is_detail else 0, math.inf
        if described.low is None or described.high is None:
            return -math.inf, math.inf
        if described.name == schema.date:
            return described.low, described.high + STALE_DAYS
        if kind == "date" or described.name in (schema.latitude, schema.longitude):
            return -math.inf, math.inf
        return described.low, described.high

    def _far(self, chord_km: float) -> WarningDict:
        message = (
            f"The nearest training row is {arc_km(chord_km):,.1f} km away, so the answer rests on "
            "no local evidence. Check the coordinates, or train on sales from this area."
        )
        return warning(WarningCode.FAR_FROM_DATA, str(self._schema.latitude), message)

    def _implausible(self, estimate: float) -> WarningDict:
        name = self._schema.target.name
        fault = f"above the cap of {format_number(self._cap)}" if estimate > 0 else "not above zero"
        message = (
            f"The estimate is {fault}, which no {quote(name)} in training was. "
            "Check the fields, and do not rely on it."
        )
        return warning(WarningCode.IMPLAUSIBLE, name, message)

    def _inconsistent(self, position: int, other: int) -> WarningDict:
        name = self._described[position].name
        fault = "never lay near these coordinates"
        if other >= 0:
            fault = f"was never greater than {quote(self._described[other].name)}"
        subject = f"this {quote(name)}" if other < 0 else quote(name)
        return warning(
            WarningCode.INCONSISTENT, name, f"In training, {subject} {fault}. Check both."
        )

    def _other_district(self, position: int, raw_features: Floats) -> WarningDict:
        field, nearest = self._schema.fields[position], np.array([[position, 1]])
        levels = levels_near(nearest, raw_features, self._market)[position]
        theirs = "".join(f" The nearest has {quote(text_of(field.decode(c)))}." for c in levels)
        message = (
            f"No sale near these coordinates has this {quote(field.name)}.{theirs} Check both."
        )
        return warning(WarningCode.INCONSISTENT, field.name, message)

    def _unusual(self, described: Field | Ratio, value: float) -> WarningDict:
        name = quote(described.name)
        if isinstance(described, Ratio):
            advice = f"Check {quote(described.numerator)} and {quote(described.denominator)}."
            return _out_of_range(described, value, f". {advice}")
        if math.isnan(value):
            stand_in = self._blanks.stand_in(described)
            message = f"{name} was left out and {stand_in}. Give it for a better answer."
            return warning(WarningCode.FILLED_IN, described.name, message)
        if described.kind == "category":
            known = join_truncated(map(quote, described.levels[:8]))
            message = f"Training never saw this {name}, so it counts as average. Known: {known}"
            ending = " and more." if len(described.levels) > 8 else "."
            return warning(WarningCode.UNKNOWN_CATEGORY, described.name, message + ending)
        if described.kind == "date":
            return _unusual_date(described, value)
        unit = f", in {described.unit}" if described.unit else ""
        advice = described.hint or "Check the value and its unit."
        return _out_of_range(described, value, f"{unit}. {advice}")


def _unusual_date(field: Field, day: float) -> WarningDict:
    name, first, last = quote(field.name), field.low or day, field.high or day
    if day < first:
        message = (
            f"{name} is before the first sale in training, on {field.decode(first)}. Check it."
        )
        return warning(WarningCode.OUT_OF_RANGE, field.name, message)
    message = f"{name} is over a year after the last sale in training, on {field.decode(last)}."
    return warning(WarningCode.STALE_MODEL, field.name, f"{message} Retrain.")


def _out_of_range(described: Field | Ratio, value: float, ending: str) -> WarningDict:
    seen = f"{format_number(described.low or 0)} to {format_number(described.high or 0)}"
    message = f"{quote(described.name)} is {format_number(value)}, but training saw {seen}{ending}"
    return warning(WarningCode.OUT_OF_RANGE, described.name, message)


@kernel
def _findings(
    raw_features: Floats,
    slots: Ints,
    nearest_km: Floats,
    estimates: Floats,
    highs: Floats,
    ranges: Floats,
    warned_blanks: Bools,
    least: float,
    cap: float,
) -> Ints:
    findings, count = np.empty((len(raw_features) * (len(ranges) + 3), 2), np.int64), 0
    for row in range(len(raw_features)):
        for finding in range(IMPLAUSIBLE, len(ranges)):
            if finding == IMPLAUSIBLE:
                applies = not least <= estimates[row] <= cap
            elif finding == AT_CAP:
                applies = highs[row] >= cap
            elif finding == FAR:
                applies = nearest_km[1, row] < nearest_km[0, row] < np.inf
            elif math.isnan(raw_features[row, finding]):
                applies = warned_blanks[slots[row], finding]
            else:
                applies = not ranges[finding, 0] <= raw_features[row, finding] <= ranges[finding, 1]
            if applies:
                findings[count, 0], findings[count, 1] = row, finding
                count += 1
    return findings[:count]
