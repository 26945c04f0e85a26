"""`valuer serve`"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from valuer_cli.options import DEFAULT_STORE, Models
from valuer_cli.terminal import print_err

if TYPE_CHECKING:
    from valuer.store.versions import Store


def serve(
    host: Annotated[
        str | None, Option(show_default="127.0.0.1", help="The address to listen on.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, show_default="8000", help="The port.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, show_default="1", help="Worker processes.")
    ] = None,
    root_path: Annotated[str | None, Option(help="The path prefix that a proxy strips.")] = None,
    access_log: Annotated[bool | None, Option(help="Log every request.")] = None,
    log: Annotated[bool | None, Option(help="Keep the valuation log, in valuer.db.")] = None,
    log_url: Annotated[str | None, Option(metavar="URL", help="Keep it in this database.")] = None,
    models: Models = DEFAULT_STORE,
) -> None:
    """Serve the store. If it is empty, train the built-in models."""
    from valuer.store.versions import Store
    from valuer_service import server
    from valuer_service.settings import read_settings

    settings = read_settings(
        models=models,
        host=host,
        port=port,
        workers=workers,
        root_path=root_path,
        access_log=access_log,
        log=log,
        log_url=log_url,
    )
    store = Store(models)
    with server.bind(settings) as bound, ExitStack() as stack:
        if not store.names() or (store.pending() and os.access(models, os.W_OK)):
            stack.enter_context(_training(store))
        server.serve(settings, bound)


@contextmanager
def _training(store: "Store") -> Iterator[None]:
    """Train the built-in models in a child, so that the server never carries scikit-learn.

    The block starts once the first model is ready. The others are served as they come.
    """
    print_err(
        f"The built-in models are trained into {store.root}. Each is served once it is ready."
    )
    command = [sys.executable, "-P", "-m", "valuer_cli", "train", "--models", str(store.root)]
    with subprocess.Popen(command, stdout=sys.stderr) as child:
        try:
            while child.poll() is None and not any(map(store.active, store.names())):
                time.sleep(0.05)
            if child.returncode:
                raise Exit(1)
            yield
        finally:
            child.terminate()
