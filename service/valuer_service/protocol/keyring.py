"""The keys that a worker accepts: those of the environment, and the store's named ones."""

import asyncio
import hmac
import logging
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import SecretStr

from valuer.errors import StoreError
from valuer.store.keys import ADMIN_KEY, API_KEY, KeyFile, Role, digest
from valuer_service.settings import Settings

POLL_SECONDS = 1.0
LOOKUP_BYTES = 8  # So much of a key's hash finds its entry, whose whole hash is then compared.

log = logging.getLogger("valuer")


class Caller(NamedTuple):
    """Who sent a request. Without a `role` they may value, but may read nothing of the log."""

    name: str | None
    role: Role | None


class Keyring:
    """`in_use` says whether any route needs a key, and `required` whether valuing does. Once either
    is true, it stays so."""

    def __init__(self, settings: Settings) -> None:
        self._file, self._failure = KeyFile(settings.models), ""
        self._entries: dict[bytes, tuple[bytes, Caller]] = {}
        self._of_environment = _numbered(settings.api_keys, API_KEY, None)
        self._of_environment |= _numbered(settings.admin_keys, ADMIN_KEY, "admin")
        self.required = bool(settings.api_keys)
        self.refresh()

    def caller_of(self, key: bytes) -> Caller | None:
        """Whose key this is, if anyone's. The time taken depends on its hash, never on a key."""
        offered = digest(key)
        entry = self._entries.get(offered[:LOOKUP_BYTES])
        return entry[1] if entry and hmac.compare_digest(offered, entry[0]) else None

    def refresh(self) -> None:
        """Read the store's keys again. If they cannot be read, none of them is accepted."""
        try:
            named, failure = self._file.read(), ""
        except StoreError as error:
            named, failure = [], str(error)
        if failure and failure != self._failure:
            log.error("%s Until then, no named key is accepted.", failure)
        callers = self._of_environment | {
            bytes.fromhex(key.sha256): Caller(key.name, key.role)
            for key in named
            if not key.revoked
        }
        self._entries = {each[:LOOKUP_BYTES]: (each, caller) for each, caller in callers.items()}
        self.required, self._failure = self.required or bool(named or failure), failure
        self.in_use = self.required or bool(self._of_environment)

    async def poll(self) -> None:
        """Follow the store's keys, for as long as the service runs."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(self.refresh)


def _numbered(keys: Sequence[SecretStr], kind: str, role: Role | None) -> dict[bytes, Caller]:
    """By hash, a caller for each key of an environment variable, named by its place there."""
    return {
        digest(key.get_secret_value().encode()): Caller(f"{kind} {number}", role)
        for number, key in enumerate(keys, 1)
    }
