"""All that the sections of a report draw on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from valuer.base.arrays import Floats, Ints
from valuer.evaluation.groups import Grouping, field_groups, usual_fields
from valuer.model.market.price_index import IndexSeries
from valuer.schemas.fields import Field, Target
from valuer.schemas.manifest import Manifest
from valuer.schemas.results import GroupScores
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Spec
from valuer_training.evaluation import curves
from valuer_training.evaluation.holdout import HoldoutResult

MIN_GROUP_SIZE = 5  # In a private report, the fewest rows that any mark or figure may stand for.

SEGMENT_FIELDS = 3


@dataclass(frozen=True)
class ReportContext:
    name: str
    manifest: Manifest
    holdout: HoldoutResult
    spec: Spec
    price_index: IndexSeries | None

    @property
    def data(self) -> Dataset:
        """The rows that the learners saw."""
        return self.holdout.final.data

    @property
    def target(self) -> Target:
        """The model's target."""
        return self.data.schema.target

    @cached_property
    def sample(self) -> Dataset:
        """The rows on which the curves are refitted."""
        return self.data.sample(curves.MAX_CURVE_ROWS, self.spec.seed)

    @property
    def sample_note(self) -> str:
        """A sentence on the size of that sample."""
        if len(self.sample) == len(self.data):
            return f"Refitted on the {len(self.data):,} training rows."
        return f"Refitted on a sample of {len(self.sample):,} of the {len(self.data):,} rows."

    @cached_property
    def strongest(self) -> list[int]:
        """The fields' positions, by how much each alone says of the target. Coordinates last."""
        fields, place = self.data.schema.fields, self.data.schema.coordinates or ()
        return sorted(range(len(fields)), key=lambda p: (p in place, -fields[p].importance))

    @property
    def predicted(self) -> Floats:
        """The tested rows' estimates, or their probabilities with a column per class."""
        return self.holdout.predictions[0]

    @cached_property
    def price_bands(self) -> list[GroupScores]:
        """Scores by fifths of the estimate. Empty if there are too few tested rows."""
        return self.scores_by(self.holdout.outcomes.groups("band"))

    def scores_by(self, groups: Mapping[str, Ints]) -> list[GroupScores]:
        """The scores of each group of tested rows that is large enough to show."""
        outcomes = self.holdout.outcomes
        return [
            GroupScores(group=name, rows=len(rows), scores=outcomes.metrics(rows))
            for name, rows in groups.items()
            if len(rows) >= MIN_GROUP_SIZE
        ]

    def grouping(self, field: Field) -> Grouping:
        """The tested rows by one field."""
        tested = self.holdout.tested
        values = tested.raw_features[:, tested.schema.positions[field.name]]
        return Grouping(field.title, field_groups(field, values, tested.schema))

    @cached_property
    def usual_fields(self) -> list[Field]:
        """The district and the kind of property, as far as the model has them."""
        return usual_fields(self.data.schema, self.holdout.tested.raw_features)

    @cached_property
    def segments(self) -> list[Grouping]:
        """The tested rows by district and kind, by the strongest other categories, and by price."""
        fields = (self.data.schema.fields[position] for position in self.strongest)
        others = [field for field in fields if field.levels and field not in self.usual_fields]
        by_fields = map(self.grouping, [*self.usual_fields, *others][:SEGMENT_FIELDS])
        return [*by_fields, Grouping("the price band", self.holdout.outcomes.groups("band"))]
