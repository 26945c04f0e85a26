import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

import valuer
from tests.support.fixtures import ROW, districts, records, sales
from tests.support.running import free_port, serving


@pytest.mark.parametrize("name", ["sales", "kinds"])
def test_it_answers_as_the_model_in_process(trained_store, server, name):
    frame, model = sales(20, seed=3), trained_store.load(name)
    frame.loc[4, "area"] = None
    rows = records(frame[:3])
    with valuer.Client(server.url) as client:
        assert client.predict(name, rows[0], explain=True) == model.predict(rows[0], explain=True)
        assert client.predict(name, rows, comparables=2) == model.predict(rows, comparables=2)
        pd.testing.assert_frame_equal(client.predict(name, frame), model.predict(frame))


def test_long_inputs_are_split_under_a_services_limits(copied):
    frame, model = districts(50), copied.load("price")
    with serving(copied.models, max_json_rows=7, max_table_rows=9, api_keys="k") as server:
        with valuer.Client(server.url, api_key="k") as client:
            assert client.predict("price", records(frame)) == model.predict(records(frame))
            frame.loc[41, "households"] = 0
            pd.testing.assert_frame_equal(client.predict("price", frame), model.predict(frame))
            with pytest.raises(
                valuer.ServiceError, match='row 41: "households" must be greater'
            ) as caught:
                client.predict("price", records(frame))
        assert caught.value.status == 422


def test_an_unreachable_service():
    client = valuer.Client(f"http://127.0.0.1:{free_port()}", retries=1)
    with client, pytest.raises(valuer.ServiceError, match="No answer") as caught:
        client.predict("price", ROW)
    assert caught.value.status is None


def test_a_busy_service_is_tried_a_bounded_number_of_times():
    tries = []

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            tries.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(b'HTTP/1.0 503 Busy\r\nRetry-After: 0\r\n\r\n{"detail": "Too many."}')

    with HTTPServer(("127.0.0.1", 0), Busy) as busy:
        threading.Thread(target=busy.serve_forever).start()
        try:
            with (
                valuer.Client(f"http://127.0.0.1:{busy.server_port}", retries=2) as client,
                pytest.raises(valuer.ServiceError, match="Too many"),
            ):
                client.predict("price", ROW)
        finally:
            busy.shutdown()
    assert len(tries) == 3
