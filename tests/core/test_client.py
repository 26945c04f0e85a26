import re
import threading
import traceback
from contextlib import contextmanager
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

    with (
        mock_service(Busy) as url,
        valuer.Client(url, retries=2) as client,
        pytest.raises(valuer.ServiceError, match="Too many"),
    ):
        client.predict("price", ROW)
    assert len(tries) == 3


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://127.0.0.1:{}", "sec\nret"),
        ("http://me:secret@127.0.0.1:{}", "secret\n"),
        ("http://me:secret@127.0.0.1:x{}", None),
    ],
)
def test_no_error_shows_a_secret(url, key):
    with (
        pytest.raises(valuer.ValuerError) as caught,
        valuer.Client(url.format(free_port()), api_key=key, retries=0) as client,
    ):
        client.predict("price", ROW)
    assert not re.search(
        r"sec.{0,2}ret", "".join(traceback.format_exception_only(caught.value)), re.DOTALL
    )


def test_a_page_that_is_not_valuers():
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>Sign in</html>")

    with mock_service(Page) as url, valuer.Client(url) as client:
        for rows in (ROW, [ROW], districts(1)):
            with pytest.raises(valuer.ServiceError, match="not Valuer's"):
                client.predict("price", rows)


@contextmanager
def mock_service(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as service:
        threading.Thread(target=service.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{service.server_port}"
        finally:
            service.shutdown()
