"""`valuer evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from valuer_cli import options
from valuer_cli.options import DEFAULT_STORE
from valuer_cli.scorecard import score_table
from valuer_cli.terminal import say, show


def evaluate(
    file: Annotated[Path, Argument(help="A table with the model's fields and its target.")],
    model: options.ModelName = "price",
    as_json: options.AsJson = False,
    version: options.Version = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    models: options.Models = DEFAULT_STORE,
) -> None:
    """Score a stored model on new rows whose target is known."""
    from valuer.store import Store
    from valuer_training.evaluation.audit import audit

    predictor = Store(models).load(model, version)
    found = audit(predictor, file, options.reading(encoding, decimal, day_first, sheet))
    for note in found.notes:
        say(f"Note: {note}")
    if as_json:
        signature = {"name": model, "version": predictor.version}
        print(json.dumps({"model": signature, "rows": found.rows, **found.scores}, indent=2))
    else:
        show(f"Version {predictor.version} of {model}, on {found.rows:,} rows.")
        show(score_table({"these rows": found.scores, "when trained": predictor.manifest.test}))
