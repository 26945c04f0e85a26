"""All that the sections of a report draw on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.manifest import Manifest
from valuer.schema import Target
from valuer_training.dataset import Dataset
from valuer_training.evaluation import curves
from valuer_training.evaluation.trial import Trial
from valuer_training.fitting.sales import associations
from valuer_training.spec import Spec

CROWD = 5  # In a private report, the fewest rows that any mark or figure may stand for.


@dataclass(frozen=True)
class PriceBand:
    """A fifth of the tested rows, by their estimate."""

    low: float
    high: float
    rows: int
    coverage: float | None
    median_error: float
    median_share: float | None  # The median error, as a share of the true value.


@dataclass(frozen=True)
class Evidence:
    name: str
    manifest: Manifest
    trial: Trial
    spec: Spec

    @property
    def data(self) -> Dataset:
        return self.trial.final.data

    @property
    def target(self) -> Target:
        return self.data.schema.target

    @property
    def has_amounts(self) -> bool:
        """Whether the target is a number, or classes that were cut from one."""
        return not self.target.labels or self.target.above is not None

    @cached_property
    def sample(self) -> Dataset:
        return self.data.sample(curves.MOST_ROWS, self.spec.seed)

    @property
    def sample_note(self) -> str:
        if len(self.sample) == len(self.data):
            return f"Refitted on the {len(self.data):,} training rows."
        return f"Refitted on a sample of {len(self.sample):,} of the {len(self.data):,} rows."

    @cached_property
    def strongest(self) -> list[int]:
        """The fields' positions, by how much each alone says of the target. Coordinates last."""
        schema, shares = self.data.schema, associations(self.sample)
        return sorted(
            range(len(schema.fields)), key=lambda p: (p in (schema.place or ()), -shares[p])
        )

    @cached_property
    def price_bands(self) -> list[PriceBand]:
        """Empty if there are too few tested rows for each band to hold a crowd."""
        order = np.argsort(self.trial.numbers[:, 0], kind="stable")
        return [self._band(rows) for rows in np.array_split(order, 5) if len(order) >= 5 * CROWD]

    def _band(self, rows: Ints) -> PriceBand:
        numbers, truth = self.trial.numbers[rows], self.trial.tested.truth[rows]
        errors: Floats = np.abs(numbers[:, 0] - truth)
        covered = (
            (numbers[:, -2] <= truth) & (truth <= numbers[:, -1]) if numbers.shape[1] > 1 else None
        )
        return PriceBand(
            low=numbers[0, 0],
            high=numbers[-1, 0],
            rows=len(rows),
            coverage=None if covered is None else float(covered.mean()),
            median_error=float(np.median(errors)),
            median_share=float(np.median(errors / truth)) if (truth > 0).all() else None,
        )
