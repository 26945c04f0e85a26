"""Finds the header among a file's first rows, and gathers the rows beneath it into tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from valuer.base.text import quote
from valuer.errors import InputError, LimitError, NoRowsError
from valuer.tables.cells import Cell, text_of
from valuer.tables.dates import whole_date
from valuer.tables.numbers import parse_candidates
from valuer.tables.table import Expected, ReadOptions, Table, loose_key, name_key

HEAD_ROWS = 100  # The header must stand among so many first rows.
MAX_COLUMNS = 2_000
CHUNK_CELLS = 60_000  # A chunk then fits in a processor's cache, near enough.

Record = tuple[int, Sequence[Cell]]  # A row, after the number of the line on which it starts.


class Header(NamedTuple):
    """A candidate for the header. The greatest is the likeliest."""

    matches: int  # With the names that the reader expects.
    filled: int
    fit: int  # Less one for each later row that is wider.
    earliness: int

    @property
    def row(self) -> int:
        """Its position among the first rows."""
        return -self.earliness


def find_header(head: Sequence[Record], expected: Collection[str]) -> Header:
    """The one of a file's first rows that is likeliest to be its header."""
    keys = {loose_key(name) for name in expected}
    rows = [[text_of(cell).strip() for cell in cells[: MAX_COLUMNS + 1]] for _, cells in head]
    widths = [_width(row) for row in rows]
    candidates = []
    for index, row in enumerate(rows):
        matches = len(keys.intersection(loose_key(text) for text in row if text))
        wider = sum(width > len(row) for width in widths[index:])
        candidates.append(Header(matches, sum(map(bool, row)), -wider, -index))
    best = max(candidates, default=Header(0, 0, 0, 0))
    if best.matches:
        return best
    # With no name to go by, it is the first row that is nearly as full as any.
    return next((c for c in candidates if c.filled >= 0.6 * best.filled), best)


def check_names(names: Sequence[str]) -> None:
    """Refuse a header with too many columns, or with a name twice."""
    if len(names) > MAX_COLUMNS:
        raise LimitError(f"A table holds at most {MAX_COLUMNS:,} columns.")
    for key, count in Counter(map(name_key, names)).items():
        if key and count > 1:
            twins = [(i + 1, name) for i, name in enumerate(names) if name_key(name) == key]
            raise InputError(
                f"Columns {twins[0][0]} and {twins[1][0]} have the same name, "
                f"{quote(twins[0][1].strip())}. Rename or remove one."
            )


def iter_chunks(
    head: Sequence[Record],
    rest: Iterable[Record],
    expected: Expected,
    options: ReadOptions,
    separator: str | None,
) -> Iterator[Table]:
    """The rows under the header, a chunk at a time, less empty rows and repeats of the header."""
    names, start = _names(head, expected, options.column_names)
    width, size = len(names), max(CHUNK_CELLS // len(names), 1)
    rows: list[Sequence[Cell]] = []
    lines: list[int] = []
    row_errors: dict[int, str] = {}
    any_rows = False
    for records in (head[start:], rest):
        for line, cells in records:
            if len(cells) != width or cells[0] == names[0] or not str(cells[0]).strip():
                used = _width([text_of(cell).strip() for cell in cells])
                if not used or tuple(cells[:width]) == names:
                    continue
                if used > width:
                    row_errors[len(rows)] = _overflow(line, used, width, separator)
                    spill = (separator or " ").join(map(text_of, cells[width - 1 : used]))
                    cells = [*cells[: width - 1], spill]
                cells = [*cells[:width], *[""] * (width - len(cells))]
            rows.append(cells)
            lines.append(line)
            if len(rows) == size:
                yield Table(names, list(zip(*rows, strict=True)), lines, row_errors, separator)
                rows, lines, row_errors, any_rows = [], [], {}, True
    if rows:
        yield Table(names, list(zip(*rows, strict=True)), lines, row_errors, separator)
    elif not any_rows:
        raise NoRowsError("The table has a header but no rows.")


def _names(
    head: Sequence[Record], expected: Expected, given: tuple[str, ...]
) -> tuple[tuple[str, ...], int]:
    """The columns' names, and the index of the first record under them."""
    header = find_header(head, given or expected.names)
    if not header.filled:
        raise NoRowsError("The table is empty.")
    line, cells = head[header.row]
    names = [text_of(cell) for cell in cells]
    # A trailing separator makes a last column with neither name nor content.
    used = max(_width([text_of(cell).strip() for cell in row]) for _, row in head[header.row :])
    has_header = header.matches * 2 > len(given or expected.columns)
    if not has_header and (given or used <= len(expected.columns) <= len(names)):
        check_names(given := given or expected.columns)
        if not used <= len(given) <= len(names):
            raise InputError(f"[[columns]] names {len(given)} columns, but the table has {used}.")
        return given, find_header(head, ()).row
    values = [name for name in names if parse_candidates(name) or whole_date(name, True)]
    repeats = len({*filter(None, names)}) < header.filled
    dated = any(not parse_candidates(value) for value in values)
    if not header.matches and values and (len(values) * 4 >= header.filled or repeats or dated):
        raise InputError(
            f"The table seems to have no header: line {line} holds values such as "
            f"{quote(values[0])}. Add a first row that names the columns, or give [[columns]]."
        )
    check_names(names[:used])
    return tuple(names[:used]), header.row + 1


def _width(texts: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(texts) - back for back, text in enumerate(reversed(texts)) if text), 0)


def _overflow(line: int, used: int, width: int, separator: str | None) -> str:
    advice = f"put quotes around any value that holds {quote(separator)}"
    advice = advice if separator else "name each column"
    return f"line {line} has {used} cells under {width} names: {advice}"
