"""All that training learned, and its form as built-in types and arrays."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config

from valuer.model.estimator import Estimator
from valuer.model.intervals import Intervals
from valuer.model.profile import Profile
from valuer.model.sales import Sales


@with_config(ConfigDict(arbitrary_types_allowed=True))
@dataclass(frozen=True)
class Artifact:
    estimator: Estimator
    profile: Profile
    intervals: Intervals | None  # None for a classifier.
    sales: Sales | None  # None for a private model.

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "Artifact":
        return _ADAPTER.validate_python(plain)


_ADAPTER = TypeAdapter(Artifact)
