"""Settles, column by column, the decimal mark and the order of day and month."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from valuer.errors import InputError, quote
from valuer.schema import Convention, Kind
from valuer.tables.cells import Cell, Evidence
from valuer.tables.dates import order_evidence
from valuer.tables.numbers import decimal_evidence
from valuer.tables.table import ReadOptions, Table

WITNESS_ROWS = 200  # How much is read of a column that only testifies to the file's habits.

_PLAIN_POINT = re.compile(r"\s*[-+]?\d+\.\d{3}\s*")


@dataclass(frozen=True)
class _Question:
    setting: str
    evidence: Callable[[Sequence[Cell]], Evidence[Any]]
    advice: str


_QUESTIONS: dict[Kind, _Question] = {
    "number": _Question(
        "decimal", decimal_evidence, "Give the decimal mark: --decimal . or --decimal ,"
    ),
    "date": _Question(
        "day_first", order_evidence, "Say which is meant: --day-first or --month-first"
    ),
}


def settle(
    table: Table,
    kinds: Mapping[int, Kind],
    remembered: Mapping[int, Convention],
    options: ReadOptions,
) -> dict[int, Convention]:
    """The convention of each column in `kinds`, by position.

    The option decides where most cells are in doubt, and else the column's own cells do. Failing
    both, it is the habit of the other columns, and then what was remembered.
    """
    settled = dict.fromkeys(kinds, Convention())
    for kind, question in _QUESTIONS.items():
        asked = [position for position in kinds if kinds[position] == kind]
        if not asked:
            continue
        evidence = [
            question.evidence(cells if position in asked else cells[:WITNESS_ROWS])
            for position, cells in enumerate(table.columns)
        ]
        memory = {p: getattr(convention, question.setting) for p, convention in remembered.items()}
        option, (habit, trusted) = getattr(options, question.setting), _habit(evidence, memory)
        for position in asked:
            shown, doubtful = evidence[position]
            usual = memory.get(position) if habit is None else habit
            if not trusted and memory.get(position) not in (None, usual):
                usual = None if doubtful else memory[position]
            answers = (option if doubtful else None, shown, option, usual)
            answer = next((answer for answer in answers if answer is not None), None)
            if answer is None and doubtful is not None:
                answer = _last_resort(table, position, doubtful, question)
            settled[position] = Convention(**{question.setting: answer})
    return settled


def _habit(evidence: list[Evidence[Any]], memory: Mapping[int, Any]) -> tuple[Any, bool]:
    """The one convention that breaks with memory, and whether it may overrule memory: only if no
    column disputes it and a field shows it, since a list of floors such as 1,2 is no number."""
    shown = {position: e.shown for position, e in enumerate(evidence) if e.shown is not None}
    news = {position: way for position, way in shown.items() if way != memory.get(position)}
    if len(ways := set(news.values())) != 1:
        return None, True
    undisputed = ways == set(shown.values())
    return next(iter(ways)), undisputed and bool(news.keys() & memory.keys())


def open_question(cells: Sequence[Cell], kind: Kind) -> str | None:
    """If a column's own cells could be read in two ways, the advice that would settle it."""
    question = _QUESTIONS.get(kind)
    return question.advice if question and question.evidence(cells).doubtful else None


def _last_resort(table: Table, position: int, doubtful: str, question: _Question) -> str:
    # Those who group thousands with points save with semicolons or tabs, never with commas.
    if table.separator == "," and _PLAIN_POINT.fullmatch(doubtful):
        return "."
    where = table.where(table.columns[position].index(doubtful), position)
    raise InputError(
        f"{where}: {quote(doubtful)} can be read in two ways, and nothing in the file says which. "
        f"{question.advice}"
    )
