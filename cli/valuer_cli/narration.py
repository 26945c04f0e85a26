"""Runs a training, and tells what was decided, how it went and where it is served."""

from collections import Counter
from functools import partial
from pathlib import Path

from valuer.store import Store
from valuer.tables.reading import read_table
from valuer.tables.table import ReadOptions
from valuer_cli.scorecard import scorecard
from valuer_cli.terminal import aligned, say, show, stopwatch
from valuer_training.builtin import train_all
from valuer_training.intake.prepare import prepare
from valuer_training.spec import Spec
from valuer_training.training import Trained, active_fields, store_version, train


def train_builtins(store: Store, *, report: bool, activate: bool) -> None:
    # All are fitted before any is stored, so that an interrupted first start begins afresh.
    for trained in train_all(stopwatch(), report=report):
        _store(store, trained, activate)


def train_table(
    store: Store,
    name: str,
    file: Path,
    test: Path | None,
    spec: Spec,
    reading: ReadOptions,
    *,
    report: bool,
    activate: bool,
) -> None:
    progress = stopwatch()
    progress(f"reading {file.name}")
    read = partial(read_table, expected=[spec.target, *spec.features], options=reading)
    prepared = prepare(read(file), spec, reading, active_fields(store, name))
    roles = [(d.column or "(no name)", d.role, d.reason) for d in prepared.decisions]
    say(aligned([("Column", "Role", "Why"), *roles]))
    if labels := prepared.data.schema.target.labels:
        counts = Counter(prepared.data.classes.tolist())
        say("Classes: " + ", ".join(f"{label} ({counts[k]:,})" for k, label in enumerate(labels)))
    for note in prepared.notes:
        say(f"Note: {note}")
    trained = train(name, prepared, read(test) if test else None, reading, progress, report=report)
    for note in trained.manifest.notes[len(prepared.notes) :]:
        say(f"Note: {note}")
    _store(store, trained, activate)


def _store(store: Store, trained: Trained, activate: bool) -> None:
    name, stored = trained.name, store_version(store, trained, activate=activate)
    show(f"\n{scorecard(name, trained.manifest)}")
    if stored.active:
        show(f"Version {stored.version} of {name} is active at /predict/{name}")
        return
    show(f"Version {stored.version} of {name} is stored, but not activated.")
    if stored.breaks:
        show("It would fail callers of the active version:")
        show("\n".join(f"  - {change}" for change in stored.breaks))
    show(f"To serve it at /predict/{name}, run: valuer models activate {name} {stored.version}")
