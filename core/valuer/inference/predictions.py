"""The numbers that a caller sees, with one object a batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.schemas.fields import Target
from valuer.schemas.results import Grade

GRADE_LIMITS = (0.13, 0.20)  # The greatest fsd of a high grade and of a medium one.


class RegressionPredictions(NamedTuple):
    """The bounds are None where the level cannot be promised. So are `confidence` and `fsd`, which
    also need a positive target."""

    estimate: Floats
    low: Floats | None = None
    high: Floats | None = None
    confidence: Floats | None = None
    fsd: Floats | None = None

    @property
    def monitored(self) -> Floats:
        """The number whose drift is followed."""
        return self.estimate

    def grades(self) -> list[Grade] | None:
        """Each row's grade by its fsd alone, if it has one."""
        if self.fsd is None:
            return None
        high, medium = GRADE_LIMITS
        return [
            "high" if d <= high else "medium" if d <= medium else "low" for d in self.fsd.tolist()
        ]


class ClassPredictions(NamedTuple):
    probabilities: Floats  # A column per label.

    @property
    def monitored(self) -> Floats:
        """The number whose drift is followed."""
        return np.ascontiguousarray(self.probabilities[:, 0])

    def grades(self) -> None:
        """A class has no grade."""

    def choices(self, target: Target, threshold: float = 0.5) -> Ints:
        """The index of the label that each row is given."""
        if target.positive is None:
            return np.asarray(self.probabilities.argmax(axis=1))
        positive = target.positive_index
        return np.where(self.probabilities[:, positive] >= threshold, positive, 1 - positive)


Predictions = RegressionPredictions | ClassPredictions


def take_rows(predictions: Predictions, rows: Ints) -> Predictions:
    """The predictions of some rows of a batch."""
    return type(predictions)(*(None if part is None else part[rows] for part in predictions))  # type: ignore[arg-type]


def concatenate(batches: Sequence[Predictions]) -> Predictions:
    """One object for several batches. What any of them lacks, the whole lacks."""
    parts = (
        None if any(p is None for p in same) else np.concatenate(same)
        for same in zip(*batches, strict=True)
    )
    return type(batches[0])(*parts)  # type: ignore[arg-type]
