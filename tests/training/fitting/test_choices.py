"""What validation chooses: the scale, the blend's weights and the size of the intervals."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import dataset
from tests.support.fixtures import sales
from valuer.model.intervals import DIFFICULTY_FEATURES
from valuer_training.data.spec import Spec
from valuer_training.data.splits import Split, random_folds
from valuer_training.fitting.blanks import fit_blank_errors
from valuer_training.fitting.calibration import OutOfFoldErrors, calibrate
from valuer_training.fitting.ensemble import blend_weights, configure_ensemble
from valuer_training.fitting.linear import fit_linear
from valuer_training.fitting.methods import _member_errors, fit_model

EVEN = np.full(3, 1 / 3)


def test_blend_weights_follow_precision_and_drop_a_member_that_earns_little():
    errors = np.random.default_rng(0).normal(size=(20_000, 3)) * [1, 2, 6]
    assert blend_weights(errors, EVEN) == pytest.approx([0.8, 0.2, 0], abs=0.01)
    assert blend_weights(errors, EVEN)[2] == 0


def test_few_rows_leave_the_blend_near_its_prior():
    errors = np.random.default_rng(0).normal(size=(4, 3)) * [1, 2, 3]
    assert blend_weights(errors, EVEN) == pytest.approx(EVEN, abs=0.15)


def test_one_wild_sale_does_not_choose_the_blend():
    errors = np.random.default_rng(0).normal(size=(2_000, 2)) * [1, 2]
    errors[0] = [500, 490]
    assert blend_weights(errors, np.full(2, 0.5))[0] > 0.6


@pytest.mark.parametrize(
    ("scale", "inverse"), [("log", np.exp), ("sqrt", np.square), ("plain", np.positive)]
)
def test_the_scale_is_that_on_which_effects_add_up(scale, inverse):
    town = sales(500)[["area", "kind", "price"]]
    effects = 0.3 + town.area.rank(pct=True) + 1.0 * (town.kind == "villa")
    price = 1e5 * inverse(effects + np.random.default_rng(0).normal(0, 0.01, 500))
    config = configure_ensemble(dataset(town.assign(price=price)), Spec(target="price"))
    assert config.transform.name == scale


def test_no_error_is_scaled_by_weights_that_were_fitted_to_it():
    random, data = np.random.default_rng(0), dataset(sales(60).drop(columns="sold"))
    fit = fit_linear(data, Spec(target="price", method="linear"))
    features, errors = random.normal(size=(60, DIFFICULTY_FEATURES)), random.exponential(size=60)
    folds = [OutOfFoldErrors(features, errors, np.zeros(60, int), np.zeros(60), False)]
    intervals = calibrate(fit, folds, fit_blank_errors(fit.estimator, data))
    in_sample = errors / np.exp(features @ intervals.weights)
    assert intervals.conformity_scores.mean() > 1.05 * in_sample.mean()


def test_a_tested_fold_has_no_say_in_its_own_weights_or_intervals():
    data, spec = dataset(sales(300)), Spec(target="price", learners=("hedonic", "deep_trees"))
    validated = fit_model(data, spec, random_folds(data, 3, 0))
    first, *others = validated.folds
    passes = [(forward, 2 * y - y.mean()) for forward, y in first.passes]
    changed = replace(validated, folds=[replace(first, passes=passes), *others])
    assert np.array_equal(changed.predictions(0), validated.predictions(0))
    assert not np.allclose(changed.predictions(1), validated.predictions(1))


@pytest.mark.parametrize("learner", ["hedonic", "kriging", "residual_surface"])
def test_a_spec_may_name_a_learner_that_auto_does_not_try(learner):
    data = dataset(sales(400))
    config = configure_ensemble(data, Spec(target="price", learners=(learner,)))
    fit, unseen = config.fit(data.take(np.arange(300)), quick=False), data.take(np.arange(300, 400))
    assert learner not in configure_ensemble(data, Spec(target="price")).learners
    assert list(fit.members) == [learner]
    assert np.log(fit.predict(unseen)[0] / unseen.target).std() < 0.4 * np.log(unseen.target).std()


def test_the_flats_of_one_new_block_count_for_less_in_the_blend():
    town = sales(300)
    town.loc[:90, ["lat", "lon"]] = 52.05, 13.05
    data, spec = dataset(town), Spec(target="price", learners=("hedonic",))
    [fold] = fit_model(data, spec, [Split(np.arange(100, 300), np.arange(100))]).folds
    off = replace(
        fold, passes=[(fold.passes[0][0], fold.by_member[0][:, 0] - np.resize([1, -1], 100))]
    )
    sizes = np.abs(_member_errors(off, np.ones(1)))[:, 0]
    assert (sizes[:91].mean(), sizes[91:].mean()) == pytest.approx((0.1**0.5, 1), rel=0.05)
