"""The built-in models: four specs, and the tables that they are trained on."""

import multiprocessing
import os
from functools import partial
from pathlib import Path

from valuer.processes import child_pool
from valuer.tables.reading import read_table
from valuer.tables.table import ReadOptions, Table
from valuer_training.evaluation.trial import Progress
from valuer_training.intake.prepare import prepare
from valuer_training.spec import Spec, make_spec, read_spec_file
from valuer_training.training import Trained, train

NAMES = ("price", "class", "price-linear", "cars")
READING = ReadOptions(encoding="utf-8", decimal=".")

_HERE = Path(__file__).parent


def train_all(progress: Progress, *, report: bool) -> list[Trained]:
    """Train them by the same path as a user's table, two at a time for a quicker first start."""
    with child_pool(min(os.cpu_count() or 1, 2)) as pool:
        try:
            return list(pool.map(partial(_train, progress, report), NAMES))
        except BaseException:
            for child in multiprocessing.active_children():
                child.kill()
            raise


def _train(progress: Progress, report: bool, name: str) -> Trained:
    spec, table, test = load_builtin(name)
    prepared = prepare(table, spec, READING)
    return train(
        name, prepared, test, READING, lambda step: progress(f"{name}: {step}"), report=report
    )


def load_builtin(name: str) -> tuple[Spec, Table, Table | None]:
    """A model's spec, its training rows and, if its table has a `split` column, its test rows.

    The spec's `data` names the table. A TOML file beside the table declares its fields.
    """
    settings = read_spec_file(_HERE / f"{name}.toml")
    path = _HERE / "data" / settings.pop("data")
    spec = make_spec(read_spec_file(path.with_suffix(".toml")) | settings)
    table = read_table(path, [spec.target], READING)
    if (position := table.find("split")) is None:
        return spec, table, None
    training, test = (
        table.take(row for row, split in enumerate(table.columns[position]) if split == part)
        for part in ("train", "test")
    )
    return spec, training, test
