"""Carries a model's trend on to its latest sales."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.blocks.hedonic import NO_TREND, Hedonic
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.inputs import kind_slots
from valuer.schemas.fields import Schema
from valuer_training.data.dataset import Dataset
from valuer_training.features.encoding import horizon
from valuer_training.features.hedonic import level_effects
from valuer_training.features.trend import fit_trend, log_unit


def with_new_trend(features: FeaturePipeline, schema: Schema, new_rows: Ints) -> FeaturePipeline:
    """The whole market's trend is fitted again, and each kind keeps its departure from it.

    The values of `new_rows` are made net of the new trend. Other sales keep theirs, so that on a
    past date all values move alike.
    """
    hedonic, market = features.hedonic, features.market
    assert hedonic
    assert market.search
    sales, rows = market.sales, np.flatnonzero(market.sales.usable)
    days, slots = market.days[rows], kind_slots(sales.raw_features[rows], schema.strata_position)
    residuals = market.transform.forward(sales.prices[rows]) - market.records[rows, 1]
    limit = np.abs(market.premiums[: len(market.search.order)]).max()  # As training winsorized.
    if (column := hedonic.trend_column) != NO_TREND:
        data, first, last = (
            Dataset(schema, sales.take(rows, with_texts=False), rows),
            days.min(),
            days.max(),
        )
        premiums = (residuals - _trend_at(hedonic, days, slots)).clip(-limit, limit)
        of_market = premiums - level_effects(data, premiums) + _trend_at(hedonic, days, 0 * slots)
        end, unit = last + horizon(first, last), log_unit(market.transform, data.target)
        hedonic = _with_curve(hedonic, *fit_trend(days, of_market, end, unit)[:2])
        ends = {name: getattr(features.encoding, name).copy() for name in ("low", "fill", "high")}
        ends["low"][column], ends["fill"][column], ends["high"][column] = first, last, end
        features = features.with_encoding(replace(features.encoding, **ends))
        features = replace(features, blocks=(features.blocks[0], hedonic, *features.blocks[2:]))
    records, premiums = market.records.copy(), residuals - _trend_at(hedonic, days, slots)
    records[new_rows, 0] = records[new_rows, 1] + premiums[np.isin(rows, new_rows)].clip(
        -limit, limit
    )
    return replace(features, market=replace(market, records=records))


def _trend_at(hedonic: Hedonic, days: Floats, slots: Ints) -> Floats:
    trend = np.zeros(len(days))
    if hedonic.trend_column != NO_TREND:
        span = slice(*hedonic.starts[hedonic.trend_column :][:2])
        for slot, heights in enumerate(hedonic.heights[:, span]):
            trend[slots == slot] = np.interp(days[slots == slot], hedonic.knots[span], heights)
    return trend


def _with_curve(hedonic: Hedonic, days: Floats, levels: Floats) -> Hedonic:
    column, starts = hedonic.trend_column, hedonic.starts.copy()
    start, end = starts[column], starts[column + 1]
    starts[column + 1 :] += len(days) - (end - start)
    departures = hedonic.heights[:, start:end] - hedonic.heights[0, start:end]
    curves = [levels + np.interp(days, hedonic.knots[start:end], each) for each in departures]
    knots = np.r_[hedonic.knots[:start], days, hedonic.knots[end:]]
    heights = np.c_[hedonic.heights[:, :start], np.array(curves), hedonic.heights[:, end:]]
    return replace(hedonic, starts=starts, knots=knots, heights=np.ascontiguousarray(heights))
