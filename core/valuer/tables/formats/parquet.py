"""Reads and writes Parquet, for those who installed the extra."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from valuer.errors import InputError, LimitError, NoRowsError
from valuer.tables.cells import text_of
from valuer.tables.layout import CHUNK_CELLS, check_names
from valuer.tables.table import Table, name_key

try:
    import pyarrow
    import pyarrow.parquet
except ImportError:
    raise InputError("Parquet needs an extra: install Valuer as `valuer[parquet]`.") from None


def read_parquet(file: BinaryIO, max_bytes: int | None) -> Iterator[Table]:
    """The chunks of a Parquet file."""
    try:
        source = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        names, types = tuple(source.schema_arrow.names), tuple(source.schema_arrow.types)
        check_names(names)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        if max_bytes and sum(group.total_byte_size for group in groups) > max_bytes:
            raise LimitError(f"A posted Parquet file holds at most {max_bytes:,} bytes unpacked.")
        if not source.metadata.num_rows or not names:
            raise NoRowsError("The table has a header but no rows.")
        first = 1
        for batch in source.iter_batches(max(CHUNK_CELLS // len(names), 1), use_threads=False):
            columns = [column.to_pylist() for column in batch.columns]
            yield Table(names, columns, range(first, first + len(batch)), arrow_types=types)
            first += len(batch)
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"The Parquet file cannot be read ({error}).") from None


def write_parquet(path: Path, tables: Iterable[Table]) -> None:
    """A column keeps the type given in `arrow_types`. One with None there is text."""
    rest = iter(tables)
    first = next(rest)
    plain: dict[Any, Any] = {float: pyarrow.float64(), int: pyarrow.int64(), str: None}
    types = [plain.get(kind, kind) for kind in first.arrow_types or [None] * len(first.names)]
    schema = pyarrow.schema(zip(first.names, (t or pyarrow.string() for t in types), strict=True))
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for table in chain([first], rest):
            columns = [
                cells if kind else [text_of(cell) for cell in cells]
                for cells, kind in zip(table.columns, types, strict=True)
            ]
            try:
                writer.write_table(pyarrow.table(columns, schema=schema))
            except pyarrow.ArrowException as error:
                raise InputError(f"The parts' columns differ in type ({error}).") from None


def promoted_types(parts: Iterable[Path]) -> dict[str, Any]:
    """By `name_key`, the type that holds a column of every part. None, for text, if none does."""
    schemas = defaultdict[str, list[Any]](list)
    for part in parts:
        with suppress(pyarrow.ArrowException, OSError):  # Reading the part will say what is wrong.
            for column in pyarrow.parquet.read_schema(part):
                schemas[name_key(column.name)].append(pyarrow.schema([("column", column.type)]))
    types = dict.fromkeys(schemas)
    for name, same in schemas.items():
        with suppress(pyarrow.ArrowException):
            types[name] = pyarrow.unify_schemas(same, promote_options="permissive").types[0]
    return types
