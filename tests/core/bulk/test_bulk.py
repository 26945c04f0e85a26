import sys
from contextlib import ExitStack

import pandas as pd

from tests.support.running import VALUER, eventually, free_port, started
from tests.support.world import districts


def test_a_folder_of_parts_is_one_table_in_order(stocked, shop):
    rows, parts = districts(30), shop.folder / "parts"
    parts.mkdir()
    rows[:10].to_csv(parts / "part-1.csv", index=False)
    rows[10:20][rows.columns[::-1]].to_csv(parts / "part-2.csv", index=False, sep=";", decimal=",")
    rows[20:].to_parquet(parts / "part-10.parquet", index=False)
    whole = stocked.run("predict", shop.save(rows)).table
    assert stocked.run("predict", parts).table.prediction.equals(whole.prediction)
    rows.assign(extra=1).to_csv(parts / "part-11.csv", index=False)
    assert (
        'part-11.csv: Its columns differ from the first part\'s, in "extra"'
        in stocked.run("predict", parts).err
    )


def test_a_failure_midway_leaves_the_old_output(stocked, shop):
    source, output = (
        shop.save(pd.concat([districts()] * 12).to_csv(index=False) + '"open'),
        shop.save("old", "out.csv"),
    )
    assert stocked.run("predict", source, "-o", output).status == 1
    assert output.read_text() == "old"
    assert sorted(path.name for path in shop.folder.iterdir()) == ["out.csv", "sales.csv"]


def test_the_exit_status_is_1_only_if_no_row_was_scored(stocked, shop):
    assert stocked.run("predict", shop.save(districts(2).assign(households=[0, 5]))).status == 0
    assert stocked.run("predict", shop.save(districts(2).assign(households=0))).status == 1


def test_a_cluster_gives_the_local_output_though_a_worker_is_killed(stocked, shop):
    source = shop.save(pd.concat([districts()] * 150))
    local, remote, address = (
        shop.folder / "local.csv",
        shop.folder / "remote.csv",
        f"127.0.0.1:{free_port()}",
    )
    assert stocked.run("predict", source, "-o", local).status == 0
    dask, quiet = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            started([*dask, "scheduler", "--port", address.split(":")[1], *quiet])
        )
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *quiet]
        doomed, _ = (stack.enter_context(started(worker)) for _ in range(2))
        eventually(lambda: scheduler.log().count("Starting worker compute stream") == 2)
        predict = [
            *VALUER,
            "predict",
            source,
            "-o",
            remote,
            "--scheduler",
            address,
            "--models",
            stocked.models,
        ]
        run = stack.enter_context(started(predict))
        eventually(
            lambda: run.poll() or any(p.stat().st_size for p in shop.folder.glob(".draft-*"))
        )
        doomed.kill()
        assert not remote.exists(), "The kill came too late to prove anything."
        assert run.wait(180) == 0, run.log()
    assert remote.read_bytes() == local.read_bytes()


def test_late_rows_that_belie_the_first_rows_reading_stop_the_run(copied):
    file = copied.save("wt;qsec\n" + "2.320;18\n" * 40_000 + "1.000,5;18\n" * 40_000, "long.csv")
    copied.train(
        "wt,qsec,y\n1.5,2,3\n2.5,1,4\n4.5,7,9\n3.5,3,1\n", "--method", "linear", target="y"
    )
    done = copied.run("predict", file, "--model", "sales", "-o", copied.folder / "out.csv")
    assert (done.status, "--decimal" in done.err) == (1, True)
    assert copied.run("predict", file, "--model", "sales", "--decimal", ",").status == 0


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


def test_fields_that_disagree_leave_a_doubtful_number_unread(stocked, shop):
    rows = "area;rooms;kind;zip;lat;lon;garden\n85,5;3;flat;02134;52.05;13.07;1,250\n"
    assert "--decimal" in stocked.run("predict", shop.save(rows), "--model", "sales").err
