"""Tables as training reads them, for tests of the fitting alone."""

from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.intake.prepare import prepare


def dataset(table, **settings):
    spec = Spec(target="price", **settings)
    return prepare(frame_table(table), spec, ReadOptions(decimal=".")).data
