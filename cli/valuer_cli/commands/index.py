"""`valuer index`"""

from typing import Annotated

from typer import Argument, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.terminal import aligned, print_out


def index(
    name: Annotated[str, Argument(callback=checked_name, help="The model.")],
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Add an index for each kind or district.")
    ] = None,
    as_json: options.AsJson = False,
    version: options.Version = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Print the price index of a property of constant quality."""
    from valuer.store.versions import Store

    published = Store(models).load(name, version).index(by)
    series = {"All": published.points} | {f"{by}: {g.group}": g.points for g in published.groups}
    tables = []
    for title, points in series.items():
        rows = [(point.date, f"{point.value:.1f}", f"{point.sales:,}") for point in points]
        table = aligned([(published.period.capitalize(), "Index", "Sales"), *rows], figures=True)
        tables.append(f"{title}\n{table}" if published.groups else table)
    print_out(published.model_dump_json(indent=2) if as_json else "\n\n".join(tables))
