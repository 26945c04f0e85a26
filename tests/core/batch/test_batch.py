import json
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

from tests.support.fixtures import ROOT, districts
from tests.support.manual import examples
from tests.support.running import VALUER, eventually, free_port, started


def test_a_folder_of_parts_is_one_table_in_order(trained_store, workspace):
    rows, parts = districts(30), workspace.folder / "parts"
    parts.mkdir()
    rows[:10].to_csv(parts / "part-1.csv", index=False)
    rows[10:20][rows.columns[::-1]].to_csv(parts / "part-2.csv", index=False, sep=";", decimal=",")
    rows[20:].to_parquet(parts / "part-10.parquet", index=False)
    whole = trained_store.run("predict", workspace.save(rows)).table
    assert trained_store.run("predict", parts).table.prediction.equals(whole.prediction)
    rows.assign(extra=1).to_csv(parts / "part-11.csv", index=False)
    assert (
        'part-11.csv: Its columns differ from the first part\'s, in "extra"'
        in trained_store.run("predict", parts).err
    )


def test_parts_are_moved_into_a_mount_point(trained_store, workspace, monkeypatch):
    (output := workspace.folder / "out").mkdir()
    monkeypatch.setattr(type(output), "is_mount", lambda path: path == output)
    before = output.stat().st_ino
    assert trained_store.run("predict", workspace.save(districts(5)), "-o", output).status == 0
    assert output.stat().st_ino == before
    assert [path.name for path in output.iterdir()] == ["sales.csv"]


def test_a_failure_midway_leaves_the_old_output(trained_store, workspace):
    source, output = (
        workspace.save(pd.concat([districts()] * 12).to_csv(index=False) + '"open'),
        workspace.save("old", "out.csv"),
    )
    assert trained_store.run("predict", source, "-o", output).status == 1
    assert output.read_text() == "old"
    assert sorted(path.name for path in workspace.folder.iterdir()) == ["out.csv", "sales.csv"]


def test_the_exit_status_is_1_only_if_no_row_was_scored(trained_store, workspace):
    assert (
        trained_store.run("predict", workspace.save(districts(2).assign(households=[0, 5]))).status
        == 0
    )
    assert (
        trained_store.run("predict", workspace.save(districts(2).assign(households=0))).status == 1
    )


def test_the_manuals_cluster_gives_the_local_output_though_a_worker_is_killed(copied):
    (parts := copied.folder / "parts").mkdir()
    for part in range(12):
        copied.save(pd.concat([districts()] * 3).assign(part=part), f"parts/{part}.csv")
    local, remote, port = copied.folder / "local", copied.folder / "remote", str(free_port())
    assert copied.run("predict", parts, "-o", f"{local}/").status == 0
    printed = dict(examples(ROOT / "docs/tables.md"))["bash"].replace("8786", port).splitlines()
    scheduler, worker = ([sys.executable, "-m", *line.rstrip(" &").split()] for line in printed[:2])
    on_cluster = ["--scheduler", f"127.0.0.1:{port}"]
    with ExitStack() as stack:
        head, doomed, other = (stack.enter_context(started(c)) for c in (scheduler, worker, worker))
        eventually(lambda: head.log().count("Starting worker compute stream") == 2)
        family = [head, other, *other.children(recursive=True)]
        assert {c.laddr.ip for p in family for c in p.net_connections()} == {"127.0.0.1"}
        predict = [*VALUER, "predict", parts, "-o", f"{remote}/", "--models", copied.models]
        run = stack.enter_context(started([*predict, *on_cluster]))
        eventually(lambda: run.poll() or list(copied.folder.glob(".draft-*/*")))
        for process in (*doomed.children(recursive=True), doomed):
            process.kill()
        assert not list(remote.iterdir()), "The kill came too late to prove anything."
        assert run.wait(180) == 0, run.log()
        assert (
            copied.run("predict", parts / "0.csv", *on_cluster).out.encode()
            == (local / "0.csv").read_bytes()
        )
        book = [
            "revalue",
            parts,
            "--loan",
            "population",
            "--previous",
            "total_rooms",
            "--by",
            "part",
        ]
        summaries = [
            json.loads(copied.run(*book, "--json", *where).out)
            for where in ([], on_cluster, [*on_cluster, "-o", f"{copied.folder}/revalued/"])
        ]
    assert summaries[0] == summaries[1]
    assert summaries[2]["groups"] == summaries[0]["groups"]
    assert summaries[2]["total_value"] == pytest.approx(summaries[0]["total_value"])
    written = [{path.name: path.read_bytes() for path in own.iterdir()} for own in (local, remote)]
    assert (len(written[0]), written[0] == written[1]) == (12, True)


def test_late_rows_settle_the_reading_of_early_ones(copied):
    file = copied.save("wt;qsec\n" + "2.320;18\n" * 40_000 + "1.000,5;18\n" * 50_000, "long.csv")
    copied.train(
        "wt,qsec,y\n1.5,2,3\n2.5,1,4\n4.5,7,9\n3.5,3,1\n", "--method", "linear", target="y"
    )
    first = copied.run("predict", file, "--model", "sales").table.prediction[0]
    assert float(first) == copied.load().predict({"wt": 2320, "qsec": 18}).prediction


def test_a_column_that_is_no_field_does_not_set_the_decimal_mark(copied):
    plain = copied.run("predict", copied.save("wt,qsec\n2.320,18\n"), "--model", "cars")
    noted = copied.run(
        "predict", copied.save('wt,qsec,floors\n2.320,18,"1,2"\n'), "--model", "cars"
    )
    assert noted.table.probability_economical[0] == plain.table.probability_economical[0]
    torn = copied.run("predict", copied.save("wt;qsec;floors\n2.320;18;1,2\n"), "--model", "cars")
    assert "--decimal" in torn.err


def test_an_empty_part_is_passed_over(copied):
    (copied.folder / "parts").mkdir()
    copied.save("wt,qsec\n", "parts/1.csv")
    assert "no rows" in copied.run("predict", copied.folder / "parts", "--model", "cars").err
    copied.save("wt,qsec\n2.5,18\n", "parts/2.csv")
    copied.save("", "parts/3.csv")
    assert len(copied.run("predict", copied.folder / "parts", "--model", "cars").table) == 1


def test_fields_that_disagree_leave_a_doubtful_number_unread(trained_store, workspace):
    rows = "area;rooms;kind;zip;lat;lon;garden\n85,5;3;flat;02134;52.05;13.07;1,250\n"
    assert "--decimal" in trained_store.run("predict", workspace.save(rows), "--model", "sales").err
