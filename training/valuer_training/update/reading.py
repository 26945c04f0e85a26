"""Reads what an update is given, by the active version's schema: sales, and perhaps a roll."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import format_rows, iso_date, join_truncated
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.model.market.identity import source_keys
from valuer.model.market.roll import Roll
from valuer.model.market.sales_table import UNKNOWN_DATE, SalesTable
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema
from valuer.tables.cells import text_of
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import Exclusions
from valuer_training.intake.join import join_roll
from valuer_training.intake.labelled import Labelled, absence_notes, read_labelled, sales_in
from valuer_training.intake.profile import category_levels
from valuer_training.intake.register import make_register
from valuer_training.intake.roll import RollTable, read_roll
from valuer_training.intake.sources import joined
from valuer_training.intake.stored_sales import kept_sales, training_table
from valuer_training.intake.strays import stray_rows
from valuer_training.update.levels import codes_of, with_fields

if TYPE_CHECKING:
    from valuer.valuation_log.export import LoggedSales

# The latest tenth of the new sales may not lie so many days past all others, nor three times the
# longest pause between known ones. One mistyped year would move the default valuation date.
LATE_DAYS, LATE_SHARE = 92, 0.1


@dataclass(frozen=True)
class NewSales:
    """The readable rows of the files, and then those of the log. Arrays have an entry for each."""

    schema: Schema  # The active version's, with the levels that these rows add.
    sales: SalesTable
    excluded: Exclusions  # Of all the rows that were given.
    rows: Ints  # In the table of `excluded`.
    sources: Ints  # A key of each row's file.
    logged_at: list[str]  # When the log took the row in, or withdrew it. Empty for a file's row.
    is_withdrawn: Bools
    file_rows: int  # So many of the given rows came from files.

    def line(self, row: int) -> str:
        """Where a row came from, for a message."""
        if self.logged_at[row]:
            return f"the log's sale {self.sales.sale_ids[row]}"
        return self.excluded.table.line(int(self.rows[row]))


def read_new_sales(
    active: Predictor,
    spec: Spec,
    files: Table | None,
    logged: "LoggedSales | None",
    reading: ReadOptions,
    notes: list[Note],
) -> NewSales | None:
    """Both kinds of source as one table, or None if there is neither."""
    schema, table = active.schema, files and files.with_derived(active.schema)
    first_logged = len(table) if table else 0
    if table:
        notes += [Note(text, Concern.MEDIUM) for text in absence_notes(table, schema.target, spec)]
    if table and logged:  # The log took in no other sales than are kept.
        both = [("the file", table), ("the log", logged.table)]
        table = joined([(name, _as_kept(part, spec)) for name, part in both], reading)
    if not (table := table or (logged and logged.table)):
        return None
    labelled = read_labelled(table, schema, spec, reading, active.resolver)
    rows = labelled.excluded.kept
    read = labelled.excluded.table.take(rows.tolist())
    schema, values = _with_new_levels(active, labelled, read)
    undated = _mend_strays(active, spec, values, read, notes)
    names = labelled.sales.ids, labelled.sales.addresses
    sales = sales_in(read, schema, values, labelled.sales.prices, spec.show, names)  # type: ignore[arg-type]
    logged_at, is_withdrawn = [""] * len(rows), np.zeros(len(rows), np.bool_)
    if logged:
        states = {
            n: logged.states[r - first_logged] for n, r in enumerate(rows) if r >= first_logged
        }
        sales = sales.with_texts("fixed_ids", {n: s.sale_id for n, s in states.items()})
        sales = sales.with_texts("date_doubts", {n: s.date_doubt for n, s in states.items()})
        for row, state in states.items():
            logged_at[row], is_withdrawn[row] = state.changed_at, state.is_withdrawn
    sales = sales.with_texts("date_doubts", dict.fromkeys(undated.tolist(), UNKNOWN_DATE))
    sources = source_keys(read.files, read.lines)
    return NewSales(
        schema, sales, labelled.excluded, rows, sources, logged_at, is_withdrawn, first_logged
    )


def _as_kept(table: Table, spec: Spec) -> Table:
    """The table with a value that is kept, in each column of the spec's `keep` that it lacks."""
    for name, values in spec.keep.items():
        if not table.match([name]):
            table = table.with_column(name, [values[0]] * len(table))
    return table


