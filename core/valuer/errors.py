"""Every failure that Valuer words for its user."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

LONGEST_QUOTE = 60
PROBLEMS_IN_MESSAGE = 5


class ValuerError(Exception):
    """The root of the tree. Its message says what is wrong, where, and what to do."""


@dataclass(frozen=True)
class Problem:
    """One fault in the input. `loc` holds the row's index, if there are several, and the field."""

    loc: tuple[int | str, ...]
    msg: str
    type: str

    def __str__(self) -> str:
        in_array = bool(self.loc) and isinstance(self.loc[0], int)
        return f"row {self.loc[0]}: {self.msg}" if in_array else self.msg


class InputError(ValuerError):
    """Rows, a table or an option that cannot be used."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        if isinstance(problems, str):
            problems = [Problem((), problems, "value_error")]
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return listing(map(str, self.problems), PROBLEMS_IN_MESSAGE, separator="; ")


class NoRowsError(InputError):
    """A table with nothing in it, which is no fault in one part of many."""


class LimitError(ValuerError):
    """Input past a stated limit."""


class StoreError(ValuerError):
    """A stored model that cannot be found, read or written."""


class UnknownModelError(StoreError):
    """A name or version that the store does not hold."""


class ServiceError(ValuerError):
    """A service's refusal. `status` is None when it could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def quote(value: object) -> str:
    """Show a user's value in a message: short, on one line, with no control character."""
    if not isinstance(value, str):
        kinds = {list: "an array", dict: "an object", bool: str(value is True).lower()}
        return kinds.get(type(value)) or str(value)[:LONGEST_QUOTE]
    short = value if len(value) <= LONGEST_QUOTE else value[:LONGEST_QUOTE] + "…"
    return json.dumps(short, ensure_ascii=not short.isprintable())


def listing(items: Iterable[str], most: int = 8, separator: str = ", ") -> str:
    """Join the first few items and count the rest."""
    every = list(items)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return separator.join(every[:most]) + rest


def nearest_name(name: str, names: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The one of `names` that `name` is most likely a misspelling of."""
    folded = {other[:LONGEST_QUOTE].casefold(): other for other in names}
    matches = get_close_matches(name[:LONGEST_QUOTE].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None
