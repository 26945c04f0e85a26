"""Child processes that never outlive their parent, and the memory that a process holds."""

import ctypes
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path


def child_pool(processes: int) -> ProcessPoolExecutor:
    """A pool of freshly spawned processes."""
    return ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _init_child)


def _init_child() -> None:
    # Ctrl-C and systemd signal the whole group, but it is for the parent to say when to stop.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def kill_children(pool: ProcessPoolExecutor) -> None:
    """End a pool's own processes at once, whatever they are doing."""
    for child in list((pool._processes or {}).values()):  # Python 3.14 adds `kill_workers`.
        child.kill()
    pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def memory_cap(extra_bytes: int) -> Iterator[None]:
    """Make an allocation fail once the process has grown by so much. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = data_pages * resource.getpagesize() + extra_bytes
    resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def release_memory() -> None:
    """Give freed memory back to the system. glibc alone has this call, and keeps much otherwise."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
