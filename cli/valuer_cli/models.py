"""`valuer models`"""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE, checked_name
from valuer_cli.scorecard import scorecard
from valuer_cli.terminal import aligned, say, show

if TYPE_CHECKING:
    from valuer.store import Store

Name = Annotated[str, typer.Argument(callback=checked_name, help="The model.")]

app = typer.Typer(help="List, describe and activate stored versions.", no_args_is_help=True)


@app.command("list")
def list_models(models: options.Models = DEFAULT_STORE) -> None:
    """List every version."""
    from valuer.store import Store

    store = Store(models)
    rows = [
        _line(store, name, version) for name in store.names() for version in store.versions(name)
    ]
    if rows:
        show(aligned([("Model", "Version", "Active", "Trained", "Test score"), *rows]))
    else:
        say(f"There is no model in {models}. Run `valuer train`.")


@app.command("show")
def show_model(
    name: Name,
    as_json: options.AsJson = False,
    version: options.Version = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Describe a model: its fields, its scores and any coefficients."""
    from valuer.description import describe, meaning
    from valuer.store import Store

    version = int(Store(models).folder(name, version).name)
    manifest = Store(models).manifest(name, version)
    described = describe(name, version, manifest)
    if as_json:
        print(json.dumps(described, indent=2))
        return
    schema = manifest.schema_
    show(
        f"Version {version} of {name} predicts {schema.target.name}, by the "
        f"method {manifest.method}."
    )
    fields = [(f.name, f.kind, "no" if f.optional else "yes", meaning(f)) for f in schema.fields]
    parts = [
        aligned([("Field", "Kind", "Required", "Meaning"), *fields]),
        *_coefficients(manifest.fit),
    ]
    parts += [scorecard(name, manifest), *(f"Note: {note}" for note in manifest.notes)]
    show("\n" + "\n\n".join(parts))


@app.command()
def activate(
    name: Name,
    version: Annotated[int, typer.Argument(min=1, help="The version to serve.")],
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Roll back or forward. A running service follows within seconds."""
    from valuer.store import Store

    Store(models).activate(name, version)
    show(f"Version {version} of {name} is active at /predict/{name}")


def _line(store: "Store", name: str, version: int) -> tuple[str, ...]:
    from valuer.errors import StoreError
    from valuer.wording import SCORE_NAMES, spell_score

    try:
        manifest, active = store.manifest(name, version), store.active(name) == version
    except StoreError as error:
        return name, str(version), "", "", str(error)
    score = "accuracy" if manifest.schema_.target.labels else "rmse"
    scored = f"{SCORE_NAMES[score]} {spell_score(score, manifest.test[score])}"
    return name, str(version), "active" if active else "", manifest.trained_at, scored


def _coefficients(fit: dict[str, Any]) -> list[str]:
    lines = fit.get("labels") or ({"Coefficient": fit} if "coefficients" in fit else {})
    columns = [
        {"(intercept)": line["intercept"], **line["coefficients"]} for line in lines.values()
    ]
    if not columns:
        return []
    rows = [[term, *(f"{column[term]:.10g}" for column in columns)] for term in columns[0]]
    return [aligned([["Term", *lines], *rows], figures=True)]
