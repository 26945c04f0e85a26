"""The monthly cycle: adds new sales, and activates the result unless it is worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from valuer.base.text import format_number, format_rows, join_truncated
from valuer.evaluation.comparison import Comparison, compare
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import Predictor
from valuer.model.market.identity import source_keys
from valuer.model.market.sales_table import Match, SalesTable
from valuer.schemas.fields import Schema
from valuer.store.versions import Store
from valuer.tables.table import Expected, ReadOptions, Table
from valuer_training.data.events import Concern, Listener, Note, Step, VersionStored
from valuer_training.data.spec import make_spec
from valuer_training.evaluation.holdout import outcomes_of
from valuer_training.evaluation.stored import predict_labelled
from valuer_training.intake.labelled import Labelled, read_labelled
from valuer_training.intake.roll import RollTable
from valuer_training.intake.sources import (
    joined,
    kept_sales,
    naming_columns,
    read_sources,
    training_table,
)
from valuer_training.learners.parallel import single_threaded
from valuer_training.pipeline import Trained, TrainRequest, add_report, add_version, fit_version
from valuer_training.promotion import NewSales, judge, promote

MIN_COMPARED_ROWS = 10


@dataclass(frozen=True)
class Updated:
    """`stored` is None if there was nothing to add."""

    added: int
    repeats: int
    compared_with: int
    comparison: Comparison | None
    stored: VersionStored | None


def new_sales(
    schema: Schema, files: Sequence[Path], logged: Table | None, reading: ReadOptions
) -> Table | None:
    """The sales of some files and of the log, as one table."""
    if not files:
        return logged
    read = read_sources(files, Expected.by(schema), reading)
    read = read.with_date(schema.date, schema.date_parts)
    return joined([("the files", read), ("the log", logged)], reading) if logged else read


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
    """Refit the active version with the new ones of these sales, and store and judge the result."""
    store.check_writable()
    active = store.load(name)
    known, schema, spec = kept_sales(active), active.schema, make_spec(active.manifest.spec)
    labelled = read_labelled(new, schema, spec, reading, active.resolver)
    read = labelled.excluded.table.take(labelled.excluded.kept.tolist())
    match = known.match(labelled.sales, source_keys(read.files, read.lines))
    added = match.added
    counts = len(added), len(read) - len(added), active.version
    for note in labelled.excluded.notes():
        emit(note)
    if not len(added):
        return Updated(*counts, None, None)
    remarks = list(_correction_notes(match, known, labelled.sales, read, schema))
    known = known.take(np.setdiff1d(np.flatnonzero(known.current), list(match.corrected)))
    old = training_table(known, schema)
    typed = _as_trained(read, labelled, active, old.names).take(added.tolist())
    table = joined([(f"version {active.version}", old), ("new sales", typed)], ReadOptions())
    reading = ReadOptions(decimal=".", encoding=schema.encoding)
    spec = spec.changed(id=schema.id, address=schema.address, strata=schema.strata or spec.strata)
    request = TrainRequest(name, spec, table, reading, known=known, roll=RollTable.of(active))
    trained = _with_reading_of(active, fit_version(request, emit, list(schema.positions)))
    outcomes = predict_labelled(active, labelled)[0].take(added)
    emit(Step(f"comparing with version {active.version}"))
    comparison = _on_unseen_sales(trained, outcomes, len(old))
    manifest, version = trained.predictor.manifest, add_version(store, trained)
    evidence = NewSales(labelled.inputs.values[added], outcomes, comparison)
    verdict = judge(store, name, manifest, active.version, evidence)
    reason = f"updated with {format_rows(len(added))}{', forced' * bool(verdict.blocks)}"
    held_back = promote(store, name, version, verdict, reason, force=force)
    if report:
        add_report(store, version, trained, emit)
    outcome = not held_back, held_back, verdict.warnings
    stored = VersionStored(name, version, manifest, *outcome, remarks + trained.notes)
    return Updated(*counts, comparison, stored)


def _correction_notes(
    match: Match, known: SalesTable, new: SalesTable, read: Table, schema: Schema
) -> Iterator[Note]:
    """Which rows replaced a sale, and which could not because they disagree."""

    def sold(sales: SalesTable, row: int) -> str:
        sale = sales.describe(row, schema)
        price = format_number(sale["value"]) if schema.target.has_amounts else sale["value"]
        return f"{price} on {sale['date']}" if sale["date"] else price

    if pairs := match.corrected.items():
        changes = (f"{read.line(b)} ({sold(new, b)}, for {sold(known, a)})" for a, b in pairs)
        listed = join_truncated(changes, 10, "; ")
        yield Note(f"Replaced {len(pairs):,} of the known sales: {listed}.", Concern.HIGH)
    if rows := match.conflicting.tolist():
        listed = join_truncated(map(read.line, rows), 10, "; ")
        kept = f"Kept {format_rows(len(rows))} beside another that gives the same sale differently"
        yield Note(f"{kept}: {listed}. To replace a sale, give it only once.", Concern.HIGH)


def _as_trained(table: Table, new: Labelled, active: Predictor, names: Sequence[str]) -> Table:
    """The usable new rows with what their records filled in, typed as the version's own are."""
    schema, filled = active.schema, active.directory.from_records(new.inputs.subjects)
    columns = {name: table.columns[position] for name, position in table.match(names).items()}
    columns |= naming_columns(schema, new.sales.ids, new.sales.addresses)
    for field, values in zip(schema.fields, new.inputs.values.T, strict=True):
        if field.kind != "category":
            columns[field.name] = list(map(field.decode, values.tolist()))
        else:
            cells = enumerate(columns.get(field.name, [None] * len(table)))
            columns[field.name] = [filled.get(row, {}).get(field.name, c) for row, c in cells]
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
