"""What a worker holds of the store."""

import asyncio
from pathlib import Path
from unittest import mock

from valuer_service.registry import Registry


def test_a_read_that_failed_is_tried_again(copied):
    registry = Registry(copied.store, 0)
    with mock.patch.object(Path, "read_bytes", side_effect=OSError(5, "Input/output error")):
        registry.refresh()
    assert set(registry.snapshot.failures) == {"cars", "price"}
    registry.refresh()
    assert (registry.get("cars").version, registry.snapshot.failures) == (1, {})


def test_old_versions_are_held_within_their_bound(copied):
    cars = copied.store.load("cars")
    for _ in range(3):
        copied.store.add("cars", cars.manifest, cars.artifact)
    registry = Registry(
        copied.store, int(2.5 * (copied.models / "cars/1/model.joblib").stat().st_size)
    )

    async def load(*versions):
        return [await registry.get_version("cars", version) for version in versions]

    two, three, _, three_again, two_again = asyncio.run(load(2, 3, 4, 3, 2))
    assert (three is three_again, two is two_again, two_again.version) == (True, False, 2)
