import json
from unittest.mock import ANY

import pytest

from tests.promises.record import answers
from tests.promises.surface import HERE, SURFACES, lacking
from valuer.manifest import FORMAT
from valuer.store import Store


@pytest.mark.parametrize("name", SURFACES)
def test_programs_keep_working(name):
    promised, now = json.loads((HERE / "snapshots" / f"{name}.json").read_text()), SURFACES[name]()
    assert lacking(promised, now) == [], "A promise is broken."
    assert lacking(now, promised) == [], "To promise this too: python -m tests.promises.record"


def test_a_loss_is_noticed_and_an_addition_is_not():
    assert lacking({"a": [1, {"b": 2}]}, {"a": [{"b": 2, "c": 3}, 1], "d": 4}) == []
    assert lacking({"a": [1, 2], "b": None}, {"a": [1]}) == ["/a/2", "/b"]


def nearly(node):
    """Equal but for a last digit, and for the wording of a warning."""
    if isinstance(node, dict):
        return {key: ANY if key == "message" else nearly(value) for key, value in node.items()}
    if isinstance(node, list):
        return [nearly(item) for item in node]
    return pytest.approx(node, rel=1e-9, abs=1e-9) if isinstance(node, float) else node


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_stored_models_keep_their_answers(number):
    store = HERE / f"format-{number}"
    kept = json.loads((store / "answers.json").read_text())
    assert sorted(kept["answers"]) == Store(store).names()
    for name, given in kept["answers"].items():
        assert answers(name, store, kept["rows"]) == nearly(given)


def test_the_stored_blend_has_every_part_of_the_format():
    estimator = Store(HERE / "format-1").load("blend").artifact.estimator
    features = estimator.features
    assert all([estimator.forests, estimator.surfaces, features.neighbourhood, features.hedonic])
