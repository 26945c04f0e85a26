"""The rows that a model is fitted or tested on."""

from dataclasses import dataclass, field, replace

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.schema import Field, Ratio, Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    quantities: Floats  # The fields, then the ratios.
    amounts: Floats  # The target as a number; for a target of labels, the label's index.
    groups: Ints  # Rows of one property, and identical rows, share a number.
    ids: tuple[str, ...] = ()
    shown: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.amounts)

    @property
    def described(self) -> list[Field | Ratio]:
        """What each column of `quantities` is."""
        return [*self.schema.fields, *self.schema.ratios]

    @property
    def truth(self) -> Floats:
        """What is predicted: the amount, or the index of the class."""
        cut = self.schema.target.above
        return self.amounts if cut is None else np.where(self.amounts > cut, 1.0, 0.0)

    @property
    def classes(self) -> Ints:
        return self.truth.astype(np.int64)

    @property
    def dates(self) -> Floats | None:
        """The sale dates, where an undated row has the median."""
        if self.schema.date is None:
            return None
        days = self.column(self.schema.date)
        return np.where(np.isnan(days), median(days), days)

    def column(self, name: str) -> Floats:
        return self.quantities[:, [quantity.name for quantity in self.described].index(name)]

    def take(self, rows: Ints) -> "Dataset":
        """Some rows, for fitting or testing. They carry no text to show."""
        return replace(
            self,
            quantities=self.quantities[rows],
            amounts=self.amounts[rows],
            groups=self.groups[rows],
            ids=(),
            shown={},
        )

    def sample(self, most: int, seed: int) -> "Dataset":
        if len(self) <= most:
            return self
        return self.take(
            np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))
        )


def is_category(quantity: Field | Ratio) -> bool:
    return isinstance(quantity, Field) and quantity.kind == "category"


def known(values: Floats) -> Floats:
    """The values that are not blank, or a lone zero if all are."""
    present = values[~np.isnan(values)]
    return present if len(present) else np.zeros(1)


def median(values: Floats) -> float:
    return float(np.median(known(values)))


def deviations(matrix: Floats) -> Floats:
    """Each column's standard deviation, or 1 where the column is constant."""
    spread = matrix.std(axis=0)
    return np.where((np.ptp(matrix, axis=0) > 0) & (spread > 0), spread, 1.0)
