"""Reduces the usual spellings of an address to one, by the word lists of addresses.toml.

An address that was made of several columns is kept with PART between them.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from valuer.tables.cells import Cell, is_blank, text_of

PART = "\t"

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_LINES = [line.split() for line in _LISTS["same"].splitlines()]
_SAME: dict[str, str] = {spelling: line[0] for line in _LINES for spelling in line}
_SAME |= {word: str(n) for n, word in enumerate(_LISTS["ordinals"].split(), 1)}
_SAME |= {f"{stem}ieth": f"{n}0" for n, stem in enumerate(_LISTS["tens"].split(), 2)}
STREET_WORDS = frozenset(_LISTS["street"].split())
_DIRECTIONS = frozenset("nsew")

_UNIT, _NUMBER, _TENS = ("|".join(_LISTS[name].split()) for name in ("unit", "number", "tens"))
_ACCENTS = re.compile(r"[\u0300-\u036f'’`]")
_LEADING_UNIT = re.compile(
    rf"\s*+((?:{_UNIT})[\s.#]*+(?:\d[\w-]*+|\b\w\d*+))[\s,]++(\D*\d.*)", re.S
)
_LAST_UNIT = re.compile(rf"(?<=[\s,])(?:{_UNIT})[\s.#]*+(?:\d|\b\w\b|\b\w\d)", re.IGNORECASE)
_COMPOUND = re.compile(
    rf"\b(?:({_TENS})y[ -]?({'|'.join(_LISTS['ordinals'].split()[:9])})|"
    r"([ns])(?:[oru]{2}th-?)?([ew])(?:[ae]st)?|(\w{3,}?)(str|strasse))\b"
)
_WORD = re.compile(r"0*(\d+)(?:(?:st|rd| ?nd| ?th)\b)?|([^\W\d_]+)")
_LABELS = frozenset(f"{_LISTS['unit']} {_LISTS['number']}".split())
_GAP_IN_NAME = re.compile(r"(?:(?<=[^\W\d]{2})|(?<=\b[od])) (?=[^\W\d]{2})")


def address_words(text: str) -> list[str]:
    """The words and numbers of an address, each in one spelling and with any unit last.

    `Apt. 04, 12 North Third Street` gives 12, n, 3, st and 4.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text)
    text = _ACCENTS.sub("", text).casefold()
    if leading := _LEADING_UNIT.match(text):
        text = f"{leading[2]} {leading[1]}"
    words: list[str] = []
    for number, word in _WORD.findall(_COMPOUND.sub(_in_parts, text)):
        while words and words[-1] in _LABELS and len(word) < 2:
            words.pop()
        words.append(number or _SAME.get(word, word))
    return words


def plain_address(text: str) -> str:
    """The form in which two spellings of one address are equal: Mc Kinley and McKinley are."""
    return _GAP_IN_NAME.sub("", " ".join(address_words(text)))


def street_and_number(address: str) -> tuple[str, int]:
    """An address's street in one spelling, and its house number or 0. Either may come first."""
    words = address_words(address)
    numbers = [place for place, word in enumerate(words) if word.isdecimal()]
    if numbers[:1] != [0]:  # Rua 21 de Abril has a number in its name.
        place = next((p for p in numbers if p > 1 or words[0] not in STREET_WORDS), len(words))
        street, number = words[:place], "".join(words[place : place + 1])
    else:
        number, *street = words
        while len(street) > 2 and _continues_number(*street[:2]):
            del street[0]
        for place, word in enumerate(street[1:], 1):
            if word in STREET_WORDS:  # A direction may follow it.
                street[place + 1 :] = takewhile(_DIRECTIONS.__contains__, street[place + 1 :])
                break
            if word.isdecimal() and street[place - 1] not in _DIRECTIONS:
                del street[place:]
                break
    return "".join(street), int(number[:9] or 0)


def joined_address(parts: Iterable[Cell]) -> str:
    """One address from its columns' cells, or "" if all are blank."""
    texts = ("" if is_blank(part) else " ".join(text_of(part).split()) for part in parts)
    return PART.join(texts).rstrip(PART)


def shown_address(address: str) -> str | None:
    """An address as an answer gives it."""
    return " ".join(address.split()) or None


def without_unit(address: str) -> str:
    """An address less its unit, or less its last part. "" if it has neither."""
    if unit := _LAST_UNIT.search(address):
        return address[: unit.start()]
    return address.rpartition(PART)[0]


def other_order(address: str) -> str:
    """An address with its street and its house number exchanged, if they are its first two parts.

    People write either first. For any other address, "".
    """
    first, second, *rest = [*address.split(PART), ""]
    is_street = [bool(re.search(r"[^\W\d]{2}", part)) for part in (first, second)]
    return PART.join([second, first, *rest]) if first and second and sum(is_street) == 1 else ""


def _continues_number(word: str, following: str) -> bool:
    """Whether a word after the house number is part of it, as in 12 A, 12 bis or 12-14."""
    is_short = word.isdecimal() or word == "bis" or (len(word) == 1 and word not in _DIRECTIONS)
    return is_short and not (word.isdecimal() and following in STREET_WORDS)


def _in_parts(word: re.Match[str]) -> str:
    """Thirty-eighth as 38, northwest as n w, and Hauptstraße as haupt strasse."""
    tens, ordinal, *parts = word.groups()
    if tens:
        return _SAME[f"{tens}ieth"][0] + _SAME[ordinal]
    return " ".join(filter(None, parts))
