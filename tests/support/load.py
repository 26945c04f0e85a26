import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def steady_load(url, row, allowed=()):
    """Gives the list of answers so far. An error that is not `allowed` fails the test."""
    answers, done = [], threading.Event()

    def call():
        with httpx.Client(headers={"Connection": "close"}, timeout=60) as client:
            while not done.wait(0.002):
                with suppress(allowed):
                    answers.append(client.post(url, json=row).raise_for_status().json())

    with ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(call) for _ in range(3)]
        try:
            yield answers
        finally:
            done.set()
            for caller in callers:
                caller.result()
