"""One update: merges and judges the new sales, makes a candidate, and perhaps activates it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from valuer.base.arrays import Ints
from valuer.base.text import format_rows, spell_options
from valuer.errors import StoreError
from valuer.evaluation.comparison import Comparison, compare
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import Predictor
from valuer.schemas.manifest import Mode, Update
from valuer.store.versions import Store
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import Listener, Note, Step, VersionStored
from valuer_training.data.spec import Spec, make_spec
from valuer_training.intake.roll import RollTable
from valuer_training.learners.parallel import single_threaded
from valuer_training.promotion import judge, promote
from valuer_training.update import refresh
from valuer_training.update.gate import Gate
from valuer_training.update.merge import Merged, merge
from valuer_training.update.movement import Movement, movement
from valuer_training.update.outcomes import CLEAR_ERRORS, outcomes_by_active, tested_rows
from valuer_training.update.reading import NewSales, read_new_sales, with_roll

if TYPE_CHECKING:
    from valuer.valuation_log.export import LoggedSales

MAX_ROLL_MOVE = 0.1  # A new roll that moves the median value by more is held back.

_BANNER = re.compile(r'(?<=</h1>)(<p id="refreshed">.*?</p>)?')


@dataclass(frozen=True)
class UpdateRequest:
    name: str
    files: Table | None = None
    logged: "LoggedSales | None" = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    roll: RollTable | None = None
    remove: Sequence[str] = ()
    refit: bool = False
    activate: bool = True
    force: bool = False
    report: bool = True


@dataclass(frozen=True)
class Updated:
    """What an update did. `stored` and the fields after it are None if nothing was new."""

    merged: Merged
    notes: list[Note]
    stored: VersionStored | None = None
    moved: Movement | None = None
    why_refit: str | None = None
    comparison: Comparison | None = None  # Of the active version with the candidate.


class _Candidate(NamedTuple):
    predictor: Predictor
    mode: Mode
    why_refit: str | None
    comparison: Comparison | None
    add_report: Callable[[int], None]  # Takes the number of the stored version.


def update(store: Store, request: UpdateRequest, emit: Listener) -> Updated:
    """Store the next version, unless nothing is new or an earlier run stored the same one."""
    store.check_writable()
    name, notes = request.name, list[Note]()
    active = base = store.load(name)
    spec = make_spec(active.manifest.spec)
    if request.roll:
        base = with_roll(active, spec, request.roll, notes)
    new = read_new_sales(base, spec, request.files, request.logged, request.reading, notes)
    merged = merge(base, spec, new, request.remove, notes)
    notes += new.excluded.notes(advising=False) if new else []
    faults = (gate := Gate(base, merged, notes)).faults()
    was_refreshed = active.manifest.update and active.manifest.update.mode == "refresh"
    if not (merged.is_changed or faults or base is not active or (request.refit and was_refreshed)):
        return Updated(merged, notes)

    digest, candidate = _digest(base, merged, request), None
    if earlier := _stored_before(store, active, digest):
        emit(Note(f"Version {earlier.version} is this same update, so no other is made."))
        version, manifest, moved = earlier.version, earlier.manifest, movement(active, earlier)
    else:
        why = "it was asked for" if request.refit else refresh.why_refit(base, merged, gate.recoded)
        candidate = _candidate(store, base, spec, merged, why, emit, compares=not faults)
        moved = movement(active, candidate.predictor)
        faults += _faults_of_result(candidate.comparison, moved, has_new_roll=base is not active)
        fitted_at = (
            refresh.fitted_at(active.manifest)
            if candidate.mode == "refresh"
            else candidate.predictor.manifest.trained_at
        )
        record = Update(
            mode=candidate.mode,
            based_on=active.version,
            digest=digest,
            fitted_at=fitted_at,
            faults=tuple(faults),
        )
        predictor = _described(candidate.predictor, record, new, notes)
        manifest = predictor.manifest
        version = store.add(name, manifest, predictor.artifact, _excluded_csv(predictor, new))

    assert manifest.update
    verdict = judge(store, name, manifest, active.version, manifest.update.faults)
    held_back = verdict.blocks
    if request.activate:
        reason = f"updated with {format_rows(len(merged.added))}{', forced' * bool(verdict.blocks)}"
        held_back = promote(store, name, version, verdict, reason, force=request.force)
    is_active = request.activate and not held_back
    stored = VersionStored(name, version, manifest, is_active, held_back, verdict.warnings, notes)
    if not candidate:
        return Updated(merged, notes, stored, moved)
    if request.report:
        candidate.add_report(version)
    return Updated(merged, notes, stored, moved, candidate.why_refit, candidate.comparison)


def _candidate(
    store: Store,
    active: Predictor,
    spec: Spec,
    merged: Merged,
    why: str | None,
    emit: Listener,
    *,
    compares: bool,
) -> _Candidate:
    """A refresh, unless there is a reason `why` to refit. Suspect sales cannot compare versions."""
    tested = tested_rows(merged.sales, merged.added if compares else merged.added[:0])

    def compared(on_unseen_sales: Callable[[Ints], Outcomes]) -> Comparison | None:
        if not len(tested):
            return None
        emit(Step(f"comparing with version {active.version}"))
        before = outcomes_by_active(active, merged.schema, merged.sales, tested)
        return compare(before, on_unseen_sales(tested), errors=CLEAR_ERRORS)

    if not why:
        with single_threaded():
            comparison = compared(partial(refresh.on_unseen_sales, active, merged))
            if not (comparison and comparison.verdict == "worse"):
                emit(Step("refreshing"))
                report = partial(_copy_report, store, active, emit)
                return _Candidate(
                    refresh.refreshed(active, merged), "refresh", None, comparison, report
                )
        why = f"a refresh tests clearly worse, on {comparison.rows:,} of the new sales"

    from valuer_training.pipeline import add_report  # The learners are slow to import.
    from valuer_training.update import refit

    emit(Step(f"fitting everything again, since {why}"))
    trained = refit.refitted(active, spec, merged, emit)
    comparison = compared(partial(refit.on_unseen_sales, trained, merged))
    return _Candidate(
        trained.predictor,
        "refit",
        why,
        comparison,
        lambda version: add_report(store, version, trained, emit),
    )


def _faults_of_result(
    comparison: Comparison | None, moved: Movement, *, has_new_roll: bool
) -> list[str]:
    faults = []
    if comparison and comparison.verdict == "worse":
        faults.append(
            f"it is clearly worse on {comparison.rows:,} sales that neither version has seen"
        )
    if has_new_roll and moved.median > MAX_ROLL_MOVE:
        faults.append(f"the new roll moves the median property's value by {moved.median:.0%}")
    return faults


def _digest(active: Predictor, merged: Merged, request: UpdateRequest) -> str:
    sales, register = merged.sales, active.artifact.register
    arrays = [sales.raw_features, sales.prices, *([register.roll.values] if register else [])]
    names = (list(register.roll.ids), list(register.roll.addresses)) if register else ()
    levels = [field.levels for field in merged.schema.fields]
    texts = request.refit, sales.sale_ids, sales.excluded_reasons, sales.addresses, levels, names
    return hashlib.sha256(
        b"".join([ascii(texts).encode(), *map(np.ndarray.tobytes, arrays)])
    ).hexdigest()


def _stored_before(store: Store, active: Predictor, digest: str) -> Predictor | None:
    for version in (v for v in store.versions(active.name) if v > active.version):
        with suppress(StoreError):  # A damaged version is made again.
            record = store.manifest(active.name, version).update
            if record and (record.based_on, record.digest) == (active.version, digest):
                return store.load(active.name, version)
    return None


def _described(
    candidate: Predictor, record: Update, new: NewSales | None, notes: list[Note]
) -> Predictor:
    """The candidate with this update's record and notes, once it has answered its own example."""
    manifest = candidate.manifest
    excluded = {"excluded_rows": len(new.excluded.listed) if new else 0}
    of_fit = manifest.notes if record.mode == "refit" else ()
    changes = {
        "update": record,
        "evaluation": manifest.evaluation.model_copy(update=excluded),
        "notes": (*(spell_options(note.template, "flag") for note in notes), *of_fit),
    }
    described = Predictor(
        candidate.name, 0, manifest.model_copy(update=changes), candidate.artifact
    )
    described.warm_up()
    return described


def _excluded_csv(candidate: Predictor, new: NewSales | None) -> str:
    if not new:
        return ""
    schema, table = candidate.schema, new.excluded.table
    read = table.match([*schema.naming_columns, *schema.positions, schema.target.name])
    return new.excluded.as_csv([table.names[position] for position in read.values()])


def _copy_report(store: Store, active: Predictor, emit: Listener, version: int) -> None:
    """Give a refreshed version the report of its learners' fit, which is drawn if there is none."""
    name, manifest = active.name, store.manifest(active.name, version)
    try:
        page = store.report(name, active.version).decode()
    except StoreError:
        from valuer_training.pipeline import redraw_report

        redraw_report(store, name, version, emit)
        return
    text = (
        f"Version {version} was refreshed on {manifest.trained_at[:10]}, and has "
        f"{manifest.rows:,} sales. This report is of the fit whose learners it keeps."
    )
    store.add_report(name, version, _BANNER.sub(f'<p id="refreshed">{escape(text)}</p>', page, 1))
