"""`valuer predict`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.terminal import progress_bar, say


def predict(
    file: Annotated[Path, Argument(help="A table, or a folder of CSV or Parquet parts.")],
    model: options.ModelName = "price",
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .xlsx or .parquet file. Else CSV is printed."),
    ] = None,
    level: Annotated[float, Option(min=0.5, max=0.99, help="The interval's coverage.")] = 0.9,
    threshold: Annotated[float, Option(min=0, max=1, help="Where the positive class wins.")] = 0.5,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Fill in required fields.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on this Dask cluster.")
    ] = None,
    version: options.Version = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Score a file with no server: its own columns, then the results."""
    from valuer.bulk.run import BulkRun
    from valuer.options import options_from
    from valuer.store import Store

    asked = options_from({"level": level, "threshold": threshold, "allow_missing": allow_missing})
    reading = options.reading(encoding, decimal, day_first, sheet)
    run = BulkRun(Store(models).load(model, version), file, asked, reading)
    with progress_bar() as progress:
        tally = run.write(output or sys.stdout.buffer, scheduler, progress)
    say(f"Scored {tally.scored:,} of {tally.rows:,} rows into {output or 'standard output'}.")
    if tally.first_error:
        say(
            f"The column `error` says what is wrong with the others. The first: {tally.first_error}"
        )
    if not tally.scored:
        raise Exit(1)
