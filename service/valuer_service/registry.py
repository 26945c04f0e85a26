"""The models being served, kept in step with the store."""

import asyncio
import logging
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field

from valuer.base.processes import release_memory
from valuer.errors import StoreError, ValuerError, option_error
from valuer.inference.predictor import Predictor
from valuer.store.versions import ACTIVE, ARTIFACT, MANIFEST, Store, unknown_model

POLL_SECONDS = 0.5  # Polling works on read-only and network stores, where notification may not.

log = logging.getLogger("valuer")


@dataclass(frozen=True)
class Snapshot:
    """What is served at one moment. `failures` says why an active version is not."""

    predictors: dict[str, Predictor] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Registry:
    def __init__(self, store: Store, max_old_bytes: int) -> None:
        self.store, self._max_old_bytes = store, max_old_bytes
        self._old: OrderedDict[tuple[str, int], tuple[Predictor, int]] = OrderedDict()
        self._loading = asyncio.Lock()
        self.snapshot = Snapshot()  # Replaced whole, so that a request never sees it half made.
        self._stamps: dict[str, object] = {}

    def get(self, name: str) -> Predictor:
        """A model's active version, or an error that says why it is not served."""
        snapshot = self.snapshot
        if predictor := snapshot.predictors.get(name):
            return predictor
        if name in snapshot.failures:
            raise StoreError(snapshot.failures[name])
        if name in self.store.pending():
            raise StoreError(f"{name} is still being trained. Try again shortly.")
        raise unknown_model(name, snapshot.predictors)

    async def get_version(self, name: str, version: int | None) -> Predictor:
        """Any stored version. Inactive ones load on demand, and the least recently used go
        first."""
        served = self.snapshot.predictors.get(name)
        if version is None or (served and served.version == version):
            return self.get(name)
        if (key := (name, version)) not in self._old:
            async with self._loading:  # One at a time, which bounds the memory in loading too.
                if key not in self._old:
                    self._old[key] = await asyncio.to_thread(self._load_old, name, version)
        self._old.move_to_end(key)
        while (
            len(self._old) > 1 and sum(size for _, size in self._old.values()) > self._max_old_bytes
        ):
            self._old.popitem(last=False)
        predictor = self._old[key][0]
        if served and served.manifest.spec["private"] and not predictor.manifest.spec["private"]:
            message = f"{name} is private, and version {version} is not: leave out [[version]]"
            raise option_error("version", message, "private_model")
        return predictor

    def _load_old(self, name: str, version: int) -> tuple[Predictor, int]:
        return self._load(name, version), (
            self.store.folder(name, version) / ARTIFACT
        ).stat().st_size

    def refresh(self) -> None:
        """Take up what has changed. A version that fails leaves the one before it serving."""
        names = self.store.names()
        if not names:  # More likely a volume that is away than a wish to serve nothing.
            return
        stamps = {name: stamp for name in names if (stamp := self._stamp(name))}
        if stamps == self._stamps:
            return
        predictors = {n: p for n, p in self.snapshot.predictors.items() if n in stamps}
        failures = {n: why for n, why in self.snapshot.failures.items() if n in stamps}
        for name in (name for name in stamps if stamps[name] != self._stamps.get(name)):
            try:
                predictors[name] = self._load(name)
                failures.pop(name, None)
                log.info(
                    "Serving version %d of %s at /predict/%s", predictors[name].version, name, name
                )
            except (ValuerError, OSError) as error:
                kept = f" Version {predictors[name].version} stays." if name in predictors else ""
                if failures.get(name) != str(error):
                    log.error("%s%s", error, kept)
                failures[name] = str(error)
                if isinstance(error.__cause__ or error, OSError):
                    stamps[name] = None  # A read that failed may work next time.
        self._stamps, self.snapshot = stamps, Snapshot(dict(sorted(predictors.items())), failures)
        release_memory()

    async def poll(self) -> None:
        """Follow the store's changes, for as long as the service runs."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(OSError):
                await asyncio.to_thread(self.refresh)

    def _load(self, name: str, version: int | None = None) -> Predictor:
        predictor = self.store.load(name, version)
        try:
            predictor.warm_up()
        except Exception as error:
            message = f"Version {predictor.version} of {name} failed its warm-up: {error}."
            raise StoreError(f"{message} Activate another version, or train it again.") from error
        return predictor

    def _stamp(self, name: str) -> object:
        """Changes when the active version does, or its files do. Empty if none is active."""
        try:
            if self.store.active(name) is None:
                return ()
            folder = self.store.folder(name)
            files = [self.store.root / name / ACTIVE, folder / MANIFEST, folder / ARTIFACT]
            return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]
        except (ValuerError, OSError) as error:
            return str(error)
