"""Each compiled kernel against a plain twin."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import haversine_distances

from tests.support.world import districts
from valuer.errors import ValuerError
from valuer.model.atlas import EARTH_RADIUS_KM, Barrier, arc_km
from valuer.model.intervals import BENDS
from valuer.model.linear import NO_FEATURE, Linear, expand
from valuer.model.neighbourhood import COMPARABLES, LIKENESS_FLOOR, NAMES, RINGS
from valuer.model.scale import Scale, probabilities
from valuer.model.shapley import expected_value, shapley_values
from valuer.model.surface import Surface
from valuer.quantities import ratio_positions, with_ratios
from valuer_training.fitting import boosting
from valuer_training.fitting.boosting import Growth, boost, first_trees
from valuer_training.fitting.export import check_export

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 5))
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] - (X[:, 4] > 0)


@pytest.fixture(scope="module")
def price(stocked):
    predictor = stocked.store.load("price")
    values = np.ascontiguousarray(districts(200), np.float64)
    return predictor.artifact, with_ratios(values, ratio_positions(predictor.schema))


def walked(forest, rows):
    scores = np.zeros((len(rows), 1))
    forest.add_to(scores, rows)
    return scores[:, 0]


def test_trees_equal_scikit_learns_at_every_stage(monkeypatch):
    made = []

    def keeping(**settings):
        made.append(HistGradientBoostingRegressor(**settings))
        return made[-1]

    monkeypatch.setattr(boosting, "HistGradientBoostingRegressor", keeping)
    start, forest = boost(X, np.arange(5), Y, Growth(30, 0.2, 5, 12, 5), seed=0)
    on_edges = np.repeat(forest.thresholds[np.isfinite(forest.thresholds), None], 5, axis=1)
    rows = np.vstack([X * 1.1, on_edges])
    for count, theirs in enumerate(made[0].staged_predict(rows), 1):
        ours = start + walked(first_trees(forest, count), rows)
        np.testing.assert_allclose(ours, Y.mean() + Y.std() * theirs, atol=1e-12)


def test_an_export_that_differs_is_refused():
    with pytest.raises(ValuerError, match="nothing was stored"):
        check_export("trees", Y * (1 + 1e-8), Y)


@pytest.mark.parametrize("players", [[0, 1, 2, 3, 4], [0, 1, 1, 2, 0]])
def test_shapley_values_equal_brute_force(players):
    _, forest = boost(X, np.arange(5), Y, Growth(12, 0.3, 5, 14, 5), seed=0)
    row, count = X[3], max(players) + 1

    def worth(known, node):
        if node >= len(forest.leaves):
            return forest.leaves[node - len(forest.leaves)]
        if players[forest.features[node]] in known:
            return worth(
                known, 2 * node + int(row[forest.features[node]] > forest.thresholds[node])
            )
        children = [child for child in (2 * node, 2 * node + 1) if forest.cover[child]]
        return sum(forest.cover[c] * worth(known, c) for c in children) / forest.cover[node]

    def value(*known):
        return sum(worth(known, root) for root in range(forest.trees, 2 * forest.trees))

    brute = [
        sum(
            (value(player, *others) - value(*others)) / count / math.comb(count - 1, size)
            for size in range(count)
            for others in combinations(set(range(count)) - {player}, size)
        )
        for player in range(count)
    ]
    np.testing.assert_allclose(shapley_values(forest, row, np.array(players)), brute, atol=1e-12)
    assert expected_value(forest) == pytest.approx(value())


@pytest.mark.parametrize("barred", [False, True])
def test_the_atlas_finds_what_a_full_search_finds(price, barred):
    artifact, quantities = price
    atlas = artifact.estimator.features.atlas
    places = [np.radians(q[:, [1, 0]]) for q in (quantities, artifact.sales.quantities[atlas.rows])]
    distances = haversine_distances(*places) * EARTH_RADIUS_KM
    barrier = Barrier(np.arange(len(quantities)) % 3, atlas.rows % 3) if barred else None
    if barred:
        distances[barrier.asking[:, None] == barrier.found] = np.inf
    points, chords = atlas.nearest(quantities, COMPARABLES, barrier)
    expected = np.sort(distances)[:, :COMPARABLES]
    np.testing.assert_allclose(np.vectorize(arc_km)(chords), expected, atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(distances, points, 1), expected, atol=1e-6)


def test_the_comparables_features_are_weighted_means(price):
    features, quantities = price[0].estimator.features, price[1]
    market, columns = features.neighbourhood, features.encoding.columns(quantities)
    points, chords = features.atlas.nearest(quantities, COMPARABLES)
    ours = market.features(columns, features.hedonic.estimate(columns), points, chords)
    value, estimate, traits = np.split(market.records[points], [1, 2], axis=2)
    gaps = traits - (columns[:, market.traits] * market.trait_scales)[:, None]
    near = 1 / (chords + market.softening_km)
    like = near / (LIKENESS_FLOOR + (gaps**2).sum(axis=2)) ** 2
    for ring in RINGS:
        for kind, amounts in (("value", value[..., 0]), ("premium", (value - estimate)[..., 0])):
            for ending, weights in (("", near), (", by likeness", like)):
                twin = np.average(amounts[:, :ring], 1, weights[:, :ring])
                column = NAMES.index(f"{kind} of the {ring} nearest{ending}")
                np.testing.assert_allclose(ours[:, column], twin, atol=1e-9)


def test_encoding_and_hedonic_curves(price):
    features, quantities = price[0].estimator.features, price[1]
    columns, hedonic = features.encoding.columns(quantities), features.hedonic
    logged = features.names.index("log rooms per household")
    np.testing.assert_allclose(columns[:, logged], np.log(quantities[:, 3] / quantities[:, 6]))
    twin = hedonic.base + hedonic.effects(columns).sum(axis=1)
    np.testing.assert_allclose(hedonic.estimate(columns)[:, 0], twin)


def test_linear_terms():
    terms = np.array([[0, NO_FEATURE], [1, 1], [2, 4]])
    linear = Linear(
        terms, np.array([0.1, 0.2, 0.3]), RANDOM.normal(size=(2, 3)), np.array([1.0, 2.0])
    )
    products = np.c_[X[:, 0], X[:, 1] ** 2, X[:, 2] * X[:, 4]]
    np.testing.assert_allclose(expand(X, terms), products)
    np.testing.assert_allclose(linear.scores(X), products @ linear.weights.T + linear.intercepts)


def test_a_surface_is_a_matern_kernel():
    surface = Surface(np.array([0, 2]), np.ones(2), np.ascontiguousarray(X[:50, [0, 2]].T), Y[:50])
    twin = Matern(math.sqrt(3), nu=1.5)(X[:, [0, 2]], X[:50, [0, 2]]) @ Y[:50]
    np.testing.assert_allclose(walked(surface, X), twin)


def test_probabilities_and_scales():
    np.testing.assert_allclose(probabilities(300 * X, 0), softmax(300 * X, axis=1), atol=1e-15)
    for name in ("plain", "sqrt", "log"):
        scale = Scale(name, floor=0.5, cap=3.0)
        np.testing.assert_allclose(scale.answers(scale.scores(np.exp(X))), np.exp(X).clip(0.5, 3))


def test_ratios_and_bins(stocked):
    predictor, frame = stocked.store.load("price"), districts(200)
    outcome = predictor.score(frame.to_numpy().copy("C"), 0.9)
    ratios = [frame[r.numerator] / frame[r.denominator] for r in predictor.schema.ratios]
    assert (outcome.quantities == np.column_stack([frame, *ratios])).all()
    profile, columns = predictor.artifact.profile, [*frame.to_numpy().T, outcome.numbers[:, 0]]
    slots = map(np.searchsorted, profile.cuts, columns)
    counts = [np.bincount(found, minlength=profile.counts.shape[1]) for found in slots]
    assert (profile.bins(frame.to_numpy().copy("C"), outcome.numbers) == counts).all()


def test_intervals_and_warnings(stocked):
    predictor = stocked.store.load("price-linear")
    values = districts(200).to_numpy() * np.r_[np.ones(7), 2]
    outcome, intervals = predictor.score(values.copy("C"), 0.8), predictor.artifact.intervals
    gauge, trace = intervals.gauge, predictor.artifact.estimator.run(outcome.quantities)
    level = ((trace.scores - gauge.target_mean) / gauge.target_deviation).clip(-3, 4)
    odd = (((trace.features - gauge.column_means) / gauge.column_deviations) ** 2).mean(axis=1)
    signs = np.column_stack([level, (level - BENDS).clip(0), np.log1p(odd)])
    half = np.quantile(intervals.errors, 0.8) * np.exp(signs @ intervals.weights[:5])
    low = np.minimum(trace.scores[:, 0] - half, predictor.artifact.estimator.scale.cap)
    assert outcome.numbers[:, 1] == pytest.approx(low, abs=200)
    richest = predictor.schema.fields[-1].high
    warned = [r for r, found in outcome.cautions.items() if found[-1]["field"] == "median_income"]
    assert warned == np.flatnonzero(values[:, -1] > richest).tolist() != []
