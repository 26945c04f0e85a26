"""Names a table's own columns and its result columns so that none clash."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from valuer.schemas.outputs import NEEDS_REVIEW, follows_error, is_of_revaluation, is_output
from valuer.tables.table import name_key


def earlier_results(names: Sequence[str], kept: Collection[str | None] = ()) -> list[int]:
    """The positions of the results in a table that was scored before, but for those `kept`.

    They stand together from `prediction` on, with `warnings` and `error` among them.
    """
    if "prediction" not in names:
        return []

    def is_result(position: int) -> bool:
        name = names[position].removesuffix("_result")
        return NEEDS_REVIEW in names[position:] if is_of_revaluation(name) else is_output(name)

    run = list(takewhile(is_result, range(names.index("prediction"), len(names))))
    is_scored = {"warnings", "error"} <= {names[position] for position in run}
    return [position for position in run if is_scored and names[position] not in kept]


def joined_names(names: Iterable[str], results: Collection[str]) -> tuple[list[str], list[str]]:
    """The input's names and the results' names, as they stand in one table.

    An input gives way to the results up to `error`, and to those of a revaluation. Any other result
    gives way to the input, with the suffix `_result`.
    """
    winners = [name for name in results if is_of_revaluation(name) or not follows_error(name)]
    inputs = giving_way(names, winners)
    taken = {*map(name_key, [*inputs, *winners])}
    return inputs, [n if n in winners else _free(n, "_result", taken) for n in results]


def giving_way(names: Iterable[str], results: Iterable[str]) -> list[str]:
    """The input's names, with the suffix `_input` on any that a result has."""
    inputs, reserved = list(names), {*map(name_key, results)}
    taken = {*map(name_key, inputs), *reserved}
    return [_free(name, "_input", taken) if name_key(name) in reserved else name for name in inputs]


def _free(name: str, suffix: str, taken: set[str]) -> str:
    while name_key(name) in taken:
        name += suffix
    taken.add(name_key(name))
    return name
