"""What to train: the target, the method, and what is declared of the fields."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from valuer.base.text import quote
from valuer.errors import InputError
from valuer.model.transform import TransformName
from valuer.schemas.fields import Declaration, Frozen, LengthUnit
from valuer.schemas.manifest import Method
from valuer.schemas.options import as_input_error
from valuer.tables.cells import text_of

Penalty = Literal["l2", "l1", "elasticnet", "none"]
Learner = Literal[
    "hedonic", "kriging", "surface", "residual_surface", "shallow_trees", "deep_trees",
    "residual_trees",
]  # fmt: skip

NONE = "none"  # In place of a column, it turns off the default of `strata` or `increasing`.
# The keys of a spec that list columns.
COLUMN_LISTS = ("features", "ignore", "categorical", "show", "address", "increasing", "decreasing")


class Spec(Frozen):
    """docs/training.md describes each key."""

    target: str
    description: str | None = None
    method: Method = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    private: bool = False

    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    latitude: str | None = None
    longitude: str | None = None
    x: str | None = None
    y: str | None = None
    xy_unit: LengthUnit | None = None
    date: str | None = None
    id: str | None = None
    address: tuple[str, ...] = ()
    strata: str | None = None
    fields: dict[str, Declaration] = Field(default_factory=dict)
    ratios: dict[str, tuple[str, str]] = Field(default_factory=dict)

    min_target: float | None = None
    max_target: float | None = None
    keep: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    keep_all_sales: bool = False
    cap: float | None = None
    above: float | Literal["median"] | None = None
    labels: tuple[str, str] = ("not_above", "above")
    positive: str | None = None

    scale: TransformName | None = None
    learners: tuple[Learner, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    vertical_equity: bool = False

    penalty: Penalty | None = None
    C: Annotated[float, Field(ge=1e-12, le=1e12)] | None = None
    l1_ratio: Annotated[float, Field(ge=0, le=1)] | None = None
    degree: Annotated[int, Field(ge=1, le=8)] = 1
    interactions: bool = False
    solver: Literal["auto", "sgd"] = "auto"
    comparables: bool = False

    @field_validator("address", mode="before")
    @classmethod
    def _as_columns(cls, given: object) -> object:
        """One text may list the columns, as the flag does."""
        return [name.strip() for name in given.split(",")] if isinstance(given, str) else given

    @field_validator("keep", mode="before")
    @classmethod
    def _as_values(cls, given: object) -> object:
        """Texts such as `COLUMN=A,B` will do, as the flag has them, and so will a lone value."""
        if isinstance(given, Mapping):
            listed = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in given.items()}
        else:
            listed = {}
            for text in map(str, given if isinstance(given, list | tuple) else [given]):
                column, equals, values = map(str.strip, text.partition("="))
                if not equals:
                    raise InputError(f"[[keep]] takes COLUMN=A,B, and not {quote(text)}.")
                listed[column] = [*listed.get(column, ()), *values.split(",")]
        return {name: [text_of(value).strip() for value in listed[name]] for name in listed}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise InputError("Give [[latitude]] and [[longitude]] together.")
        if self.latitude is not None and self.latitude == self.longitude:
            raise InputError("[[latitude]] and [[longitude]] must name different columns.")
        if (self.x is None) != (self.y is None) or (self.x is not None and self.x == self.y):
            raise InputError("Give [[x]] and [[y]] together, and for different columns.")
        if self.x is not None and self.latitude is not None:
            raise InputError("Give [[x]] and [[y]], or [[latitude]] and [[longitude]], not both.")
        if both := set(self.increasing) & set(self.decreasing):
            raise InputError(f"{quote(min(both))} is both in [[increasing]] and [[decreasing]].")
        if self.l1_ratio is not None and self.penalty != "elasticnet":
            raise InputError("[[l1_ratio]] goes with [[penalty=elasticnet]].")
        if self.above is not None and self.method == "linear":
            raise InputError("[[above]] makes classes, which [[method=linear]] cannot fit.")
        if self.labels[0] == self.labels[1]:
            raise InputError("The two labels must differ.")
        if both := set(self.features) & {*self.ignore, *self.show, *self.keep}:
            raise InputError(f"{quote(min(both))} is both in [[features]] and left out of the fit.")
        return self

    @property
    def strength(self) -> float:
        """The penalty's weight, 1 / C. A logistic fit has one by default, a linear fit none."""
        default = "l2" if self.method == "logistic" else "none"
        return 0.0 if (self.penalty or default) == "none" else 1 / (self.C or 1.0)

    @property
    def l1_share(self) -> float:
        """The share of the penalty that is L1."""
        if self.penalty == "elasticnet":
            return 0.5 if self.l1_ratio is None else self.l1_ratio
        return float(self.penalty == "l1")

    @property
    def directions(self) -> dict[str, int]:
        """1 for each field in which the value never falls, and -1 where it never rises."""
        increasing = (name for name in self.increasing if name != NONE)
        return dict.fromkeys(increasing, 1) | dict.fromkeys(self.decreasing, -1)

    def changed(self, **changes: Any) -> "Spec":
        """A copy with other values for some keys. They are not validated."""
        return self.model_copy(update=changes)

    def check_method(self) -> None:
        """Refuse options that the method, once it is known, would silently ignore."""
        given = self.model_dump(exclude_defaults=True)
        without_penalty = () if self.penalty else ("C",)
        of_auto = ("scale", "learners", "increasing", "decreasing", "vertical_equity")
        unused = {
            "auto": ("penalty", "C", "degree", "interactions", "solver", "positive"),
            "linear": ("solver", "positive", *of_auto, *without_penalty),
            "logistic": of_auto,
        }
        needs = {
            "solver": "a classifier",
            "positive": "a classifier",
            **dict.fromkeys(of_auto, "[[method=auto]] and a numeric target"),
            "C": "a classifier, or [[method=linear]] with [[penalty]]",
        }
        if option := next((option for option in unused[self.method] if option in given), None):
            need = needs.get(option, "[[method=linear]] or [[method=logistic]]")
            raise InputError(f"The option [[{option}]] has no effect here: it needs {need}.")


def read_spec_file(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, or InputError."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path.name} is not TOML in UTF-8: {error}") from None


def make_spec(settings: Mapping[str, Any]) -> Spec:
    """A spec of these settings, or InputError."""
    try:
        return Spec.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"The spec cannot be used. {as_input_error(error)}") from None
