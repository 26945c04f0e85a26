"""`valuer log`"""

import sys
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import BadParameter, Option

from valuer_cli import options
from valuer_cli.options import checked_name
from valuer_cli.terminal import print_err, print_out

if TYPE_CHECKING:
    from valuer.tables.table import Table
    from valuer.valuation_log.filters import LogFilter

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
OfReference = Annotated[str | None, Option(metavar="TEXT", help="Only those with this reference.")]
OfCaller = Annotated[str | None, Option(metavar="NAME", help="Only those that this key asked for.")]
OfDecision = Annotated[
    Literal["none", "accept", "override", "refer"] | None,
    Option(help="Only those whose latest review is this."),
]


@app.command()
def export(
    output: Output = None,
    model: OfModel = None,
    property: OfProperty = None,
    start: From = None,
    end: To = None,
    reference: OfReference = None,
    caller: OfCaller = None,
    decision: OfDecision = None,
    log_url: options.LogUrl = None,
) -> None:
    """Write the valuations as a table, newest first, with their reviews and sales."""
    from valuer.valuation_log.export import every_valuation

    wanted = _wanted(model, property, start, end, reference, caller, decision)
    with closing(options.existing_log(log_url)) as log:
        tables = every_valuation(log, wanted)
        first = next(tables)
        _write(chain([first], tables), output)
        if not len(first):
            print_err("No valuation matches.")


@app.command()
def sample(
    size: Annotated[int, Option("--size", "-n", min=1, help="How many valuations.")] = 50,
    seed: Annotated[int, Option(help="The same seed draws the same sample.")] = 42,
    output: Output = None,
    model: OfModel = None,
    start: From = None,
    end: To = None,
    reference: OfReference = None,
    caller: OfCaller = None,
    decision: OfDecision = None,
    log_url: options.LogUrl = None,
) -> None:
    """Draw a random sample of valuations for review."""
    from valuer.valuation_log.export import sample_of

    wanted = _wanted(model, None, start, end, reference, caller, decision)
    with closing(options.existing_log(log_url)) as log:
        _write([sample_of(log, wanted, size, seed)], output)


@app.command()
def prune(
    older_than: Annotated[
        int | None, Option(min=0, max=36_500, metavar="DAYS", help="Delete what is older.")
    ] = None,
    property: OfProperty = None,
    model: OfModel = None,
    log_url: options.LogUrl = None,
) -> None:
    """Delete valuations, their reviews and closed sales, by age or by property, for good."""
    if older_than is None and not property:
        raise BadParameter("Say what to delete, with --older-than or --property.")
    end = None if older_than is None else (datetime.now(UTC) - timedelta(older_than)).isoformat()
    with closing(options.existing_log(log_url)) as log:
        valuations, sales = log.prune(_wanted(model, property, None, end))
    print_out(f"Deleted {valuations:,} valuations and {sales:,} closed sales.")


def _wanted(
    model: str | None,
    property: str | None,
    start: str | None,
    end: str | None,
    reference: str | None = None,
    caller: str | None = None,
    decision: str | None = None,
) -> "LogFilter":
    from valuer.valuation_log.entries import moment
    from valuer.valuation_log.filters import LogFilter

    period = moment(start, "from"), moment(end, "to", end=True)
    return LogFilter(model, property, *period, reference, caller, decision)


def _write(tables: "Iterable[Table]", output: Path | None) -> None:
    from valuer.tables.formats.writing import csv_text, write_table

    if output:
        write_table(output, tables)
        print_out(str(output))
    else:
        sys.stdout.buffer.writelines(text.encode(errors="replace") for text in csv_text(tables))
