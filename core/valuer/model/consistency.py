"""What always held between fields in training, so that a row which breaks it can be warned of."""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.market.spatial_index import Coordinates


@dataclass(frozen=True)
class Consistency:
    orderings: Ints  # Pairs of fields, of which the first never exceeded the second.
    districts: Ints  # Pairs of a field and a count: one of so many nearest sales has its value.
    # Other categories of place, whose levels are only known to lie within a circle each. In a
    # private model, which keeps no sale's fields, all are.
    place_fields: Ints
    starts: Ints  # Where each of those fields' levels start in `areas`.
    areas: Floats  # Per level: its centre along three axes, and its radius in km.

    def breaches(self, raw_features: Floats, coordinates: Coordinates | None) -> Ints:
        """Triples of a row and two fields that contradict each other.

        The second field is -1 where the first contradicts the coordinates.
        """
        located = coordinates and len(self.place_fields)
        places = coordinates.to_cartesian(raw_features) if coordinates and located else raw_features
        return _breaches(
            raw_features, places, self.orderings, self.place_fields, self.starts, self.areas
        )


@kernel
def _breaches(
    raw_features: Floats,
    places: Floats,
    orderings: Ints,
    place_fields: Ints,
    starts: Ints,
    areas: Floats,
) -> Ints:
    triples, count = np.empty((2 * len(raw_features), 3), np.int64), 0
    for row in range(len(raw_features)):  # At most one breach of each kind.
        for pair in range(len(orderings)):
            part, whole = orderings[pair, 0], orderings[pair, 1]
            if raw_features[row, part] > raw_features[row, whole]:
                triples[count, 0], triples[count, 1], triples[count, 2] = row, part, whole
                count += 1
                break
        for slot in range(len(place_fields)):
            level = raw_features[row, place_fields[slot]]
            if not level >= 0:
                continue
            area, square = areas[starts[slot] + int(level)], 0.0
            for axis in range(3):
                square += (places[row, axis] - area[axis]) * (places[row, axis] - area[axis])
            if square > area[3] * area[3]:
                triples[count, 0] = row
                triples[count, 1] = place_fields[slot]
                triples[count, 2] = -1
                count += 1
                break
    return triples[:count]
