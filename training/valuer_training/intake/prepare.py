"""Turns a table and a spec into a dataset, and says what was decided on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.text import format_number
from valuer.errors import InputError
from valuer.model.market import matching
from valuer.model.market.identity import source_keys
from valuer.model.market.roll import Roll
from valuer.model.market.sales_table import SalesTable
from valuer.tables.columns import earlier_results
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import ColumnRole, Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.columns import choose_columns
from valuer_training.intake.coordinates import order_notes, with_point_roles, with_split_point
from valuer_training.intake.exclusions import Exclusions, Reason
from valuer_training.intake.identifiers import grouped
from valuer_training.intake.join import join_roll
from valuer_training.intake.labelled import sales_in, screened_sales
from valuer_training.intake.notes import table_notes
from valuer_training.intake.people import holds_people
from valuer_training.intake.roles import with_table_names
from valuer_training.intake.roll import RollTable, read_roll, with_ages_at_sale
from valuer_training.intake.rules import Column, rules_for
from valuer_training.intake.sale_date import with_joined_date
from valuer_training.intake.schema import (
    described,
    make_schema,
    resolved_spec,
    with_strata,
    with_street,
)
from valuer_training.intake.screening import is_sale_price, nominal_rows, screen
from valuer_training.intake.sizes import with_directions
from valuer_training.intake.target import infer_target
from valuer_training.intake.units import area_notes
from valuer_training.intake.validity import check_keep, code_notes, guess_keep

MIN_AUTO_ROWS = 30


@dataclass(frozen=True)
class Prepared:
    """`spec` is the one given, with every decision written in, so that it can train again."""

    data: Dataset
    spec: Spec
    roles: list[ColumnRole]
    notes: list[Note]
    excluded: Exclusions
    screened: SalesTable  # The excluded rows that are sales, with their reasons.
    roll: Roll | None
    listable: list[str]  # The columns whose cells the list of excluded rows may keep.


def prepare(
    table: Table,
    spec: Spec,
    options: ReadOptions,
    order: Sequence[str] = (),
    roll: RollTable | None = None,
) -> Prepared:
    """Join the roll, read the target, choose the roles, read the fields, and screen the sales.

    Tensors rely on the fields' order, so an earlier version's `order` is kept.
    """
    table, spec, date_parts = with_joined_date(table, spec)
    asked, own_columns = spec, table.names
    if joined := roll and join_roll(table, roll, spec):
        table, spec = joined.sales, joined.spec
    table, spec, point = with_split_point(table, spec)
    spec, excluded = with_table_names(spec, table), Exclusions(table)
    check_keep(table, spec)
    spec = spec.changed(keep=guess_keep(table, spec, of_keeping := list[Note]()))
    excluded.keep_only(spec.keep)
    target = infer_target(excluded, spec, options)
    spec = spec.changed(method=target.method)
    spec.check_method()
    of_join = [*joined.notes, *joined.exclude_unmatched(excluded)] if joined else []

    def priced(row: int) -> str:
        return f"{table.line(row)} ({format_number(target.amounts[row])})"

    kept, screens = excluded.kept, not (spec.keep_all_sales or target.target.is_class)
    if screens := screens and is_sale_price(spec.target, target.amounts[kept]):
        excluded.add(kept[nominal_rows(target.amounts[kept])], Reason.NOMINAL, priced)
    kept = excluded.kept
    _require_rows(excluded, MIN_AUTO_ROWS if spec.method == "auto" else 1)
    usable, amounts = table.take(kept.tolist()) if excluded.reasons else table, target.amounts[kept]

    results = [table.names[position] for position in earlier_results(table.names)]
    rules = rules_for(spec, date_parts, target.units, results)
    chosen = choose_columns(usable, spec, asked, target.target, amounts, rules, options)
    columns, roles, notes = chosen.profiles, with_point_roles(chosen.roles, point), chosen.notes
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys([*order, *spec.fields]))}
    read = sorted(chosen.fields, key=lambda pair: ranks.get(pair[0].name, len(ranks)))
    fields, values = zip(*read, strict=True)
    schema = make_schema(
        fields, roles.values(), spec, target=target.target, date_parts=date_parts, point=point,
        id=chosen.identifier, address=chosen.address, columns=options.column_names,
        encoding=options.encoding or table.guessed_encoding,
    )  # fmt: skip
    matrix, listed = np.column_stack(values), None
    schema = with_strata(with_street(schema, matrix), spec.strata)
    if joined:
        listed = read_roll(joined.roll, joined.ids, schema, notes)
        schema, matrix = with_ages_at_sale(schema, matrix, joined.lent, listed.day)
    data = grouped(schema, sales_in(usable, schema, matrix, amounts, spec.show))
    if screens:
        repeats = matching.repeats(data.sales, source_keys(usable.files, usable.lines))
        notes += screen(data, np.flatnonzero(repeats), excluded, priced)
        _require_rows(excluded, 1)
        data = data.take(np.searchsorted(kept, excluded.kept), with_texts=True)
        notes += code_notes(data)
    schema = with_directions(described(data, spec, notes), data, spec, notes)
    notes += [*area_notes(columns, roles), *table_notes(schema, roles.values(), screens)]
    notes = [*chosen.on_leaks, *excluded.notes(), *of_keeping, *of_join, *target.notes, *notes]
    notes += order_notes(table, point)
    notes += [Note(text, Concern.MEDIUM) for text in table.encoding_notes]
    return Prepared(
        replace(data, schema=schema), resolved_spec(spec, schema), list(roles.values()), notes,
        excluded, screened_sales(excluded, schema, target.amounts, spec), listed,
        [] if spec.private else _impersonal(own_columns, columns, spec),
    )  # fmt: skip


def _require_rows(excluded: Exclusions, least: int) -> None:
    """Raise InputError, saying which rows were lost, if fewer than `least` are left."""
    if (count := len(excluded.kept)) >= least:
        return
    lost = "".join(f" {note.template}" for note in excluded.notes())
    if not count:
        raise InputError(f"No row is left to train on.{lost}")
    raise InputError(
        f"[[method=auto]] needs {least} rows with a target, and there are {count}.{lost} "
        "Add rows, or use [[method=linear]]."
    )


def _impersonal(names: Sequence[str], columns: Mapping[int, Column], spec: Spec) -> list[str]:
    """The names of those columns that hold no person, nor any text that was to be ignored."""

    def is_personal(column: Column) -> bool:
        return holds_people(column) or (column.name in spec.ignore and column.numbers <= 0.5)

    return [n for p, n in enumerate(names) if not (p in columns and is_personal(columns[p]))]
