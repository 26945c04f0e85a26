"""Arrays of counts that each worker writes alone, and that any worker can read for all."""

import math
import mmap
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from valuer.base.arrays import Ints


class SharedCounters:
    """With a `folder`, each array is a file mapped into memory, so counting takes no lock and no
    system call, and a killed worker's counts still stand."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._own: dict[str, Ints] = {}

    def own(self, key: str, *shape: int) -> Ints:
        """This worker's array, which starts at zero."""
        if key not in self._own:
            self._own[key] = self._allocate(key, shape)
        return self._own[key]

    def of_all_workers(self, key: str, *shape: int) -> Ints:
        """Every worker's array, stacked."""
        arrays = [self.own(key, *shape)]
        if self._folder:
            arrays = []
            for path in self._folder.glob(f"{key}.*"):
                with suppress(FileNotFoundError, ValueError):  # Just dropped, or not yet sized.
                    arrays.append(np.fromfile(path, np.int64).reshape(shape))
        return np.array(arrays, np.int64).reshape(-1, *shape)

    def drop(self, key: str) -> None:
        """Forget this worker's array for a key, and remove its file."""
        if self._own.pop(key, None) is not None and self._folder:
            (self._folder / f"{key}.{os.getpid()}").unlink(missing_ok=True)

    def _allocate(self, key: str, shape: tuple[int, ...]) -> Ints:
        if self._folder is None:
            return np.zeros(shape, np.int64)
        self._folder.mkdir(0o700, exist_ok=True)  # A cleaner of old files may have taken it.
        with (self._folder / f"{key}.{os.getpid()}").open("a+b") as file:
            file.truncate(8 * math.prod(shape))
            return np.frombuffer(mmap.mmap(file.fileno(), 0), np.int64).reshape(shape)
