"""The folder of numbered, hashed versions that never change once written."""

import hashlib
import io
import json
import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib

from valuer.errors import StoreError, UnknownModelError, listing, quote
from valuer.files import DRAFT_PREFIX, draft_in, replacing, sync
from valuer.manifest import FORMAT, Manifest
from valuer.model.artifact import Artifact
from valuer.predictor import Predictor

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
MANIFEST, ARTIFACT, REPORT, ACTIVE = "manifest.json", "model.joblib", "report.html", "active"
ABANDONED_SECONDS = 3600  # Writing a version takes seconds, so a draft this old was killed.

_VERSION = re.compile(r"[1-9][0-9]{0,8}")


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise UnknownModelError(
            f"{quote(name)} is not a model name: use up to 100 lower-case letters, digits, - and "
            "_, starting with a letter or a digit"
        )
    return name


def unknown_model(name: str, known: Iterable[str]) -> UnknownModelError:
    names = listing(sorted(known), 50)
    advice = f"Known models: {names}" if names else "There are none yet: run `valuer train`"
    return UnknownModelError(f"No model is named {quote(name)}. {advice}.")


@dataclass(frozen=True)
class Store:
    root: Path

    def names(self) -> list[str]:
        """Every model that has a version, active or not."""
        found = (path.name for path in self.root.glob("*"))
        return sorted(name for name in found if NAME.fullmatch(name) and self.versions(name))

    def versions(self, name: str) -> list[int]:
        found = (path.name for path in (self.root / check_name(name)).glob("*"))
        return sorted(int(version) for version in found if _VERSION.fullmatch(version))

    def active(self, name: str) -> int | None:
        try:
            text = (self.root / check_name(name) / ACTIVE).read_text("ascii", "replace").strip()
        except FileNotFoundError:
            return None
        if not _VERSION.fullmatch(text):
            raise StoreError(f"The file {name}/{ACTIVE} holds no number. {self._way_back(name)}")
        return int(text)

    def folder(self, name: str, version: int | None = None) -> Path:
        """Where a version lies; by default the active one."""
        versions = self.versions(name)
        if not versions:
            raise unknown_model(name, self.names())
        if version is None and (version := self.active(name)) is None:
            raise UnknownModelError(f"No version of {name} is active. {self._way_back(name)}")
        if version not in versions:
            known = listing(map(str, reversed(versions)))
            raise UnknownModelError(f"{name} has no version {version}, only {known}.")
        return self.root / name / str(version)

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        folder = self.folder(name, version)
        try:
            plain = json.loads((folder / MANIFEST).read_bytes())
            if plain["format"] > FORMAT:
                raise StoreError(
                    f"Version {folder.name} of {name} is in format {plain['format']}, and this "
                    f"Valuer reads up to format {FORMAT}. Upgrade Valuer."
                )
            return Manifest.model_validate(plain, extra="ignore")  # A later release may add keys.
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(folder, f"{MANIFEST} cannot be read") from error

    def load(self, name: str, version: int | None = None) -> Predictor:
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
            artifact = Artifact.from_plain(joblib.load(io.BytesIO(packed)))
            return Predictor(name, int(folder.name), manifest, artifact)
        except Exception as error:
            raise self._damaged(folder, f"{ARTIFACT} holds no model") from error

    def report(self, name: str, version: int | None = None) -> bytes:
        folder = self.folder(name, version)
        if not (folder / REPORT).is_file():
            raise UnknownModelError(
                f"Version {folder.name} of {name} has no report. Train it without --no-report."
            )
        return (folder / REPORT).read_bytes()

    def check_writable(self) -> None:
        """Fail now, rather than after minutes of training."""
        folder = next(path for path in (self.root, *self.root.absolute().parents) if path.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise StoreError(
                f"Cannot store models in {self.root}. Name another folder with --models."
            )

    def add(self, name: str, manifest: Manifest, artifact: Artifact, report: str | None) -> int:
        """Write a new version, without activating it, and give its number."""
        home = self.root / check_name(name)
        draft = draft_in(home)
        try:
            draft.mkdir(parents=True)
            _sweep(home)
            _write_version(draft, manifest, artifact, report)
            return self._number(name, draft)
        except OSError as error:
            raise StoreError(
                f"Could not write {name} to {self.root}: {error.strerror}. "
                "Earlier versions are untouched."
            ) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def activate(self, name: str, version: int) -> None:
        """Serve this version from now on, provided that it loads."""
        self.load(name, version)
        with replacing(self.root / name / ACTIVE) as draft:
            draft.write_text(f"{version}\n")

    def _number(self, name: str, draft: Path) -> int:
        # Renaming onto a version fails, so two trainings at once need no lock.
        while True:
            version = max(self.versions(name), default=0) + 1
            try:
                draft.rename(draft.with_name(str(version)))
            except OSError:
                if version not in self.versions(name):
                    raise
            else:
                sync(draft.parent)
                return version

    def _damaged(self, folder: Path, cause: str) -> StoreError:
        name, version = folder.parent.name, int(folder.name)
        way_back = self._way_back(name, avoiding=version)
        return StoreError(f"Version {version} of {name} is damaged: {cause}. {way_back}")

    def _way_back(self, name: str, avoiding: int | None = None) -> str:
        others = [version for version in self.versions(name) if version != avoiding]
        if not others:
            return "Train it again with `valuer train`."
        return f"Run `valuer models activate {name} {others[-1]}`, or train it again."


def _write_version(
    folder: Path, manifest: Manifest, artifact: Artifact, report: str | None
) -> None:
    joblib.dump(artifact.to_plain(), folder / ARTIFACT)
    digest = hashlib.sha256((folder / ARTIFACT).read_bytes()).hexdigest()
    sealed = manifest.model_copy(update={"artifact_sha256": digest})
    (folder / MANIFEST).write_text(sealed.model_dump_json(indent=1), "utf-8")
    if report is not None:
        (folder / REPORT).write_text(report, "utf-8")
    for path in [*folder.iterdir(), folder]:
        sync(path)


def _sweep(home: Path) -> None:
    for draft in home.glob(f"{DRAFT_PREFIX}*"):
        with suppress(FileNotFoundError):  # Another training may be finishing with it.
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)
