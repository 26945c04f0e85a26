"""The training rows, kept to be shown as comparables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.model.atlas import Atlas, arc_km
from valuer.schema import Schema

CANDIDATES = 64  # The nearest rows, among which the most alike are chosen.
GREATEST_GAP = 3.0  # In deviations: one odd field must not outweigh all the others.
OTHER_LEVEL_GAP = 1.5  # About how far apart two rows drawn at random are on a number.


@dataclass(frozen=True)
class Sales:
    quantities: Floats
    values: Floats  # The target, or its label's index where it has no number.
    ids: tuple[str, ...]  # Empty if the table had none.
    shown: dict[str, tuple[str, ...]]  # Columns carried along, but not fitted.
    importance: Floats  # Each quantity's weight in likeness. They sum to one.
    deviations: Floats  # Zero marks a category.

    def comparables(
        self, row: Floats, count: int, schema: Schema, atlas: Atlas | None
    ) -> list[dict[str, Any]]:
        """The best comparables for a row of quantities, best first."""
        rows, chords = self._candidates(row, atlas)
        remoteness = 0.25 + self._unlikeness(row, rows)
        if chords is not None:
            remoteness *= chords + 0.5 * np.median(chords) + 1e-6
        return [
            self._show(rows[best], None if chords is None else arc_km(chords[best]), schema)
            for best in np.argsort(remoteness, kind="stable")[:count]
        ]

    def _candidates(self, row: Floats, atlas: Atlas | None) -> tuple[Ints, Floats | None]:
        if atlas:
            points, chords = atlas.nearest(row[None], CANDIDATES)
            if (found := points >= 0).any():
                return atlas.rows[points[found]], chords[found]
        return np.arange(len(self.values)), None

    def _unlikeness(self, row: Floats, rows: Ints) -> Floats:
        total = np.zeros(len(rows))
        for position in np.flatnonzero((self.importance > 0) & ~np.isnan(row)):
            gaps = np.abs(self.quantities[rows, position] - row[position])
            if self.deviations[position]:
                gaps = np.fmin(gaps / self.deviations[position], GREATEST_GAP)
            else:
                gaps = OTHER_LEVEL_GAP * (gaps != 0)
            total += self.importance[position] * gaps**2
        return total

    def _show(self, row: int, distance: float | None, schema: Schema) -> dict[str, Any]:
        values = self.quantities[row].tolist()
        fields = {field.name: field.spell(values[i]) for i, field in enumerate(schema.fields)}
        date = fields.pop(schema.date) if schema.date else None
        value, target = float(self.values[row]), schema.target
        return {
            "value": target.labels[int(value)] if target.labels and target.above is None else value,
            "distance_km": distance,
            "id": (self.ids[row] or None) if self.ids else None,
            "date": date,
            "fields": fields | {name: cells[row] or None for name, cells in self.shown.items()},
        }
