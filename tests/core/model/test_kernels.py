"""Each compiled kernel against a plain twin."""

import math
from datetime import date
from itertools import combinations

import lightgbm
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import haversine_distances

from tests.compatibility.surface import HERE
from tests.support.fixtures import districts
from valuer.errors import ValuerError
from valuer.inference.inputs import Inputs
from valuer.model.blocks.kriging import kriged_premiums
from valuer.model.blocks.rings import NEIGHBOUR_COUNTS
from valuer.model.blocks.segments import segment_keys
from valuer.model.components.kernel_ridge import KernelRidgeComponent
from valuer.model.components.linear import NO_FEATURE, Linear, expand
from valuer.model.features.block import Context, assemble
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import model_inputs
from valuer.model.market.roll import as_of
from valuer.model.market.search import FIRST_COLUMN
from valuer.model.market.spatial_index import EARTH_RADIUS_KM, arc_km
from valuer.model.transform import TargetTransform, class_probabilities
from valuer.schemas.fields import Field, Schema, Target
from valuer.schemas.options import Options
from valuer.store.versions import Store
from valuer_training.learners.boosting import BoostingParams, boost, first_trees
from valuer_training.learners.export import check_export

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 5))
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] - (X[:, 4] > 0)


@pytest.fixture(scope="module")
def price(trained_store):
    predictor = trained_store.store.load("price")
    values = np.ascontiguousarray(districts(200), np.float64)
    raw_features = with_ratios(values, ratio_positions(predictor.schema))
    return predictor.artifact, model_inputs(raw_features, predictor.schema)


def walked(forest, rows):
    scores = np.zeros((len(rows), 1))
    forest.add_to(scores, rows)
    return scores[:, 0]


def test_trees_equal_lightgbms_at_every_stage(monkeypatch):
    made, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a, **k: made.append(train(*a, **k)) or made[0])
    start, forest = boost(X, np.arange(5), Y, BoostingParams(30, 0.2, 5, 12, 5), seed=0)
    on_edges = np.repeat(forest.thresholds[np.isfinite(forest.thresholds), None], 5, axis=1)
    rows = np.vstack([X * 1.1, on_edges])
    for count in range(1, 31):
        ours = start + walked(first_trees(forest, count), rows)
        theirs = made[0].predict(rows, num_iteration=count)
        np.testing.assert_allclose(ours, Y.mean() + Y.std() * theirs, atol=1e-12)


@pytest.mark.parametrize(("depth", "bins"), [(1, 63), (6, 63), (8, 250), (9, 63), (7, 400)])
def test_trees_give_many_rows_the_bits_of_each_alone(monkeypatch, depth, bins):
    monkeypatch.setattr("valuer_training.learners.boosting.MAX_BINS", bins)
    many = np.random.default_rng(1).normal(size=(3_000, 2))
    params = BoostingParams(40, 0.2, depth, 2**depth, 1)
    _, forest = boost(many, np.arange(2), np.sin(9 * many.prod(axis=1)), params, seed=0)
    assert (forest._splits is None) == (depth > 8 or bins > 255)
    edges = np.r_[forest.thresholds[forest.trees :][:150], np.nan, -np.inf]
    rows = np.r_[many[:101], np.c_[edges, edges[::-1]]]
    assert walked(forest, rows).tolist() == [walked(forest, row[None])[0] for row in rows]


def test_an_export_that_differs_is_refused():
    with pytest.raises(ValuerError, match="nothing was stored"):
        check_export("trees", Y * (1 + 1e-8), Y)


