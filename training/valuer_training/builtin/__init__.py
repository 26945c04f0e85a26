"""The built-in models: five specs, and the tables that they are trained on."""

from functools import partial
from pathlib import Path

from valuer.store.versions import Store
from valuer.tables.formats.reading import read_table
from valuer.tables.table import Expected, ReadOptions
from valuer_training.data.events import Event, Listener, RolesChosen, Step
from valuer_training.data.spec import make_spec, read_spec_file
from valuer_training.pipeline import TrainRequest, add_report, fit_version, store_version

NAMES = ("price", "class", "cars", "price-linear", "seattle")  # In the order of training.
READING = ReadOptions(encoding="utf-8", decimal=".")

_HERE = Path(__file__).parent


def train_all(store: Store, emit: Listener, *, report: bool, activate: bool) -> None:
    """Train them as a user's table is. Each is activated as soon as it is fitted, and the reports
    come last. A run that was interrupted is taken up where it stopped."""
    store.check_writable()
    waiting, undrawn = store.pending() or list(NAMES), []
    while waiting:
        store.set_pending(waiting)
        name, emit_named = waiting[0], partial(_labelled, emit, waiting[0])
        trained = fit_version(builtin_request(name), emit_named)
        emit(stored := store_version(store, trained, activate=activate))
        undrawn.append((stored.version, trained, emit_named))
        waiting = waiting[1:]
    store.set_pending([])
    for version, trained, emit_named in undrawn if report else ():
        add_report(store, version, trained, emit_named)


def _labelled(emit: Listener, name: str, event: Event) -> None:
    if not isinstance(event, RolesChosen):
        emit(Step(f"{name}: {event.text}") if isinstance(event, Step) else event)


def builtin_request(name: str) -> TrainRequest:
    """A model's spec and training rows and, if its table has a `split` column, its test rows.

    The spec's `data` names the table. A TOML file beside the table declares its fields.
    """
    settings = read_spec_file(_HERE / f"{name}.toml")
    path = _HERE / "data" / settings.pop("data")
    spec = make_spec(read_spec_file(path.with_suffix(".toml")) | settings)
    table = read_table(path, Expected([spec.target]), READING)
    if (position := table.find("split")) is None:
        return TrainRequest(name, spec, table, READING)
    training, test = (
        table.take(row for row, split in enumerate(table.columns[position]) if split == part)
        for part in ("train", "test")
    )
    return TrainRequest(name, spec, training, READING, test)
