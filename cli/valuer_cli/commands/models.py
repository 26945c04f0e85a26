"""`valuer models`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.scorecard import comparison_text, scorecard
from valuer_cli.terminal import aligned, print_err, print_out

if TYPE_CHECKING:
    from valuer.store.versions import Store

Name = Annotated[str, typer.Argument(callback=checked_name, help="The model.")]

app = typer.Typer(
    help="List, describe, compare and activate stored versions.", no_args_is_help=True
)


@app.command("list")
def list_models(models: options.Models = DEFAULT_STORE) -> None:
    """List every version."""
    from valuer.store.versions import Store

    store = Store(models)
    rows = [
        _line(store, name, version) for name in store.names() for version in store.versions(name)
    ]
    if rows:
        print_out(aligned([("Model", "Version", "Active", "Trained", "Rows", "Test score"), *rows]))
    else:
        print_err(f"There is no model in {models}. Run `valuer train`.")


@app.command("show")
def show_model(
    name: Name,
    as_json: options.AsJson = False,
    version: options.Version = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Describe a model: its fields, its scores and any coefficients."""
    from valuer.store.describe import describe, describe_field
    from valuer.store.versions import Store

    version = int(Store(models).folder(name, version).name)
    manifest = Store(models).manifest(name, version)
    described = describe(name, version, manifest)
    if as_json:
        print(json.dumps(described, indent=2))
        return
    schema = manifest.schema_
    predicts = f"predicts {schema.target.name}, by the method {manifest.method}"
    print_out(f"Version {version} of {name} {predicts}.")
    if manifest.properties and schema.naming_columns:
        names = ", ".join(schema.naming_columns)
        print_out(f"It knows {manifest.properties:,} properties, by the columns {names}.")
    fields = [
        (f.name, f.kind, "no" if f.optional else "yes", describe_field(f)) for f in schema.fields
    ]
    header = "Field", "Kind", "Required", "Meaning"
    parts = [aligned([header, *fields]), *_coefficients(manifest.fit)]
    parts += [scorecard(name, manifest), *(f"Note: {note}" for note in manifest.shown_notes)]
    print_out("\n" + "\n\n".join(parts))


@app.command()
def activate(
    name: Name,
    version: Annotated[int, typer.Argument(min=1, help="The version to serve.")],
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Roll back or forward. A running service follows within seconds."""
    from valuer.store.versions import Store
    from valuer_training.promotion import activate_by_hand

    for change in activate_by_hand(Store(models), name, version):
        print_err(f"WARNING: This may fail callers of the version before, since {change}.")
    print_out(f"Version {version} of {name} is active at /predict/{name}")


@app.command()
def compare(
    context: typer.Context,
    name: Name,
    first: Annotated[int, typer.Argument(min=1, help="One version.")],
    second: Annotated[int, typer.Argument(min=1, help="The other.")],
    file: Annotated[Path, typer.Argument(help="Sales that neither was trained on.")],
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    columns: options.Columns = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Score two versions on the same rows, and say whether the second is clearly different."""
    from valuer.store.versions import Store
    from valuer_training.evaluation.stored import compare_versions

    one, other = (Store(models).load(name, version) for version in (first, second))
    comparison, notes = compare_versions(one, other, file, options.reading(context.params))
    for note in notes:
        print_err(f"Note: {note}")
    if as_json:
        scored = (first, comparison.first), (second, comparison.second)
        versions = [{"version": number, "scores": scores} for number, scores in scored]
        printed = {"rows": comparison.rows, "versions": versions, "verdict": comparison.verdict}
        print(json.dumps(printed, indent=2))
    else:
        print_out(comparison_text(comparison, f"version {first}", f"version {second}", "rows"))


@app.command()
def history(
    name: Name, as_json: options.AsJson = False, models: options.Models = DEFAULT_STORE
) -> None:
    """List each activation, with its time and its reason."""
    from valuer.store.versions import Store

    activations = Store(models).history(name)
    if as_json:
        print(json.dumps([activation._asdict() for activation in activations], indent=2))
    else:
        print_out(
            aligned([("Time", "Version", "Reason"), *([*map(str, each)] for each in activations)])
        )


def _line(store: "Store", name: str, version: int) -> tuple[str, ...]:
    from valuer.errors import StoreError
    from valuer.schemas.display import SCORE_NAMES, format_metric

    try:
        manifest, active = store.manifest(name, version), store.active(name) == version
    except StoreError as error:
        return name, str(version), "", "", "", str(error)
    score = "accuracy" if manifest.schema_.target.is_class else "rmse"
    scored = f"{SCORE_NAMES[score]} {format_metric(score, manifest.test[score])}"
    return name, str(version), "active" * active, manifest.trained_at, f"{manifest.rows:,}", scored


def _coefficients(fit: dict[str, Any]) -> list[str]:
    lines = fit.get("labels") or ({"Coefficient": fit} if "coefficients" in fit else {})
    columns = [
        {"(intercept)": line["intercept"], **line["coefficients"]} for line in lines.values()
    ]
    if not columns:
        return []
    rows = [[term, *(f"{column[term]:.10g}" for column in columns)] for term in columns[0]]
    return [aligned([["Term", *lines], *rows], figures=True)]
