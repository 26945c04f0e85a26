"""Explains a prediction by how the property differs from a typical one of its kind."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.own_sales import OwnSales
from valuer.model.estimator import Estimator, ForwardPass
from valuer.model.explain.differences import Differences
from valuer.model.inputs import kind_slots
from valuer.schemas.fields import Schema


@dataclass(frozen=True)
class TypicalProperties:
    """Each array has a row for the whole market, and then one for each kind of property."""

    raw_features: Floats  # Each field's median or commonest level. A kind of few sales has row 0's.
    raw_predictions: Floats  # The mean over the places in which such properties were sold.


class Contributions(NamedTuple):
    """On the fitted scale."""

    base: float
    amounts: Floats  # One for each of the explainer's factors.


class Explainer:
    """The base is a typical property in an average place. `location` moves it to the subject's
    place, each other factor then gives it the subject's fields, and last comes the own sale."""

    def __init__(self, estimator: Estimator, schema: Schema, typical: TypicalProperties) -> None:
        self._schema, self._typical = schema, typical
        self._differences = Differences(estimator, schema)
        self._has_own_sales = OwnSales.tag in estimator.features.spans
        self.factors = self._differences.factors + [schema.own_sale_factor] * self._has_own_sales
        self._has_place = self.factors[0] == schema.location_factor

    def typical_for(self, raw_features: Floats) -> Floats:
        """The raw features that one row is compared with."""
        return np.asarray(self._typical.raw_features[self._slot(raw_features)])

    def contributions(self, forward: ForwardPass, row: int, output: int = 0) -> Contributions:
        """The parts of one of a batch's raw predictions."""
        subject = forward.inputs.take(np.array([row]))._replace(own_sales=False)
        given = subject.raw_features[0]
        of_place = self._differences.members[0, : len(given)] & self._has_place
        typical = np.where(of_place, given, self.typical_for(given))
        starts, steps = self._differences.between(
            subject._replace(raw_features=typical[None]), subject
        )
        base, amounts = float(starts[0, output]), steps[0, :, output]
        if self._has_own_sales:
            rest = forward.raw_predictions[row, output] - base - amounts.sum()
            amounts = np.r_[amounts, rest * (abs(rest) > 1e-12 * abs(base))]
        if self._has_place:
            average = float(self._typical.raw_predictions[self._slot(given), output])
            base, amounts[0] = average, base - average
        return Contributions(base, amounts)

    def _slot(self, raw_features: Floats) -> int:
        return int(kind_slots(raw_features[None], self._schema.strata_position)[0])


def in_target_units(parts: Contributions, estimator: Estimator, estimate: float) -> Contributions:
    """A regression's base and amounts. One multiplier makes them sum to the estimate."""
    base, total = float(estimator.transform.inverse(np.array([parts.base]))[0]), parts.amounts.sum()
    return Contributions(base, parts.amounts * ((estimate - base) / total if total else 1.0))
