"""`valuer update`"""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Exit, Option

from valuer.base.text import format_rows
from valuer.schemas.options import sale_ids_in
from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.scorecard import comparison_text
from valuer_cli.terminal import print_out

if TYPE_CHECKING:
    from valuer_training.update.cycle import Updated

HELD_BACK = 3  # The exit status.


def update(
    context: Context,
    name: Annotated[str, Argument(callback=checked_name, help="The model.")],
    file: Annotated[list[Path] | None, Argument(help="Files of new sales.")] = None,
    from_log: Annotated[bool, Option("--from-log", help="Add the log's closed sales.")] = False,
    properties: Annotated[Path | None, Option(metavar="FILE", help="Replace the roll.")] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="SALE_ID,…", help="Take sales out, for good.")
    ] = None,
    refit: Annotated[bool, Option("--refit", help="Fit everything again.")] = False,
    activate: Annotated[bool, Option(help="Activate the version, if all is well.")] = True,
    force: Annotated[bool, Option("--force", help="Activate it even if it is held back.")] = False,
    report: Annotated[bool, Option(help="Give the version an HTML report.")] = True,
    as_json: options.AsJson = False,
    log_url: options.LogUrl = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Add new sales to a model, and activate the result unless they are suspect."""
    try:
        removed = [each for ids in remove or () for each in sale_ids_in(ids)]
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--remove") from None
    if not (file or from_log or properties or removed or refit):
        raise BadParameter("Name a file of new sales, or give --from-log.", param_hint="FILE")
    from valuer.store.versions import Store
    from valuer.tables.table import Expected
    from valuer_cli.progress import Narrator, print_notes
    from valuer_training.intake.roll import RollTable
    from valuer_training.intake.sources import read_sources
    from valuer_training.update import cycle

    store, reading, logged = Store(models), options.reading(context.params), None
    schema = store.manifest(name).schema_
    if from_log:
        from valuer.valuation_log.export import logged_sales

        with closing(options.existing_log(log_url)) as log:
            logged = logged_sales(log, name)
    files = read_sources(file, Expected.by(schema), reading) if file else None
    names = [*schema.column_names, *schema.naming_columns]
    roll = RollTable.read(properties, names, reading) if properties else None
    request = cycle.UpdateRequest(
        name, files, logged, reading, roll, removed, refit, activate, force, report
    )
    done = cycle.update(store, request, narrator := Narrator())
    if done.stored:
        print_notes(done.stored)
    else:
        for note in done.notes:
            narrator(note)
    if as_json:
        print(json.dumps(_summary(done), indent=2))
    else:
        _print_outcome(name, done)
    if activate and done.stored and not done.stored.active:
        raise Exit(HELD_BACK)


def _summary(done: "Updated") -> dict[str, Any]:
    merged, stored, moved = done.merged, done.stored, done.moved
    record = stored and stored.manifest.update
    return {
        "version": stored and stored.version,
        "activated": bool(stored and stored.active),
        "mode": record and record.mode,
        "added": len(merged.added),
        "corrected": len(merged.corrected),
        "repeated": merged.repeated,
        "screened": len(merged.screened),
        "reasons": stored.held_back if stored else [],
        "moved": {"median": moved.median if moved else 0.0, "p95": moved.p95 if moved else 0.0},
    }


def _print_outcome(name: str, done: "Updated") -> None:
    from valuer_cli.progress import print_activation

    merged, stored, moved = done.merged, done.stored, done.moved
    if not (stored and moved and (record := stored.manifest.update)):
        print_out(f"There is no new sale, so {name} stays as it is.")
        return
    repeats = f"passed over {merged.repeated:,} that it had already or that repeat"
    print_out(f"\nAdded {format_rows(len(merged.added))}{merged.other_changes}, and {repeats}.")
    if record.mode == "refresh":
        print_out(f"This is a refresh: the learners are those of {record.fitted_at[:10]}.")
    else:
        print_out(f"This is a refit{f', since {done.why_refit}' * bool(done.why_refit)}.")
    when = f"As of {moved.as_of}, answers" if moved.as_of else "Answers"
    print_out(
        f"{when} move by a median {moved.median:.1%}, and by {moved.p95:.1%} at the 95th "
        f"percentile. The move that all share is {moved.shared:+.1%}."
    )
    if done.comparison:
        names = f"version {record.based_on}", "candidate"
        print_out(comparison_text(done.comparison, *names, "new sales that neither was fitted on"))
    elif len(merged.added) and not record.faults:
        print_out("The new sales are too few to compare the two versions on.")
    print_activation(stored, "It was held back, since:")
