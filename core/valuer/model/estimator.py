"""Every kind of fitted model, as one sum: linear terms, trees and smooth surfaces."""

from dataclasses import dataclass, field
from typing import NamedTuple

from valuer.arrays import Floats
from valuer.model.features import Features
from valuer.model.forest import Forest
from valuer.model.linear import Linear
from valuer.model.scale import Scale
from valuer.model.surface import Surface


class Trace(NamedTuple):
    """What a batch of rows came to on its way through an estimator."""

    quantities: Floats
    features: Floats
    chords: Floats
    scores: Floats


@dataclass(frozen=True)
class Estimator:
    features: Features
    linear: Linear
    forests: tuple[Forest, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    scale: Scale = field(default_factory=Scale)

    def run(self, quantities: Floats) -> Trace:
        features, chords = self.features.compute(quantities)
        return Trace(quantities, features, chords, self.scores(features))

    def scores(self, features: Floats) -> Floats:
        scores = self.linear.scores(features)
        for forest in self.forests:
            forest.add_to(scores, features)
        for surface in self.surfaces:
            surface.add_to(scores, features)
        return scores