@pytest.mark.parametrize("groups", [[0, 1, 2, 3, 4], [0, 1, 1, 2, 0]])
def test_shapley_values_equal_brute_force(groups):
    _, forest = boost(X, np.arange(5), Y, BoostingParams(12, 0.3, 5, 14, 5), seed=0)
    row, count = X[3], max(groups) + 1

    def worth(known, node):
        if node >= len(forest.leaves):
            return forest.leaves[node - len(forest.leaves)]
        if groups[forest.features[node]] in known:
            return worth(
                known, 2 * node + int(row[forest.features[node]] > forest.thresholds[node])
            )
        children = [child for child in (2 * node, 2 * node + 1) if forest.cover[child]]
        return sum(forest.cover[c] * worth(known, c) for c in children) / forest.cover[node]

    def value(*known):
        return sum(worth(known, root) for root in range(forest.trees, 2 * forest.trees))

    brute = [
        sum(
            (value(group, *others) - value(*others)) / count / math.comb(count - 1, size)
            for size in range(count)
            for others in combinations(set(range(count)) - {group}, size)
        )
        for group in range(count)
    ]
    base, amounts = forest.contributions(row, np.array(groups), 0)
    np.testing.assert_allclose(amounts, brute, atol=1e-12)
    assert base == pytest.approx(value())


def test_the_spatial_index_finds_what_a_full_search_finds(price):
    market, inputs = price[0].market, price[1]
    places = (np.radians(q[:, [1, 0]]) for q in (inputs.raw_features, market.sales.raw_features))
    distances = haversine_distances(*places) * EARTH_RADIUS_KM
    rows, chord_km = market.nearest_on_map(market.embed(inputs), 32)
    expected = np.sort(distances)[:, :32]
    np.testing.assert_allclose(np.vectorize(arc_km)(chord_km), expected, atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(distances, rows, 1), expected, atol=1e-6)


def computed(features, inputs):
    """The blocks by tag, and a context in which they were computed."""
    context = Context(inputs, features.market)
    assemble(features.blocks, context)
    return {block.tag: block for block in features.blocks}, context


def for_own_sales(predictor, rows):
    """A model's blocks, computed for some of its own sales."""
    sales = predictor.artifact.sales
    inputs = model_inputs(sales.raw_features, predictor.schema, sales.properties)
    return computed(predictor.artifact.estimator.features, inputs.take(rows))


@pytest.fixture(scope="module")
def resold(trained_store):
    return for_own_sales(trained_store.store.load("resales"), np.arange(500, 560))


def squared_gaps(market, one, other):
    squares, codes = (one[:, None] - other) ** 2, slice(market.embedding.first_code, None)
    squares[..., codes] = squares[..., codes].clip(max=1)
    return squares


@pytest.mark.parametrize("count", [1, 10, 32, 33, 400])
def test_the_sale_search_finds_what_a_full_search_finds(resold, count):
    context, market, inputs = resold[1], resold[1].market, resold[1].inputs
    rows, ours = market.exact_nearest(inputs, market.search.weights, count)
    distances = np.sqrt(squared_gaps(market, context.points, market.points) @ market.search.weights)
    later = market.days > inputs.days[:, None]
    kinds = (each[:, market.search.kind_axis] for each in (context.points, market.points))
    distances[np.not_equal.outer(*kinds)] = np.inf
    distances[later | (market.sales.properties == inputs.excluded[:, :1])] = np.inf
    np.testing.assert_allclose(ours, np.sort(distances)[:, :count], rtol=1e-4)
    theirs = np.where(rows < 0, np.inf, np.take_along_axis(distances, rows, 1))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_kriging_solves_its_linear_system(resold):
    kriging, context, market = resold[0]["kriging"], resold[1], resold[1].market
    for row, nearest in enumerate(context.nearest(market.search, kriging.neighbours).rows):
        local = np.vstack([market.points[nearest], context.points[row]])
        gaps = np.r_[market.records[nearest, 1] - context.features["hedonic"][row, 0], 0]
        matrix = (
            1 / (1 + squared_gaps(market, local, local) @ kriging.weights.T) @ kriging.amplitudes
        )
        matrix += kriging.slope_variance * np.outer(gaps, gaps) + kriging.noise * np.eye(len(gaps))
        premium = np.linalg.solve(matrix[:-1, :-1], matrix[:-1, -1]) @ market.premiums[nearest]
        assert kriged_premiums(context)[row] == pytest.approx(premium, abs=1e-5)


