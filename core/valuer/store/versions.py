"""The folder of numbered, hashed versions that never change once written."""

import fcntl
import hashlib
import io
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import joblib

from valuer.base.files import TEMP_PREFIX, atomic_write, sync, temp_path_in
from valuer.base.records import FormatError
from valuer.base.text import join_truncated, quote, timestamp
from valuer.errors import StoreError, UnknownModelError
from valuer.inference.predictor import Predictor
from valuer.model.artifact import Artifact
from valuer.schemas.manifest import FORMAT, Manifest
from valuer.store.format import ARTIFACT_RECORD, load_manifest
from valuer.store.migrations import migrate_artifact, migrate_manifest

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
MANIFEST, ARTIFACT = "manifest.json", "model.joblib"
REPORT, EXCLUDED = "report.html", "excluded.csv"
ACTIVE, HISTORY, PENDING = "active", "history.jsonl", ".pending"
ABANDONED_SECONDS = (
    3600  # Writing a version takes seconds, so an older temporary folder was left by a crash.
)

_VERSION = re.compile(r"[1-9][0-9]{0,8}")


def check_name(name: str) -> str:
    """The name, if a model may have it. Else UnknownModelError."""
    if not NAME.fullmatch(name):
        raise UnknownModelError(
            f"{quote(name)} is not a model name: use up to 100 lower-case letters, digits, - and "
            "_, starting with a letter or a digit"
        )
    return name


def unknown_model(name: str, known: Iterable[str]) -> UnknownModelError:
    """The error for a name that is none of those `known`."""
    names = join_truncated(sorted(known), 50)
    advice = f"Known models: {names}" if names else "There are none yet: run `valuer train`"
    return UnknownModelError(f"No model is named {quote(name)}. {advice}.")


class Activation(NamedTuple):
    time: str
    version: int
    reason: str


