"""`valuer report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.terminal import print_out


def report(
    name: Annotated[str, Argument(callback=checked_name, help="The model.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", show_default="NAME-report.html", help="The file to write."),
    ] = None,
    excluded: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Write the rows that training left out instead."),
    ] = None,
    version: options.Version = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Write the HTML page that shows whether a model deserves trust."""
    from valuer.base.files import atomic_write
    from valuer.store.versions import REPORT, Store

    store, files = Store(models), {}
    folder = store.folder(name, version)
    if excluded:
        files[excluded] = store.excluded(name, version)
    if output or not excluded:
        if not (folder / REPORT).exists():
            from valuer_cli.progress import Narrator
            from valuer_training.pipeline import redraw_report

            redraw_report(store, name, int(folder.name), Narrator())
        files[output or Path(f"{name}-report.html")] = store.report(name, version)
    for path, content in files.items():
        with atomic_write(path) as temp_path:
            temp_path.write_bytes(content)
        print_out(str(path))
