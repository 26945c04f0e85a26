"""The rows that a model is fitted or tested on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import ModelInputs
from valuer.model.market.identity import combine, occurrences, text_key
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Field, Ratio, Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    sales: SalesTable  # All are usable.
    groups: Ints  # Rows of one property, of one deed, and identical rows share a number.

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def raw_features(self) -> Floats:
        """The fields, then the ratios."""
        return self.sales.raw_features

    @property
    def target(self) -> Floats:
        """The target as a number; for a target of labels, the label's index."""
        return self.sales.prices

    @property
    def described(self) -> list[Field | Ratio]:
        """What each column of `raw_features` is."""
        return [*self.schema.fields, *self.schema.ratios]

    @property
    def y_true(self) -> Floats:
        """What is predicted: the amount, or the index of the class."""
        return self.schema.target.y_true(self.target)

    @property
    def classes(self) -> Ints:
        """The index of each row's class."""
        return self.y_true.astype(np.int64)

    @property
    def class_counts(self) -> dict[str, int]:
        """The rows of each class, by label. A regression has none."""
        labels = self.schema.target.labels
        return {label: int((self.y_true == code).sum()) for code, label in enumerate(labels)}

    @cached_property
    def dates(self) -> Floats | None:
        """The sale dates, where an undated row has the median."""
        if self.schema.date_position is None:
            return None
        days = self.sales.days
        return np.where(np.isnan(days), round(median(days)), days)

    @cached_property
    def inputs(self) -> ModelInputs:
        """The rows as a model reads them, each at its own date."""
        raw_features = self.raw_features.copy()
        if self.dates is not None:
            raw_features[:, self.schema.date_position] = self.dates
        return replace(self.sales, raw_features=raw_features).inputs(self.schema)

    @property
    def sha256(self) -> str:
        """A digest of the rows' fields and targets."""
        return hashlib.sha256(self.raw_features.tobytes() + self.target.tobytes()).hexdigest()

    def draws(self, purpose: str) -> Floats:
        """A uniform random number for each row, which depends on the sale and the purpose alone.

        So a sale keeps its draw when others are added, and a refit moves values less.
        """
        sales = self.sales
        keys = combine(*sales.keys.T, sales.days, np.full(len(self), text_key(purpose)))
        return np.asarray(combine(keys, occurrences(keys)).view(np.uint64) / 2.0**64)

    def take(self, rows: Ints, *, with_texts: bool = False) -> "Dataset":
        """Some rows. Those for fitting or testing need no text to show."""
        return Dataset(self.schema, self.sales.take(rows, with_texts=with_texts), self.groups[rows])

    def sample(self, most: int, seed: int) -> "Dataset":
        """At most so many rows, drawn at random and kept in order."""
        return self if len(self) <= most else self.take(sample_rows(len(self), most, seed))


def sample_rows(count: int, most: int, seed: int) -> Ints:
    """The numbers of at most `most` of `count` rows, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def is_category(described: Field | Ratio) -> bool:
    """Whether a raw feature holds the numbers of levels."""
    return isinstance(described, Field) and described.kind == "category"


def non_missing(values: Floats) -> Floats:
    """The values that are not blank, or a lone zero if all are."""
    present = values[~np.isnan(values)]
    return present if len(present) else np.zeros(1)


def median(values: Floats) -> float:
    """The median of the values that are not blank, or zero."""
    return float(np.median(non_missing(values)))


def safe_std(matrix: Floats) -> Floats:
    """Each column's standard deviation, or 1 where the column is constant."""
    spread = matrix.std(axis=0)
    return np.where((np.ptp(matrix, axis=0) > 0) & (spread > 0), spread, 1.0)
