"""Reads rows whose target is known by an existing schema, to test a model on them."""

import numpy as np

from valuer.errors import InputError, listing
from valuer.quantities import ratio_positions, with_ratios
from valuer.schema import Schema, level_key
from valuer.tables.cells import is_blank
from valuer.tables.table import ReadOptions, Table
from valuer.tables.values import field_conventions, read_values, require_columns
from valuer_training.dataset import Dataset
from valuer_training.intake.kinds import is_row_number
from valuer_training.intake.notes import rows
from valuer_training.intake.prepare import sound_rows
from valuer_training.intake.properties import identifiers
from valuer_training.intake.target import read_amounts, within_limits
from valuer_training.spec import Spec


def read_labelled(
    table: Table, schema: Schema, spec: Spec, options: ReadOptions
) -> tuple[Dataset, list[str]]:
    """The usable rows, and notes on the others. Blank cells are filled in, as in training."""
    table, notes = sound_rows(table)
    require_columns(table, schema, allow_missing=False)
    amounts, _, target_notes = read_amounts(table, schema.target, options)
    amounts, notes = within_limits(amounts, spec, notes + target_notes)
    read = read_values(table, schema, field_conventions(table, schema, options), allow_missing=True)
    if read.errors:
        notes.append(
            f"Left out {rows(len(read.errors))}: {listing(read.errors.values(), 3, '; ')}."
        )
    usable = read.good[~np.isnan(amounts[read.good])]
    if not len(usable):
        raise InputError(f"No row can be scored. {' '.join(notes)}")
    quantities = with_ratios(read.values[usable], ratio_positions(schema))
    ids = identifiers(table, schema.id)
    kept = tuple(ids[row] for row in usable) if ids else ()
    return Dataset(schema, quantities, amounts[usable], usable, kept), notes


def without_known_properties(test: Dataset, training: Dataset) -> tuple[Dataset, list[str]]:
    """Leave out test rows of properties that training has a sale of: they would flatter it."""
    if not test.ids or is_row_number(training.ids):
        return test, []
    seen = {level_key(text) for text in training.ids if not is_blank(text)}
    fresh = np.flatnonzero([level_key(text) not in seen for text in test.ids])
    if len(fresh) == len(test):
        return test, []
    if not len(fresh):
        return test, [
            "Every tested property is in the training rows too, so the scores flatter it."
        ]
    note = f"Did not test {rows(len(test) - len(fresh))} of properties that are in training too."
    return test.take(fresh), [note]
