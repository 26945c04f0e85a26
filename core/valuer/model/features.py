"""From quantities to the matrix that is fitted. Training and serving both go through here."""

from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats
from valuer.model.atlas import Atlas, Barrier
from valuer.model.encoding import Encoding
from valuer.model.hedonic import Hedonic
from valuer.model.neighbourhood import COMPARABLES, Neighbourhood


@dataclass(frozen=True)
class Features:
    """The matrix holds the encoded columns; then, with a hedonic part, its estimate and the trend;
    then, with a neighbourhood, the comparables' features."""

    names: tuple[str, ...]
    factors: tuple[str, ...]  # What an explanation calls each feature.
    encoding: Encoding
    atlas: Atlas | None = None
    hedonic: Hedonic | None = None
    neighbourhood: Neighbourhood | None = None

    @property
    def estimate_position(self) -> int:
        return len(self.encoding.source)

    @property
    def trend_position(self) -> int:
        return self.estimate_position + 1

    @property
    def neighbourhood_position(self) -> int:
        return self.estimate_position + 2

    def compute(
        self, quantities: Floats, barrier: Barrier | None = None, estimates: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The matrix, and each row's chords to its nearest training rows (inf with no place).

        Training rows must not see their own targets, so training passes a `barrier` and
        leave-one-out `estimates`.
        """
        columns = self.encoding.columns(quantities)
        if self.atlas:
            count = COMPARABLES if self.neighbourhood else 1
            points, chords = self.atlas.nearest(quantities, count, barrier)
        else:
            chords = np.full((len(columns), 1), np.inf)
        if not self.hedonic:
            return columns, chords
        if estimates is None:
            estimates = self.hedonic.estimate(columns)
        parts = [columns, estimates]
        if self.neighbourhood:
            parts.append(self.neighbourhood.features(columns, estimates, points, chords))
        return np.concatenate(parts, axis=1), chords
