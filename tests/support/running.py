"""Runs the command, in this process or as a real one."""

import io
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
import pandas as pd
import psutil

import valuer
from valuer.store.versions import Store
from valuer_cli.main import main

VALUER = [sys.executable, "-m", "valuer_cli"]


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return read_csv(self.out)


def read_csv(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def command(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), mock.patch.object(signal, "signal"):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ending:
            out.seek(0)
            return Done(ending.code, out.read(), err.getvalue())
    raise AssertionError("The command did not exit.")


class Workspace:
    """A folder with a store of its own."""

    def __init__(self, folder):
        self.folder, self.models = folder, folder / "models"
        self.store = Store(self.models)

    def run(self, *arguments):
        return command(*arguments, "--models", self.models)

    def save(self, table, name="sales.csv"):
        if isinstance(table, Path):
            return table
        text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.folder / name

    def train(self, table, *options, target="price", name="sales", report=False, status=0):
        aim = ["--target", target] if target else []
        quiet = [] if report else ["--no-report"]
        done = self.run("train", self.save(table), *aim, "--name", name, *quiet, *options)
        assert done.status == status, done.err
        return done

    def manifest(self, name="sales"):
        return self.store.manifest(name)

    def load(self, name="sales"):
        return valuer.load(name, models=self.models)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=90):
    """Wait for a true result. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        time.sleep(0.05)
    raise AssertionError("It never happened.")


@contextmanager
def started(arguments, **settings):
    """A process, whose output `process.log()` gives. It is stopped with all its children."""
    with tempfile.NamedTemporaryFile("w") as log:
        process = psutil.Popen(list(map(str, arguments)), stdout=log, stderr=log, **settings)
        process.log = Path(log.name).read_text
        try:
            yield process
        finally:
            if process.poll() is None:
                family = [process, *process.children(recursive=True)]
                process.terminate()
                for survivor in psutil.wait_procs([process], 20)[1] + family[1:]:
                    with suppress(psutil.NoSuchProcess):
                        survivor.kill()


class Server(httpx.Client):
    @property
    def url(self):
        return str(self.base_url).rstrip("/")

    def workers(self):
        children = self.process.children()
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


@contextmanager
def serving(models, *options, launcher=VALUER, cwd=None, **variables):
    port = free_port()
    arguments = [*launcher, "serve", "--models", models, "--port", port, *options]
    environment = os.environ | {f"VALUER_{k.upper()}": str(v) for k, v in variables.items()}
    with (
        started(arguments, env=environment, cwd=cwd) as process,
        Server(base_url=f"http://127.0.0.1:{port}", timeout=90) as server,
    ):
        server.process = process
        eventually(lambda: process.poll() is not None or server.get("/health/live"), 240)
        assert process.poll() is None, process.log()
        yield server
        crashed = "Traceback" in process.log()
        assert not crashed, process.log()[-2000:]


def succeeds(*arguments, **settings):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
