"""Compares recent traffic with training. It keeps counts per bin, and never a request."""

import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from valuer.base.arrays import Ints
from valuer.inference.predictor import Predictor
from valuer_service.monitoring.shared_counters import SharedCounters

RECENT_ROWS = 5_000
BLOCK_ROWS = 500  # Rows are forgotten a block at a time.
BLOCKS = RECENT_ROWS // BLOCK_ROWS + 1
DRIFTED = 0.25  # The customary mark of a major shift.
MIN_DRIFT_ROWS = 200  # By chance alone, so many rows in ten bins pass 0.14 once in a thousand.


@dataclass(frozen=True)
class FieldDrift:
    psi: Annotated[
        float | None, Field(description="The population stability index. Null on too few rows.")
    ]
    drifted: Annotated[bool | None, Field(description="Whether that is above 0.25.")]


@dataclass(frozen=True)
class Drift:
    rows: Annotated[int, Field(description="How many recent rows were compared.")]
    fields: Annotated[dict[str, FieldDrift], Field(description="Each field's shift, by name.")]
    prediction: Annotated[FieldDrift, Field(description="The shift of the answers.")]


class Window:
    """One version's recent rows, as a ring of blocks. A block's last row holds when it began."""

    def __init__(self, counters: SharedCounters, predictor: Predictor) -> None:
        self.predictor, self._counters = predictor, counters
        self._key = (
            f"drift-{predictor.name}-{predictor.manifest.artifact_sha256[:16]}-{predictor.version}"
        )
        fields, bins = predictor.artifact.drift_baseline.counts.shape
        self._ring = counters.own(self._key, BLOCKS, fields + 1, bins)
        self._begun, self._room, self._block = 0, 0, self._ring[0, :-1]

    def add(self, rows: int, bins: Ints) -> None:
        """Count some rows, which fell in these bins."""
        if self._room <= 0:
            block = self._ring[self._begun % BLOCKS]
            block[:], block[-1, 0] = 0, time.monotonic_ns()
            self._begun, self._room, self._block = self._begun + 1, BLOCK_ROWS, block[:-1]
        self._block += bins
        self._room -= rows

    def close(self) -> None:
        """Give up this worker's counts."""
        self._counters.drop(self._key)

    def measure(self) -> Drift:
        """Over the newest blocks of all workers. Dates always move on, so they are left out."""
        blocks = np.concatenate(self._counters.of_all_workers(self._key, *self._ring.shape))
        blocks = blocks[np.argsort(-blocks[:, -1, 0]), :-1]
        sizes = blocks[:, 0].sum(axis=1)
        recent = blocks[sizes.cumsum() - sizes < RECENT_ROWS].sum(axis=0)
        rows, drift_baseline = int(recent[0].sum()), self.predictor.artifact.drift_baseline
        judged = min(rows, drift_baseline.counts[0].sum()) >= MIN_DRIFT_ROWS
        *shifts, prediction = (
            FieldDrift(psi, psi > DRIFTED) if judged else FieldDrift(None, None)
            for psi in drift_baseline.stability_index(recent).tolist()
        )
        fields = zip(self.predictor.schema.fields, shifts, strict=True)
        return Drift(rows, {f.name: shift for f, shift in fields if f.kind != "date"}, prediction)
