"""The scale on which a target is fitted, and the way back from scores to answers."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from valuer.arrays import Floats, kernel

ScaleName = Literal["plain", "sqrt", "log"]

_POWERS = {"plain": 1.0, "sqrt": 0.5, "log": 0.0}
_LARGEST_EXPONENT = 300.0


@dataclass(frozen=True)
class Scale:
    """Answers are held within `floor` and `cap`."""

    name: ScaleName = "plain"
    floor: float = -math.inf
    cap: float = math.inf

    def scores(self, target: Floats) -> Floats:
        return np.log(target) if self.name == "log" else target ** _POWERS[self.name]

    def answers(self, scores: Floats) -> Floats:
        """Take a matrix of scores back to the target's units."""
        return _restore(scores, _POWERS[self.name], self.floor, self.cap)


@kernel
def _restore(scores: Floats, power: float, floor: float, cap: float) -> Floats:
    answers = np.empty(scores.shape)
    for row in range(len(scores)):
        for column in range(scores.shape[1]):
            value = scores[row, column]
            if power == 0.0:
                value = math.exp(min(value, _LARGEST_EXPONENT))
            elif power == 0.5:
                value *= max(value, 0.0)
            answers[row, column] = min(max(value, floor), cap)
    return answers


@kernel
def probabilities(scores: Floats, positive: int) -> Floats:
    """Each class's probability. A lone score is the log-odds of class `positive` of two."""
    chances = np.zeros((len(scores), max(scores.shape[1], 2)))
    for row in range(len(scores)):
        logits, greatest, total = chances[row], -np.inf, 0.0
        for label in range(scores.shape[1]):
            logits[positive if scores.shape[1] == 1 else label] = scores[row, label]
        for label in range(len(logits)):
            greatest = max(greatest, logits[label])
        for label in range(len(logits)):
            logits[label] = math.exp(logits[label] - greatest)
            total += logits[label]
        for label in range(len(logits)):
            logits[label] /= total
    return chances
