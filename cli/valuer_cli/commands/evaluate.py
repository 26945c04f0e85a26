"""`valuer evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.scorecard import print_findings, ratio_ranges, score_table
from valuer_cli.terminal import print_err, print_out


def evaluate(
    context: Context,
    file: Annotated[Path, Argument(help="A table with the model's fields and its target.")],
    model: options.ModelName = "price",
    by: options.By = None,
    as_json: options.AsJson = False,
    output: options.Page = None,
    version: options.Version = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Score a stored model on new rows whose target is known."""
    from valuer.store.versions import Store
    from valuer_training import api
    from valuer_training.report.score_page import write_score_page

    predictor = Store(models).load(model, version)
    result = api.evaluate(predictor, file, by, options.reading(context.params).model_dump(), "flag")
    for note in result.notes:
        print_err(f"Note: {note}")
    title = f"Version {predictor.version} of {model}, on {result.rows:,} rows"
    if output:
        write_score_page(output, title, result, by)
    if as_json:
        signature = {"name": model, "version": predictor.version}
        extra = result.model_dump(include={"alerts", "groups"} if by else {"alerts"})
        printed = {"model": signature, "rows": result.rows, **result.scores, **extra}
        print(json.dumps(printed, indent=2))
        return
    subsets = result.scores.get("subsets", {})
    table = score_table(
        {"these rows": result.scores, **subsets, "when trained": predictor.manifest.test}
    )
    print_out(f"{title}.\n{table}\n{ratio_ranges(result.scores)}".rstrip())
    print_findings(result, by)
