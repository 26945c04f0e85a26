"""A model's register as a table to value: a row for each property, with its record."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.model.market.addresses import shown_address
from valuer.tables.cells import Cell
from valuer.tables.layout import CHUNK_CELLS
from valuer.tables.table import Table


def register_chunks(predictor: Predictor, as_of: date | None) -> Iterator[Table]:
    """Each property's identifier, address and fields on a date. Its lines are numbered as in the
    file that is written. A building is no property, and is left out."""
    schema, records, register = (
        predictor.schema,
        predictor.directory.records,
        predictor.artifact.register,
    )
    assert register
    if not len(entries := np.flatnonzero(~register.is_building)):
        raise InputError(
            f"{predictor.name} knows only buildings, and not their homes. Give a file."
        )
    address = schema.address[0] if len(schema.address) == 1 else schema.whole_address
    size = max(CHUNK_CELLS // len(schema.fields), 1)
    for start in range(0, len(entries), size):
        some, columns = entries[start : start + size], dict[str, list[Cell]]()
        identifiers, addresses = zip(*map(records.names, some.tolist()), strict=True)
        if schema.id and schema.id not in schema.address:
            columns[schema.id] = list(identifiers)
        if address:
            columns[address] = list(map(shown_address, addresses))
        values, _ = records.at(some, np.full(len(some), float(as_of.toordinal() if as_of else 0)))
        for field, of_field in zip(schema.fields, values.T.tolist(), strict=True):
            if field.name != schema.date:
                columns.setdefault(field.name, [records.roll.decode(field, v) for v in of_field])
        numbers = [field.name for field in schema.fields if field.kind == "number"]
        types = tuple(float if name in numbers and name != schema.id else None for name in columns)
        lines = range(start + 2, start + 2 + len(some))
        yield Table(tuple(columns), list(columns.values()), lines, arrow_types=types)


def register_notes(predictor: Predictor) -> list[str]:
    """A note on any buildings that are left out."""
    register = predictor.artifact.register
    if not (buildings := int(register.is_building.sum()) if register else 0):
        return []
    return [f"Left out {buildings:,} buildings, whose homes the model cannot tell apart."]
