"""Writes files so that a crash leaves either the old one or the new."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMP_PREFIX = ".draft-"


def temp_path_in(folder: Path) -> Path:
    """An unused path in a folder, which its prefix marks as temporary."""
    return folder / f"{TEMP_PREFIX}{uuid.uuid4().hex}"


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` if the block ends well."""
    if not path.parent.is_dir():
        raise FileNotFoundError(2, "No such folder", str(path.parent))
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        yield path
        return
    path = path.resolve()
    temp_path = temp_path_in(path.parent)
    try:
        yield temp_path
        sync(temp_path)
        temp_path.replace(path)
        sync(path.parent)
    finally:
        temp_path.unlink(missing_ok=True)
