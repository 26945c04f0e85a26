"""Results go to standard output; progress and notes go to standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from valuer.base.text import spell_options

MAX_COLUMN_WIDTH = 44


def print_err(text: str) -> None:
    """Print a line to standard error, with no control character."""
    sys.stderr.write(f"{_printable(text)}\n")  # In one piece, as two processes may be speaking.


def print_out(text: str) -> None:
    """Print a line to standard output, with no control character."""
    print(_printable(text), flush=True)


def as_flags(template: str) -> str:
    """A library's message, with each option spelled as a flag."""
    return spell_options(template, "flag")


def aligned(rows: Sequence[Sequence[str]], *, figures: bool = False) -> str:
    """Rows as columns of text. With `figures`, all but the first are set to the right."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), MAX_COLUMN_WIDTH) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if figures and column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


@contextmanager
def progress_bar() -> Iterator[Callable[[float, int], None]]:
    """Gives a function that takes the share of the input read, and the rows done."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("Scoring", total=1)
        yield lambda read, rows: progress.update(task, completed=read, description=f"{rows:,} rows")
        progress.update(task, completed=1)


def _printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
