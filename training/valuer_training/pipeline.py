"""The one training pipeline: from a table to a stored version, with its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version as installed_version

import numpy as np

from valuer.base.text import counts_only, spell_options, timestamp
from valuer.errors import StoreError
from valuer.inference.directory import Directory
from valuer.inference.predictor import Predictor
from valuer.inference.resolve import Resolver
from valuer.model.artifact import Artifact
from valuer.model.market.register import Register
from valuer.schemas.display import warning_on_scores
from valuer.schemas.manifest import Manifest, Metrics
from valuer.store.versions import Store
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import (
    Concern,
    Listener,
    Note,
    RolesChosen,
    Step,
    VersionStored,
    ignore,
)
from valuer_training.data.spec import Spec, make_spec
from valuer_training.evaluation.holdout import HoldoutResult, evaluate
from valuer_training.evaluation.plausibility import suspect_factors
from valuer_training.features.consistency import fit_consistency
from valuer_training.features.price_index import fit_price_index
from valuer_training.features.selection import fit_selection
from valuer_training.fitting.drift import make_drift_baseline
from valuer_training.fitting.methods import check_enough_rows
from valuer_training.fitting.strata import with_chosen_strata
from valuer_training.fitting.typical import fit_typical
from valuer_training.intake.labelled import read_test_rows
from valuer_training.intake.prepare import Prepared, prepare
from valuer_training.intake.register import make_register
from valuer_training.intake.roll import RollTable
from valuer_training.intake.sizes import size_fields
from valuer_training.intake.stored_sales import kept_sales, training_table
from valuer_training.learners.parallel import in_parallel, single_threaded
from valuer_training.promotion import active_version, judge, promote

LIBRARIES = ("valuer", "scikit-learn", "lightgbm", "numpy", "scipy", "numba", "joblib")


@dataclass(frozen=True)
class TrainRequest:
    name: str
    spec: Spec
    table: Table
    reading: ReadOptions = field(default_factory=ReadOptions)
    test_table: Table | None = None
    report: bool = True
    activate: bool = True
    roll: RollTable | None = None


@dataclass(frozen=True)
class Trained:
    """A version before it is stored."""

    predictor: Predictor
    prepared: Prepared
    holdout: HoldoutResult
    notes: list[Note]


def run(request: TrainRequest, store: Store, emit: Listener) -> VersionStored:
    """Train, store, activate if that breaks no caller, and then draw the report."""
    store.check_writable()
    trained = fit_version(request, emit, active_fields(store, request.name))
    stored = store_version(store, trained, activate=request.activate)
    if request.report:
        add_report(store, stored.version, trained, emit)
    emit(stored)
    return stored


def fit_version(request: TrainRequest, emit: Listener, order: Sequence[str] = ()) -> Trained:
    """Prepare, fit and test a version without storing it. `order` is as in `prepare`."""
    prepared = prepare(request.table, request.spec, request.reading, order, request.roll)
    prepared = with_chosen_strata(prepared)
    data, spec, notes = prepared.data, prepared.spec, list(prepared.notes)
    emit(RolesChosen(prepared.roles, data.class_counts))
    keeps_screened = len(prepared.screened) and not spec.private
    sales = data.sales.joined(prepared.screened) if keeps_screened else data.sales
    properties, register = make_register(data.schema, sales, prepared.roll, private=spec.private)
    test = at_market = None
    if request.test_table is not None:
        resolver = Resolver(Directory(request.name, data.schema, sales, properties, register))
        test, at_market = read_test_rows(
            request.test_table, data, spec, request.reading, notes, resolver
        )
    with single_threaded():
        check_enough_rows(data, spec)
        holdout = evaluate(data, test, spec, emit)
        final = holdout.final
        market, sizes = final.estimator.features.market, size_fields(data)
        index, (selection, market), fitted, consistency, typical = in_parallel(
            lambda: fit_price_index(data, private=spec.private),
            lambda: (None, market) if spec.private else fit_selection(data, market, sizes),
            lambda: final.fitted().monitored,
            lambda: fit_consistency(data, private=spec.private),
            lambda: fit_typical(final.estimator, data),
        )
        fitted = index.deflated(fitted, final.data.inputs.days) if index else fitted
        drift = make_drift_baseline(final.data, fitted)
        parts = drift, final.intervals, selection, None, None, None, index, consistency, typical
        artifact = Artifact(final.estimator, *parts).with_market(market)
        if keeps_screened:
            artifact = artifact.with_sales(sales, data.schema)
        artifact = replace(artifact, properties=properties, register=register)
        artifact = artifact.as_private() if spec.private else artifact
        subsets = dict(holdout.subsets)
        if at_market is not None:
            scores = holdout.outcomes.metrics(at_market)
            subsets["market sales"] = {"rows": len(at_market), **scores}
        notes += [Note(holdout.equity_cost, Concern.NONE)] if holdout.uncorrected else []
        notes = sorted([*notes, *final.notes], key=lambda note: -note.concern)
        manifest = _manifest(prepared, holdout, subsets, notes, artifact.register)
        if factors := suspect_factors(holdout, manifest.test):
            manifest = manifest.model_copy(
                update={"fit": manifest.fit | {"suspect_factors": factors}}
            )
            notes.insert(0, Note(warning := warning_on_scores(manifest), Concern.HIGH))
            manifest = manifest.model_copy(update={"notes": (warning, *manifest.notes)})
        predictor = Predictor(request.name, 0, manifest, artifact)
        predictor.warm_up()
    return Trained(predictor, prepared, holdout, notes)


def active_fields(store: Store, name: str) -> list[str]:
    """The names of the active version's fields, in order, if there is one."""
    try:
        return list(store.manifest(name).schema_.positions)
    except StoreError:
        return []


