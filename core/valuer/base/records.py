"""Converts dataclasses to built-in types and arrays and back, refusing any other shape."""

import dataclasses
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np

from valuer.base.text import join_truncated, quote


class FormatError(Exception):
    """Stored data that does not match the format. The message names the key."""


class Codec(Protocol):
    """Converts one value. `path` names it in an error."""

    def dump(self, value: Any) -> Any:
        """The value as built-in types and arrays."""

    def load(self, stored: Any, path: str) -> Any:
        """The value that was stored, or FormatError."""


def check_keys(stored: Any, expected: Collection[str], path: str) -> None:
    """Raise FormatError unless `stored` is a dict with exactly the expected keys."""
    if not isinstance(stored, dict):
        raise FormatError(f"{path} is not a mapping")
    faults = [f"lacks the key {quote(key)}" for key in expected if key not in stored]
    faults += [f"has the unknown key {quote(key)}" for key in stored if key not in expected]
    if faults:
        raise FormatError(f"{path} {join_truncated(faults, 3, ' and ')}")


@dataclass(frozen=True)
class Value:
    """A value that is stored as it is: a built-in type, or an array of the given dtype."""

    kind: type

    def dump(self, value: Any) -> Any:
        """The value as its kind."""
        if issubclass(self.kind, np.generic):
            return np.ascontiguousarray(value, self.kind)
        return cast(Callable[[Any], Any], self.kind)(value)

    def load(self, stored: Any, path: str) -> Any:
        """The value, if it is of its kind."""
        kind = stored.dtype.type if isinstance(stored, np.ndarray) else type(stored)
        if kind is not self.kind and not (self.kind is float and kind in (int, np.float64)):
            raise FormatError(f"{path} holds {kind.__name__}, not {self.kind.__name__}")
        return stored


FLOAT, INT, TEXT, BOOL = Value(float), Value(int), Value(str), Value(bool)
FLOATS, INTS, BYTES, TEXTS = Value(np.float64), Value(np.int64), Value(np.uint8), Value(tuple)


class JsonTexts:
    """A tuple of many different texts, stored as one JSON array: joblib takes each text slowly."""

    def dump(self, value: Any) -> str:
        """The texts as JSON."""
        return json.dumps(value, separators=(",", ":"))

    def load(self, stored: Any, path: str) -> tuple[str, ...]:
        """The texts that were stored."""
        return tuple(json.loads(TEXT.load(stored, path)))


@dataclass(frozen=True)
class Nullable:
    """A value that may be None."""

    codec: Codec

    def dump(self, value: Any) -> Any:
        """None, or what the codec makes of the value."""
        return None if value is None else self.codec.dump(value)

    def load(self, stored: Any, path: str) -> Any:
        """None, or what the codec reads."""
        return None if stored is None else self.codec.load(stored, path)


@dataclass(frozen=True)
class Several:
    """A tuple of values of one kind."""

    codec: Codec

    def dump(self, value: Any) -> Any:
        """A list of what the codec makes of each."""
        return list(map(self.codec.dump, value))

    def load(self, stored: Any, path: str) -> Any:
        """A tuple of what the codec reads."""
        return tuple(self.codec.load(item, path) for item in stored)


class Record:
    """A dataclass. The stored keys are given in the order of its fields, so a field can be
    renamed without changing what is stored."""

    def __init__(self, kind: type[Any], /, **keys: Codec) -> None:
        self.kind, self._keys = kind, keys
        self._attributes = dict(zip(keys, (f.name for f in dataclasses.fields(kind)), strict=True))

    def dump(self, value: Any) -> dict[str, Any]:
        """A dict of the stored keys."""
        return {k: c.dump(getattr(value, self._attributes[k])) for k, c in self._keys.items()}

    def load(self, stored: Any, path: str) -> Any:
        """The dataclass, if exactly its keys are stored."""
        check_keys(stored, self._keys, path)
        return self.kind(*(c.load(stored[k], f"{path}.{k}") for k, c in self._keys.items()))


class Tagged:
    """A tuple of records of several kinds, each stored as `(tag, record)`."""

    def __init__(self, **records: Record) -> None:
        self._records = records
        self._tags = {record.kind: tag for tag, record in records.items()}

    def dump(self, value: Any) -> Any:
        """A list of pairs."""
        tags = [self._tags[type(item)] for item in value]
        return [(tag, self._records[tag].dump(item)) for tag, item in zip(tags, value, strict=True)]

    def load(self, stored: Any, path: str) -> Any:
        """A tuple of records, if every tag is known."""
        if unknown := [tag for tag, _ in stored if tag not in self._records]:
            raise FormatError(f"{path} has the unknown kind {quote(unknown[0])}")
        return tuple(self._records[tag].load(item, f"{path}.{tag}") for tag, item in stored)
