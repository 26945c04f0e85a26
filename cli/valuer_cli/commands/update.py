"""`valuer update`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Exit, Option

from valuer.base.text import format_rows
from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.scorecard import comparison_text
from valuer_cli.terminal import print_out

HELD_BACK = 3  # The exit status.


def update(
    context: Context,
    name: Annotated[str, Argument(callback=checked_name, help="The model.")],
    file: Annotated[list[Path] | None, Argument(help="Files of new sales.")] = None,
    from_log: Annotated[bool, Option("--from-log", help="Add the log's closed sales.")] = False,
    force: Annotated[bool, Option("--force", help="Activate even a worse version.")] = False,
    report: Annotated[bool, Option(help="Draw the HTML report.")] = True,
    log_url: options.LogUrl = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Add new sales to a model, and activate the result unless it is worse."""
    if not (file or from_log):
        raise BadParameter("Name a file of new sales, or give --from-log.", param_hint="FILE")
    from valuer.store.versions import Store
    from valuer_cli.progress import Narrator, print_activation, print_notes
    from valuer_training import update as updating

    store, reading, logged = Store(models), options.reading(context.params), None
    if from_log:
        from valuer.valuation_log.export import sales_table

        with closing(options.existing_log(log_url)) as log:
            logged = sales_table(log, name)
    new = updating.new_sales(store.manifest(name).schema_, file or [], logged, reading)
    done = new and updating.update(
        store, name, new, reading, Narrator(), force=force, report=report
    )
    if not done or not done.stored:
        print_out(f"There is no new sale, so {name} stays as it is.")
        return
    added = format_rows(done.added)
    print_out(
        f"\nAdded {added}, and passed over {done.repeats:,} that it had already or that repeat."
    )
    if done.comparison:
        names = f"version {done.compared_with}", "candidate"
        print_out(comparison_text(done.comparison, *names, "new sales that neither was fitted on"))
    else:
        print_out("The new sales are too few to compare the two versions on.")
    print_notes(done.stored)
    print_activation(done.stored, "It was held back, since:")
    if not done.stored.active:
        raise Exit(HELD_BACK)
