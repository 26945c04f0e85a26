"""Trains a model from a table, and stores it as a new version."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

from threadpoolctl import threadpool_limits

from valuer.errors import StoreError
from valuer.manifest import Manifest
from valuer.model.artifact import Artifact
from valuer.predictor import Predictor
from valuer.store import Store
from valuer.tables.table import ReadOptions, Table
from valuer_training.compatibility import breaking_changes
from valuer_training.evaluation.trial import Progress, Trial, run_trial
from valuer_training.fitting.linear import quieten_solvers
from valuer_training.fitting.methods import check_enough_rows
from valuer_training.fitting.profile import make_profile
from valuer_training.fitting.sales import make_sales
from valuer_training.intake.labelled import read_labelled, without_known_properties
from valuer_training.intake.prepare import Prepared

LIBRARIES = ("valuer", "scikit-learn", "numpy", "scipy", "numba", "joblib")


@dataclass(frozen=True)
class Trained:
    name: str
    manifest: Manifest
    artifact: Artifact
    report: str | None


@dataclass(frozen=True)
class Stored:
    version: int
    active: bool
    breaks: list[str]  # Why it was not activated, if that was not asked.


def train(
    name: str,
    prepared: Prepared,
    test_table: Table | None,
    reading: ReadOptions,
    progress: Progress,
    *,
    report: bool = True,
) -> Trained:
    data, spec, test, notes = prepared.data, prepared.spec, None, list(prepared.notes)
    if test_table is not None:
        test, unread = read_labelled(test_table, data.schema, spec, reading)
        test, repeated = without_known_properties(test, data)
        notes += [f"Test file: {note}" for note in unread + repeated]
    with single_threaded():
        check_enough_rows(data, spec)
        trial = run_trial(data, test, spec, progress)
        final = trial.final
        sales = None if spec.private else make_sales(data)
        artifact = Artifact(
            final.estimator, make_profile(data, final.fitted()), final.intervals, sales
        )
        manifest = _manifest(prepared, trial, [*notes, *final.notes])
        Predictor(name, 0, manifest, artifact).rehearse()
        if not report:
            return Trained(name, manifest, artifact, None)
        progress("drawing the report")
        from valuer_training.report.page import render  # Slow to import.

        return Trained(name, manifest, artifact, render(name, manifest, trial, spec))


@contextmanager
def single_threaded() -> Iterator[None]:
    """Fits run on one thread each, as `parallel` explains, and report trouble in notes.

    Filters alone would let warnings through, since scikit-learn resets them from each thread.
    """
    with warnings.catch_warnings(record=True), threadpool_limits(1):
        quieten_solvers()
        yield


def active_fields(store: Store, name: str) -> list[str]:
    try:
        return list(store.manifest(name).schema_.positions)
    except StoreError:
        return []


def store_version(store: Store, trained: Trained, *, activate: bool = True) -> Stored:
    """Add a version, and activate it unless that would break the active one's callers."""
    version = store.add(trained.name, trained.manifest, trained.artifact, trained.report)
    try:
        breaks = (
            breaking_changes(store.manifest(trained.name), trained.manifest) if activate else []
        )
    except StoreError:  # No version is active, or the active one serves nobody.
        breaks = []
    if activate and not breaks:
        store.activate(trained.name, version)
    return Stored(version, activate and not breaks, breaks)


def _manifest(prepared: Prepared, trial: Trial, notes: list[str]) -> Manifest:
    data = prepared.data
    return Manifest(
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        method=prepared.spec.method,
        spec=prepared.spec.model_dump(mode="json"),
        schema_=data.schema,
        evaluation=trial.evaluation,
        train=trial.train_scores,
        test=trial.test_scores,
        baselines=trial.baselines,
        fit=trial.final.details,
        notes=tuple(notes),
        data_sha256=hashlib.sha256(data.quantities.tobytes() + data.amounts.tobytes()).hexdigest(),
        libraries={library: installed_version(library) for library in LIBRARIES},
    )