@dataclass(frozen=True)
class Store:
    root: Path

    def names(self) -> list[str]:
        """Every model that has a version, active or not."""
        folders = (path.name for path in self.root.glob("*"))
        return sorted(name for name in folders if NAME.fullmatch(name) and self.versions(name))

    def versions(self, name: str) -> list[int]:
        """The numbers of a model's versions, in order."""
        names = (path.name for path in (self.root / check_name(name)).glob("*"))
        return sorted(int(version) for version in names if _VERSION.fullmatch(version))

    def active(self, name: str) -> int | None:
        """The number of the version that is served, if any is."""
        try:
            text = (self.root / check_name(name) / ACTIVE).read_text("ascii", "replace").strip()
        except FileNotFoundError:
            return None
        if not _VERSION.fullmatch(text):
            raise StoreError(
                f"The file {name}/{ACTIVE} holds no number. {self._recovery_hint(name)}"
            )
        return int(text)

    def folder(self, name: str, version: int | None = None) -> Path:
        """Where a version lies; by default the active one."""
        versions = self.versions(name)
        if not versions:
            raise unknown_model(name, self.names())
        if version is None and (version := self.active(name)) is None:
            raise UnknownModelError(f"No version of {name} is active. {self._recovery_hint(name)}")
        if version not in versions:
            known = join_truncated(map(str, reversed(versions)))
            raise UnknownModelError(f"{name} has no version {version}, only {known}.")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        """A version's manifest, in the current format; by default the active one's."""
        folder = self.folder(name, version)
        try:
            plain = json.loads((folder / MANIFEST).read_bytes())
            if plain["format"] > FORMAT:
                raise StoreError(
                    f"Version {folder.name} of {name} is in format {plain['format']}, and this "
                    f"Valuer reads up to format {FORMAT}. Upgrade Valuer."
                )
            return load_manifest(migrate_manifest(plain))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, FormatError) as error:
            raise self._damaged(folder, _cause(error, f"{MANIFEST} cannot be read")) from error

    def load(self, name: str, version: int | None = None) -> Predictor:
        """A version, ready to answer; by default the active one."""
        folder = self.folder(name, version)
        manifest = self.manifest(name, int(folder.name))
        try:
            packed = (folder / ARTIFACT).read_bytes()
        except OSError as error:
            raise self._damaged(folder, f"{ARTIFACT} cannot be read") from error
        # Unpickling runs code, so it is given only the very bytes that were hashed.
        if hashlib.sha256(packed).hexdigest() != manifest.artifact_sha256:
            raise self._damaged(folder, f"{ARTIFACT} does not match its SHA-256 hash")
        try:
            stored = migrate_artifact(joblib.load(io.BytesIO(packed)), manifest)
            artifact = ARTIFACT_RECORD.load(stored, "artifact")
            return Predictor(name, int(folder.name), manifest, artifact)
        except Exception as error:
            raise self._damaged(folder, _cause(error, f"{ARTIFACT} holds no model")) from error

    def report(self, name: str, version: int | None = None) -> bytes:
        """A version's report as HTML."""
        folder = self.folder(name, version)
        if not (folder / REPORT).is_file():
            raise UnknownModelError(
                f"Version {folder.name} of {name} has no report yet. "
                f"Run `valuer report {name} --version {folder.name}` to draw it."
            )
        return (folder / REPORT).read_bytes()

    def add_report(self, name: str, version: int, page: str) -> None:
        """The report is no part of the model, so it may be written after the version."""
        with atomic_write(self.folder(name, version) / REPORT) as temp_path:
            temp_path.write_text(page, "utf-8")

    def excluded(self, name: str, version: int | None = None) -> bytes:
        """As CSV, the rows that training left out."""
        folder = self.folder(name, version)
        if not (folder / EXCLUDED).is_file():
            raise UnknownModelError(
                f"Version {folder.name} of {name} has no list of excluded rows. Train it again."
            )
        return (folder / EXCLUDED).read_bytes()

    def history(self, name: str) -> list[Activation]:
        """Each activation, oldest first. Those by a release that kept no history are absent."""
        if not self.versions(name):
            raise unknown_model(name, self.names())
        activations, path = [], self.root / name / HISTORY
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, TypeError):  # A line that a crash cut short.
                activations.append(Activation(**json.loads(line)))
        return activations

    def pending(self) -> list[str]:
        """The built-in models whose training has begun and not finished."""
        with suppress(OSError):
            return list(filter(NAME.fullmatch, (self.root / PENDING).read_text().split()))
        return []

    def set_pending(self, names: Sequence[str]) -> None:
        """Record which built-in models are still to be trained."""
        self.root.mkdir(parents=True, exist_ok=True)
        if not names:
            return (self.root / PENDING).unlink(missing_ok=True)
        with atomic_write(self.root / PENDING) as temp_path:
            temp_path.write_text("\n".join(names))
        return None

    def check_writable(self) -> None:
        """Fail now, rather than after minutes of training."""
        folder = next(path for path in (self.root, *self.root.absolute().parents) if path.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise StoreError(
                f"Cannot store models in {self.root}. Name another folder with [[models]]."
            )

    def add(self, name: str, manifest: Manifest, artifact: Artifact, excluded: str = "") -> int:
        """Write a new version, without activating it, and give its number."""
        home = self.root / check_name(name)
        temp_path = temp_path_in(home)
        try:
            temp_path.mkdir(parents=True)
            _remove_stale_temp(home)
            _write_version(temp_path, manifest, artifact, excluded)
            return self._number(name, temp_path)
        except OSError as error:
            raise StoreError(
                f"Could not write {name} to {self.root}: {error.strerror}. "
                "Earlier versions are untouched."
            ) from error
        finally:
            shutil.rmtree(temp_path, ignore_errors=True)

    def activate(
        self, name: str, version: int, reason: str = "by hand", *, replacing: int | None = None
    ) -> bool:
        """Serve this version from now on, provided that it loads.

        With `replacing`, do so only if that version is still the active one. Returns whether the
        version was activated.
        """
        self.load(name, version)
        with (self.root / name / HISTORY).open("a+b") as history:
            fcntl.flock(history, fcntl.LOCK_EX)  # Held until the file is closed.
            if replacing is not None and self.active(name) != replacing:
                return False
            with atomic_write(self.root / name / ACTIVE) as temp_path:
                temp_path.write_text(f"{version}\n")
            history.seek(0)
            is_cut_short = history.read()[-1:] not in b"\n"  # By a crash.
            line = json.dumps(Activation(timestamp(), version, reason)._asdict())
            history.write(b"\n" * is_cut_short + line.encode() + b"\n")
        return True

    def _number(self, name: str, temp_path: Path) -> int:
        # Renaming onto a version fails, so two trainings at once need no lock.
        while True:
            version = max(self.versions(name), default=0) + 1
            try:
                temp_path.rename(temp_path.with_name(str(version)))
            except OSError:
                if version not in self.versions(name):
                    raise
            else:
                sync(temp_path.parent)
                return version

    def _damaged(self, folder: Path, cause: str) -> StoreError:
        name, version = folder.parent.name, int(folder.name)
        hint = self._recovery_hint(name, avoiding=version)
        return StoreError(f"Version {version} of {name} is damaged: {cause}. {hint}")

    def _recovery_hint(self, name: str, avoiding: int | None = None) -> str:
        others = [version for version in self.versions(name) if version != avoiding]
        if not others:
            return "Train it again with `valuer train`."
        return f"Run `valuer models activate {name} {others[-1]}`, or train it again."


def _cause(error: Exception, otherwise: str) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the key {quote(error.args[0])}"
    return str(error) if isinstance(error, FormatError) else otherwise


def _write_version(folder: Path, manifest: Manifest, artifact: Artifact, excluded: str) -> None:
    joblib.dump(ARTIFACT_RECORD.dump(artifact), folder / ARTIFACT)
    digest = hashlib.sha256((folder / ARTIFACT).read_bytes()).hexdigest()
    sealed = manifest.model_copy(update={"artifact_sha256": digest, "format": FORMAT})
    (folder / MANIFEST).write_text(sealed.model_dump_json(indent=1), "utf-8")
    (folder / EXCLUDED).write_text(excluded, "utf-8", "replace", newline="")
    for path in [*folder.iterdir(), folder]:
        sync(path)


def _remove_stale_temp(home: Path) -> None:
    for temp_path in home.glob(f"{TEMP_PREFIX}*"):
        with suppress(FileNotFoundError):  # Another training may be finishing with it.
            if time.time() - temp_path.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(temp_path, ignore_errors=True)
