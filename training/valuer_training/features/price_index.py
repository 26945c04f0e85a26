"""Fits the constant-quality price index."""

from datetime import date

import numpy as np

from valuer.model.market.price_index import IndexSeries
from valuer.schemas.results import Period
from valuer_training.data.dataset import Dataset
from valuer_training.features.curves import fit_curves
from valuer_training.features.tuning import Tuning

MIN_PERIOD_SALES = 20  # Where the usual period has fewer, a longer one is published.
MONTHS: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}

_EPOCH = date(1970, 1, 1).toordinal()


def fit_price_index(data: Dataset) -> IndexSeries | None:
    """The trend of a hedonic regression of log price, in which all years count alike."""
    if data.schema.date_position is None or not data.schema.target.is_price:
        return None
    data = data.take(np.flatnonzero(~np.isnan(data.sales.days)))
    trend = fit_curves(data, np.log(data.target), 1.0, {}, Tuning(recency_days=np.inf)).hedonic
    knots = slice(*trend.starts[trend.trend_column :][:2])
    days = data.inputs.days
    months = (days - _EPOCH).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    for period, length in MONTHS.items():  # noqa: B007
        counts = np.bincount(months // length - months.min() // length)
        if np.median(counts) >= MIN_PERIOD_SALES or (len(counts) <= 9 and length > 1):
            break
    firsts = (months.min() // length + np.arange(len(counts) + 1)) * length
    edges = firsts.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64) + _EPOCH
    within = np.linspace(edges[:-1], edges[1:], 7).clip(days.min(), days.max())
    levels = np.interp(within, trend.knots[knots], trend.heights[knots]).mean(axis=0)
    return IndexSeries(period, edges[:-1], 100 * np.exp(levels - levels[0]), counts)
