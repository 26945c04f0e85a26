"""`valuer backtest`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from valuer_cli import options
from valuer_cli.commands.train import given_options, train
from valuer_cli.scorecard import group_table, print_findings, print_scores
from valuer_cli.terminal import print_err, print_out

_OF_TRAIN_ALONE = ("context", "file", "name", "test", "report", "activate")


def backtest(
    context: Context,
    file: Annotated[list[Path], Argument(help="Files of dated sales, as one table.")],
    origins: Annotated[int, Option(min=1, help="How many times to fit.")] = 4,
    months: Annotated[int, Option(min=1, help="How many months each fit values.")] = 3,
    by: options.By = None,
    own_sales: options.OwnSales = True,
    estimates: options.Estimates = None,
    trim: options.Trim = None,
    misses: options.Misses = None,
    as_json: options.AsJson = False,
    output: options.Page = None,
    **of_train: Any,
) -> None:
    """Fit on earlier sales and value the next months, at several origins. Nothing is stored."""
    given = given_options(of_train, "models")
    if not given.keys() & {"target", "spec", "like"}:
        raise BadParameter("Name the column to predict.", param_hint="--target")
    options.check_apart([misses, output], [*file, given.get("properties"), given.get("spec")])
    from valuer.store.versions import Store
    from valuer_cli.progress import Narrator
    from valuer_training import api
    from valuer_training.report.score_page import write_score_page

    given |= {key: context.params[key] for key in options.STUDY_KEYS}
    result, study = api.backtest(
        file, origins, months, Store(of_train["models"]), given, Narrator(), "flag"
    )
    for note in result.notes:
        print_err(f"Note: {note}")
    rows = sum(origin.test_rows for origin in result.origins)
    title = f"{rows:,} sales, each valued up to {months} months after its model's last sale"
    if output:
        write_score_page(output, title, file, study, result.by_origin)
    if as_json:
        print(result.model_dump_json(indent=2, exclude={"notes"} if by else {"notes", "groups"}))
        return
    print_out(f"{title}.")
    print_scores("overall", result.overall, {})
    print_out(f"\n{group_table('origin', result.by_origin)}")
    print_findings(result.groups, result.alerts)


options.add_options(backtest, train, _OF_TRAIN_ALONE)
