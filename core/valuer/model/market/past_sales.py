"""Features from past sales: how each segment of the market has moved, and a property's own sales.

A segment is the sales that share one field's value, such as a district or a kind of home. Its
features are means of its sales' premiums, in which older sales count for less.
"""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.inputs import ModelInputs

SEGMENT_FEATURES = ("long-run premium by {}", "recent premium by {}", "recent error by {}")
OWN_SALE_FEATURES = (
    "has an own earlier sale",
    "premium of the own sale",
    "premium of the own sale, by age",
    "years since the own sale",
)
WHOLE_MARKET = -1  # In place of a field: one segment that holds every sale.
DAY_SPAN, LEVEL_SPAN = 1 << 22, 1 << 24  # A key packs a field, its value and a day.


@dataclass(frozen=True)
class PastSales:
    """The sales are sorted by property and date: property p has those from `starts[p]` on."""

    starts: Ints
    days: Floats
    amounts: Floats  # A column per series of SEGMENT_FEATURES. The first is the premium.
    segments: Ints  # A column per source: the sale's key, less its day.
    sources: Ints  # The fields that define segments.
    keys: Ints  # Sorted: one for each day on which a segment had sales.
    sums: Floats  # Per key and series, the decayed sum of amounts so far, and of weights.
    decay_days: Floats  # Per series.
    prior_rows: float  # Rows' worth of pull towards zero, on each mean.
    last_day: float
    own_sale_days: float  # An own sale is used if it is older than this. inf if none ever is.
    own_decay_days: float

    @property
    def uses_own_sales(self) -> bool:
        return math.isfinite(self.own_sale_days)

    def features(self, inputs: ModelInputs, premiums: Floats) -> list[Floats]:
        """Each source's SEGMENT_FEATURES; then, if own sales are used, OWN_SALE_FEATURES.

        `premiums` holds each row's kriged premium, with which an own sale's is compared.
        """
        sales = self.starts, self.days, self.amounts
        keys = segment_keys(inputs.raw_features, self.sources)
        means = _segment_means(
            keys, inputs.cutoffs, inputs.excluded, *sales, self.segments, self.keys, self.sums,
            self.decay_days, self.prior_rows, self.last_day,
        )  # fmt: skip
        if not self.uses_own_sales:
            return [means]
        ages = self.own_sale_days if inputs.own_sales else math.inf, self.own_decay_days
        return [means, _own_sales(inputs.days, inputs.excluded, premiums, *sales, *ages)]


@kernel
def segment_keys(raw_features: Floats, sources: Ints) -> Ints:
    """Each row's segment by each source. Blanks are a segment, and so are unknown levels."""
    keys = np.empty((len(raw_features), len(sources)), np.int64)
    for row in range(len(raw_features)):
        for slot in range(len(sources)):
            value = 0.0 if sources[slot] == WHOLE_MARKET else raw_features[row, sources[slot]]
            level = 0 if math.isnan(value) else int(min(max(value + 2, 1.0), LEVEL_SPAN - 1.0))
            keys[row, slot] = (slot * LEVEL_SPAN + level) * DAY_SPAN
    return keys


@kernel
def _segment_means(
    wanted: Ints,
    cutoffs: Floats,
    excluded: Ints,
    starts: Ints,
    days: Floats,
    amounts: Floats,
    segments: Ints,
    keys: Ints,
    sums: Floats,
    decay_days: Floats,
    prior_rows: float,
    last_day: float,
) -> Floats:
    count = len(decay_days)
    means = np.zeros((len(wanted), wanted.shape[1] * count))
    for row in range(len(wanted)):
        cutoff = min(cutoffs[row], last_day)
        for slot in range(wanted.shape[1]):
            segment, low, high = wanted[row, slot], 0, len(keys)
            while low < high:
                middle = (low + high) >> 1
                if keys[middle] <= segment + int(cutoff):
                    low = middle + 1
                else:
                    high = middle
            if low == 0 or keys[low - 1] < segment:
                continue
            for series in range(count):
                decay = math.exp((keys[low - 1] - segment - cutoff) / decay_days[series])
                total, weight = decay * sums[low - 1, series, 0], decay * sums[low - 1, series, 1]
                for other in range(2):  # Take out the sales of the excluded properties.
                    number = excluded[row, other]
                    if not 0 <= number < len(starts) - 1:
                        continue
                    for sale in range(starts[number], starts[number + 1]):
                        if segments[sale, slot] == segment and days[sale] <= cutoff:
                            own = math.exp((days[sale] - cutoff) / decay_days[series])
                            total, weight = total - own * amounts[sale, series], weight - own
                means[row, slot * count + series] = total / (weight + prior_rows)
    return means


@kernel
def _own_sales(
    valuation_days: Floats,
    excluded: Ints,
    premiums: Floats,
    starts: Ints,
    days: Floats,
    amounts: Floats,
    least_age: float,
    decay_days: float,
) -> Floats:
    features = np.zeros((len(valuation_days), 4))
    for row in range(len(valuation_days)):
        number = excluded[row, 0]
        if not 0 <= number < len(starts) - 1:
            continue
        for sale in range(starts[number], starts[number + 1]):  # The latest overwrites the rest.
            age = valuation_days[row] - days[sale]
            if age > least_age:
                premium = amounts[sale, 0] - premiums[row]
                features[row, 0], features[row, 1] = 1.0, premium
                features[row, 2], features[row, 3] = (
                    premium * math.exp(-age / decay_days),
                    age / 365,
                )
    return features
