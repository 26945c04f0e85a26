"""The Open Inference Protocol, as tritonclient speaks it."""

import numpy as np
import pytest
from tritonclient import http
from tritonclient.utils import InferenceServerException

from tests.support.fixtures import ROW, districts, sales


@pytest.fixture
def triton(server):
    with http.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def tensor(name, values, binary=False):
    made = http.InferInput(name, list(values.shape), "BYTES" if values.dtype == object else "FP64")
    return made.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(triton):
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert triton.is_model_ready("price", "1")
    assert not triton.is_model_ready("price", "2")
    assert triton.get_server_metadata()["name"] == "valuer"
    assert [one["name"] for one in triton.get_model_metadata("price")["inputs"]] == list(ROW)


def test_one_tensor_for_all_fields(triton, trained_store):
    rows = districts(5)
    result = triton.infer("price", [tensor("x", rows.to_numpy(float))], request_id="r1")
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("r1", "1")
    for name in ("prediction", "low", "high"):
        assert (
            result.as_numpy(name).tolist()
            == trained_store.load("price").predict(rows)[name].tolist()
        )


def test_a_tensor_for_each_field(triton, trained_store):
    rows = sales(9, seed=4).dropna().drop(columns=["id", "kind"])
    inputs = [
        tensor(name, cells.to_numpy(object if name in ("sold", "zip") else float))
        for name, cells in rows.items()
    ]
    result, expected = triton.infer("kinds", inputs), trained_store.load("kinds").predict(rows)
    assert result.as_numpy("prediction").tolist() == expected.prediction.tolist()
    assert np.array_equal(result.as_numpy("probabilities"), expected.filter(like="probability_"))


def test_binary_tensors_are_refused(triton):
    with pytest.raises(InferenceServerException, match="binary_data=False"):
        triton.infer("price", [tensor("x", districts(1).to_numpy(float), binary=True)])


@pytest.mark.parametrize(
    ("shape", "data", "status", "text"),
    [
        ([1, 2], [[2.6, 18]], 200, "economical"), ([1, 2], [26, 18], 200, "out_of_range"),
        ([0, 2], [], 200, '"data":[]'), ([2, 2], [2.6, 18], 400, "shape"),
        ([1, 3], [1, 2, 3], 400, "[rows, 2]"), ([1, 2], [-1, 18], 400, "greater than 0"),
        ([], [], 400, "shape"),
    ],
)  # fmt: skip
def test_shapes(server, shape, data, status, text):
    inputs = [{"name": "x", "shape": shape, "datatype": "FP64", "data": data}]
    response = server.post("/v2/models/cars/infer", json={"inputs": inputs})
    assert (response.status_code, "error" in response.json()) == (status, status != 200)
    assert text in response.text


def test_an_output_comes_once_and_with_its_labels(server):
    inputs = [{"name": "rows", "shape": [1, 2], "datatype": "FP64", "data": [2.6, 18]}]
    request = {"inputs": inputs, "outputs": [{"name": "probabilities"}] * 3}
    answer = server.post("/v2/models/cars/infer", json=request).json()
    assert len(answer["outputs"]) == 1
    assert answer["parameters"] == {"labels": '["thirsty", "economical"]'}
