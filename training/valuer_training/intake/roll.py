"""Reads a roll by the schema that the sales gave, and turns a stored one back into a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.packed import PackedTexts
from valuer.errors import InputError
from valuer.inference.column_values import read_column
from valuer.inference.predictor import Predictor
from valuer.inference.table_inputs import FieldColumns
from valuer.model.market.roll import Roll, as_of
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema
from valuer.tables.cells import text_of
from valuer.tables.table import Expected, ReadOptions, Table, loose_key
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import Concern, Note
from valuer_training.intake.notes import format_bad_cells
from valuer_training.intake.sources import read_sources
from valuer_training.intake.stored_sales import naming_columns


@dataclass(frozen=True)
class RollTable:
    """A roll as it was given, or as a model stored it."""

    table: Table
    reading: ReadOptions
    day: float | None = None  # At which its ages hold, unless that is the last sale's.
    addresses: Sequence[str] | None = None  # Of each row, unless its columns are to be found.

    @classmethod
    def read(cls, sources: Any, names: Sequence[str], reading: ReadOptions) -> "RollTable":
        """A roll from a DataFrame or files, whose header has some of the sales' column `names`."""
        try:
            return cls(read_sources(sources, Expected(names), reading), reading)
        except InputError as error:
            raise InputError(f"In the roll: {error.template}") from None

    @classmethod
    def of(cls, predictor: Predictor) -> "RollTable | None":
        """A model's roll with typed cells, to train on again. None if it has none."""
        register, schema = predictor.artifact.register, predictor.schema
        if not (register and (roll := register.roll)):
            return None
        addresses = list(roll.addresses)
        columns = naming_columns(schema, list(roll.ids), addresses)
        for field, values in zip(schema.fields, roll.values.T, strict=True):
            if not np.isnan(values).all():
                columns[field.name] = [roll.decode(field, value) for value in values.tolist()]
        table = Table(tuple(columns), list(columns.values()), range(2, len(roll) + 2))
        return cls(table, ReadOptions(decimal="."), roll.day, addresses)


def read_roll(given: RollTable, ids: Sequence[str], schema: Schema, notes: list[Note]) -> Roll:
    """The roll's fields as values. A cell that its field refuses is a blank, and gets a note."""
    table, unseen = given.table.with_point(schema.point), dict[str, int]()
    columns = FieldColumns(table, schema, unread=schema.date)
    formats = columns.formats(table, given.reading, columns.votes(table))
    values: Floats = np.full((len(table), len(schema.fields)), np.nan)
    for position, field in columns.fields.items():
        cells = table.columns[position]
        read, refusals = read_column(cells, field, formats[field.name])
        if refused := sorted(refusals):
            read[refused] = np.nan
            cited = format_bad_cells(
                table, position, refused, f"a {field.kind} that the field takes"
            )
            notes.append(
                Note(
                    f"In the roll, read as blank: {cited}.",
                    Concern.of_share(len(refused) / len(table)),
                )
            )
        for row in np.flatnonzero(read == UNKNOWN_LEVEL).tolist() if field.levels else ():
            read[row] = (
                UNKNOWN_LEVEL - 1 - unseen.setdefault(text_of(cells[row]).strip(), len(unseen))
            )
        values[:, schema.positions[field.name]] = read
    texts = PackedTexts.of(ids), PackedTexts.of(given.addresses or ())
    last_sale = 0.0 if schema.date_position is None else schema.fields[schema.date_position].high
    return Roll(*texts, values, PackedTexts.of(unseen), given.day or last_sale or 0.0)


def with_ages_at_sale(
    schema: Schema, values: Floats, lent: Sequence[str], day: float
) -> tuple[Schema, Floats]:
    """The sales' values with each age that the roll `lent` moved from its `day` to the sale's, and
    the schema with the range that gives."""
    if schema.date_position is None:
        return schema, values
    moved, values = as_of(schema, values, day, values[:, schema.date_position]), values.copy()
    fields, of_roll = list(schema.fields), set(map(loose_key, lent))
    for position, field in enumerate(fields):
        if field.yearly_change and loose_key(field.name) in of_roll:
            low, high = field.low or 0.0, field.high or 0.0
            shifts = non_missing(moved[:, position] - values[:, position])
            least = max(low + min(shifts.min(), 0), min(low, 0))
            ends = {"low": float(least), "high": float(high + max(shifts.max(), 0))}
            fields[position] = field.model_copy(update=ends)
            values[:, position] = moved[:, position]
    return schema.model_copy(update={"fields": tuple(fields)}), values
