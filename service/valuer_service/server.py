"""Runs the service under uvicorn."""

import ipaddress
import logging
import socket
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from uvicorn.config import LOGGING_CONFIG
from uvicorn.supervisors import Multiprocess

from valuer.errors import ValuerError
from valuer.store.keys import KeyFile, without_keys
from valuer_service.app import create_app
from valuer_service.monitoring.log_writer import open_log
from valuer_service.protocol.http import HttpProtocol
from valuer_service.protocol.keyring import Keyring
from valuer_service.settings import Settings

IDLE_SECONDS = 75  # Longer than proxies keep a connection, so that they never reuse a closed one.
SILENT_SECONDS = 60  # A worker that is compiling kernels is slow to answer its supervisor.

log = logging.getLogger("valuer")


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        """Replace dead workers at once. Waiting on one's ping would take SILENT_SECONDS."""
        if not all(worker.process.is_alive() for worker in self.processes):
            super().keep_subprocess_alive()


def _hide_keys(record: logging.LogRecord) -> bool:
    """Keep a key out of the access log, even if a caller put it in a URL by mistake."""
    record.args = tuple(without_keys(a) if isinstance(a, str) else a for a in record.args or ())
    return True


def bind(settings: Settings) -> socket.socket:
    """Claim the port, but take no connection yet."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    bound = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((settings.host, settings.port))
    except OSError as error:
        bound.close()
        raise ValuerError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from None
    return bound


def serve(settings: Settings, bound: socket.socket) -> None:
    """Serve until told to stop."""
    KeyFile(settings.models).read()  # A damaged file is an error now, and not a 401 for everyone.
    if settings.database:
        open_log(settings.database)  # So that a bad URL is an error now, and not in each worker.
    if settings.workers == 1:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(_configure(settings, bound, None)).run([bound])
        return
    with tempfile.TemporaryDirectory(prefix="valuer-") as shared:
        _Supervisor(_configure(settings, bound, Path(shared)), [bound]).run()


def _configure(settings: Settings, bound: socket.socket, shared: Path | None) -> uvicorn.Config:
    loggers = LOGGING_CONFIG["loggers"] | {"valuer": LOGGING_CONFIG["loggers"]["uvicorn"]}
    loggers["uvicorn.access"] = loggers["uvicorn.access"] | {"filters": [_hide_keys]}
    config = uvicorn.Config(
        partial(create_app, settings, shared, time.time()),
        factory=True,
        workers=settings.workers,
        root_path=settings.root_path,
        access_log=settings.access_log,
        log_config=LOGGING_CONFIG | {"loggers": loggers},
        proxy_headers=settings.access_log,  # Only the log has a use for the caller's address.
        server_header=False,
        ws="none",
        http=HttpProtocol,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_seconds,
        timeout_worker_healthcheck=SILENT_SECONDS,
    )
    host, port = bound.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    log.info("Starting on %s, with the web app at /app and the API docs at /docs", url)
    if warning := exposure(host, settings):
        log.warning(warning)
    return config


def exposure(address: str, settings: Settings) -> str | None:
    """A warning if other machines can reach this address and no key is asked for."""
    if Keyring(settings).required or ipaddress.ip_address(address).is_loopback:
        return None
    advice = "Run `valuer keys add`, or set VALUER_API_KEYS."
    return f"Anyone who can reach {address} may use the models. {advice}"
