"""`valuer revalue`"""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from valuer.base.files import atomic_write
from valuer_cli import options
from valuer_cli.commands.predict import finish, predict
from valuer_cli.terminal import print_err, print_out, progress_bar


def _column(meaning: str) -> Any:
    return Option(metavar="COLUMN", help=meaning)


def revalue(
    context: Context,
    file: Annotated[
        Path | None, Argument(help="A table or a folder of parts. Else the model's register.")
    ] = None,
    previous: Annotated[str | None, _column("Each row's previous value.")] = None,
    loan: Annotated[str | None, _column("Each row's loan balance.")] = None,
    fall: Annotated[
        list[str] | None, Option(metavar="10,20", help="Test the loans against these falls, in %.")
    ] = None,
    by: Annotated[list[str] | None, _column("Sum up by this too. Repeat it.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write the summary as a page.")
    ] = None,
    as_json: options.AsJson = False,
    **of_predict: Any,
) -> None:
    """Value a loan book or a roll at one date, by default the model's latest, and sum it up."""
    if report and report.suffix.lower() not in ("", ".html", ".htm"):
        raise BadParameter("The page is HTML. For a PDF, print it.", param_hint="--report")
    from valuer.batch.revalue import revalue_files
    from valuer.batch.run import BatchJob
    from valuer.revaluation.page import opening, summary_page
    from valuer.revaluation.summary import summarise
    from valuer.schemas.options import Options, options_from
    from valuer.schemas.revaluation import BookOptions
    from valuer.store.versions import Store
    from valuer.tables.formats.parts import parts_of

    asked = BookOptions.checked(context.params)
    valuing = options_from({name: of_predict[name] for name in Options.model_fields})
    options.check_apart([report], [file, of_predict["output"]])
    if file and file.suffix.lower() == ".xlsx":  # Its other sheets would be lost.
        options.check_apart([of_predict["output"]], [file])
    predictor = Store(of_predict["models"]).load(of_predict["model"], of_predict["version"])
    job = BatchJob(
        file or Path(), parts_of(file) if file else [], valuing, options.reading(of_predict)
    )
    # The rows are printed only where nothing else was asked for.
    output = of_predict["output"] or (Path(os.devnull) if as_json or report else None)
    with atomic_write(report) if report else nullcontext() as page, progress_bar() as progress:
        run = revalue_files(
            predictor, job, asked, output or sys.stdout.buffer, of_predict["scheduler"], progress
        )
        assert run.totals
        if page:
            page.write_text(summary_page(run.totals), "utf-8")
    summary = summarise(run.totals)
    (print_out if output and not as_json else print_err)("\n".join(opening(run.totals, summary)))
    if as_json:
        print(summary.model_dump_json(indent=2, ensure_ascii=True))
    finish(run, summary.notes)


options.add_options(revalue, predict, ("context", "file"))
