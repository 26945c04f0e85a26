"""Training and evaluating from Python."""

import gc
import os
import sys
import warnings

import pytest
from threadpoolctl import threadpool_info

import valuer
from tests.support.fixtures import sales
from tests.support.running import succeeds


def test_training_a_frame_leaves_the_process_as_it_was(tmp_path, capfd):
    def state():
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return list(warnings.filters), dict(os.environ), gc.get_threshold(), threads

    valuer.train(sales(40), target="price", models=tmp_path, method="linear", name="first")
    before = state()
    model = valuer.train(sales(80), target="price", name="town", models=tmp_path, report=False)
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert model.evaluate(sales(50, seed=1)).scores["median_ape"] < 0.15
    scored = model.predict(sales(2, seed=1), explain=True, comparables=2)
    assert isinstance(scored.explanation[0], valuer.Explanation)
    assert isinstance(scored.comparables[1][1], valuer.Comparable)


def test_an_error_spells_options_as_keywords(tmp_path):
    with pytest.raises(valuer.InputError, match="method='linear'"):
        valuer.train(sales(10), target="price", models=tmp_path)


def test_the_client_loads_no_numba():
    script = "import sys; from valuer import Client; print('numba' in sys.modules)"
    assert succeeds(sys.executable, "-c", script) == "False\n"


def test_a_damaged_kernel_cache_is_compiled_again(tmp_path):
    script = (
        "import numpy, valuer.model.transform as t; "
        "print(t.TargetTransform().inverse(numpy.ones(1)))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    succeeds(sys.executable, "-c", script, env=environment)
    files = list(tmp_path.rglob("*.nb?"))
    for file in files:
        file.write_bytes(file.read_bytes()[:50])
    assert (len(files), succeeds(sys.executable, "-c", script, env=environment)) == (2, "[1.]\n")


def test_a_spec_file_that_is_not_there_is_an_input_error(tmp_path):
    with pytest.raises(valuer.InputError, match=r"absent\.toml: No such file"):
        valuer.train(sales(40), spec=tmp_path / "absent.toml", models=tmp_path)


def test_month_first_holds_for_the_roll_too(tmp_path):
    town = sales(60)
    listed = town[["id", "area"]].assign(built=[f"{n % 9 + 1}/10/{1960 + n}" for n in range(60)])
    model = valuer.train(
        town[["id", "price"]], target="price", properties=listed, id="id", month_first=True,
        method="linear", models=tmp_path, report=False,
    )  # fmt: skip
    assert model.properties(town.id[0])[0].fields["built"] == "1960-01-10"
