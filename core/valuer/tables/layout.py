"""Finds the header among a file's first rows, and gathers the rows beneath it into tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from valuer.errors import InputError, LimitError, NoRowsError, quote
from valuer.tables.cells import Cell, text_of
from valuer.tables.numbers import readings
from valuer.tables.table import Table, loose_key, name_key

HEAD_ROWS = 100  # The header must stand among so many first rows.
MOST_COLUMNS = 2_000
CHUNK_CELLS = 60_000  # A run of rows then fits in a processor's cache, near enough.

Record = tuple[int, Sequence[Cell]]  # A row, after the number of the line on which it starts.


class Header(NamedTuple):
    """A candidate for the header. The greatest is the likeliest."""

    matches: int  # With the names that the reader expects.
    filled: int
    fit: int  # Less one for each later row that is wider.
    earliness: int

    @property
    def row(self) -> int:
        return -self.earliness


def find_header(head: Sequence[Record], expected: Collection[str]) -> Header:
    keys = {loose_key(name) for name in expected}
    rows = [[text_of(cell).strip() for cell in cells[: MOST_COLUMNS + 1]] for _, cells in head]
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
    if len(names) > MOST_COLUMNS:
        raise LimitError(f"A table holds at most {MOST_COLUMNS:,} columns.")
    for key, count in Counter(map(name_key, names)).items():
        if key and count > 1:
            twins = [(i + 1, name) for i, name in enumerate(names) if name_key(name) == key]
            raise InputError(
                f"Columns {twins[0][0]} and {twins[1][0]} have the same name, "
                f"{quote(twins[0][1].strip())}. Rename or remove one."
            )


def gather(
    head: Sequence[Record], rest: Iterable[Record], header: Header, separator: str | None
) -> Iterator[Table]:
    """The rows under the header, a run at a time, less empty rows and repeats of the header."""
    names = _names(head, header)
    width, size = len(names), max(CHUNK_CELLS // len(names), 1)
    rows: list[Sequence[Cell]] = []
    lines: list[int] = []
    faults: dict[int, str] = {}
    any_rows = False
    for records in (head[header.row + 1 :], rest):
        for line, cells in records:
            if len(cells) != width or cells[0] == names[0] or not str(cells[0]).strip():
                used = _width([text_of(cell).strip() for cell in cells])
                if not used or tuple(cells[:width]) == names:
                    continue
                if used > width:
                    faults[len(rows)] = _overflow(line, used, width, separator)
                    spill = (separator or " ").join(map(text_of, cells[width - 1 : used]))
                    cells = [*cells[: width - 1], spill]
                cells = [*cells[:width], *[""] * (width - len(cells))]
            rows.append(cells)
            lines.append(line)
            if len(rows) == size:
                yield Table(names, list(zip(*rows, strict=True)), lines, faults, separator)
                rows, lines, faults, any_rows = [], [], {}, True
    if rows:
        yield Table(names, list(zip(*rows, strict=True)), lines, faults, separator)
    elif not any_rows:
        raise NoRowsError("The table has a header but no rows.")


def _names(head: Sequence[Record], header: Header) -> tuple[str, ...]:
    if not header.filled:
        raise NoRowsError("The table is empty.")
    line, cells = head[header.row]
    names = [text_of(cell) for cell in cells]
    numbers = [name for name in names if readings(name)]
    if not header.matches and len(numbers) >= max(header.filled / 4, 1):
        raise InputError(
            f"The table seems to have no header: line {line} holds values such as "
            f"{quote(numbers[0])}. Add a first row that names the columns."
        )
    # A trailing separator makes a last column with neither name nor content.
    used = max(_width([text_of(cell).strip() for cell in row]) for _, row in head[header.row :])
    check_names(names[:used])
    return tuple(names[:used])


def _width(texts: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(texts) - back for back, text in enumerate(reversed(texts)) if text), 0)


def _overflow(line: int, used: int, width: int, separator: str | None) -> str:
    advice = f"put quotes around any value that holds {quote(separator)}"
    return (
        f"line {line} has {used} cells under {width} names: "
        f"{advice if separator else 'name each column'}"
    )
