"""Fits the constant-quality price index."""

from datetime import date

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import months_of
from valuer.model.market.price_index import Grouping, IndexSeries, MarketMoves
from valuer.schemas.results import Period
from valuer_training.data.dataset import Dataset, non_missing
from valuer_training.features.curves import fit_curves
from valuer_training.features.group_trends import fit_group_trends
from valuer_training.features.tuning import Tuning

MIN_PERIOD_SALES = 20  # Where the usual period has fewer, a longer one is published.
CURVE_ROWS = 15_000  # The curves are fitted on so many sales, and the trend on all.
MIN_PRIVATE_SALES = 10
MAX_GROUPS = 500  # A field of place with more values is finer than a district.
MONTHS: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}

_EPOCH = date(1970, 1, 1).toordinal()


def fit_price_index(data: Dataset, *, private: bool) -> IndexSeries | None:
    """The trend of a hedonic regression of log price, in which all years count alike.

    A `private` model has no group of so few sales that it would tell of single ones.
    """
    if data.schema.date_position is None or not data.schema.target.is_price:
        return None
    data = data.take(np.flatnonzero(~np.isnan(data.sales.days)))
    tuning = Tuning(recency_days=np.inf, max_hedonic_rows=CURVE_ROWS)
    curves = fit_curves(data, np.log(data.target), 1.0, {}, tuning)
    hedonic = curves.hedonic
    span = slice(*hedonic.starts[hedonic.trend_column :][:2])
    trend = hedonic.knots[span], hedonic.heights[0, span]
    days = data.inputs.days
    months = months_of(days)
    for period, length in MONTHS.items():  # noqa: B007
        counts = np.bincount(months // length - months.min() // length)
        if np.median(counts) >= MIN_PERIOD_SALES or (len(counts) <= 9 and length > 1):
            break
    firsts = (months.min() // length + np.arange(len(counts) + 1)) * length
    edges = firsts.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64) + _EPOCH
    within = np.linspace(edges[:-1], edges[1:], 7).clip(days.min(), days.max())
    levels, middles = np.interp(within, *trend).mean(axis=0), within.mean(axis=0)
    # The premiums are net of each kind's trend, so its departure is put back.
    residuals = curves.y - curves.estimates[:, 0] + curves.estimates[:, 1] - np.interp(days, *trend)
    periods = months // length - months.min() // length
    knots = np.r_[middles, max(trend[0][-1], middles[-1] + 1)]
    moves = MarketMoves(*trend, knots, *_groupings(data, residuals, periods, knots, private))
    return IndexSeries(period, edges[:-1], 100 * np.exp(levels - levels[0]), counts, moves)


def _groupings(
    data: Dataset, residuals: Floats, periods: Ints, knots: Floats, private: bool
) -> tuple[tuple[Grouping, ...], Ints]:
    """The groups of the strata and of each field of place; and the positions of those that move a
    sale, which are the strata and the field of place whose groups differ most clearly."""
    schema, days = data.schema, data.inputs.days
    of_place = [p for p, f in enumerate(schema.fields) if f.factor == schema.location_factor]
    strata = [schema.strata_position] if schema.strata else []
    groupings, evidence = [], {}
    for position in dict.fromkeys([*strata, *of_place]):
        values = data.raw_features[:, position]
        codes, counts = np.unique(non_missing(values), return_counts=True)
        codes = codes[counts >= MIN_PRIVATE_SALES * private]
        if not 1 < len(codes) <= MAX_GROUPS:
            continue
        groups = np.where(np.isin(values, codes), np.searchsorted(codes, values), -1)
        departures, gain = fit_group_trends(days, residuals, groups, len(codes), knots, 1.0)
        sales = np.zeros((len(codes), len(knots) - 1), np.int64)
        np.add.at(sales, (groups[groups >= 0], periods[groups >= 0]), 1)
        groupings.append(Grouping(position, codes, departures, sales))
        if position in strata:  # A district's index is then that of a constant mix of kinds.
            residuals = residuals - departures[groups, periods] * (groups >= 0)
        else:
            evidence[position] = gain
    district = sorted(evidence, key=evidence.__getitem__)[-1:]
    return tuple(groupings), np.array([*strata, *district], np.int64)
