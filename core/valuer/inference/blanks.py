"""Decides which blanks are worth a warning, and says what took their place."""

import numpy as np

from valuer.base.arrays import Bools, Floats
from valuer.model.artifact import Artifact
from valuer.schemas.fields import Field, Schema

# A blank matters if, within so many standard errors, it moves the value by this share.
DEVIATIONS, MOVE = 2.0, 0.05
# So does that of a size which alone explains this share of the price. Other fields may estimate it
# well, but not for an unusual home.
STRONG_SIZE = 0.25


class Blanks:
    """`warned` has a row for each of `kind_slots`, and a column for each raw feature."""

    def __init__(self, schema: Schema, artifact: Artifact) -> None:
        self._schema, self._artifact, features = schema, artifact, artifact.estimator.features
        self._imputes = features.encoding.imputation is not None
        self._completed = features.completion.positions.tolist() if features.completion else []
        always = [
            not field.optional
            or bool(self._imputes and field.direction and field.importance > STRONG_SIZE)
            for field in schema.fields
        ]
        self.warned: Bools = np.zeros(
            (1 + len(schema.kinds), len(always) + len(schema.ratios)), bool
        )
        self.warned[:, : len(always)], self.street_matters = always, False
        if intervals := artifact.intervals:
            self.warned[:, : len(always)] |= self._matter(intervals.blanks.by_field[..., 0])
            self.street_matters = bool(self._matter(intervals.blanks.street).any())

    def stand_in(self, field: Field) -> str:
        """The end of a sentence that starts "The field was left out and"."""
        position = self._schema.positions[field.name]
        if position in self._completed:
            return "taken from the nearest sales, where those tell"
        if not self._imputes or field.kind != "number":
            return "a typical value used"
        if position in (self._schema.coordinates or ()):
            return "the place is only roughly known"
        return "estimated from the other fields"

    def _matter(self, errors: Floats) -> Bools:
        assert self._artifact.intervals
        shares = self._artifact.intervals.as_shares(errors, self._artifact.estimator.transform)
        return np.asarray((DEVIATIONS * shares > MOVE) & self._schema.target.is_price)
