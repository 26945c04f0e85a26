"""A PostgreSQL server of the test's own, on loopback."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.running import free_port, succeeds


class Postgres:
    def __init__(self, folder, programs):
        self._folder, self._programs, self._port = folder, programs, free_port()
        self.url = f"postgresql://valuer@127.0.0.1:{self._port}/postgres"

    def run(self, name, *arguments):
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        succeeds(self._programs / name, "-D", "data", *arguments, user=user, cwd=self._folder)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self.run("pg_ctl", "-l", "log", "-o", options, "start")

    def stop(self):
        self.run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def postgres():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        server = Postgres(folder, Path(found).resolve().parent)
        server.run("initdb", "--no-sync", "-U", "valuer", "-A", "trust", "-E", "UTF8")
        server.start()
        try:
            yield server
        finally:
            server.stop()