def test_segment_means_are_decayed_means_of_other_properties_earlier_sales():
    blocks, context = for_own_sales(Store(HERE / "format-2").load("blend"), np.arange(40, 100))
    block, market, inputs = blocks["segments"], context.market, context.inputs
    segments = segment_keys(market.sales.raw_features, block.sources)
    amounts = np.c_[market.premiums, market.premiums, block.errors]
    for row, keys in enumerate(segment_keys(inputs.raw_features, block.sources)):
        ages, others = (
            inputs.days[row] - market.days,
            market.sales.properties != inputs.excluded[row, 0],
        )
        counted = (segments == keys) & ((ages >= 0) & others)[:, None]
        decays = np.exp(-ages.clip(0)[:, None] / block.decay_days)
        means = counted.T @ (decays * amounts) / (counted.T @ decays + block.prior_rows)
        np.testing.assert_allclose(context.features["segments"][row], means.ravel(), atol=1e-9)


def test_an_own_sale_is_set_against_the_kriged_premium(resold):
    context, market = resold[1], resold[1].market
    premiums = market.premiums[:60] - kriged_premiums(context)  # Each sold 730 days before.
    twin = np.c_[np.ones(60), premiums, premiums * np.exp(-2 / 5), np.full(60, 2)]
    np.testing.assert_allclose(context.features["own_sales"], twin, atol=1e-9)


def test_the_rings_are_weighted_means(price):
    blocks, context = computed(price[0].estimator.features, price[1])
    rings, market = blocks["rings"], context.market
    rows, distances = context.nearest(rings.search, NEIGHBOUR_COUNTS[-1])
    columns = slice(FIRST_COLUMN, FIRST_COLUMN + len(rings.similarity_scales))
    gaps = (market.points[rows] - context.points[:, None])[..., columns] * rings.similarity_scales
    near = 1 / (distances + rings.distance_offset)
    like = near / (rings.similarity_floor + (gaps**2).sum(axis=2)) ** 2
    for ring in NEIGHBOUR_COUNTS:
        for kind, amounts in (("value", market.records[:, 0]), ("premium", market.premiums)):
            for ending, weights in (("", near), (", by likeness", like)):
                twin = np.average(amounts[rows[:, :ring]], 1, weights[:, :ring])
                column = rings.names.index(f"{kind} of the {ring} nearest{ending}")
                np.testing.assert_allclose(context.features["rings"][:, column], twin, atol=1e-9)


def test_encoding_and_hedonic_curves(price):
    features, raw_features = price[0].estimator.features, price[1].raw_features
    columns, hedonic = features.encoding.columns(raw_features), features.hedonic
    logged = features.names.index("log rooms per household")
    np.testing.assert_allclose(columns[:, logged], np.log(raw_features[:, 3] / raw_features[:, 6]))
    twin = hedonic.bases[0] + hedonic.effects(columns).sum(axis=1)
    np.testing.assert_allclose(hedonic.estimate(columns, price[1])[:, 0], twin)


def test_a_blank_number_is_its_regression_on_the_other_columns(resold):
    encoding, raw_features = resold[0]["columns"].encoding, resold[1].inputs.raw_features
    area = resold[0]["columns"].factors.index("area")
    whole = raw_features[~np.isnan(raw_features).any(axis=1)]
    blank = np.where(np.arange(whole.shape[1]) == encoding.source[area], np.nan, whole)
    twin = np.c_[encoding.columns(whole), np.ones(len(whole))] @ encoding.imputation[area]
    np.testing.assert_allclose(encoding.columns(blank)[:, area], twin)
    assert np.corrcoef(twin, encoding.columns(whole)[:, area])[0, 1] > 0.7


