"""Turns a table and a spec into a dataset, and says what was decided on the way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats
from valuer.errors import InputError, listing, quote
from valuer.quantities import ratio_positions, with_ratios
from valuer.schema import Declaration, Field, Schema
from valuer.tables.cells import text_of
from valuer.tables.conventions import settle
from valuer.tables.table import ReadOptions, Table
from valuer_training.dataset import Dataset
from valuer_training.intake.fields import declared_ratios, read_field, with_examples, with_range
from valuer_training.intake.leaks import is_relabelling, numeric_leaks
from valuer_training.intake.notes import doubts
from valuer_training.intake.properties import groups, identifiers, property_column
from valuer_training.intake.roles import Decision, decide, with_table_names
from valuer_training.intake.target import TargetColumn, infer_target
from valuer_training.spec import Spec

FEWEST_AUTO_ROWS = 30

_TOTAL = re.compile(
    r"\s*(grand |sub)?(totals?|sum|summe|average|mean|gesamt|razem)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Prepared:
    """`spec` is the one given, with every decision written in, so that it can train again."""

    data: Dataset
    spec: Spec
    decisions: list[Decision]
    notes: list[str]


def prepare(table: Table, spec: Spec, options: ReadOptions, order: Sequence[str] = ()) -> Prepared:
    """Tensors rely on the fields' order, so an earlier version's `order` is kept."""
    spec = with_table_names(spec, table)
    table, notes = sound_rows(table)
    target = infer_target(table, spec, options)
    spec = spec.changed(method=target.method)
    spec.check_method()
    usable = np.flatnonzero(~np.isnan(target.amounts))
    table = table.take(usable.tolist()) if len(usable) < len(table) else table
    amounts = target.amounts[usable]
    if spec.method == "auto" and len(table) < FEWEST_AUTO_ROWS:
        raise InputError(
            f"--method auto needs {FEWEST_AUTO_ROWS} rows with a target, and there are "
            f"{len(table)}. Add rows, or use --method linear."
        )
    decisions = decide(table, spec)
    columns, field_notes = _read_fields(table, decisions, spec, options)
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys([*order, *spec.fields]))}
    columns = dict(sorted(columns.items(), key=lambda c: ranks.get(c[1][0].name, len(ranks))))
    for position, how in _leaks(columns, amounts, target, spec, decisions).items():
        name = columns.pop(position)[0].name
        decisions[position] = Decision(
            name, "left out", f"{how}; to keep it, list it in --features with the rest"
        )
    data = _dataset(table, columns, decisions, amounts, target, spec)
    notes += target.notes + field_notes
    if table.guessed_encoding:
        notes.append(f"Read as {table.guessed_encoding}. If letters look wrong, give --encoding.")
    return Prepared(data, _settled(spec, data.schema), list(decisions.values()), notes)


def sound_rows(table: Table) -> tuple[Table, list[str]]:
    """Refuse rows that do not line up with the header, and drop a last row of totals."""
    if table.faults:
        raise InputError(f"{listing(table.faults.values(), 3, '; ')}.")
    last = [text_of(column[-1]) for column in table.columns]
    position = next((p for p, text in enumerate(last) if text.strip()), 0)
    is_total = _TOTAL.match(last[position]) and last[position] not in table.columns[position][:-1]
    if not is_total or len(table) < 2:
        return table, []
    note = f"Left out line {table.lines[-1]}, which starts with {quote(last[position])}."
    return table.take(range(len(table) - 1)), [note]


def _read_fields(
    table: Table, decisions: dict[int, Decision], spec: Spec, options: ReadOptions
) -> tuple[dict[int, tuple[Field, Floats]], list[str]]:
    kinds = {position: d.kind for position, d in decisions.items() if d.kind}
    declared = {p: spec.fields[name] for name, p in table.match(list(spec.fields)).items()}
    columns, notes = {}, []
    for position, convention in settle(table, kinds, declared, options).items():
        field, values, remarks = read_field(table, position, decisions[position], spec, convention)
        columns[position] = field, values
        notes += [*remarks, *doubts(table, position, field.kind, convention, options)]
    return columns, notes


def _leaks(
    columns: dict[int, tuple[Field, Floats]],
    amounts: Floats,
    target: TargetColumn,
    spec: Spec,
    decisions: dict[int, Decision],
) -> dict[int, str]:
    if spec.features:
        return {}
    plain = {p: column for p, column in columns.items() if decisions[p].role == column[0].kind}
    if target.target.labels and target.target.above is None:
        how = "it is the target under other labels"
        found = {f.name: how for f, values in plain.values() if is_relabelling(values, amounts)}
    else:
        numbers = {f.name: values for f, values in plain.values() if f.kind == "number"}
        found = numeric_leaks(numbers, amounts, spec.target)
    leaks = {p: found[field.name] for p, (field, _) in plain.items() if field.name in found}
    if len(leaks) == len(columns):
        del leaks[next(iter(leaks))]  # The last usable field stays.
    return leaks


def _dataset(
    table: Table,
    columns: dict[int, tuple[Field, Floats]],
    decisions: dict[int, Decision],
    amounts: Floats,
    target: TargetColumn,
    spec: Spec,
) -> Dataset:
    values = np.column_stack([column for _, column in columns.values()])
    roles = {decision.role: decision.column for decision in decisions.values()}
    fields = with_examples([field for field, _ in columns.values()], values, roles)
    schema = Schema(
        fields=tuple(fields),
        target=target.target,
        ratios=tuple(declared_ratios(spec, fields)),
        latitude=roles.get("latitude"),
        longitude=roles.get("longitude"),
        date=roles.get("sale date"),
        id=spec.id or property_column(decisions.values()),
    )
    quantities = with_ratios(values, ratio_positions(schema))
    ratios = tuple(map(with_range, schema.ratios, quantities.T[len(fields) :]))
    schema = schema.model_copy(update={"ratios": ratios})
    ids = identifiers(table, schema.id)
    shown = {name: identifiers(table, name) for name in spec.show}
    return Dataset(schema, quantities, amounts, groups(values, amounts, ids), ids, shown)


def _settled(spec: Spec, schema: Schema) -> Spec:
    target, kept = schema.target, set(Declaration.model_fields) - {"example"}
    fields = {
        field.name: spec.fields.get(field.name, Declaration()).model_copy(
            update=field.model_dump(include=kept)
        )
        for field in schema.fields
    }
    kind = "category" if target.labels and target.above is None else "number"
    fields[target.name] = Declaration(kind=kind, unit=target.unit, decimal=target.decimal)
    return spec.changed(
        features=(*schema.positions, *(ratio.name for ratio in schema.ratios if ratio.fitted)),
        ignore=(),
        categorical=(),
        fields=fields,
        latitude=schema.latitude,
        longitude=schema.longitude,
        date=schema.date,
        above=target.above,
        positive=target.positive,
    )
