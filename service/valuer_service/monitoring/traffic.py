"""Counts requests by route and status, and how long they took."""

import time
from bisect import bisect_left
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass

import numpy as np
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from valuer.base.arrays import Ints
from valuer_service.monitoring.shared_counters import SharedCounters

# Upper edges, in seconds. One more bucket holds everything slower.
BUCKETS = (*(step * 10**power / 1e5 for power in range(1, 7) for step in (1, 2.5, 5)), 120.0)
STATUSES = 600
UNMATCHED = "unmatched"  # Whatever names no route or model, so that made-up ones add no series.
UNMATCHED_STATUSES = (401, 404, 405)


@dataclass(frozen=True)
class RouteTraffic:
    statuses: dict[int, int]
    buckets: Ints
    seconds: float


class Traffic:
    """A row per route: a count per status, a count per bucket, then the microseconds spent."""

    def __init__(self, counters: SharedCounters) -> None:
        self._counters = counters
        self._rows: dict[str, memoryview] = {}

    def watch(self, routes: Iterable[str]) -> None:
        """Start counting requests to these routes."""
        names = [*dict.fromkeys(routes), UNMATCHED]
        counts = self._counters.own("traffic", len(names), STATUSES + len(BUCKETS) + 2)
        self._rows = {name: row.data for name, row in zip(names, counts, strict=True)}

    def count(self, route: str, status: int, seconds: float) -> None:
        """Count one request, with its status and its time."""
        rows = self._rows
        row = rows[route if route in rows and status not in UNMATCHED_STATUSES else UNMATCHED]
        row[status] += 1
        row[STATUSES + bisect_left(BUCKETS, seconds)] += 1
        row[-1] += int(seconds * 1e6)

    def by_route(self) -> dict[str, RouteTraffic]:
        """Over all workers. A route's usual statuses are there from the start, at zero."""
        shape = len(self._rows), STATUSES + len(BUCKETS) + 2
        totals = self._counters.of_all_workers("traffic", *shape).sum(axis=0)
        by_route = {}
        for route, row in zip(self._rows, totals, strict=True):
            usual = UNMATCHED_STATUSES if route == UNMATCHED else (200,)
            seen = sorted({*usual, *np.flatnonzero(row[:STATUSES]).tolist()})
            statuses = {status: int(row[status]) for status in seen}
            by_route[route] = RouteTraffic(statuses, row[STATUSES:-1], row[-1] / 1e6)
        return by_route


def percentile(buckets: Ints, share: float) -> float:
    """In seconds, interpolated within its bucket as Prometheus does."""
    below = np.r_[0, buckets[:-1].cumsum()]
    return float(np.interp(share * buckets.sum(), below, (0, *BUCKETS))) if buckets.any() else 0.0


class CountTraffic:
    """Counts a request as its answer starts, so that it is counted before its caller knows."""

    def __init__(self, app: ASGIApp, traffic: Traffic) -> None:
        self._app, self._traffic = app, traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, and count its answer."""
        started, counted = time.perf_counter(), False

        def counting(message: Message) -> Awaitable[None]:
            nonlocal counted
            if message["type"] == "http.response.start":
                counted = True
                self._count(scope, message["status"], started)
            return send(message)

        try:
            await self._app(scope, receive, counting)
        except Exception:
            if not counted:  # The server will answer for it.
                self._count(scope, 500, started)
            raise

    def _count(self, scope: Scope, status: int, started: float) -> None:
        route = getattr(scope.get("route"), "path", UNMATCHED)
        self._traffic.count(route, status, time.perf_counter() - started)
