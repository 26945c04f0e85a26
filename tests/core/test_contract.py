"""What every kind of model must do."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import records, sales
from valuer.model.explain.typical import Explainer
from valuer.schemas.options import Options

REGRESSIONS = ["price", "price-linear", "sales", "placeless", "curved", "private", "seattle"]
CLASSIFIERS = ["class", "cars", "kinds", "marked"]
every_model = pytest.mark.parametrize("name", REGRESSIONS + CLASSIFIERS)


def varied_rows(trained_store, name, count=25):
    random, schema = np.random.default_rng(0), trained_store.manifest(name).schema_

    def value(field):
        if field.optional and random.random() < 0.3:
            return None
        if field.levels:
            return str(random.choice(field.levels))
        return field.decode(random.uniform(field.low, field.high))

    return [{field.name: value(field) for field in schema.fields} for _ in range(count)]


@every_model
def test_a_batch_equals_its_rows_alone_in_any_order(trained_store, name):
    model, rows = trained_store.load(name), varied_rows(trained_store, name)
    alone = [model.predict(row, explain=True) for row in rows]
    assert model.predict(rows, explain=True) == alone
    assert model.predict(rows[::-1], explain=True) == alone[::-1]
    assert model.predict([]) == []


@every_model
def test_a_frame_gets_the_same_answers_and_keeps_its_index(trained_store, name):
    model, rows = trained_store.load(name), varied_rows(trained_store, name)
    scored = model.predict(pd.DataFrame(rows, index=range(100, 125)))
    assert scored["prediction"].tolist() == [result.prediction for result in model.predict(rows)]
    assert scored.index[0] == 100


@every_model
def test_a_model_sent_to_another_process_answers_alike(trained_store, name):
    predictor, rows = trained_store.store.load(name), varied_rows(trained_store, name)
    twin = pickle.loads(pickle.dumps(predictor))
    assert twin.predict_rows(rows, Options()) == predictor.predict_rows(rows, Options())


@every_model
def test_the_example_draws_no_warning_but_the_cap(trained_store, name):
    result = trained_store.load(name).predict(trained_store.manifest(name).schema_.example)
    assert {warning.code for warning in result.warnings} <= {"at_cap"}


@every_model
def test_a_row_of_blanks_can_be_filled_in(trained_store, name):
    result = trained_store.load(name).predict({}, allow_missing=True, explain=True)
    required = {f.name for f in trained_store.manifest(name).schema_.fields if not f.optional}
    assert {w.field for w in result.warnings if w.code == "filled_in"} >= required
    assert all(math.isfinite(part.amount) for part in result.explanation.contributions)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_intervals_hold_the_prediction_and_widen_with_the_level(trained_store, name):
    model, rows = trained_store.load(name), varied_rows(trained_store, name)
    for results in zip(*(model.predict(rows, level=p) for p in (0.5, 0.8, 0.9, 0.99)), strict=True):
        edges = [r.interval.low for r in results[::-1]] + [results[0].prediction]
        edges += [r.interval.high for r in results]
        assert edges == sorted(edges)
        assert edges[0] > 0 or trained_store.manifest(name).method == "linear"


@pytest.mark.parametrize("name", REGRESSIONS)
def test_an_explanation_sums_to_the_prediction_in_known_factors(trained_store, name):
    schema = trained_store.manifest(name).schema_
    known = {"location", schema.id, *schema.positions, *(ratio.name for ratio in schema.ratios)}
    for result in trained_store.load(name).predict(varied_rows(trained_store, name), explain=True):
        amounts = [part.amount for part in result.explanation.contributions]
        assert result.explanation.base + sum(amounts) == pytest.approx(result.prediction, rel=1e-9)
        assert amounts == sorted(amounts, key=abs, reverse=True)
        assert {part.factor for part in result.explanation.contributions} <= known


@pytest.mark.parametrize("name", ["price", "sales", "placeless"])
def test_contributions_sum_to_the_score_before_any_rescaling(trained_store, name):
    predictor = trained_store.store.load(name)
    inputs = predictor.check_rows(varied_rows(trained_store, name), Options())
    forward = predictor.predict_arrays(inputs, Options()).forward
    explainer = Explainer(
        predictor.artifact.estimator, predictor.schema, predictor.artifact.typical
    )
    for row, score in enumerate(forward.raw_predictions):
        base, amounts = explainer.contributions(forward, row)
        assert base + amounts.sum() == pytest.approx(score[0], rel=1e-9)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_probabilities_sum_to_one_and_match_the_explanation(trained_store, name):
    for result in trained_store.load(name).predict(varied_rows(trained_store, name), explain=True):
        assert sum(result.probabilities.values()) == pytest.approx(1)
        assert result.prediction == max(result.probabilities, key=result.probabilities.get)
        if result.positive:
            odds = result.explanation.base + sum(c.amount for c in result.explanation.contributions)
            assert result.probabilities[result.positive] == pytest.approx(1 / (1 + math.exp(-odds)))


@pytest.mark.parametrize(
    "options", [[], ["--method", "linear"], ["--above", "median", "--solver", "sgd"]]
)
def test_the_same_seed_gives_the_same_model(workspace, options):
    for name in ("one", "two"):
        workspace.train(sales(80), *options, name=name)
    assert workspace.manifest("one").artifact_sha256 == workspace.manifest("two").artifact_sha256


def test_a_private_model_keeps_no_sale_to_show(trained_store):
    assert trained_store.store.load("private").artifact.sales is None
    with pytest.raises(valuer.InputError, match="private"):
        trained_store.load("private").predict(records(sales())[0], comparables=1)


def test_pandas_blanks_in_a_dict_are_blanks(trained_store):
    model, row = trained_store.load(), records(sales(1))[0] | {"sold": None, "garden": None}
    for blank in (math.nan, pd.NA, pd.NaT):
        assert model.predict(row | {"sold": blank, "garden": blank}) == model.predict(row)


def test_a_column_that_seems_meant_for_an_absent_field_draws_a_warning(trained_store):
    rows = sales(1).rename(columns={"garden": "gardn", "sold": "Sale date"})
    warnings = trained_store.load().predict(rows).warnings[0]
    assert 'Did you mean "garden"' in warnings
    assert 'Did you mean "sold"' in warnings
