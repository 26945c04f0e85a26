"""Turns a table and a spec into a dataset, and says what was decided on the way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import format_number, format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.inference.table_inputs import read_inputs
from valuer.model.market.identity import IDENTIFIER, source_keys, text_keys
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Declaration, Field, Kind, Schema, Target
from valuer.tables.conventions import collect_votes, infer_formats
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import SCREENED, Exclusions, Reason
from valuer_training.intake.factors import with_factors
from valuer_training.intake.fields import declared_ratios, read_field, with_examples, with_range
from valuer_training.intake.identifiers import id_codes, linked, property_column, row_codes
from valuer_training.intake.kinds import CONTACTS, filled_counts, shared_words
from valuer_training.intake.labelled import sales_in
from valuer_training.intake.leaks import is_relabelling, numeric_leaks
from valuer_training.intake.names import PLACE, says, words
from valuer_training.intake.notes import ambiguities
from valuer_training.intake.roles import choose_roles, with_table_names
from valuer_training.intake.sale_date import with_joined_date
from valuer_training.intake.screening import (
    MAX_PARCELS_SHARE,
    deeds,
    is_price,
    nominal_rows,
    rough_errors,
    wild_rows,
)
from valuer_training.intake.target import TargetColumn, infer_target, with_limits

MIN_AUTO_ROWS = 30

Columns = dict[int, tuple[Field, Floats]]  # By position in the table.


@dataclass(frozen=True)
class Prepared:
    """`spec` is the one given, with every decision written in, so that it can train again."""

    data: Dataset
    spec: Spec
    roles: list[ColumnRole]
    notes: list[Note]
    excluded: Exclusions
    screened: SalesTable  # The excluded rows that are sales, with their reasons.


def prepare(
    table: Table,
    spec: Spec,
    options: ReadOptions,
    order: Sequence[str] = (),
    *,
    distinct: bool = False,
) -> Prepared:
    """Tensors rely on the fields' order, so an earlier version's `order` is kept.

    With `distinct`, the caller has made sure that no row repeats another.
    """
    table, spec, date_parts = with_joined_date(table, spec)
    spec, excluded = with_table_names(spec, table), Exclusions(table)
    target = infer_target(excluded, spec, options)
    spec = spec.changed(method=target.method)
    spec.check_method()
    screened = not (spec.keep_all_sales or target.target.is_class) and is_price(
        spec.target, target.amounts[excluded.kept]
    )
    if screened:
        excluded.add(
            excluded.kept[nominal_rows(target.amounts[excluded.kept])],
            Reason.NOMINAL,
            _priced(table, target),
        )
    usable = table.take(excluded.kept.tolist()) if excluded.reasons else table
    amounts = target.amounts[excluded.kept]
    _check_enough_for_auto(spec, excluded)
    roles = choose_roles(usable, spec, amounts, date_parts)
    columns, notes = _read_fields(usable, roles, spec, options)
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys([*order, *spec.fields]))}
    columns = dict(sorted(columns.items(), key=lambda c: ranks.get(c[1][0].name, len(ranks))))
    for position, how in _leaks(columns, amounts, target.target, spec, roles).items():
        name, reason = (
            columns.pop(position)[0].name,
            f"{how}; to keep it, list it in [[features]] with the rest",
        )
        roles[position] = ColumnRole(name, Role.LEFT_OUT, reason)
        notes.append(Note(f"Left out {quote(name)}: {reason}.", Concern.MEDIUM))
    reading = {"date_parts": date_parts, "columns": options.column_names}
    reading |= {"encoding": options.encoding or table.guessed_encoding}  # type: ignore[dict-item]
    schema = _schema(usable, columns, roles, target.target, spec, reading)
    values = np.column_stack([column for _, column in columns.values()])
    data = _grouped(schema, sales_in(usable, schema, values, amounts, spec.show))
    if screened:
        repeats = data.sales.repeats(source_keys(usable.files, usable.lines)) & (not distinct)
        data = _screened(data, np.flatnonzero(repeats), excluded, _priced(table, target), notes)
    data = _described(data, spec, notes)
    _check_monotone(data.schema, spec)
    notes = [
        *excluded.notes(),
        *target.notes,
        *notes,
        *_table_notes(table, data.schema, roles, screened),
    ]
    others = _screened_sales(excluded, data.schema, target.amounts, spec)
    spec = _resolved_spec(spec, data.schema)
    return Prepared(data, spec, list(roles.values()), notes, excluded, others)


def _priced(table: Table, target: TargetColumn) -> Callable[[int], str]:
    return lambda row: f"{table.line(row)} ({format_number(target.amounts[row])})"


def _check_enough_for_auto(spec: Spec, excluded: Exclusions) -> None:
    if spec.method == "auto" and len(excluded.kept) < MIN_AUTO_ROWS:
        raise InputError(
            f"[[method=auto]] needs {MIN_AUTO_ROWS} rows with a target, and there are "
            f"{len(excluded.kept)}. Add rows, or use [[method=linear]]."
        )


def _check_monotone(schema: Schema, spec: Spec) -> None:
    in_ratios = {part for r in schema.ratios if r.fitted for part in (r.numerator, r.denominator)}
    for name in spec.directions:
        field = schema.fields[schema.positions[name]] if name in schema.positions else None
        if (
            not field
            or field.kind != "number"
            or name in (schema.latitude, schema.longitude, *in_ratios)
        ):
            raise InputError(
                f"{quote(name)} cannot be [[increasing]] or [[decreasing]]: that takes a fitted "
                "number field that is no coordinate and no part of a fitted ratio."
            )


def _read_fields(
    table: Table, roles: dict[int, ColumnRole], spec: Spec, options: ReadOptions
) -> tuple[Columns, list[Note]]:
    kinds = {position: own.kind for position, own in roles.items() if own.kind}
    declared = {p: spec.fields[name] for name, p in table.match(list(spec.fields)).items()}
    dropped = {
        p: shared_words(filled_counts(table.columns[p])) for p in kinds if kinds[p] == "number"
    }
    votes = collect_votes(table, kinds, [p for p, found in dropped.items() if found is not None])
    columns, notes = {}, []
    for position, own in infer_formats(table, kinds, declared, options, votes).items():
        field, values, remarks = read_field(
            table, position, roles[position], spec, own, dropped.get(position)
        )
        columns[position] = field, values
        notes += [*remarks, *ambiguities(table, position, field.kind, own, options)]
    return columns, notes


def _leaks(
    columns: Columns, amounts: Floats, target: Target, spec: Spec, roles: dict[int, ColumnRole]
) -> dict[int, str]:
    if spec.features:
        return {}
    plain = {p: column for p, column in columns.items() if roles[p].role == column[0].kind}
    if not target.has_amounts:
        how = "it is the target under other labels"
        found = {f.name: how for f, values in plain.values() if is_relabelling(values, amounts)}
    else:
        numbers = {f.name: values for f, values in plain.values() if f.kind == "number"}
        found = numeric_leaks(numbers, amounts, spec.target)
    leaks = {p: found[field.name] for p, (field, _) in plain.items() if field.name in found}
    if len(leaks) == len(columns):
        del leaks[next(iter(leaks))]  # The last usable field stays.
    return leaks


def _schema(
    table: Table,
    columns: Columns,
    roles: dict[int, ColumnRole],
    target: Target,
    spec: Spec,
    reading: Mapping[str, Any],
) -> Schema:
    named, fields = (
        {own.role: own.column for own in roles.values()},
        [f for f, _ in columns.values()],
    )
    return Schema(
        fields=tuple(fields),
        target=target,
        ratios=tuple(declared_ratios(spec, fields)),
        latitude=named.get(Role.LATITUDE) or named.get(Role.Y),
        longitude=named.get(Role.LONGITUDE) or named.get(Role.X),
        xy_unit=(spec.xy_unit or "m") if Role.X in named else None,
        date=named.get(Role.SALE_DATE),
        id=spec.id or property_column(table, roles),
        deed=next((c.column for c in roles.values() if c.role == Role.SALE_IDENTIFIER), None),
        **reading,
    )


def _grouped(schema: Schema, sales: SalesTable) -> Dataset:
    """The sales with their property numbers and the groups that no split may divide."""
    named = id_codes(sales.keys[:, IDENTIFIER])
    deeds = [id_codes(text_keys(sales.deeds))] if sales.deeds else []
    groups = linked(row_codes(*sales.raw_features.T, sales.prices), named, *deeds)
    # Without dates, only leaving out a row's whole group keeps its copies from being its evidence.
    properties = named if sales.ids and schema.date else groups
    return Dataset(schema, replace(sales, properties=properties), groups)


def _screened_sales(
    excluded: Exclusions, schema: Schema, amounts: Floats, spec: Spec
) -> SalesTable:
    rows = [row for row, reason in sorted(excluded.reasons.items()) if reason in SCREENED]
    formats = {field.name: field for field in schema.fields}
    read = read_inputs(excluded.table.take(rows), schema, formats, allow_missing=True)
    rows = [rows[row] for row in read.good.tolist()]
    sales = sales_in(
        excluded.table.take(rows), schema, read.inputs.values, amounts[rows], spec.show
    )
    return sales.excluding(dict(enumerate(map(excluded.reasons.__getitem__, rows))))


def _screened(
    data: Dataset,
    repeats: Ints,
    excluded: Exclusions,
    priced: Callable[[int], str],
    notes: list[Note],
) -> Dataset:
    """Exclude repeats, wild prices and deeds of several parcels. Returns the other rows."""
    rows, (errors, spread) = excluded.kept, rough_errors(data)
    deed = deeds(data, errors, spread)
    shared = np.flatnonzero(np.bincount(np.delete(deed, repeats), minlength=len(deed))[deed] > 1)
    excluded.add(rows[repeats], Reason.REPEAT)
    if len(shared) <= MAX_PARCELS_SHARE * len(data):
        excluded.add(rows[shared], Reason.MANY_PARCELS, priced)
    else:
        lines = join_truncated((excluded.table.line(row) for row in rows[shared].tolist()), 3, "; ")
        many = f"{format_rows(len(shared))} carry {Reason.MANY_PARCELS}: {lines}."
        advice = (
            "They are too many to leave out, and no test divides a deed. Give each deed one row."
        )
        notes.append(Note(f"{many} {advice}", Concern.HIGH))
    excluded.add(rows[wild_rows(data, errors, spread)], Reason.WILD, priced)
    return data.take(np.searchsorted(rows, excluded.kept), with_texts=True)


def _described(data: Dataset, spec: Spec, notes: list[Note]) -> Dataset:
    """The dataset with what its rows say of the schema: limits, factors and examples."""
    count = len(data.schema.fields)
    values, ratios = data.raw_features[:, :count], data.raw_features.T[count:]

    def changed(schema: Schema, **changes: Any) -> Schema:
        return Schema(**{name: getattr(schema, name) for name in Schema.model_fields} | changes)

    target = with_limits(data.schema.target, data.target, spec, notes)
    schema = changed(
        data.schema, target=target, ratios=tuple(map(with_range, data.schema.ratios, ratios))
    )
    schema = changed(schema, fields=with_factors(schema, values, data.target))
    return replace(data, schema=changed(schema, fields=with_examples(schema, values)))


def _table_notes(
    table: Table, schema: Schema, roles: dict[int, ColumnRole], is_market: bool
) -> Iterator[Note]:
    for own in roles.values():
        if own.reason == CONTACTS:
            yield Note(f"Left out {quote(own.column)}: {CONTACTS}. See [[features]].", Concern.NONE)
    if is_market and not schema.coordinates:
        advice = "If the table has them, give [[latitude]] and [[longitude]], or [[x]] and [[y]]."
        yield Note(f"No coordinates were found. {advice}")
    if is_market and not schema.date:
        named = next((own.column for own in roles.values() if says(own.column, {"date"})), None)
        advice = f"If it is {quote(named)}, give [[date]]." if named else "See [[date]]."
        yield Note(f"No sale date was found, so the market's movement is unknown. {advice}")
    for own in roles.values():
        if (
            own.role == Role.NUMBER
            and own.reason != "as asked"
            and PLACE.intersection(words(own.column)[-1:])
        ):
            yield Note(
                f"{quote(own.column)} is fitted as a number. If it is a code, use [[categorical]]."
            )
    yield from (Note(text, Concern.MEDIUM) for text in table.encoding_notes)


def _resolved_spec(spec: Spec, schema: Schema) -> Spec:
    target, kept = schema.target, set(Declaration.model_fields) - {"example"}
    fields = {
        field.name: spec.fields.get(field.name, Declaration()).model_copy(
            update=field.model_dump(include=kept)
        )
        for field in schema.fields
    }
    kind: Kind = "number" if target.has_amounts else "category"
    fields[target.name] = Declaration(
        kind=kind, **target.model_dump(include={"label", "unit", "decimal"})
    )
    north, east = ("y", "x") if schema.xy_unit else ("latitude", "longitude")
    return spec.changed(
        features=(*schema.positions, *(ratio.name for ratio in schema.ratios if ratio.fitted)),
        ignore=(),
        categorical=(),
        fields=fields,
        xy_unit=schema.xy_unit,
        date=",".join(schema.date_parts) or schema.date,
        above=target.above,
        positive=target.positive,
        **{north: schema.latitude, east: schema.longitude},
    )
