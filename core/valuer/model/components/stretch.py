"""The correction for vertical equity: moves every estimate away from the market's middle."""

from dataclasses import dataclass, replace
from typing import Self

from valuer.base.arrays import Floats, Ints
from valuer.model.features.pipeline import ABSENT


@dataclass(frozen=True)
class Stretch:
    """The last component. To what the others sum to, it adds `share` of the gap from the middle.

    The middle is `centre` plus the market's trend, so that no date's values all rise or fall.
    """

    share: float
    centre: float
    trend_feature: int  # Or ABSENT.

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Stretch each row's prediction, in place."""
        trend = 0.0 if self.trend_feature == ABSENT else features[:, self.trend_feature]
        raw_predictions[:, 0] += self.share * (raw_predictions[:, 0] - trend - self.centre)

    def scaled(self, weight: float) -> Self:
        """A copy that adds `weight` times as much."""
        return replace(self, share=weight * self.share)

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """Only models of formats 1 and 2 ask this, and none of them is stretched."""
        raise NotImplementedError
