"""The files that make up one table: a file alone, or a folder's parts."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.tables.table import Table, name_key

ENDINGS = (".csv", ".tsv", ".parquet")


def parts_of(source: Path, endings: Collection[str] = ENDINGS) -> list[Path]:
    """In the order of their names, with part-2 before part-10. Partitions, which are folders named
    as `year=2024` is, are entered."""
    if not source.is_dir():
        return [source]
    if not (parts := list(_parts_in(source, endings))):
        raise InputError(f"The folder {source} holds no CSV or Parquet file.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _parts_in(folder: Path, endings: Collection[str]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and "=" in path.name:
            yield from _parts_in(path, endings)
        elif path.suffix.lower() in endings and not path.name.startswith((".", "_", "~$")):
            yield path


def with_partition(table: Table, part: Path, source: Path) -> Table:
    """A part with a column for each partition that it lies in."""
    for folder in part.relative_to(source).parent.parts:
        name, _, value = map(unquote, folder.partition("="))
        if table.find(name) is None:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            table = table.with_column(name, [cell] * len(table))
    return table


def in_order_of(names: tuple[str, ...], table: Table) -> Table:
    """A later part, with its columns as the first part has them."""
    if table.names == names:
        return table
    wanted, given = ([name_key(name) for name in header] for header in (names, table.names))
    if sorted(wanted) != sorted(given):
        odd = join_truncated(map(quote, sorted({*wanted} ^ {*given})))
        raise InputError(f"Its columns differ from the first part's, in {odd}.")
    order = sorted(range(len(given)), key=lambda position: wanted.index(given[position]))
    types = tuple(table.arrow_types[position] for position in order if table.arrow_types)
    return replace(table, names=names, columns=[table.columns[p] for p in order], arrow_types=types)
