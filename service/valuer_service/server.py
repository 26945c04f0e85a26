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
from valuer_service.app import create_app
from valuer_service.settings import Settings

DRAIN_SECONDS = 60  # How long SIGTERM waits for the requests in flight.
IDLE_SECONDS = 75  # Longer than proxies keep a connection, so that they never reuse a closed one.
SILENT_SECONDS = 60  # A worker that is compiling kernels is slow to answer its supervisor.

log = logging.getLogger("valuer")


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
    if settings.workers == 1:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(_configure(settings, bound, None)).run([bound])
        return
    with tempfile.TemporaryDirectory(prefix="valuer-") as shared:
        Multiprocess(_configure(settings, bound, Path(shared)), [bound]).run()


def _configure(settings: Settings, bound: socket.socket, shared: Path | None) -> uvicorn.Config:
    loggers = LOGGING_CONFIG["loggers"] | {"valuer": LOGGING_CONFIG["loggers"]["uvicorn"]}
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
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=SILENT_SECONDS,
    )
    host, port = bound.getsockname()[:2]
    log.info(
        "Starting on http://%s:%d, with the docs at /docs",
        f"[{host}]" if ":" in host else host,
        port,
    )
    if warning := exposure(host, settings):
        log.warning(warning)
    return config


def exposure(address: str, settings: Settings) -> str | None:
    if settings.api_keys or ipaddress.ip_address(address).is_loopback:
        return None
    return f"Anyone who can reach {address} may use the models. Set VALUER_API_KEYS."
