"""The exception tree. A message names an option as `[[name]]`; see `base.text.spell_options`."""

from collections.abc import Sequence
from dataclasses import dataclass

from valuer.base.text import join_truncated, options_in, spell_options

PROBLEMS_IN_MESSAGE = 5


class ValuerError(Exception):
    """The root of the tree. Its message says what is wrong, where, and what to do."""

    def __str__(self) -> str:
        return spell_options(self.template, "python")

    @property
    def template(self) -> str:
        """The message before its options are spelled for a front end."""
        return super().__str__()


@dataclass(frozen=True)
class Problem:
    """One fault in the input. `loc` holds the row's index, if there are several, and the field."""

    loc: tuple[int | str, ...]
    template: str
    type: str
    candidates: tuple[dict[str, str | None], ...] | None = None  # For a property that is not known.

    @property
    def msg(self) -> str:
        """The message, with options spelled as Python's keywords."""
        return spell_options(self.template, "python")

    @property
    def option(self) -> str | None:
        """The name of the option that would settle the fault, if there is one."""
        return next(iter(options_in(self.template)), None)


class InputError(ValuerError):
    """Rows, a table or an option that cannot be used."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        if isinstance(problems, str):
            problems = [Problem((), problems, "value_error")]
        super().__init__(problems)
        self.problems = list(problems)

    @property
    def template(self) -> str:
        """The first problems in one message, with options still written as `[[name]]`."""
        messages = (
            f"row {p.loc[0]}: {p.template}" if p.loc and isinstance(p.loc[0], int) else p.template
            for p in self.problems
        )
        return join_truncated(messages, PROBLEMS_IN_MESSAGE, separator="; ")


def option_error(option: str, message: str, type: str = "value_error") -> InputError:
    """The refusal of one option, which over HTTP is a parameter of the query."""
    return InputError([Problem(("query", option), message, type)])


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


class LogError(ValuerError):
    """The valuation log cannot be reached, read or written."""
