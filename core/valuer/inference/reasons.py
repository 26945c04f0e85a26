"""An answer's explanation, with each factor's part put in words."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import join_truncated
from valuer.model.blocks.own_sales import HAS_OWN_SALE
from valuer.model.estimator import Estimator, ForwardPass
from valuer.model.explain.contributions import Explainer
from valuer.schemas.display import format_amount, format_value
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema


class Reasons:
    def __init__(self, estimator: Estimator, schema: Schema) -> None:
        self._explainer, self._schema = Explainer(estimator), schema
        self._has_own_sale = estimator.features.position(HAS_OWN_SALE)
        self._ratios = {ratio.name: slot for slot, ratio in enumerate(schema.ratios)}

    def of_estimate(self, forward: ForwardPass, row: int, estimate: float) -> dict[str, Any]:
        """One row's explanation, with amounts in the target's units."""
        base, amounts = self._explainer.in_target_units(forward.features[row], estimate)
        unit = self._schema.target.unit

        def effect(amount: float) -> str:
            if abs(amount) < 1e-4 * abs(estimate):
                return "makes no difference"
            return f"{'adds' if amount > 0 else 'takes off'} {format_amount(abs(amount), unit)}"

        listed = self._listed(forward, row, amounts, effect)
        return {"base": base, "unit": "target", "contributions": listed}

    def of_label(self, forward: ForwardPass, row: int, output: int, label: str) -> dict[str, Any]:
        """One row's explanation, with amounts in the log-odds of one output."""
        base, amounts = self._explainer.contributions(forward.features[row], output)

        def effect(amount: float) -> str:
            times = format_amount(math.exp(min(abs(amount), 700)), None)
            return f"{'multiplies' if amount > 0 else 'divides'} the odds of {label} by {times}"

        listed = self._listed(forward, row, amounts, effect)
        return {"base": base, "unit": "log_odds", "label": label, "contributions": listed}

    def _listed(
        self, forward: ForwardPass, row: int, amounts: Floats, effect: Callable[[float], str]
    ) -> list[dict[str, Any]]:
        """The contributions, largest first."""
        listed = []
        for slot in np.argsort(-np.abs(amounts), kind="stable").tolist():
            factor, amount = self._explainer.factors[slot], float(amounts[slot])
            value, typical, subject = self._describe(factor, forward, row)
            text = f"{subject[0].upper()}{subject[1:]} {effect(amount)}."
            described = {"value": value, "typical": typical, "text": text}
            listed.append({"factor": factor, "amount": amount, **described})
        return listed

    def _describe(
        self, factor: str, forward: ForwardPass, row: int
    ) -> tuple[float | str | None, float | str | None, str]:
        """A factor's value, its typical value, and the subject of a sentence about it."""
        schema, values = self._schema, forward.inputs.raw_features[row].tolist()
        if factor in self._ratios:
            ratio = values[len(schema.fields) + self._ratios[factor]]
            if math.isnan(ratio):
                return None, None, f"{factor}, not known,"
            return ratio, None, f"{factor} of {format_amount(ratio, None)}"
        if factor == schema.location_factor:
            return None, None, "The location"
        if factor not in schema.positions:
            used = forward.features[row, self._has_own_sale]
            return None, None, "Its own earlier sale" if used else "Having no earlier sale to go by"
        field = schema.fields[schema.positions[factor]]
        if factor == schema.date:
            when = field.decode(forward.inputs.days[row])
            return when, field.typical, f"The market on {when}, against that of {field.typical},"
        number = values[schema.positions[factor]]
        unknown = field.kind == "category" and number == UNKNOWN_LEVEL
        if unknown or (value := field.decode(number)) is None:
            return None, field.typical, f"{field.title}, not known,"
        unit = f" {'× ' * field.unit[0].isdigit()}{field.unit}" if field.unit else ""
        shown, usual = (format_value(field, each) for each in (value, field.typical))
        against = "which is typical" if shown == usual else f"against a typical {usual}"
        joint = " of " if field.kind == "number" else ": "
        alike = join_truncated((f.title for f in schema.fields if f.factor == factor), 3)
        subject = f"{field.title}{joint}{shown}{unit}, {against},"
        return value, field.typical, f"{subject} together with {alike}," if alike else subject
