"""A fitted model as the sum of its components, over one matrix of features."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.components.linear import Linear
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.inputs import ModelInputs
from valuer.model.transform import TargetTransform


class Component(Protocol):
    """One part of the sum. docs/architecture.md says how to add a new kind."""

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Add this component's output for each row of `features`, in place."""

    def scaled(self, weight: float) -> Self:
        """A copy whose output is `weight` times as large."""

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """A base and one amount per feature group, which sum to the output for this row.

        `groups` holds the group number of each feature. Only models of formats 1 and 2 ask this.
        """


class ForwardPass(NamedTuple):
    """What was computed for a batch of rows. `raw_predictions` are on the fitted scale."""

    inputs: ModelInputs
    features: Floats
    # Two rows: the distance to the nearest training row, and the distance past which that is far.
    # Both are inf with no coordinates.
    nearest_km: Floats
    raw_predictions: Floats


@dataclass(frozen=True)
class Estimator:
    features: FeaturePipeline
    components: tuple[Component, ...]  # The first is always the linear terms.
    transform: TargetTransform = field(default_factory=TargetTransform)

    @cached_property
    def linear(self) -> Linear:
        """The linear terms."""
        first = self.components[0]
        assert isinstance(first, Linear)
        return first

    def run(self, inputs: ModelInputs) -> ForwardPass:
        """Compute the features of some rows, and their raw predictions."""
        features, nearest_km = self.features.compute(inputs)
        return ForwardPass(inputs, features, nearest_km, self.raw_predictions(features))

    def raw_predictions(self, features: Floats) -> Floats:
        """The sum of the components: a row per row of `features`, and a column per output."""
        totals = np.zeros((len(features), len(self.linear.base)))
        for component in self.components:
            component.add_to(totals, features)
        return totals
