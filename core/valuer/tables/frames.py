"""DataFrames in and out. pandas is imported only by callers who have a DataFrame already."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeGuard

from valuer.tables.cells import Cell
from valuer.tables.columns import input_names, is_text
from valuer.tables.layout import check_names
from valuer.tables.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame


def is_frame(rows: object) -> TypeGuard["DataFrame"]:
    return "pandas" in sys.modules and isinstance(rows, sys.modules["pandas"].DataFrame)


def frame_table(frame: "DataFrame") -> Table:
    """A frame's cells. Its lines are numbered as in a file, where the header is line 1."""
    names = tuple(map(str, frame.columns))
    check_names(names)
    columns = [
        cells.astype(object).where(cells.notna(), None).tolist() for _, cells in frame.items()
    ]
    return Table(names, columns, range(2, len(frame) + 2))


def with_results(frame: "DataFrame", results: Mapping[str, Sequence[Cell]]) -> "DataFrame":
    """A copy of the frame with the result columns after its own."""
    names = input_names(map(str, frame.columns), results)
    kept = [old if str(old) == new else new for old, new in zip(frame.columns, names, strict=True)]
    joined = frame.set_axis(kept, axis="columns")
    for name, cells in results.items():
        if is_text(name, results):
            joined[name] = [cell or "" for cell in cells]
        else:
            joined[name] = [math.nan if cell in (None, "") else float(cell) for cell in cells]
    return joined
