"""What every kind of model must do."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.world import records, sales
from valuer.options import Options

REGRESSIONS = ["price", "price-linear", "sales", "placeless", "curved", "private"]
CLASSIFIERS = ["class", "cars", "kinds", "marked"]
every_model = pytest.mark.parametrize("name", REGRESSIONS + CLASSIFIERS)


def varied_rows(stocked, name, count=25):
    random, schema = np.random.default_rng(0), stocked.manifest(name).schema_

    def value(field):
        if field.optional and random.random() < 0.3:
            return None
        if field.levels:
            return str(random.choice(field.levels))
        return field.spell(random.uniform(field.low, field.high))

    return [{field.name: value(field) for field in schema.fields} for _ in range(count)]


@every_model
def test_a_batch_equals_its_rows_alone_in_any_order(stocked, name):
    model, rows = stocked.load(name), varied_rows(stocked, name)
    alone = [model.predict(row, explain=True) for row in rows]
    assert model.predict(rows, explain=True) == alone
    assert model.predict(rows[::-1], explain=True) == alone[::-1]
    assert model.predict([]) == []


@every_model
def test_a_frame_gets_the_same_answers_and_keeps_its_index(stocked, name):
    model, rows = stocked.load(name), varied_rows(stocked, name)
    scored = model.predict(pd.DataFrame(rows, index=range(100, 125)))
    assert scored["prediction"].tolist() == [result.prediction for result in model.predict(rows)]
    assert scored.index[0] == 100


@every_model
def test_a_model_sent_to_another_process_answers_alike(stocked, name):
    predictor, rows = stocked.store.load(name), varied_rows(stocked, name)
    twin = pickle.loads(pickle.dumps(predictor))
    assert twin.answer(rows, Options()).results == predictor.answer(rows, Options()).results


@every_model
def test_the_example_draws_no_warning_but_the_cap(stocked, name):
    result = stocked.load(name).predict(stocked.manifest(name).schema_.example)
    assert {warning.code for warning in result.warnings} <= {"at_cap"}


@every_model
def test_a_row_of_blanks_can_be_filled_in(stocked, name):
    result = stocked.load(name).predict({}, allow_missing=True, explain=True)
    required = {f.name for f in stocked.manifest(name).schema_.fields if not f.optional}
    assert {w.field for w in result.warnings if w.code == "filled_in"} == required
    assert all(math.isfinite(part.amount) for part in result.explanation.contributions)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_intervals_hold_the_prediction_and_widen_with_the_level(stocked, name):
    model, rows = stocked.load(name), varied_rows(stocked, name)
    for results in zip(*(model.predict(rows, level=p) for p in (0.5, 0.8, 0.9, 0.99)), strict=True):
        edges = [r.interval.low for r in results[::-1]] + [results[0].prediction]
        edges += [r.interval.high for r in results]
        assert edges == sorted(edges)
        assert edges[0] > 0 or stocked.manifest(name).method == "linear"


@pytest.mark.parametrize("name", REGRESSIONS)
def test_an_explanation_sums_to_the_prediction_in_known_factors(stocked, name):
    schema = stocked.manifest(name).schema_
    known = {"location", *schema.positions, *(ratio.name for ratio in schema.ratios)}
    for result in stocked.load(name).predict(varied_rows(stocked, name), explain=True):
        amounts = [part.amount for part in result.explanation.contributions]
        assert result.explanation.base + sum(amounts) == pytest.approx(result.prediction, rel=1e-9)
        assert amounts == sorted(amounts, key=abs, reverse=True)
        assert {part.factor for part in result.explanation.contributions} <= known


@pytest.mark.parametrize("name", ["price", "sales", "placeless"])
def test_contributions_sum_to_the_score_before_any_rescaling(stocked, name):
    predictor = stocked.store.load(name)
    features = predictor.answer(varied_rows(stocked, name), Options()).outcome.features
    for row, score in zip(features, predictor.artifact.estimator.scores(features), strict=True):
        base, amounts = predictor._explainer.contributions(row)
        assert base + amounts.sum() == pytest.approx(score[0], rel=1e-9)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_probabilities_sum_to_one_and_match_the_explanation(stocked, name):
    for result in stocked.load(name).predict(varied_rows(stocked, name), explain=True):
        assert sum(result.probabilities.values()) == pytest.approx(1)
        assert result.prediction == max(result.probabilities, key=result.probabilities.get)
        if result.positive:
            odds = result.explanation.base + sum(c.amount for c in result.explanation.contributions)
            assert result.probabilities[result.positive] == pytest.approx(1 / (1 + math.exp(-odds)))


@pytest.mark.parametrize(
    "options", [[], ["--method", "linear"], ["--above", "median", "--solver", "sgd"]]
)
def test_the_same_seed_gives_the_same_model(shop, options):
    for name in ("one", "two"):
        shop.train(sales(80), *options, name=name)
    assert shop.manifest("one").artifact_sha256 == shop.manifest("two").artifact_sha256


def test_comparables_are_real_sales_that_are_near_and_alike(stocked):
    town = sales()
    row = records(town)[7]
    first, *others = stocked.load().predict(row, comparables=5).comparables
    assert (first.id, first.value, first.date, first.distance_km) == (
        row["id"],
        row["price"],
        row["sold"],
        0,
    )
    assert len(others) == 4
    assert all(0 < other.distance_km < 4 for other in others)
    placeless = stocked.load("placeless").predict(row, comparables=1).comparables[0]
    assert (placeless.id, placeless.distance_km) == (row["id"], None)


def test_a_private_model_keeps_no_sale_to_show(stocked):
    assert stocked.store.load("private").artifact.sales is None
    with pytest.raises(valuer.InputError, match="private"):
        stocked.load("private").predict(records(sales())[0], comparables=1)


def test_pandas_blanks_in_a_dict_are_blanks(stocked):
    model, row = stocked.load(), records(sales(1))[0] | {"sold": None, "garden": None}
    for blank in (math.nan, pd.NA, pd.NaT):
        assert model.predict(row | {"sold": blank, "garden": blank}) == model.predict(row)


def test_a_column_that_seems_meant_for_an_absent_field_draws_a_warning(stocked):
    rows = sales(1).rename(columns={"garden": "gardn", "sold": "Sale date"})
    warnings = stocked.load().predict(rows).warnings[0]
    assert 'Did you mean "garden"' in warnings
    assert 'Did you mean "sold"' in warnings
