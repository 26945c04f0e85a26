"""Learns the features that draw on the target: hedonic estimate, trend and comparables."""

from dataclasses import dataclass, replace

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.model import neighbourhood
from valuer.model.atlas import Atlas, Barrier
from valuer.model.features import Features
from valuer.model.hedonic import NO_TREND
from valuer.model.neighbourhood import COMPARABLES, Neighbourhood
from valuer_training.dataset import Dataset, deviations
from valuer_training.fitting.atlas import build_atlas, districts
from valuer_training.fitting.columns import features_of, market_columns
from valuer_training.fitting.hedonic import HedonicFit, fit_hedonic, tamed

MOST_TRAITS = 10
SOFTENING = 0.4  # As a share of the usual distance between neighbours.
SLOPE_PRIOR = 0.1  # As a share of the variance of all hedonic estimates.
STRANGER_SHARE = 0.2  # So many more rows are fitted as if their whole district had no sales.


@dataclass(frozen=True)
class Market:
    """The features, and the training rows seen through them. No row's own target is in its
    estimate or among its comparables, though it is one of those in its category's mean."""

    features: Features
    matrix: Floats
    scores: Floats  # The target on the fitted scale, net of the trend.
    strengths: Floats  # The spread of each column's hedonic effect.
    strangers: Ints  # Rows that appear again in `stranger_matrix`, with only distant comparables.
    stranger_matrix: Floats

    @property
    def learnable(self) -> Ints:
        """Every feature but the sale date and the trend, which learners must not extrapolate."""
        assert self.features.hedonic
        timed = [self.features.hedonic.trend_column, self.features.trend_position]
        return np.setdiff1d(np.arange(self.matrix.shape[1]), timed)


def dated_quantities(data: Dataset) -> Floats:
    """The quantities to fit on. An undated sale is of the median date, not of the latest."""
    quantities = data.quantities.copy()
    if data.schema.date:
        quantities[:, data.schema.positions[data.schema.date]] = data.dates
    return quantities


def fit_curves(data: Dataset, scores: Floats) -> tuple[Features, HedonicFit]:
    """The market's columns with their hedonic estimate and trend, but no comparables."""
    features, date = features_of(market_columns(data, scores)), data.schema.date
    columns = features.encoding.columns(dated_quantities(data))
    fit = fit_hedonic(features, columns, scores, features.names.index(date) if date else NO_TREND)
    names = (*features.names, "hedonic estimate", "market trend")
    factors = (*features.factors, "", date or "")
    return replace(features, names=names, factors=factors, hedonic=fit.hedonic), fit


def fit_market(data: Dataset, scores: Floats, seed: int) -> Market:
    features, fit = fit_curves(data, scores)
    quantities = dated_quantities(data)
    columns = features.encoding.columns(quantities)
    scores = tamed(scores - fit.estimates[:, 1], fit.estimates[:, 0])
    strengths = fit.hedonic.effects(columns).std(axis=0)
    if not (atlas := build_atlas(data)):
        matrix, _ = features.compute(quantities, estimates=fit.estimates)
        return Market(features, matrix, scores, strengths, np.zeros(0, np.int64), matrix[:0])
    own = Barrier(data.groups, data.groups[atlas.rows])
    nearby = atlas.nearest(quantities, COMPARABLES, own)
    around = _neighbourhood(features, atlas, columns, scores, fit.estimates, strengths, nearby)
    traits = [f"neighbours' {features.names[column]}" for column in around.traits]
    names = (*features.names, *neighbourhood.NAMES, *traits)
    factors = (*features.factors, *["location"] * len(around.fill))
    features = replace(features, names=names, factors=factors, atlas=atlas, neighbourhood=around)
    matrix, _ = features.compute(quantities, own, fit.estimates)
    strangers = np.flatnonzero(np.random.default_rng(seed).random(len(data)) < STRANGER_SHARE)
    cells = districts(atlas, data)
    outside = Barrier(cells[strangers], cells[atlas.rows])
    stranger_matrix, _ = features.compute(quantities[strangers], outside, fit.estimates[strangers])
    return Market(features, matrix, scores, strengths, strangers, stranger_matrix)


def _neighbourhood(
    features: Features,
    atlas: Atlas,
    columns: Floats,
    scores: Floats,
    estimates: Floats,
    strengths: Floats,
    nearby: tuple[Ints, Floats],
) -> Neighbourhood:
    """Likeness is judged on the strongest columns, and scaled to be 1 between usual neighbours."""
    points, chords = nearby
    own = np.array([factor != "location" for factor in features.factors[: len(strengths)]])
    ranked = np.argsort(-strengths, kind="stable")
    traits = ranked[(own & (strengths > 0))[ranked]][:MOST_TRAITS]
    scales = np.sqrt(strengths[traits]) / deviations(columns[:, traits])
    scaled = columns[:, traits] * scales
    gaps = ((scaled - scaled[atlas.rows[points[:, COMPARABLES // 2]]]) ** 2).sum(axis=1)
    scales /= np.sqrt(np.median(gaps) or gaps.mean() or 1)
    records = np.column_stack([scores, estimates[:, 0], columns[:, traits] * scales])[atlas.rows]
    apart = chords[:, :8][np.isfinite(chords[:, :8]) & (chords[:, :8] > 0)]
    around = Neighbourhood(
        records=np.ascontiguousarray(records),
        traits=traits,
        trait_scales=scales,
        softening_km=SOFTENING * float(np.median(apart)) if len(apart) else atlas.reach / 10,
        usual_variance=SLOPE_PRIOR * float(max(estimates[:, 0].var(), 0.01 * scores.var()) or 1),
        fill=np.zeros(neighbourhood.FIRST_TRAIT + len(traits)),
    )
    return replace(
        around, fill=around.features(columns, estimates, points, chords)[atlas.rows].mean(axis=0)
    )
