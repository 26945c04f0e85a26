"""The models being served, kept in step with the store."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

from valuer.errors import StoreError, ValuerError
from valuer.predictor import Predictor
from valuer.store import ACTIVE, Store, unknown_model

POLL_SECONDS = 0.5  # Polling works on read-only and network stores, where notification may not.

log = logging.getLogger("valuer")


@dataclass(frozen=True)
class Catalogue:
    """What is served at one moment. `failures` says why an active version is not."""

    predictors: dict[str, Predictor] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Registry:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.catalogue = Catalogue()  # Replaced whole, so that a request never sees it half made.
        self._stamps: dict[str, object] = {}

    def get(self, name: str) -> Predictor:
        catalogue = self.catalogue
        if predictor := catalogue.predictors.get(name):
            return predictor
        if name in catalogue.failures:
            raise StoreError(catalogue.failures[name])
        raise unknown_model(name, catalogue.predictors)

    def refresh(self) -> None:
        """Take up what has changed. A version that fails leaves the one before it serving."""
        names = self.store.names()
        if not names:  # More likely a volume that is away than a wish to serve nothing.
            return
        stamps = {name: stamp for name in names if (stamp := self._stamp(name))}
        if stamps == self._stamps:
            return
        predictors = {n: p for n, p in self.catalogue.predictors.items() if n in stamps}
        failures = {n: why for n, why in self.catalogue.failures.items() if n in stamps}
        for name in (name for name in stamps if stamps[name] != self._stamps.get(name)):
            try:
                predictors[name] = self._load(name)
                failures.pop(name, None)
            except (ValuerError, OSError) as error:
                kept = f" Version {predictors[name].version} stays." if name in predictors else ""
                if failures.get(name) != str(error):
                    log.error("%s%s", error, kept)
                failures[name] = str(error)
                if isinstance(error.__cause__ or error, OSError):
                    stamps[name] = None  # A read that failed may work next time.
        self._stamps, self.catalogue = stamps, Catalogue(dict(sorted(predictors.items())), failures)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(OSError):
                await asyncio.to_thread(self.refresh)

    def _load(self, name: str) -> Predictor:
        predictor = self.store.load(name)
        try:
            predictor.rehearse()
        except Exception as error:
            message = f"Version {predictor.version} of {name} failed its trial: {error}."
            raise StoreError(f"{message} Activate another version, or train it again.") from error
        log.info("Serving version %d of %s at /predict/%s", predictor.version, name, name)
        return predictor

    def _stamp(self, name: str) -> object:
        """Changes when the active version does, or its files do. Empty if none is active."""
        try:
            if self.store.active(name) is None:
                return ()
            files = [self.store.root / name / ACTIVE, *sorted(self.store.folder(name).iterdir())]
            return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]
        except (ValuerError, OSError) as error:
            return str(error)
