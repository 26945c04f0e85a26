import io
import re
import socket
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

from tests.support.fixtures import ROW, districts
from tests.support.running import eventually, serving

CSV = {"Content-Type": "text/csv"}


def refused(response):
    assert response.status_code == 413
    assert "valuer predict" in response.text
    return response.json()["detail"]


def test_rows(server):
    assert "10,000 rows" in refused(server.post("/predict/price", json=[ROW] * 10_001))
    assert "1,000 rows" in refused(server.post("/predict/price?explain=true", json=[ROW] * 1_001))
    table = ",".join(ROW) + "\n" + "1,1,1,1,1,1,1,1\n" * 100_001
    assert "100,000 rows" in refused(server.post("/predict/price", content=table, headers=CSV))
    assert len(server.post("/predict/price", json=[ROW] * 10_000).json()) == 10_000


@pytest.mark.parametrize(("headers", "mebibytes"), [({}, 16), (CSV, 64)])
def test_bytes_stated_or_chunked(server, headers, mebibytes):
    chunks = [b" " * 2**20] * (mebibytes + 1)
    for body in (b"".join(chunks), iter(chunks)):
        assert f"{mebibytes} MiB" in refused(
            server.post("/predict/price", content=body, headers=headers)
        )


def test_a_packed_workbook(server):
    with zipfile.ZipFile(
        book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * (257 << 20))
    assert "unpacked" in refused(server.post("/predict/price", files={"file": book.getvalue()}))


def test_large_requests_queue_within_a_bound_while_small_ones_pass(copied):
    table = districts().to_csv(index=False)
    with serving(copied.models, max_queued=1) as server:

        def status():
            return server.post("/predict/price", content=table, headers=CSV).status_code

        with socket.create_connection(("127.0.0.1", server.base_url.port)) as stalled:
            stalled.sendall(
                b"POST /predict/price HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999\r\n\r\n["
            )
            assert server.post("/predict/price", json=ROW).status_code == 200
            busy = server.post("/predict/price", content=table, headers=CSV)
            assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")
        eventually(lambda: status() == 200)
        [offload] = server.workers()
        offload.kill()
        eventually(lambda: status() == 200)


def test_short_rows_count_as_wide_as_their_header(copied):
    table = ",".join(["wt", "qsec", *(f"c{n}" for n in range(998))]) + "\n" + "2,18\n" * 200
    with serving(copied.models, max_unpacked_bytes=1 << 20) as server:
        assert "unpacked" in refused(server.post("/predict/cars", content=table, headers=CSV))


def stray_cells():
    with xlsxwriter.Workbook(book := io.BytesIO()) as writer:
        sheet = writer.add_worksheet()
        sheet.write_row(0, 0, ["wt", "qsec"])
        sheet.write(9_000, 4_000, 1)
    return book.getvalue()


def repeated_text(write):
    write(
        pd.DataFrame({"wt": 2, "qsec": 18, "note": pd.Categorical(["x" * 30_000] * 30_000)}),
        file := io.BytesIO(),
    )
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
def test_a_small_file_cannot_take_much_memory(copied):
    files = [
        stray_cells(),
        repeated_text(lambda rows, file: rows.to_parquet(file, store_schema=False)),
        repeated_text(lambda rows, file: rows.to_excel(file, engine="xlsxwriter")),
    ]
    with serving(copied.models) as server:
        for file in files:
            refused(server.post("/predict/cars", files={"file": file}))
            for worker in server.workers():
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())
                assert int(peak[1]) < 600_000
        assert server.post("/predict/cars", json=[{"wt": 2, "qsec": 18}] * 2_000).is_success
    done = copied.run("predict", copied.save(files[0], "stray.xlsx"), "--model", "cars")
    assert "stray cell" in done.err


def test_a_client_that_hangs_up_gives_up_its_place_and_is_not_scored(copied):
    table = pd.concat([districts()] * 30).to_csv(index=False).encode()
    head = b"POST /predict/price HTTP/1.1\r\nHost: x\r\nContent-Type: text/csv\r\n"
    head += b"Content-Length: %d\r\n\r\n"
    with serving(copied.models, max_queued=1) as server:
        with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
            connection.sendall(head % len(table) + table)
            eventually(server.workers)
        eventually(lambda: server.post("/predict/price", json=[ROW] * 2_000).is_success)
        assert server.get("/metrics").json()["service"]["rows_predicted"] == 2_000
