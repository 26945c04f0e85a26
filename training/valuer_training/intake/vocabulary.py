"""What a column's name says, by vocabulary.toml. Names only ever back up what the cells show."""

import re
import tomllib
from pathlib import Path

from valuer.base.text import nearest_name
from valuer.tables.calendar_names import name_of

_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
WORDS: dict[str, list[str]] = {topic: text.split() for topic, text in _LISTED.items()}
DATE_PARTS = "year", "month", "day"


def words(name: str) -> list[str]:
    """`customerID` and `Customer id` both have the words customer and id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def spaced_digits(name: str) -> str:
    """`SALE_YR1` as `SALE_YR 1`, so that its words are known."""
    return re.sub(r"(\d+)", r" \1 ", name)


def other_words(name: str, *topics: str) -> list[str]:
    """The words of a name that are of none of these topics."""
    return [word for word in words(name) if not any(word in WORDS[topic] for topic in topics)]


def says(name: str, *topics: str) -> bool:
    """Whether a name has a word of any of these topics."""
    return other_words(name, *topics) != words(name)


def ends_with(name: str, *topics: str) -> bool:
    """Whether a name's last word is of any of these topics."""
    return says("".join(words(name)[-1:]), *topics)


def says_code(name: str) -> bool:
    """Whether a name is like `deed_no`, under which 2024-7 is a serial number and no month."""
    return says(name, "identifier", "counter") and not says(name, "date", "period", *DATE_PARTS)


def nearly_says(name: str, topic: str) -> bool:
    """As `says`, but a long word may be misspelt."""
    long = [word for word in WORDS[topic] if len(word) > 6]
    near = (nearest_name(word, long, 0.85) for word in other_words(name, "not_a_coordinate"))
    return says(name, topic) or any(near)


def says_sale_code(name: str) -> bool:
    """Whether a name is like `qualified`, `sale type`, `deed_code` or `Non Use Code`."""
    pairs = ("sale", "terms"), ("instrument", "terms"), ("negation", "usable")
    return says(name, "validity") or any(says(name, a) and says(name, b) for a, b in pairs)


def says_blank(text: str) -> bool:
    """Whether a cell is a word for a blank, such as `k.A.` or `Not available`."""
    return name_of(text) in WORDS["blank"]


def known_only_after_sale(name: str) -> bool:
    """Whether a name is like `buyer`, `days on market` or `sale type`."""
    is_time_listed = says(name, "days") and says(name, "market")
    return says(name, "after_sale") or is_time_listed or says_sale_code(name)
