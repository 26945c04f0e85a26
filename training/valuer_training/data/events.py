"""What a training run tells whoever started it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from valuer.schemas.fields import Kind
from valuer.schemas.manifest import Manifest


class Role(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    SALE_DATE = "sale date"
    DATE_PART = "date part"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    X = "x"
    Y = "y"
    IDENTIFIER = "identifier"
    SALE_IDENTIFIER = "sale identifier"
    ADDRESS = "address"
    SHOWN = "shown"
    LEFT_OUT = "left out"


_KINDS: dict[Role, Kind] = {Role.CATEGORY: "category", Role.DATE: "date", Role.SALE_DATE: "date"}
_KINDS |= dict.fromkeys((Role.NUMBER, Role.LATITUDE, Role.LONGITUDE, Role.X, Role.Y), "number")


@dataclass(frozen=True)
class ColumnRole:
    column: str
    role: Role
    reason: str

    @property
    def kind(self) -> Kind | None:
        """None for a column that is not fitted."""
        return _KINDS.get(self.role)


class Concern(IntEnum):
    """How far a note's subject may have harmed the model."""

    NONE = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3

    @classmethod
    def of_share(cls, share: float) -> "Concern":
        """For a fault in this share of the rows."""
        return cls.HIGH if share >= 0.1 else cls.MEDIUM if share >= 0.01 else cls.LOW


@dataclass(frozen=True)
class Note:
    """`template` names the option that changes it as `[[name]]`."""

    template: str
    concern: Concern = Concern.LOW


@dataclass(frozen=True)
class Step:
    text: str


@dataclass(frozen=True)
class RolesChosen:
    roles: Sequence[ColumnRole]
    class_counts: Mapping[str, int]


@dataclass(frozen=True)
class VersionStored:
    """`held_back` says why the version was not activated, unless that was asked."""

    name: str
    version: int
    manifest: Manifest
    active: bool
    held_back: Sequence[str]
    warnings: Sequence[str]
    notes: Sequence[Note]


Event = Step | RolesChosen | Note | VersionStored
Listener = Callable[[Event], None]


def ignore(_: Event) -> None:
    """A listener for those who want no news."""