def with_roll(active: Predictor, spec: Spec, given: RollTable, notes: list[Note]) -> Predictor:
    """The active version with another roll, or that version itself if the roll is the same."""
    schema, sales, register = active.schema, kept_sales(active), active.artifact.register
    if not schema.naming_columns:
        raise InputError(
            f"The sales of {active.name} have no identifier or address by which to find them in a "
            "roll. Train it again, with [[properties]]."
        )
    sold = training_table(sales.take(np.flatnonzero(sales.usable)), schema)
    found = join_roll(sold, given, spec.changed(id=schema.id, address=schema.address))
    notes += found.notes
    roll = read_roll(found.roll, found.ids, schema, notes)
    if register and _is_same(roll, register.roll, schema):
        return active
    properties, register = make_register(schema, sales, roll, private=False)
    artifact = replace(active.artifact, properties=properties, register=register)
    return Predictor(active.name, active.version, active.manifest, artifact)


def _is_same(one: Roll, other: Roll, schema: Schema) -> bool:
    is_category = np.array([bool(field.levels) for field in schema.fields])
    names = [(list(roll.ids), list(roll.addresses)) for roll in (one, other)]
    # The numbers of unseen levels depend on which others have been seen since.
    ours, theirs = [
        np.where(is_category & (roll.values < 0), UNKNOWN_LEVEL, roll.values)
        for roll in (one, other)
    ]
    return names[0] == names[1] and np.array_equal(ours, theirs, equal_nan=True)


def _with_new_levels(active: Predictor, labelled: Labelled, read: Table) -> tuple[Schema, Floats]:
    """The schema with the levels that only these rows have, and the rows' values by it."""
    schema, values, changes = active.schema, labelled.inputs.values.copy(), {}
    filled, columns = (
        active.directory.from_records(labelled.inputs.subjects),
        read.match(list(schema.positions)),
    )
    for position, field in enumerate(schema.fields):
        if field.levels and (rows := np.flatnonzero(values[:, position] == UNKNOWN_LEVEL).tolist()):
            cells = (
                read.columns[columns[field.name]] if field.name in columns else [None] * len(read)
            )
            texts = [text_of(filled.get(row, {}).get(field.name, cells[row])) for row in rows]
            levels = (*field.levels, *category_levels(texts))
            changes[position], values[rows, position] = {"levels": levels}, codes_of(texts, levels)
    return with_fields(schema, changes), values


def _mend_strays(
    active: Predictor, spec: Spec, values: Floats, read: Table, notes: list[Note]
) -> Ints:
    """Blank the coordinates that lie far from all others, as training does. Returns the rows whose
    date is blank or stray, which take that of the latest sale."""
    schema, known = active.schema, kept_sales(active)

    def strays(position: int, role: Role) -> Ints:
        both = np.r_[values[:, position], known.raw_features[known.usable, position]]
        return np.array([r for r in stray_rows(both, role, spec) if r < len(values)], np.int64)

    def note(rows: Ints, what: str) -> None:
        if len(rows):
            lines = join_truncated(map(read.line, rows.tolist()), 3, "; ")
            notes.append(Note(f"In {format_rows(len(rows))}, {what}: {lines}.", Concern.HIGH))

    if place := schema.coordinates:
        role = Role.X if schema.xy_unit else Role.LATITUDE
        rows = np.union1d(*(strays(position, role) for position in place))
        values[rows[:, None], list(place)] = np.nan
        note(rows, "the place is far from all others, and is read as blank")
    if (position := schema.date_position) is None:
        return np.zeros(0, np.int64)
    days, known_days = values[:, position], non_missing(known.days[known.usable])
    days[rows := np.union1d(strays(position, Role.SALE_DATE), _late_rows(days, known_days))] = (
        np.nan
    )
    note(rows, "the date is far from all others, and is read as unknown")
    undated = np.flatnonzero(np.isnan(days))
    days[undated] = latest = max(non_missing(days).max(), known_days.max())
    if len(undated):
        count = format_rows(len(undated))
        notes.append(
            Note(f"Gave {count} with no date that of the latest sale, {iso_date(latest)}.")
        )
    return undated


def _late_rows(days: Floats, known_days: Floats) -> Ints:
    longest_pause = np.diff(np.unique(known_days)).max(initial=0)
    bulk = max(np.quantile(non_missing(days), 1 - LATE_SHARE, method="higher"), known_days.max())
    later = np.unique(np.r_[bulk, days[days > bulk]])
    before_gaps = later[:-1][np.diff(later) > max(LATE_DAYS, 3 * longest_pause)]
    return np.flatnonzero(days > before_gaps.min(initial=np.inf))
