"""The monthly cycle: adds new sales, and activates the result unless it is worse."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_rows, quote
from valuer.errors import InputError
from valuer.evaluation.metrics import row_losses
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictions import ClassPredictions
from valuer.inference.predictor import Predictor
from valuer.model.market.identity import source_keys
from valuer.schemas.fields import Schema
from valuer.schemas.manifest import Metrics
from valuer.store.versions import Store
from valuer.tables.table import Expected, ReadOptions, Table, loose_key
from valuer_training.data.dataset import median, non_missing
from valuer_training.data.events import Listener, Step, VersionStored
from valuer_training.data.spec import make_spec
from valuer_training.evaluation.holdout import outcomes_of
from valuer_training.evaluation.stored import predict_labelled, trained_on
from valuer_training.intake.labelled import Labelled, read_labelled
from valuer_training.intake.sources import joined, kept_sales, read_sources, training_table
from valuer_training.learners.parallel import single_threaded
from valuer_training.pipeline import Trained, TrainRequest, add_report, add_version, fit_version
from valuer_training.promotion import breaking_changes

OTHER_UNIT_RATIO = 2.0  # No month's prices are this many times the estimates, or the reverse.
OTHER_UNIT_SHARE = 0.3  # Nor is such a share of them five times off.
OTHER_UNIT_FIELD = 3.0  # Nor is a field so many times its usual size, with that share out of range.
WORSE_SHARE, WORSE_ERRORS = 0.02, 2.0  # A candidate is worse by this share, and standard errors.
MIN_COMPARED_ROWS = 10


@dataclass(frozen=True)
class Comparison:
    """Two models' scores on the same rows. `verdict` says whether the second clearly differs."""

    rows: int
    first: Metrics
    second: Metrics
    verdict: Literal["better", "about the same", "worse"]


@dataclass(frozen=True)
class Updated:
    """`stored` is None if there was nothing to add."""

    added: int
    corrected: int  # Of those added, so many replace a sale's earlier price.
    repeats: int
    compared_with: int
    comparison: Comparison | None
    stored: VersionStored | None


def compare(first: Outcomes, second: Outcomes) -> Comparison:
    """A paired test of each row's loss."""
    before, after = (row_losses(own.y_true, own.predictions) for own in (first, second))
    change, error = (after - before).mean(), (after - before).std() / math.sqrt(len(before))
    clear = abs(change) > max(WORSE_SHARE * before.mean(), WORSE_ERRORS * error)
    verdict = ("worse" if change > 0 else "better") if clear else "about the same"
    return Comparison(len(before), first.metrics(), second.metrics(), verdict)  # type: ignore[arg-type]


def compare_versions(
    one: Predictor, other: Predictor, sources: Any, reading: ReadOptions
) -> tuple[Comparison, list[str]]:
    """Compare two versions on the rows of a file that both can score, with notes on those rows."""
    if one.labels != other.labels or loose_key(one.schema.target.name) != loose_key(
        other.schema.target.name
    ):
        raise InputError(
            "The two versions do not predict the same thing, so they cannot be compared."
        )
    table, both = read_sources(sources, Expected.by(other.schema), reading), (one, other)
    read = [read_labelled(table, p.schema, make_spec(p.manifest.spec), reading) for p in both]
    if not len(common := np.intersect1d(read[0].excluded.kept, read[1].excluded.kept)):
        raise InputError("No row can be scored by both versions.")
    outcomes, notes = [], []
    for predictor, own in zip(both, read, strict=True):
        outcomes.append(
            predict_labelled(predictor, own)[0].take(np.searchsorted(own.excluded.kept, common))
        )
        if seen := int(trained_on(predictor, own).sum()):
            notes.append(
                f"Version {predictor.version} was trained on {seen:,} of these rows, which "
                "flatters it."
            )
    return compare(*outcomes), notes


def new_sales(
    schema: Schema, files: Sequence[Path], logged: Table | None, reading: ReadOptions
) -> Table | None:
    """The sales of some files and of the log, as one table."""
    read = (
        read_sources(files, Expected.by(schema), reading).with_date(schema.date, schema.date_parts)
        if files
        else None
    )
    return (
        joined([("the files", read), ("the log", logged)], reading)
        if read and logged
        else read or logged
    )


