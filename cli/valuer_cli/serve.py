"""`valuer serve`"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from valuer_cli.options import DEFAULT_STORE, Models
from valuer_cli.terminal import say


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
    models: Models = DEFAULT_STORE,
) -> None:
    """Serve the store. If it is empty, train the built-in models first."""
    from valuer.store import Store
    from valuer_service import server
    from valuer_service.settings import read_settings

    settings = read_settings(
        models=models,
        host=host,
        port=port,
        workers=workers,
        root_path=root_path,
        access_log=access_log,
    )
    with server.bind(settings) as bound:
        if not Store(models).names():
            _train_in_child(models)
        server.serve(settings, bound)


def _train_in_child(models: Path) -> None:
    """So that the serving process never carries scikit-learn."""
    say(f"There is no model in {models} yet, so the built-in ones are trained first.")
    command = [sys.executable, "-P", "-m", "valuer_cli", "train", "--models", str(models)]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        raise Exit(1)
