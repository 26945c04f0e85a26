"""The training rows, kept to be shown as comparables and to be trained on again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.market.format1_ranking import Format1Ranking
from valuer.model.market.search import SaleSearch
from valuer.schemas.fields import Schema


@dataclass(frozen=True)
class Selection:
    """How the comparables that are shown are chosen, in the model's own search where it has one."""

    search: SaleSearch | None  # None if the model's features have it.
    weights: Floats  # Of the search's dimensions. These ask more of recency than the model does.
    weak_distance: float  # Few training rows were this far from their third comparable.
    properties: Ints  # The property number of each training row.


@dataclass(frozen=True)
class Sales:
    raw_features: Floats
    values: Floats  # The target, or its label's index where it has no number.
    ids: tuple[str, ...]  # Empty if the table had none.
    shown: dict[str, tuple[str, ...]]  # Columns carried along, but not fitted.
    selection: Selection | None
    format1_ranking: Format1Ranking | None  # In place of `selection`.

    def holds(self, values: Floats, amounts: Floats) -> Bools:
        """Whether each row of field values, with its target, is one of these sales."""
        same_price = np.isin(self.values, amounts)
        own = np.c_[self.raw_features[same_price, : values.shape[1]], self.values[same_price]]
        known = {row.tobytes() for row in np.nan_to_num(own, nan=np.inf)}
        return np.array(
            [row.tobytes() in known for row in np.nan_to_num(np.c_[values, amounts], nan=np.inf)],
            np.bool_,
        )

    def describe(self, row: int, schema: Schema) -> dict[str, Any]:
        """One sale's value, identifier, date and fields, as an answer gives them."""
        values = self.raw_features[row].tolist()
        fields = {field.name: field.decode(values[i]) for i, field in enumerate(schema.fields)}
        value, target = float(self.values[row]), schema.target
        return {
            "value": target.labels[int(value)] if target.labels and target.above is None else value,
            "id": (self.ids[row] or None) if self.ids else None,
            "date": fields.pop(schema.date) if schema.date else None,
            "fields": fields | {name: cells[row] or None for name, cells in self.shown.items()},
        }
