"""`valuer predict`"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from valuer.base.text import format_rows
from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.terminal import as_flags, print_err, progress_bar

if TYPE_CHECKING:
    from valuer.batch.run import BatchSummary


def _output(path: str) -> Path:
    """A name that ends in a slash is a folder, and is made."""
    if str(path).endswith("/"):
        Path(path).mkdir(exist_ok=True)
    return Path(path)


def predict(
    context: Context,
    file: Annotated[Path, Argument(help="A table, or a folder of CSV or Parquet parts.")],
    model: options.ModelName = "price",
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            parser=_output,
            metavar="PATH",
            help="A .csv, .xlsx or .parquet file, or a folder/ for parts. Else CSV is printed.",
        ),
    ] = None,
    level: Annotated[float, Option(min=0.5, max=0.99, help="The interval's coverage.")] = 0.9,
    threshold: Annotated[float, Option(min=0, max=1, help="Where the positive class wins.")] = 0.5,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Fill in required fields.")
    ] = False,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="Value every row at this date.")
    ] = None,
    own_sales: options.OwnSales = True,
    explain: Annotated[bool, Option("--explain", help="Add the reasons, as JSON.")] = False,
    comparables: Annotated[
        int, Option(min=0, max=20, help="Add so many comparables, as JSON.")
    ] = 0,
    max_km: Annotated[float | None, Option(help="Only comparables within this distance.")] = None,
    max_age_days: Annotated[int | None, Option(help="Only comparables this recent.")] = None,
    exclude_sales: Annotated[
        str | None, Option(metavar="ID,…", help="Never show these sales as comparables.")
    ] = None,
    include_sales: Annotated[
        str | None, Option(metavar="ID,…", help="Show these sales among every row's comparables.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on this Dask cluster.")
    ] = None,
    version: options.Version = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Score a file with no server: its own columns, then the results."""
    from valuer.batch.folders import score_files
    from valuer.batch.run import BatchJob
    from valuer.batch.scoring import dates_note
    from valuer.schemas.options import Options, options_from
    from valuer.store.versions import Store
    from valuer.tables.formats.parts import parts_of

    asked = options_from({name: context.params[name] for name in Options.model_fields})
    predictor = Store(models).load(model, version)
    job = BatchJob(file, parts_of(file), asked, options.reading(context.params))
    with progress_bar() as progress:
        summary = score_files(predictor, job, output or sys.stdout.buffer, scheduler, progress)
    print_err(
        f"Scored {summary.scored:,} of {summary.rows:,} rows into {output or 'standard output'}."
    )
    if summary.undated:
        undated = f"{format_rows(summary.undated)} had no date, and took the last date in training"
        print_err(f"Note: {undated}. To choose the valuation date, give --as-of.")
    finish(summary, dates_note(summary.dates))


def finish(summary: "BatchSummary", notes: Sequence[str]) -> None:
    """Print some notes, a run's own, and its first error. Exit with 1 if no row was scored."""
    for note in (*notes, *summary.notes):
        print_err(f"Note: {as_flags(note)}")
    if summary.first_error:
        advice = "The column `error` says what is wrong with the others."
        print_err(f"{advice} The first: {summary.first_error}")
    if not summary.scored:
        raise Exit(1)
