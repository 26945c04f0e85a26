"""Tunes the interpreter for threads that spend most of their time in compiled code."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SWITCH_SECONDS = 0.00005
GC_OBJECTS = 100_000
FIT_THREAD = "fit"  # The start of the name of each thread that fits.


@contextmanager
def tuned_for_threads() -> Iterator[None]:
    """Pass the interpreter's lock on sooner, and collect garbage less often, until the block ends.

    Between two kernels a thread waits for the lock, by default for 5 ms; and a table's many lists
    would set off collections that find nothing.
    """
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(GC_OBJECTS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
