"""How the training rows were distributed, for later traffic to be compared with."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel

BINS = 12  # Ten for numbers or the commonest levels, one for other levels, one for blanks.
OTHER, BLANK = BINS - 2, BINS - 1


@dataclass(frozen=True)
class DriftBaseline:
    """A row per field, and a last one for the prediction."""

    cuts: Floats  # A number's deciles, or a category's commonest levels. Padded with inf.
    is_category: Ints
    counts: Ints

    def bins(self, values: Floats, predictions: Floats) -> Ints:
        """Count rows as `counts` does. `predictions` holds one number a row."""
        return _count(values, predictions, self.cuts, self.is_category)

    def stability_index(self, counts: Ints) -> Floats:
        """The population stability index of each row of `counts` against training."""
        expected, seen = _shares(self.counts), _shares(counts)
        used = (self.counts + counts) > 0
        index: Floats = ((seen - expected) * np.log(seen / expected) * used).sum(axis=1)
        return index


def _shares(counts: Ints) -> Floats:
    softened = counts + 0.5  # So that an empty bin has a logarithm.
    shares: Floats = softened / softened.sum(axis=1, keepdims=True)
    return shares


@kernel
def _count(values: Floats, predictions: Floats, cuts: Floats, is_category: Ints) -> Ints:
    counts = np.zeros((len(cuts), BINS), np.int64)
    for row in range(len(values)):
        for field in range(len(cuts)):
            value = values[row, field] if field < len(cuts) - 1 else predictions[row]
            slot = OTHER if is_category[field] else 0
            for cut in range(cuts.shape[1]):
                if not is_category[field]:
                    slot += value > cuts[field, cut]
                elif value == cuts[field, cut]:
                    slot = cut
            counts[field, BLANK if math.isnan(value) else slot] += 1
    return counts