def update(
    store: Store,
    name: str,
    new: Table,
    reading: ReadOptions,
    emit: Listener,
    *,
    force: bool = False,
    report: bool = True,
) -> Updated:
    store.check_writable()
    active = store.load(name)
    known, schema, spec = kept_sales(active), active.schema, make_spec(active.manifest.spec)
    labelled = read_labelled(new, schema, spec, reading)
    read = labelled.excluded.table.take(labelled.excluded.kept.tolist())
    added, corrected = known.match(labelled.sales, source_keys(read.files, read.lines))
    counts = len(added), len(corrected), len(read) - len(added), active.version
    if not len(added):
        return Updated(*counts, None, None)
    for note in labelled.excluded.notes():
        emit(note)
    old = training_table(known.take(np.setdiff1d(np.flatnonzero(known.current), corrected)), schema)
    typed = _as_trained(read, labelled, schema, old.names).take(added.tolist())
    table = joined([(f"version {active.version}", old), ("new sales", typed)], ReadOptions())
    reading = ReadOptions(decimal=".", encoding=schema.encoding)
    request = TrainRequest(name, spec.changed(id=schema.id), table, reading, distinct=True)
    trained = _with_reading_of(active, fit_version(request, emit, list(schema.positions)))
    outcomes = predict_labelled(active, labelled)[0].take(added)
    emit(Step(f"comparing with version {active.version}"))
    comparison = _on_unseen_sales(trained, outcomes, len(old))
    held_back = [
        *_unit_change(outcomes),
        *_field_unit_changes(schema, labelled.inputs.values[added]),
        *breaking_changes(active.manifest, trained.predictor.manifest),
    ]
    if comparison and comparison.verdict == "worse":
        held_back.append(
            f"it is clearly worse on {comparison.rows:,} sales that neither version has seen"
        )
    version = add_version(store, trained)
    reason = f"updated with {format_rows(len(added))}{', forced' * bool(held_back)}"
    activated = (force or not held_back) and store.activate(
        name, version, reason, replacing=active.version
    )
    if not activated and (force or not held_back):
        held_back = ["another version was activated meanwhile"]
    if report:
        add_report(store, version, trained, emit)
    manifest, blocked = trained.predictor.manifest, [] if activated else held_back
    stored = VersionStored(name, version, manifest, activated, blocked, [], trained.notes)
    return Updated(*counts, comparison, stored)


def _as_trained(table: Table, new: Labelled, schema: Schema, names: Sequence[str]) -> Table:
    """The usable new rows, with numbers and dates typed as the version's own rows are."""
    columns = {name: table.columns[position] for name, position in table.match(names).items()}
    for field, values in zip(schema.fields, new.inputs.values.T, strict=True):
        if field.kind != "category":
            columns[field.name] = list(map(field.decode, values.tolist()))
    if schema.target.has_amounts:
        columns[schema.target.name] = new.sales.prices.tolist()
    return Table(tuple(columns), list(columns.values()), table.lines, files=table.files)


def _with_reading_of(active: Predictor, trained: Trained) -> Trained:
    """The candidate saw only typed cells, so it takes over how the active version reads text."""
    old, predictor = active.schema, trained.predictor
    keys = {"decimal", "day_first", "words", "blanks", "percent"}
    fields = [
        new.model_copy(update=old.fields[old.positions[new.name]].model_dump(include=keys))
        for new in predictor.schema.fields
    ]
    target = predictor.schema.target.model_copy(update=old.target.model_dump(include=keys))
    schema = predictor.schema.model_copy(
        update={"fields": tuple(fields), "target": target, "columns": old.columns}
    )
    manifest = predictor.manifest.model_copy(
        update={"schema_": schema, "spec": active.manifest.spec}
    )
    return replace(trained, predictor=Predictor(predictor.name, 0, manifest, predictor.artifact))


def _on_unseen_sales(trained: Trained, of_active: Outcomes, old_rows: int) -> Comparison | None:
    """Refit the candidate without the later half of the new sales, and test both versions on it."""
    data, in_table = trained.prepared.data, trained.prepared.excluded.kept
    new = np.flatnonzero(in_table >= old_rows)
    order = np.lexsort((np.random.default_rng(0).random(len(new)), data.inputs.days[new]))
    if len(tested := new[order[len(new) // 2 :]]) < MIN_COMPARED_ROWS:
        return None
    with single_threaded():
        fit = trained.holdout.final.refit(data.take(np.delete(np.arange(len(data)), tested)))
    test = data.take(tested)
    return compare(
        of_active.take(in_table[tested] - old_rows), outcomes_of(test, fit.predict(test))
    )


def _unit_change(outcomes: Outcomes) -> list[str]:
    """A sentence if the new prices differ from the active version's estimates as another unit
    would."""
    if isinstance(outcomes.predictions, ClassPredictions) or outcomes.target.sign != "positive":
        return []
    estimates, prices = outcomes.predictions.estimate, outcomes.y_true
    real = (estimates > 0) & (prices > 1)  # A transfer for 0 or 1 says nothing of units.
    if not real.any():
        return []
    logs = np.log(prices[real] / estimates[real])
    far = np.abs(logs) > math.log(5)
    if abs(np.median(logs)) < math.log(OTHER_UNIT_RATIO) and far.mean() < OTHER_UNIT_SHARE:
        return []
    ratio = math.exp(np.median(logs[far] if far.mean() >= OTHER_UNIT_SHARE else logs))
    return [
        f"the new prices are about {ratio:.2g} times the active version's estimates, as if in "
        "another unit"
    ]


def _field_unit_changes(schema: Schema, values: Floats) -> Iterator[str]:
    for field, column in zip(schema.fields, values.T, strict=True):
        if not isinstance(field.typical, float) or field.typical <= 0 or median(column) <= 0:
            continue
        ratio, known = median(column) / field.typical, non_missing(column)
        outside = known != np.clip(known, field.low, field.high)
        if max(ratio, 1 / ratio) > OTHER_UNIT_FIELD and outside.mean() >= OTHER_UNIT_SHARE:
            yield (
                f"{quote(field.name)} is about {ratio:.2g} times its usual size, as if in "
                "another unit"
            )
