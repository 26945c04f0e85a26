import assesspy
import numpy as np
import pytest

from valuer.evaluation.ratio_study import bootstrap_intervals, outliers, rank_tests, ratio_study


def regressive(rows, seed=0):
    """Estimates and round prices, many of them equal, with a few wild ratios."""
    random = np.random.default_rng(seed)
    values = random.lognormal(12, 0.5, rows)
    prices = (values * np.exp(random.laplace(0, 0.1, rows))).round(-4).clip(1e4)
    return 3 * values**0.9 * random.lognormal(0, 0.05, rows), prices


@pytest.mark.filterwarnings("ignore:The (copy|inplace) keyword")  # Within assesspy.
@pytest.mark.parametrize("rows", [7, 100, 3_001])
def test_the_measures_are_those_of_assesspy(rows):
    estimates, prices = regressive(rows)
    theirs = {
        name: getattr(assesspy, name)(estimates.tolist(), prices.tolist())
        for name in ("cod", "prd", "prb", "mki")
    }
    expected = theirs | {"median_ratio": np.median(estimates / prices)}
    assert ratio_study(estimates, prices) == pytest.approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore:.* values flagged as outliers")
@pytest.mark.parametrize("ranges", [1.5, 3])
def test_the_outliers_are_those_of_assesspy(ranges):
    ratios = np.divide(*regressive(1_000))
    theirs = assesspy.is_outlier(ratios.tolist(), mult=ranges)
    assert theirs.any()
    assert outliers(ratios, ranges).tolist() == theirs.tolist()


def test_the_intervals_hold_the_truth_about_as_often_as_they_claim():
    truth = ratio_study(*regressive(400_000))
    intervals = [bootstrap_intervals(*regressive(400, seed)) for seed in range(1, 101)]
    for name, value in truth.items():
        assert 85 <= sum(each[name][0] <= value <= each[name][1] for each in intervals) < 100, name


def test_what_the_rows_do_not_define_is_left_out():
    estimates, same = np.arange(90.0, 110), np.full(20, 100.0)
    assert np.isnan(ratio_study(estimates, same)["mki"])
    assert list(bootstrap_intervals(same, same)) == ["median_ratio", "cod", "prd"]
    assert np.isnan(list(ratio_study(estimates, same - 100).values())).all()
    assert bootstrap_intervals(estimates[:4], same[:4]) is None


def test_of_many_groups_only_one_that_is_off_differs():
    groups, named, found = np.split(np.arange(2_000), 40), 0, 0
    for seed in range(100):
        ratios = np.random.default_rng(seed).normal(1, 0.1, 2_000)
        ratios[:100] = 1 + 4 * (ratios[:100] - 1)  # A wider spread is no other level.
        named += rank_tests(ratios, groups).any()
        ratios[-50:] -= 0.08
        found += rank_tests(ratios, groups)[-1] == -1
    assert named <= 8
    assert found >= 90
