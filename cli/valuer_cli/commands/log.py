"""`valuer log`"""

import sys
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import BadParameter, Option

from valuer_cli import options
from valuer_cli.options import checked_name
from valuer_cli.terminal import print_out

if TYPE_CHECKING:
    from valuer.tables.table import Table
    from valuer.valuation_log.repository import LogFilter

app = typer.Typer(help="Export, sample and prune the valuation log.", no_args_is_help=True)

Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .xlsx or .parquet file. Else CSV is printed."),
]
OfModel = Annotated[
    str | None, Option(metavar="NAME", callback=checked_name, help="Only this model's.")
]
OfProperty = Annotated[str | None, Option(metavar="ID", help="Only this property's.")]
From = Annotated[str | None, Option("--from", metavar="DATE", help="From this date or time on.")]
To = Annotated[str | None, Option("--to", metavar="DATE", help="Up to and with this date.")]


@app.command()
def export(
    output: Output = None,
    model: OfModel = None,
    property: OfProperty = None,
    start: From = None,
    end: To = None,
    log_url: options.LogUrl = None,
) -> None:
    """Write the valuations as a table, newest first, with their sales."""
    from valuer.valuation_log.export import every_valuation

    with closing(options.existing_log(log_url)) as log:
        _write(every_valuation(log, _wanted(model, property, start, end)), output)


@app.command()
def sample(
    size: Annotated[int, Option("--size", "-n", min=1, help="How many valuations.")] = 50,
    seed: Annotated[int, Option(help="The same seed draws the same sample.")] = 42,
    output: Output = None,
    model: OfModel = None,
    start: From = None,
    end: To = None,
    log_url: options.LogUrl = None,
) -> None:
    """Draw a random sample of valuations for review."""
    from valuer.valuation_log.export import sample_of

    with closing(options.existing_log(log_url)) as log:
        _write([sample_of(log, _wanted(model, None, start, end), size, seed)], output)


@app.command()
def prune(
    older_than: Annotated[
        int | None, Option(min=0, max=36_500, metavar="DAYS", help="Delete what is older.")
    ] = None,
    property: OfProperty = None,
    model: OfModel = None,
    log_url: options.LogUrl = None,
) -> None:
    """Delete valuations and closed sales, by age or by property. It cannot be undone."""
    if older_than is None and not property:
        raise BadParameter("Say what to delete, with --older-than or --property.")
    end = None if older_than is None else (datetime.now(UTC) - timedelta(older_than)).isoformat()
    with closing(options.existing_log(log_url)) as log:
        valuations, sales = log.prune(_wanted(model, property, None, end))
    print_out(f"Deleted {valuations:,} valuations and {sales:,} closed sales.")


def _wanted(
    model: str | None, property: str | None, start: str | None, end: str | None
) -> "LogFilter":
    from valuer.valuation_log.entries import moment
    from valuer.valuation_log.repository import LogFilter

    return LogFilter(model, property, moment(start, "from"), moment(end, "to", end=True))


def _write(tables: "Iterable[Table]", output: Path | None) -> None:
    from valuer.tables.formats.writing import csv_text, write_table

    if output:
        write_table(output, tables)
        print_out(str(output))
    else:
        sys.stdout.buffer.writelines(text.encode(errors="replace") for text in csv_text(tables))
