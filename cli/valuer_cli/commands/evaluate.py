"""`valuer evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.scorecard import print_findings, print_scores
from valuer_cli.terminal import print_err, print_out


def evaluate(
    context: Context,
    file: Annotated[Path, Argument(help="A table with the model's fields and its target.")],
    model: options.ModelName = "price",
    by: options.By = None,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="Value every row at this date, and move each price to it."),
    ] = None,
    own_sales: options.OwnSales = True,
    estimates: options.Estimates = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The prices, to study --estimates with no model.")
    ] = None,
    trim: options.Trim = None,
    misses: options.Misses = None,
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
    """Score a stored model, or a column of estimates, on new sales, with a ratio study."""
    source = context.get_parameter_source("model")
    is_named = source is not None and source.name != "DEFAULT"
    if target and (not estimates or version or as_of or is_named):
        advice = (
            "It is for --estimates alone, and goes with none of --model, --version and --as-of."
        )
        raise BadParameter(advice, param_hint="--target")
    options.check_apart([misses, output], [file])
    from valuer.store.versions import Store
    from valuer_training import api
    from valuer_training.report.score_page import write_score_page

    keys = *options.STUDY_KEYS, *options.READING_KEYS, "as_of"
    given = {key: context.params[key] for key in keys}
    if target:
        result, study = api.evaluate(target, file, given, "flag")
        title, signature, trained = f"“{estimates}” against “{target}”", None, {}
    else:
        if estimates and not is_named:
            print_err(f"Note: Using the model {model}. To use none, name the prices as --target.")
        predictor = Store(models).load(model, version)
        result, study = api.evaluate(predictor, file, given, "flag")
        title, trained = (
            f"Version {predictor.version} of {model}",
            {"when trained" + ", untrimmed" * bool(trim): predictor.manifest.test},
        )
        signature = {"name": model, "version": predictor.version}
    for note in result.notes:
        print_err(f"Note: {note}")
    title += f", on {result.rows:,} {'training sales' if study.is_training else 'rows'}"
    if output:
        write_score_page(output, title, [file], study)
    if as_json:
        extra = result.model_dump(include={"alerts", "groups"} if by else {"alerts"})
        printed = {"model": signature, "rows": result.rows, **result.scores, **extra}
        print(json.dumps(printed, indent=2))
        return
    print_out(f"{title}. {study.caution}".rstrip())
    print_scores("these rows", result.scores, trained)
    print_findings(result.groups, [alert for alert in result.alerts if alert != study.caution])
