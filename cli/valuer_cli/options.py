"""The options that several subcommands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import BadParameter, Option

if TYPE_CHECKING:
    from valuer.tables.table import ReadOptions

DEFAULT_STORE = Path("models")
_READING = "Reading a table, where it is ambiguous"


def checked_name(name: str | None) -> str | None:
    from valuer.errors import UnknownModelError
    from valuer.store import check_name

    try:
        return name if name is None else check_name(name)
    except UnknownModelError as error:
        raise BadParameter(str(error)) from None


Models = Annotated[Path, Option(envvar="VALUER_MODELS", metavar="DIR", help="The store of models.")]
ModelName = Annotated[str, Option(metavar="NAME", callback=checked_name, help="The model to use.")]
Version = Annotated[int | None, Option(min=1, help="A version other than the active one.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Encoding = Annotated[str | None, Option(help="Such as cp1250.", rich_help_panel=_READING)]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark.", rich_help_panel=_READING)
]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="How 01/02/2024 is read.", rich_help_panel=_READING),
]
Sheet = Annotated[
    str | None, Option(help="The name of a workbook's sheet.", rich_help_panel=_READING)
]


def reading(
    encoding: Encoding, decimal: Decimal, day_first: DayFirst, sheet: Sheet
) -> "ReadOptions":
    from valuer.tables.table import ReadOptions

    return ReadOptions.checked(encoding=encoding, decimal=decimal, day_first=day_first, sheet=sheet)
