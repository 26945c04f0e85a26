"""A fitted model, before it is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.evaluation.metrics import LEVEL
from valuer.inference.predictions import Predictions
from valuer.inference.tasks import task_of
from valuer.model.components.stretch import Stretch
from valuer.model.estimator import Estimator, ForwardPass
from valuer.model.intervals import Intervals
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Note


@dataclass(frozen=True)
class Fit:
    """`members` are whole estimators over the same features. The model is their weighted sum."""

    members: Mapping[str, Estimator]
    weights: Floats
    data: Dataset
    matrix: Floats  # The features of `data`, as they were fitted.
    refit: Callable[[Dataset], "Fit"]  # Quickly fits other rows, with the same choices.
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    yearly_drift: float = 0.0
    intervals: Intervals | None = None
    stretch: Stretch | None = None

    @cached_property
    def estimator(self) -> Estimator:
        """The weighted members as one estimator, and then any stretch."""
        blend = self._blend()
        return (
            replace(blend, components=(*blend.components, self.stretch)) if self.stretch else blend
        )

    def _blend(self) -> Estimator:
        """The members' linear terms are merged."""
        weighted = [(w, m) for w, m in zip(self.weights, self.members.values(), strict=True) if w]
        if len(weighted) == 1:
            return weighted[0][1]
        linears = [member.linear.scaled(weight) for weight, member in weighted]
        weights, base = sum(each.weights for each in linears), sum(each.base for each in linears)
        linear = replace(linears[0], weights=np.asarray(weights), base=np.asarray(base))
        others = (
            part.scaled(weight) for weight, member in weighted for part in member.components[1:]
        )
        return replace(weighted[0][1], components=(linear, *others))

    @property
    def is_linear(self) -> bool:
        """Whether the model is described in full by its coefficients."""
        return not {"coefficients", "labels"}.isdisjoint(self.details)

    def predict(self, data: Dataset) -> Predictions:
        """What a caller would see for these rows."""
        return self.predictions(self.estimator.run(data.inputs))

    def predictions(self, forward: ForwardPass) -> Predictions:
        """What a caller would see of a forward pass."""
        task = task_of(self.data.schema.target)
        made: Predictions = task.predict(forward, self.estimator.transform, self.intervals, LEVEL)
        return made

    def fitted(self) -> Predictions:
        """For the training rows, none of which is its own comparable. With no interval."""
        raw_predictions = self.estimator.raw_predictions(self.matrix)
        forward = ForwardPass(self.data.inputs, self.matrix, np.zeros((2, 0)), raw_predictions)
        return replace(self, intervals=None).predictions(forward)
