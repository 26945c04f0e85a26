"""The named API keys of a store. Only their hashes are kept."""

import fcntl
import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from valuer.base.files import atomic_write
from valuer.base.text import join_truncated, quote, timestamp
from valuer.errors import InputError, StoreError

Role = Literal["value", "review", "admin"]  # Each may do all that those before it may.

KEYS, LOCK = "keys.json", ".keys.lock"
KEY_PREFIX, KEY_BYTES = "valuer_", 32
KEY = re.compile(rf"{KEY_PREFIX}[\w-]{{43}}")
MAX_NAME_LENGTH = 100
# What the log calls those who have no named key.
THIS_MACHINE, API_KEY, ADMIN_KEY = "this machine", "API key", "admin key"

_NAME = re.compile(rf"\w[\w .@'+-]{{0,{MAX_NAME_LENGTH - 1}}}(?<! )")
_RESERVED = re.compile(rf"{THIS_MACHINE}|({API_KEY}|{ADMIN_KEY}) \d+", re.IGNORECASE)


class NamedKey(BaseModel):
    """`created` and `revoked` are ISO times."""

    name: str
    role: Role
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    created: str
    revoked: str | None = None


class _Stored(BaseModel):
    keys: list[NamedKey]


def without_keys(text: str) -> str:
    """A text with any named key in it hidden, as one that was sent in a URL by mistake."""
    return KEY.sub("KEY", text)


def digest(key: bytes) -> bytes:
    """A key's hash. A named key is 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(key).digest()


@dataclass(frozen=True)
class KeyFile:
    """The keys of the store at `root`."""

    root: Path

    def read(self) -> list[NamedKey]:
        """Every key that was ever added, oldest first, or StoreError."""
        path = self.root / KEYS
        try:
            return _Stored.model_validate_json(path.read_bytes()).keys
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise StoreError(f"{path} cannot be read: {error.strerror}.") from None
        except ValidationError:
            advice = "Restore it, or delete it and add the keys again."
            raise StoreError(f"{path} is damaged. {advice}") from None

    def add(self, name: str, role: Role) -> str:
        """Make a key and return it. The name of a revoked key may be used again."""
        _check_name(name)
        key = KEY_PREFIX + secrets.token_urlsafe(KEY_BYTES)
        self.root.mkdir(parents=True, exist_ok=True)
        with self._changing() as keys:
            if taken := _in_use(keys, name):
                raise InputError(f"{quote(taken.name)} has a key already. Revoke it first.")
            hashed = digest(key.encode()).hex()
            keys.append(NamedKey(name=name, role=role, sha256=hashed, created=timestamp()))
        return key

    def revoke(self, name: str) -> None:
        """Mark a name's key as revoked. It stays listed, so the service goes on asking for keys."""
        _check_name(name)
        if not self.read():
            raise InputError(f"{self.root} has no keys. Name the store with [[models]].")
        with self._changing() as keys:
            if not (key := _in_use(keys, name)):
                names = join_truncated((quote(k.name) for k in keys if not k.revoked), 20)
                raise InputError(f"{quote(name)} has no key in use. In use: {names or 'none'}.")
            key.revoked = timestamp()

    @contextmanager
    def _changing(self) -> Iterator[list[NamedKey]]:
        """Yields the keys, and stores what is made of them. Two commands at once take turns."""
        with (self.root / LOCK).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Held until the file is closed.
            yield (keys := self.read())
            with atomic_write(self.root / KEYS) as temp_path:
                temp_path.write_text(_Stored(keys=keys).model_dump_json(indent=1), "utf-8")


def _check_name(name: str) -> None:
    if KEY.search(name):  # The message must not repeat it.
        raise InputError("That is a key. Give its name, which `valuer keys list` shows.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"{quote(name)} is what the log calls a caller without a named key.")
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{quote(name)} cannot name a key: use up to {MAX_NAME_LENGTH} letters, digits, spaces "
            "and . @ ' + - _, starting with a letter or a digit."
        )


def _in_use(keys: list[NamedKey], name: str) -> NamedKey | None:
    """Names that differ only in letter case would be taken for one person's, so they are one."""
    return next((k for k in keys if not k.revoked and k.name.casefold() == name.casefold()), None)
