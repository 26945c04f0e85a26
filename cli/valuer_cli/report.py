"""`valuer report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.terminal import show


def report(
    name: Annotated[str, Argument(callback=checked_name, help="The model.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", show_default="NAME-report.html", help="The file to write."),
    ] = None,
    version: options.Version = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Write the HTML page that shows whether a model deserves trust."""
    from valuer.files import replacing
    from valuer.store import Store

    page, output = Store(models).report(name, version), output or Path(f"{name}-report.html")
    with replacing(output) as draft:
        draft.write_bytes(page)
    show(str(output))
