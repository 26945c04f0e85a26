"""Takes down all that a program may rely on. The wording of help and docs is no part of it."""

import inspect
import json
import re
import shutil
import tempfile
import typing
from contextlib import chdir
from itertools import count
from pathlib import Path

import typer
from pydantic import BaseModel

import valuer
from tests.support.fixtures import ROOT
from tests.support.running import Workspace, command, serving
from valuer.local import Revaluation
from valuer.revaluation.rows import REASONS
from valuer.schemas.options import PredictKwargs
from valuer_cli.main import app
from valuer_service.settings import Settings
from valuer_training.data.spec import Spec

HERE = Path(__file__).parent
WORDING = {"description", "summary", "title", "info", "tags", "example", "examples"}


def openapi():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(HERE / "format-1", "--log", cwd=folder, api_keys="key") as server,
    ):
        return unworded(server.get("/openapi.json").json())


def commands(node=None):
    node = node or typer.main.get_command(app)
    if hasattr(node, "commands"):
        return {name: commands(sub) for name, sub in node.commands.items()}
    hints = typing.get_type_hints(node.callback.__wrapped__)
    return {
        flag: {"required": p.required, "default": str(p.default), "takes": takes(hints[p.name])}
        for p in node.params
        for flag in p.opts + p.secondary_opts
    }


def takes(hint):
    """The names of the types, and the choices, in an annotation."""
    parts = [name for part in typing.get_args(hint) for name in takes(part)]
    return parts or [getattr(hint, "__name__", hint)]


def python():
    errors = valuer.InputError("message"), valuer.ServiceError("message")
    return {name: shape(getattr(valuer, name)) for name in valuer.__all__} | {
        "options": list(PredictKwargs.__annotations__),
        "Model.revalue gives": dict(zip(Revaluation._fields, count())),
        "errors": {type(error).__name__: list(vars(error)) for error in errors},
    }


def answers():
    """The keys of the answers that the OpenAPI document leaves open, and the metrics' names."""
    store, paths = HERE / "format-1", ["/metrics", "/health/ready", "/v2", "/v2/models/linear"]
    paths += ["/models/linear", "/models/two-classes", "/models/three-classes"]
    with serving(store) as server:
        found = {path: keys(server.get(path).json()) for path in paths}
        metrics = re.findall("# TYPE (.*)", server.get("/metrics?format=prometheus").text)
    evaluate = "evaluate", ROOT / "docs/sales.csv", "--model", "linear", "--json", "--models", store
    return found | {"prometheus": metrics, "evaluate": keys(json.loads(command(*evaluate).out))}


def printed():
    """The keys that commands print with --json, and the columns and words that they write."""
    revalue = "revalue book.csv --model town --previous last_value --loan balance --fall 10"
    lines = {
        "revalue": revalue,
        "evaluate": "evaluate later-sales.csv --model town --estimates assessed --by kind",
        "backtest": "backtest sales.csv --target price --method linear",
        "index": "index town --by kind",
        "models compare": "models compare town 1 2 later-sales.csv",
        "models history": "models history town",
        "keys list": "keys list",
        "update": "update town later-sales.csv --no-activate --no-report",
    }
    with tempfile.TemporaryDirectory() as folder, chdir(ROOT / "docs"):
        workspace = Workspace(Path(folder))
        shutil.copytree(HERE / "format-3-roll", workspace.models)
        columns = [*workspace.run(*revalue.split(), "--comparables", 1, "--explain").table]
        texts = {name: workspace.run(*line.split(), "--json").out for name, line in lines.items()}
    found = {name: keys(json.loads(text)) for name, text in texts.items()}
    return found | {"columns": columns, "reasons for review": list(REASONS)}


def keys(node):
    if isinstance(node, list):
        return [keys(item) for item in node[:1]]
    return {key: keys(value) for key, value in node.items()} if isinstance(node, dict) else None


def settings():
    variables = {f"VALUER_{n.upper()}": str(f.default) for n, f in Settings.model_fields.items()}
    return {"variables": variables, "spec": unworded(Spec.model_json_schema())}


SURFACES = {each.__name__: each for each in (openapi, answers, commands, printed, python, settings)}


def shape(thing):
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        return {
            str(p.replace(annotation=p.empty)): "by name" if p.kind >= p.KEYWORD_ONLY else place
            for place, p in enumerate(parameters)
        }
    if not inspect.isclass(thing):
        return "attribute"
    if issubclass(thing, BaseModel):
        return unworded(thing.model_json_schema())
    members = {n: shape(m) for n, m in vars(thing).items() if not n.startswith("_")}
    made = {"__init__": shape(thing.__init__)} if thing is valuer.Client else {}
    return {"bases": [base.__name__ for base in thing.__mro__[1:-1]], **members, **made}


def unworded(node, within=""):
    if isinstance(node, list):
        return [unworded(item) for item in node]
    if not isinstance(node, dict):
        return node
    named = within == "properties"
    return {key: unworded(v, key) for key, v in node.items() if named or key not in WORDING}


def lacking(old, new, path=""):
    """Where `new` does not hold what `old` does."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [gap for key in old for gap in lacking(old[key], new.get(key, ...), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list):
        return [f"{path}/{item}" for item in old if all(lacking(item, other) for other in new)]
    return [] if old == new else [path]
