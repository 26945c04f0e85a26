"""An answer's explanation, with each factor's part put in words."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import join_truncated
from valuer.model.artifact import Artifact
from valuer.model.blocks.own_sales import HAS_OWN_SALE
from valuer.model.estimator import ForwardPass
from valuer.model.explain.older_formats import ComponentExplainer
from valuer.model.explain.typical import Explainer, in_target_units
from valuer.schemas.display import format_amount, format_value
from valuer.schemas.fields import Field, Schema

Value = float | str | None


class Described(NamedTuple):
    """A factor's value, the one that it is compared with, and the subject of a sentence on it."""

    value: Value
    typical: Value
    subject: str


class Reasons:
    def __init__(self, artifact: Artifact, schema: Schema) -> None:
        self._estimator, self._schema = artifact.estimator, schema
        self._explainer: Explainer | ComponentExplainer = (
            Explainer(artifact.estimator, schema, artifact.typical)
            if artifact.typical
            else ComponentExplainer(artifact.estimator)
        )
        self._has_own_sale = artifact.estimator.features.position(HAS_OWN_SALE)
        self._ratios = {r.name: p for p, r in enumerate(schema.ratios, len(schema.fields))}

    def of_estimate(self, forward: ForwardPass, row: int, estimate: float) -> dict[str, Any]:
        """One row's explanation, with amounts in the target's units."""
        parts = self._explainer.contributions(forward, row)
        base, amounts = in_target_units(parts, self._estimator, estimate)
        unit = self._schema.target.unit

        def effect(amount: float) -> str:
            if abs(amount) < 1e-4 * abs(estimate):
                return "makes no difference"
            return f"{'adds' if amount > 0 else 'takes off'} {format_amount(abs(amount), unit)}"

        listed = self._listed(forward, row, amounts, effect)
        return {"base": base, "unit": "target", "contributions": listed}

    def of_label(self, forward: ForwardPass, row: int, output: int, label: str) -> dict[str, Any]:
        """One row's explanation, with amounts in the log-odds of one output."""
        base, amounts = self._explainer.contributions(forward, row, output)

        def effect(amount: float) -> str:
            if not amount:
                return "makes no difference"
            times = format_amount(math.exp(min(abs(amount), 700)), None)
            return f"{'multiplies' if amount > 0 else 'divides'} the odds of {label} by {times}"

        listed = self._listed(forward, row, amounts, effect)
        return {"base": base, "unit": "log_odds", "label": label, "contributions": listed}

    def _listed(
        self, forward: ForwardPass, row: int, amounts: Floats, effect: Callable[[float], str]
    ) -> list[dict[str, Any]]:
        """The contributions, largest first."""
        listed, values, typicals = [], forward.inputs.raw_features[row].copy(), None
        if isinstance(self._explainer, Explainer):
            typicals = self._explainer.typical_for(values).tolist()
        if (position := self._schema.date_position) is not None:
            values[position] = forward.inputs.days[row]
        for slot in np.argsort(-np.abs(amounts), kind="stable").tolist():
            factor, amount = self._explainer.factors[slot], float(amounts[slot])
            if not (described := self._describe(factor, values.tolist(), typicals)):
                used = forward.features[row, self._has_own_sale]
                own = "Its own earlier sale" if used else "Having no earlier sale to go by"
                described = Described(None, None, own)
            value, typical, subject = described
            text = f"{subject[0].upper()}{subject[1:]} {effect(amount)}."
            worded = {"value": value, "typical": typical, "text": text}
            listed.append({"factor": factor, "amount": amount, **worded})
        return listed

    def _describe(
        self, factor: str, values: list[float], typicals: list[float] | None
    ) -> Described | None:
        """None for the own sale. An older model has no `typicals`, but only those of its fields."""
        schema = self._schema
        if (position := self._ratios.get(factor)) is not None:
            return _describe_ratio(
                factor, values[position], typicals[position] if typicals else math.nan
            )
        if factor == schema.location_factor:
            return Described(None, None, "The location")
        if factor not in schema.positions:
            return None
        members = [schema.fields[schema.positions[factor]]]
        members += [field for field in schema.fields if field.factor == factor]
        first, *others = (self._describe_field(field, values, typicals) for field in members)
        if not typicals:
            alike = join_truncated((field.title for field in members[1:]), 3)
            together = f" together with {alike}," * bool(alike and first.value is not None)
            return first._replace(subject=first.subject + together)
        if not (differing := [other for other in others if other.value != other.typical]):
            return first
        alike = " and ".join(other.subject for other in differing[:3])
        if first.value == first.typical:  # The amount is all theirs.
            return Described(None, None, alike)
        return first._replace(subject=f"{first.subject} together with {alike}")

    def _describe_field(
        self, field: Field, values: list[float], typicals: list[float] | None
    ) -> Described:
        schema, position = self._schema, self._schema.positions[field.name]
        value = field.decode(values[position])
        typical = field.decode(typicals[position]) if typicals else field.typical
        if field.name == schema.date:
            return Described(value, typical, f"The market on {value}, against that of {typical},")
        if value is None:
            is_usual = typicals and math.isnan(typicals[position]) and math.isnan(values[position])
            return Described(
                None, typical, f"{field.title}, {'blank as is usual' if is_usual else 'not known'},"
            )
        kind = schema.strata_position
        of_kind = bool(typicals and schema.strata and typicals[kind] == values[kind])
        unit = f" {'× ' * field.unit[0].isdigit()}{field.unit}" if field.unit else ""
        shown, usual = (format_value(field, each) for each in (value, typical))
        against = "which is typical" if shown == usual else f"against a typical {usual}"
        against = "where a blank is usual" if typical is None else against
        against += " for its kind" * of_kind
        if of_kind and position == kind:
            against = "the kind that it is compared with"
        joint = " of " if field.kind == "number" else ": "
        return Described(value, typical, f"{field.title}{joint}{shown}{unit}, {against},")


def _describe_ratio(name: str, ratio: float, typical: float) -> Described:
    usual = None if math.isnan(typical) else typical
    if math.isnan(ratio):
        return Described(None, usual, f"{name}, not known,")
    against = "" if usual is None else f", against a typical {format_amount(usual, None)},"
    return Described(ratio, usual, f"{name} of {format_amount(ratio, None)}{against}")
