"""Decides which answers draw a warning, and words it."""

import math

import numpy as np

from valuer.arrays import Flags, Floats, Ints, kernel
from valuer.errors import listing, quote
from valuer.model.atlas import Atlas, arc_km
from valuer.schema import Field, Ratio, Schema
from valuer.wording import figure

Caution = dict[str, str]

CODES = (
    "out_of_range",
    "far_from_data",
    "unknown_category",
    "unknown_field",
    "filled_in",
    "at_cap",
    "stale_model",
    "no_interval",
)
STALE_DAYS = 366
FAR, AT_CAP = -1, -2  # Findings about a whole row. Any other is the position of a quantity.


def caution(code: str, field: str, message: str) -> Caution:
    return {"code": code, "field": field, "message": message}


def unknown_field(name: str, meant: str | None) -> Caution:
    advice = f"Did you mean {quote(meant)}?" if meant else "Leave it out."
    return caution("unknown_field", name, f"{quote(name)} is not a field and was ignored. {advice}")


def no_interval(target: str, level: float) -> Caution:
    message = (
        f"Training had too few rows to promise {level:.0%} coverage. "
        "Ask for a lower level, or train on more rows."
    )
    return caution("no_interval", target, message)


class Screen:
    """Compares rows, and their answers, with what training saw."""

    def __init__(self, schema: Schema, atlas: Atlas | None) -> None:
        self._schema = schema
        self._quantities: list[Field | Ratio] = [*schema.fields, *schema.ratios]
        self._ranges = np.array([self._quiet_range(quantity) for quantity in self._quantities])
        self._required = np.array(
            [isinstance(q, Field) and not q.optional for q in self._quantities]
        )
        self._reach = atlas.reach if atlas else math.inf
        target = schema.target
        self._cap = math.inf if target.cap is None or target.labels else target.cap
        self._at_cap = caution(
            "at_cap",
            target.name,
            f"Training values stop at {figure(self._cap)}, and the answer or the top of its "
            "interval reaches that cap. Read the cap as 'this much or more'.",
        )

    def cautions(
        self, quantities: Floats, chords: Floats, answers: Floats
    ) -> dict[int, list[Caution]]:
        """The warnings of each row that has any. The last of a row's `answers` is its highest."""
        found: dict[int, list[Caution]] = {}
        limits = self._ranges, self._required, self._reach, self._cap
        for row, finding in _screen(quantities, chords, answers, *limits).tolist():
            if finding == AT_CAP:
                worded = self._at_cap
            elif finding == FAR:
                worded = self._far(float(chords[row, 0]))
            else:
                worded = self._odd(self._quantities[finding], float(quantities[row, finding]))
            found.setdefault(row, []).append(worded)
        return found

    def _quiet_range(self, quantity: Field | Ratio) -> tuple[float, float]:
        kind = quantity.kind if isinstance(quantity, Field) else "number"
        if kind == "category":
            return 0, math.inf
        if quantity.low is None or quantity.high is None:
            return -math.inf, math.inf
        if quantity.name == self._schema.date:
            return -math.inf, quantity.high + STALE_DAYS
        if kind == "date" or quantity.name in (self._schema.latitude, self._schema.longitude):
            return -math.inf, math.inf
        return quantity.low, quantity.high

    def _far(self, chord: float) -> Caution:
        message = (
            f"The nearest training row is {arc_km(chord):,.1f} km away, so the answer rests on no "
            "local evidence. Check the coordinates, or train on sales from this area."
        )
        return caution("far_from_data", str(self._schema.latitude), message)

    def _odd(self, quantity: Field | Ratio, value: float) -> Caution:
        name = quote(quantity.name)
        if isinstance(quantity, Ratio):
            advice = f"Check {quote(quantity.numerator)} and {quote(quantity.denominator)}."
            return _out_of_range(quantity, value, f". {advice}")
        if math.isnan(value):
            message = f"{name} was left out and a typical value used. Give it for a better answer."
            return caution("filled_in", quantity.name, message)
        if quantity.kind == "category":
            known = listing(map(quote, quantity.levels[:8]))
            message = f"Training never saw this {name}, so it counts as average. Known: {known}"
            ending = " and more." if len(quantity.levels) > 8 else "."
            return caution("unknown_category", quantity.name, message + ending)
        if quantity.kind == "date":
            last = quantity.spell(quantity.high or value)
            message = f"{name} is over a year after the last sale in training, on {last}. Retrain."
            return caution("stale_model", quantity.name, message)
        unit = f", in {quantity.unit}" if quantity.unit else ""
        advice = quantity.hint or "Check the value and its unit."
        return _out_of_range(quantity, value, f"{unit}. {advice}")


def _out_of_range(quantity: Field | Ratio, value: float, ending: str) -> Caution:
    seen = f"{figure(quantity.low or 0)} to {figure(quantity.high or 0)}"
    message = f"{quote(quantity.name)} is {figure(value)}, but training saw {seen}{ending}"
    return caution("out_of_range", quantity.name, message)


@kernel
def _screen(
    quantities: Floats,
    chords: Floats,
    answers: Floats,
    ranges: Floats,
    required: Flags,
    reach: float,
    cap: float,
) -> Ints:
    findings, count = np.empty((len(quantities) * (len(ranges) + 2), 2), np.int64), 0
    for row in range(len(quantities)):
        for finding in range(AT_CAP, len(ranges)):
            if finding == AT_CAP:
                found = answers[row, -1] >= cap
            elif finding == FAR:
                found = reach < chords[row, 0] < np.inf
            elif math.isnan(quantities[row, finding]):
                found = required[finding]
            else:
                found = not ranges[finding, 0] <= quantities[row, finding] <= ranges[finding, 1]
            if found:
                findings[count, 0], findings[count, 1] = row, finding
                count += 1
    return findings[:count]
