"""`valuer train`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name


def _column(meaning: str, metavar: str = "COLUMN") -> Any:
    return Option(help=meaning, metavar=metavar, rich_help_panel="Columns")


def _target(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="The target")


def _fit(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Linear and logistic fits")


def train(
    context: Context,
    file: Annotated[
        list[Path] | None,
        Argument(help="CSV, TSV, xlsx or Parquet files, or folders, as one table."),
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    name: Annotated[
        str | None, Option(callback=checked_name, help="By default, the file's name.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Rows to measure the scores on.")
    ] = None,
    properties: Annotated[
        Path | None,
        Option(metavar="FILE", help="The roll: every property, sold or not, with today's fields."),
    ] = None,
    method: Annotated[
        Literal["auto", "linear", "logistic"] | None, Option(show_default="auto")
    ] = None,
    features: Annotated[list[str] | None, _column("Fit these and no others.", "A,B")] = None,
    ignore: Annotated[list[str] | None, _column("Leave these out.", "A,B")] = None,
    categorical: Annotated[list[str] | None, _column("Read these as categories.", "A,B")] = None,
    show: Annotated[
        list[str] | None, _column("Carry these for comparables, unfitted.", "A,B")
    ] = None,
    latitude: Annotated[str | None, _column("In degrees north.")] = None,
    longitude: Annotated[str | None, _column("In degrees east.")] = None,
    x: Annotated[str | None, _column("A projected coordinate, eastwards.")] = None,
    y: Annotated[str | None, _column("A projected coordinate, northwards.")] = None,
    xy_unit: Annotated[
        Literal["m", "ft", "km"] | None, _column("Of x and y. By default m.", "UNIT")
    ] = None,
    date: Annotated[
        str | None, _column("The date of the sale, or YEAR,MONTH or YEAR,MONTH,DAY.")
    ] = None,
    id: Annotated[str | None, _column("What names the property.")] = None,
    address: Annotated[
        list[str] | None, _column("The address, or its parts: street, number, unit.", "C[,C…]")
    ] = None,
    strata: Annotated[
        str | None, _column("The kind of property, or `none`. By default, validation chooses.")
    ] = None,
    increasing: Annotated[
        list[str] | None,
        _column(
            "The value never falls as these rise, nor as sizes do, unless one is `none`.", "A,B"
        ),
    ] = None,
    decreasing: Annotated[
        list[str] | None, _column("The value never rises as these do.", "A,B")
    ] = None,
    vertical_equity: Annotated[
        bool | None,
        Option(
            "--vertical-equity/--no-vertical-equity",
            help="Value cheap and dear homes at one level, at a small cost in error.",
            rich_help_panel="The target",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=A,B",
            help="Only the sales with these values, such as a validity code.",
            rich_help_panel="The target",
        ),
    ] = None,
    keep_all_sales: Annotated[
        bool | None,
        Option(
            "--keep-all-sales",
            help="Do not screen out sales that are not at market.",
            rich_help_panel="The target",
        ),
    ] = None,
    min_target: Annotated[float | None, _target("Leave out rows below this.")] = None,
    max_target: Annotated[float | None, _target("Leave out rows above this.")] = None,
    above: Annotated[
        str | None, _target("Make two classes at this number, or at `median`.")
    ] = None,
    positive: Annotated[str | None, _target("The positive one of two labels.")] = None,
    penalty: Annotated[
        Literal["l2", "l1", "elasticnet", "none"] | None,
        _fit("By default l2 if logistic, else none."),
    ] = None,
    inverse_strength: Annotated[
        float | None, _fit("Less means a stronger penalty. By default 1.", "--C")
    ] = None,
    l1_ratio: Annotated[
        float | None, _fit("The share of L1 in elasticnet. By default 0.5.")
    ] = None,
    degree: Annotated[int | None, _fit("Fit each number's powers up to this.")] = None,
    interactions: Annotated[bool | None, _fit("Fit each pair's product.", "--interactions")] = None,
    solver: Annotated[
        Literal["auto", "sgd"] | None, _fit("sgd is stochastic gradient descent.")
    ] = None,
    seed: Annotated[int | None, Option(show_default="42", help="Seeds all that is random.")] = None,
    private: Annotated[bool | None, Option("--private", help="Show no single sale.")] = None,
    report: Annotated[bool, Option(help="Draw the HTML report.")] = True,
    activate: Annotated[bool, Option(help="Serve the new version.")] = True,
    spec: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Options, units and bounds.")
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="NAME", callback=checked_name, help="Retrain with this model's spec."),
    ] = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Train on a table and store a new version. With no FILE, train the built-in models."""
    given = given_options(context.params, "file", "name", "models")
    if not file and (name or given.keys() - {"report", "activate", *options.READING_KEYS}):
        raise BadParameter("Name the table to train on, or give no option.", param_hint="FILE")
    if file and not (target or spec or like):
        raise BadParameter("Name the column to predict.", param_hint="--target")
    from valuer_training.learners.imports import import_lightgbm_alone

    import_lightgbm_alone()
    from valuer.store.versions import Store
    from valuer_cli.progress import Narrator
    from valuer_training import api, builtin, pipeline

    store, narrator = Store(models), Narrator()
    store.check_writable()
    if file:
        pipeline.run(api.make_request(file, name, store, given, narrator), store, narrator)
    else:
        builtin.train_all(store, narrator, report=report, activate=activate)


def given_options(parameters: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """The parameters that were given, but for `others`, as `valuer.train` names them."""
    return {
        "C" if key == "inverse_strength" else key: value
        for key, value in parameters.items()
        if key not in others and value not in (None, (), [])
    }
