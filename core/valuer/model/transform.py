"""The target's transform (log, square root or none), and the softmax for classifiers."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.jit import kernel

TransformName = Literal["plain", "sqrt", "log"]

_POWERS = {"plain": 1.0, "sqrt": 0.5, "log": 0.0}
_MAX_EXPONENT = 300.0


@dataclass(frozen=True)
class TargetTransform:
    """Maps the target to the scale on which it is fitted, and back within `floor` and `cap`."""

    name: TransformName = "plain"
    floor: float = -math.inf
    cap: float = math.inf

    @property
    def power(self) -> float:
        """The exponent of the transform, where 0 stands for the logarithm."""
        return _POWERS[self.name]

    def forward(self, target: Floats) -> Floats:
        """Take values of the target to the fitted scale."""
        return np.log(target) if self.name == "log" else target**self.power

    def inverse(self, raw_predictions: Floats) -> Floats:
        """Take a vector on the fitted scale back to the target's units."""
        return _inverse(np.ascontiguousarray(raw_predictions), self.power, self.floor, self.cap)


@kernel
def _inverse(raw_predictions: Floats, power: float, floor: float, cap: float) -> Floats:
    restored = np.empty(len(raw_predictions))
    for row in range(len(raw_predictions)):
        value = raw_predictions[row]
        if power == 0.0:
            value = math.exp(min(value, _MAX_EXPONENT))
        elif power == 0.5:
            value *= max(value, 0.0)
        restored[row] = min(max(value, floor), cap)
    return restored


@kernel
def class_probabilities(raw_predictions: Floats, positive: int) -> Floats:
    """Each class's probability. A lone output is the log-odds of class `positive` of two."""
    probabilities = np.zeros((len(raw_predictions), max(raw_predictions.shape[1], 2)))
    for row in range(len(raw_predictions)):
        logits, greatest, total = probabilities[row], -np.inf, 0.0
        for label in range(raw_predictions.shape[1]):
            logits[positive if raw_predictions.shape[1] == 1 else label] = raw_predictions[
                row, label
            ]
        for label in range(len(logits)):
            greatest = max(greatest, logits[label])
        for label in range(len(logits)):
            logits[label] = math.exp(logits[label] - greatest)
            total += logits[label]
        for label in range(len(logits)):
            logits[label] /= total
    return probabilities
