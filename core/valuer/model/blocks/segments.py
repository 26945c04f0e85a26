"""How each segment of the market has moved. Only models of format 2 have this block.

A segment is the sales that share one field's value, such as a district or a kind of home. Its
features are means of its sales' premiums, in which older sales count for less.
"""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INTS
from valuer.model.features.block import Context, FeatureBlock, block_record
from valuer.model.market.market import Market

SERIES = ("long-run premium by {}", "recent premium by {}", "recent error by {}")
WHOLE_MARKET = -1  # In place of a field: one segment that holds every sale.
DAY_SPAN, LEVEL_SPAN = 1 << 22, 1 << 24  # A key packs a field, its value and a day.


@dataclass(frozen=True, eq=False)
class Segments(FeatureBlock):
    tag = "segments"
    sources: Ints  # The fields that define segments.
    decay_days: Floats  # For each of SERIES.
    prior_rows: float  # Rows' worth of pull towards zero, on each mean.
    errors: Floats  # Each training sale's premium, less what kriging made of it from earlier sales.

    def compute(self, context: Context) -> Floats:
        """For each source, SERIES over the sales of other properties up to the row's cutoff."""
        inputs, market = context.inputs, context.market
        sums, (order, starts) = market.cached(self._sums), market.by_property
        return _segment_means(
            segment_keys(inputs.raw_features, self.sources), inputs.cutoffs, inputs.excluded,
            order, starts, market.days, *sums, self.decay_days, self.prior_rows, market.last_day,
        )  # fmt: skip

    def _sums(self, market: Market) -> tuple[Floats, Ints, Ints, Floats]:
        """Each sale's amount for each series, and its segments. Then a sorted key for each day on
        which a segment had sales, and for each key and series the decayed sums of amounts and of
        weights so far."""
        rows = market.by_property[0]
        errors = np.pad(self.errors, (0, len(market.sales) - len(self.errors)))  # Appended sales.
        amounts = np.c_[market.premiums, market.premiums, errors]
        segments = segment_keys(market.sales.raw_features, self.sources)
        dated = segments[rows] + market.days[rows, None].astype(np.int64)
        keys, of_sale = np.unique(dated.ravel(), return_inverse=True)
        sums = np.zeros((len(keys), len(SERIES), 2))
        for series, column in enumerate(amounts[rows].T):
            sums[:, series, 0] = np.bincount(of_sale, np.repeat(column, len(self.sources)))
        sums[..., 1] = np.bincount(of_sale)[:, None]
        _accumulate(keys, sums, self.decay_days)
        return amounts, segments, keys, sums


RECORD = block_record(Segments, sources=INTS, decay_days=FLOATS, prior_rows=FLOAT, errors=FLOATS)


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
    order: Ints,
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
                    for sale in order[starts[number] : starts[number + 1]]:
                        if segments[sale, slot] == segment and days[sale] <= cutoff:
                            share = math.exp((days[sale] - cutoff) / decay_days[series])
                            total, weight = total - share * amounts[sale, series], weight - share
                means[row, slot * count + series] = total / (weight + prior_rows)
    return means


@kernel
def _accumulate(keys: Ints, sums: Floats, decay_days: Floats) -> None:
    """Add to each day's sums those of the segment's earlier days, decayed."""
    for key in range(1, len(keys)):
        if keys[key] // DAY_SPAN == keys[key - 1] // DAY_SPAN:
            for series in range(len(decay_days)):
                decay = math.exp((keys[key - 1] - keys[key]) / decay_days[series])
                sums[key, series, 0] += decay * sums[key - 1, series, 0]
                sums[key, series, 1] += decay * sums[key - 1, series, 1]
