"""Many texts in two arrays, which load at once and take a third of the memory of a tuple."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Bytes, Ints
from valuer.base.records import BYTES, INTS, Record


@dataclass(frozen=True, eq=False)
class PackedTexts:
    content: Bytes  # In UTF-8.
    starts: Ints  # Where each text starts, and then where the last ends.

    @classmethod
    def of(cls, texts: Iterable[str]) -> "PackedTexts":
        """These texts, in their order."""
        encoded = [text.encode(errors="replace") for text in texts]
        starts = np.cumsum([0, *map(len, encoded)])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.content[self.starts[index] : self.starts[index + 1]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        content = self.content.tobytes()
        return (content[start:end].decode() for start, end in pairwise(self.starts.tolist()))


PACKED = Record(PackedTexts, content=BYTES, starts=INTS)
