"""DataFrames in and out. pandas is imported only by callers who have a DataFrame already."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from pydantic import TypeAdapter

from valuer.schemas.outputs import dtype_of
from valuer.schemas.results import Comparable, Explanation, PastSale, Selection
from valuer.tables.cells import Cell
from valuer.tables.columns import earlier_results, joined_names
from valuer.tables.layout import check_names
from valuer.tables.table import ReadOptions, Table

if TYPE_CHECKING:
    from pandas import DataFrame


_OBJECTS: dict[str, Any] = {
    "explanation": Explanation, "comparables": list[Comparable], "history": list[PastSale],
    "selection": Selection,
}  # fmt: skip


def is_frame(rows: object) -> TypeGuard["DataFrame"]:
    """Whether something is a DataFrame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(rows, sys.modules["pandas"].DataFrame)


def reading_from(options: dict[str, Any], sources: Any) -> ReadOptions:
    """Take the options for reading a table out of `options`."""
    given = {key: options.pop(key) for key in ReadOptions.model_fields if key in options}
    if isinstance(given.get("columns"), list | tuple):
        given["columns"] = ",".join(given["columns"])
    if options.pop("month_first", None):
        given["day_first"] = False
    return ReadOptions.checked(**({"decimal": "."} if is_frame(sources) else {}) | given)


def frame_table(frame: "DataFrame") -> Table:
    """A frame's cells. Its lines are numbered as in a file, where the header is line 1."""
    names = tuple(map(str, frame.columns))
    check_names(names)
    columns = [
        cells.astype(object).where(cells.notna(), None).tolist() for _, cells in frame.items()
    ]
    return Table(names, columns, range(2, len(frame) + 2))


def with_results(
    frame: "DataFrame", results: Mapping[str, Sequence[Cell]], kept: Collection[str | None] = ()
) -> "DataFrame":
    """A copy of the frame with the result columns after its own, in place of any earlier results
    but those `kept`. Their cells may be text."""
    earlier = earlier_results(list(map(str, frame.columns)), kept)
    frame = frame.drop(columns=frame.columns[earlier]) if earlier else frame
    inputs, names = joined_names(map(str, frame.columns), results)
    kept = [old if str(old) == new else new for old, new in zip(frame.columns, inputs, strict=True)]
    joined = frame.set_axis(kept, axis="columns")
    for name, (result, cells) in zip(names, results.items(), strict=True):
        dtype = dtype_of(result, results)
        if dtype == "text":
            joined[name] = [cell or "" for cell in cells]
        elif dtype == "json":
            parse = TypeAdapter[Any](_OBJECTS[result] | None).validate_json
            objects = [parse(cell) if cell else None for cell in cells]
            joined[name] = sys.modules["pandas"].Series(objects, frame.index, object).array
        else:
            number = int if dtype == "integer" else float
            joined[name] = [math.nan if cell in (None, "") else number(cell) for cell in cells]
    return joined