def add_version(store: Store, trained: Trained) -> int:
    """Store a version without activating it, and give its number."""
    predictor = trained.predictor
    excluded = trained.prepared.excluded.as_csv(trained.prepared.listable)
    return store.add(predictor.name, predictor.manifest, predictor.artifact, excluded)


def store_version(store: Store, trained: Trained, *, activate: bool) -> VersionStored:
    """Add a version, and activate it unless that would break the active one's callers."""
    name, manifest = trained.predictor.name, trained.predictor.manifest
    version = add_version(store, trained)
    if not activate:
        return VersionStored(name, version, manifest, False, [], [], trained.notes)
    verdict = judge(store, name, manifest, active_version(store, name))
    held_back = promote(store, name, version, verdict, "trained")
    warnings = [] if held_back else verdict.warnings
    return VersionStored(name, version, manifest, not held_back, held_back, warnings, trained.notes)


def add_report(store: Store, version: int, trained: Trained, emit: Listener) -> None:
    """Draw a stored version's report. If that fails, the model is none the worse."""
    from valuer_training.report.page import render  # Slow to import.

    name = trained.predictor.name
    emit(Step("drawing the report"))
    try:
        with single_threaded():
            page = render(trained.predictor, trained.holdout, trained.prepared.spec)
        store.add_report(name, version, page)
    except Exception as error:
        again = f"To try again, run: valuer report {name} --version {version}"
        failed = f"The model is stored, but its report could not be drawn ({error})."
        emit(Note(f"{failed} {again}", Concern.HIGH))


def redraw_report(store: Store, name: str, version: int, emit: Listener) -> None:
    """Draw the report of a version that has none, by fitting its rows once more."""
    predictor = store.load(name, version)
    spec = make_spec(predictor.manifest.spec).changed(
        id=predictor.schema.id, address=predictor.schema.address, keep={}, keep_all_sales=True
    )
    sales = kept_sales(predictor)
    table = training_table(sales.take(np.flatnonzero(sales.usable)), predictor.schema)
    trained = fit_version(TrainRequest(name, spec, table), ignore)
    add_report(store, version, trained, emit)


def _manifest(
    prepared: Prepared,
    holdout: HoldoutResult,
    subsets: dict[str, Metrics],
    notes: list[Note],
    register: Register | None,
) -> Manifest:
    data, texts = prepared.data, (spell_options(note.template, "flag") for note in notes)
    return Manifest(
        trained_at=timestamp(),
        method=prepared.spec.method,
        spec=prepared.spec.model_dump(mode="json"),
        schema_=data.schema,
        evaluation=holdout.evaluation.model_copy(
            update={"excluded_rows": len(prepared.excluded.listed)}
        ),
        train=holdout.train_scores,
        test=holdout.outcomes.metrics(bootstrap=True),
        baselines=holdout.baselines,
        fit=holdout.final.details,
        notes=tuple(map(counts_only, texts) if prepared.spec.private else texts),
        data_sha256=data.sha256,
        libraries={library: installed_version(library) for library in LIBRARIES},
        rows=len(data),
        subsets=subsets,
        kinds=holdout.kind_scores,
        properties=len(register.is_building) if register else 0,
    )