def test_linear_terms():
    terms = np.array([[0, NO_FEATURE], [1, 1], [2, 4]])
    linear = Linear(
        terms, np.array([0.1, 0.2, 0.3]), RANDOM.normal(size=(2, 3)), np.array([1.0, 2.0])
    )
    products = np.c_[X[:, 0], X[:, 1] ** 2, X[:, 2] * X[:, 4]]
    np.testing.assert_allclose(expand(X, terms), products)
    linear.add_to(totals := np.zeros((len(X), 2)), X)
    np.testing.assert_allclose(totals, products @ linear.weights.T + linear.intercepts)


def test_a_surface_is_a_matern_kernel():
    surface = KernelRidgeComponent(
        np.array([0, 2]), np.ones(2), np.ascontiguousarray(X[:50, [0, 2]].T), Y[:50]
    )
    twin = Matern(math.sqrt(3), nu=1.5)(X[:, [0, 2]], X[:50, [0, 2]]) @ Y[:50]
    np.testing.assert_allclose(walked(surface, X), twin)


def test_probabilities_and_transforms():
    np.testing.assert_allclose(class_probabilities(300 * X, 0), softmax(300 * X, 1), atol=1e-15)
    for name in ("plain", "sqrt", "log"):
        transform, amounts = TargetTransform(name, floor=0.5, cap=3.0), np.exp(X[:, 0])
        restored = transform.inverse(transform.forward(amounts))
        np.testing.assert_allclose(restored, amounts.clip(0.5, 3))


def predicted(predictor, frame, level=0.9):
    return predictor.predict_arrays(
        Inputs(frame.to_numpy().copy("C"), [], {}, {}), Options(level=level)
    )


def test_ratios_and_bins(trained_store):
    predictor, frame = trained_store.store.load("price"), districts(200)
    batch, baseline = predicted(predictor, frame), predictor.artifact.drift_baseline
    ratios = [frame[r.numerator] / frame[r.denominator] for r in predictor.schema.ratios]
    assert (batch.forward.inputs.raw_features == np.column_stack([frame, *ratios])).all()
    slots = map(np.searchsorted, baseline.cuts, [*frame.to_numpy().T, batch.predictions.estimate])
    counts = [np.bincount(found, minlength=baseline.counts.shape[1]) for found in slots]
    assert (predictor.drift_counts(batch) == counts).all()


def test_intervals_and_warnings(trained_store):
    predictor = trained_store.store.load("price-linear")
    frame = districts(200).assign(median_income=lambda rows: 2 * rows.median_income)
    batch, intervals = predicted(predictor, frame, 0.8), predictor.artifact.intervals
    difficulty, forward = intervals.difficulty, batch.forward
    level = ((forward.raw_predictions - difficulty.target_mean) / difficulty.target_std).clip(-3, 4)
    odd = (((forward.features - difficulty.column_means) / difficulty.column_stds) ** 2).mean(1)
    terms = np.column_stack([level, (level - difficulty.estimate_knots).clip(0), np.log1p(odd)])
    half = np.quantile(intervals.conformity_scores, 0.8) * np.exp(terms @ intervals.weights[:5])
    low = np.minimum(
        forward.raw_predictions[:, 0] - half, predictor.artifact.estimator.transform.cap
    )
    assert batch.predictions.low == pytest.approx(low, abs=200)
    richest = predictor.schema.fields[-1].high
    warned = [r for r, found in batch.warnings.items() if found[-1]["field"] == "median_income"]
    assert warned == np.flatnonzero(frame.median_income > richest).tolist() != []


def test_a_whole_age_moves_by_calendar_years():
    age = Field(name="age", kind="number", yearly_change=1)
    schema = Schema(
        fields=(age, Field(name="sold", kind="date")), target=Target(name="price"), date="sold"
    )
    days = np.r_[np.arange(725_000, 741_000), 1, 365, 366, date.max.toordinal()]
    moved = as_of(schema, np.ones((len(days), 2)), 1.0, days * 1.0)
    assert moved[:, 0].tolist() == [date.fromordinal(day).year for day in days]
