"""The names of months and quarters in the common languages, from Babel's copy of the CLDR."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import product

LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs sk hu ro tr el ru uk id vi ja zh ko"


def name_of(text: str) -> str:
    """The form in which names are looked up: lower case, with only letters and digits."""
    return "".join(filter(str.isalnum, text.casefold()))


@cache
def calendar_names() -> tuple[dict[str, int], dict[str, int]]:
    """Month numbers by name, and quarter numbers by name. A name of two meanings is left out."""
    from babel import Locale  # Slow, and most tables never need it.

    months, quarters = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for locale in map(Locale, LANGUAGES.split()):
        for by_name, names in ((months, locale.months), (quarters, locale.quarters)):
            for context, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
                for number, name in names[context][width].items():
                    by_name[name_of(name)].add(number)
    return _unambiguous(months), _unambiguous(quarters)


def _unambiguous(numbers: Mapping[str, set[int]]) -> dict[str, int]:
    return {n: min(meant) for n, meant in numbers.items() if len(meant) == 1 and not n.isdecimal()}
