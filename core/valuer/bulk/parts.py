"""The files that make up one table: a file alone, or a folder's parts."""

import re
from dataclasses import replace
from pathlib import Path

from valuer.errors import InputError, listing, quote
from valuer.tables.table import Table, name_key

ENDINGS = (".csv", ".tsv", ".parquet")


def parts_of(source: Path) -> list[Path]:
    """In the order of their names, with part-2 before part-10."""
    if not source.is_dir():
        return [source]
    parts = [
        path
        for path in source.iterdir()
        if path.suffix.lower() in ENDINGS and not path.name.startswith((".", "_"))
    ]
    if not parts:
        raise InputError(f"The folder {source} holds no CSV or Parquet file.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def in_order_of(names: tuple[str, ...], table: Table) -> Table:
    """A later part, with its columns as the first part has them."""
    if table.names == names:
        return table
    wanted, own = ([name_key(name) for name in header] for header in (names, table.names))
    if sorted(wanted) != sorted(own):
        odd = listing(map(quote, sorted({*wanted} ^ {*own})))
        raise InputError(f"Its columns differ from the first part's, in {odd}.")
    order = sorted(range(len(own)), key=lambda position: wanted.index(own[position]))
    types = tuple(table.arrow_types[position] for position in order if table.arrow_types)
    return replace(table, names=names, columns=[table.columns[p] for p in order], arrow_types=types)
