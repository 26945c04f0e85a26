"""The names and types of the result columns that follow a table's own."""

from collections.abc import Collection, Iterable

from valuer.tables.table import name_key


def input_names(names: Iterable[str], results: Iterable[str]) -> list[str]:
    """The input's names, with `_input` after any that a result column needs."""
    renamed, reserved = list(names), set(map(name_key, results))
    taken = reserved | set(map(name_key, renamed))
    for position, name in enumerate(renamed):
        if name_key(name) in reserved:
            while name_key(renamed[position]) in taken:
                renamed[position] += "_input"
            taken.add(name_key(renamed[position]))
    return renamed


def is_text(result: str, results: Collection[str]) -> bool:
    """Whether one of the result columns holds text. A prediction does where it is a label."""
    return result in ("warnings", "error") or (result == "prediction" and "low" not in results)
