"""Names a table's own columns and its result columns so that none clash."""

from collections.abc import Collection, Iterable

from valuer.schemas.outputs import follows_error
from valuer.tables.table import name_key


def joined_names(names: Iterable[str], results: Collection[str]) -> tuple[list[str], list[str]]:
    """The input's names and the results' names, as they stand in one table.

    An input gives way to the results up to `error`, with the suffix `_input`. A later result gives
    way to the input, with `_result`.
    """
    inputs = list(names)
    reserved = {name_key(name) for name in results if not follows_error(name)}
    taken = {*map(name_key, inputs), *reserved}

    def free(name: str, suffix: str) -> str:
        while name_key(name) in taken:
            name += suffix
        taken.add(name_key(name))
        return name

    inputs = [free(name, "_input") if name_key(name) in reserved else name for name in inputs]
    return inputs, [free(name, "_result") if follows_error(name) else name for name in results]
