"""`valuer train`"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name

# The parameters that are no key of a spec.
_OF_COMMAND = {"file", "name", "test", "spec", "like", "report", "activate", "models"}
_OF_READING = {"encoding", "decimal", "day_first", "sheet"}
_LISTS = ("features", "ignore", "categorical", "show")


def _column(meaning: str, metavar: str = "COLUMN") -> Any:
    return Option(help=meaning, metavar=metavar, rich_help_panel="Columns")


def _target(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="The target")


def _fit(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Linear and logistic fits")


def train(
    context: Context,
    file: Annotated[Path | None, Argument(help="A CSV, TSV, xlsx or Parquet table.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    name: Annotated[
        str | None, Option(callback=checked_name, help="By default, the file's name.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Rows to measure the scores on.")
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
    date: Annotated[str | None, _column("The date of the sale.")] = None,
    id: Annotated[str | None, _column("What names the property.")] = None,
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
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Train on a table and store a new version. With no FILE, train the built-in models."""
    given = _spec_keys(context.params)
    if file is None and (given or name or test or spec or like):
        raise BadParameter("Name the table to train on, or give no option.", param_hint="FILE")
    if file is not None and not (target or spec or like):
        raise BadParameter("Name the column to predict.", param_hint="--target")
    from valuer.store import Store
    from valuer_cli.narration import train_builtins, train_table
    from valuer_training.order import default_name, gather_spec

    store = Store(models)
    store.check_writable()
    if file is None:
        train_builtins(store, report=report, activate=activate)
    else:
        reading = options.reading(encoding, decimal, day_first, sheet)
        wanted = gather_spec(store.manifest(like) if like else None, spec, given)
        name = name or like or default_name(file)
        train_table(store, name, file, test, wanted, reading, report=report, activate=activate)


def _spec_keys(parameters: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as a spec has them."""
    given = {
        "C" if key == "inverse_strength" else key: value
        for key, value in parameters.items()
        if key not in _OF_COMMAND | _OF_READING and value not in (None, (), [])
    }
    for key in given.keys() & _LISTS:
        given[key] = [
            name.strip() for names in given[key] for name in names.split(",") if name.strip()
        ]
    return given
