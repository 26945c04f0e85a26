"""A small town's sales, and short ways to ask what intake made of a table."""

from tests.support.fixtures import sales
from valuer.base.text import spell_options
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import make_spec
from valuer_training.intake.prepare import prepare

TOWN = sales(160).sort_values("sold", ignore_index=True)


def cycled(*cells):
    return [cells[row % len(cells)] for row in range(len(TOWN))]


def prepared(frame, **settings):
    return prepare(frame_table(frame), make_spec({"target": "price", **settings}), ReadOptions())


def role(done, name):
    return next(chosen.role for chosen in done.roles if chosen.column == name)


def field(done, name):
    return done.data.schema.fields[done.data.schema.positions[name]]


def notes(done):
    return "\n".join(spell_options(note.template, "flag") for note in done.notes)
