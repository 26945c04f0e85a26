"""The options that several subcommands share."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

if TYPE_CHECKING:
    from valuer.tables.table import ReadOptions
    from valuer.valuation_log.repository import ValuationLog

DEFAULT_STORE = Path("models")
_READING = "Reading a table, where it is ambiguous"


def checked_name(name: str | None) -> str | None:
    """A model's name as it was given, or a usage error."""
    from valuer.errors import UnknownModelError
    from valuer.store.versions import check_name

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


Columns = Annotated[
    str | None,
    Option(
        metavar="A,B,…",
        help="Name the columns of a file that has no header.",
        rich_help_panel=_READING,
    ),
]
By = Annotated[
    list[str] | None,
    Option(
        metavar="GROUP", help="Also score by a column, month, band, decile or grade. Repeat it."
    ),
]
OwnSales = Annotated[bool, Option(help="Use each property's own earlier sales.")]
Estimates = Annotated[
    str | None, Option(metavar="COLUMN", help="Also study these, such as last year's assessments.")
]
Trim = Annotated[
    float | None,
    Option(
        metavar="1.5|3", help="Leave ratios beyond so many interquartile ranges out of the study."
    ),
]
Misses = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Write every row with its ratio, worst first.")
]
STUDY_KEYS = ("by", "own_sales", "estimates", "trim", "misses")
Page = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE.html", help="Also write the study as a page."),
]
LogUrl = Annotated[
    str | None,
    Option(
        envvar="VALUER_LOG_URL", metavar="URL", show_default="valuer.db", help="The log's database."
    ),
]
READING_KEYS = ("encoding", "decimal", "day_first", "sheet", "columns")


def add_options(
    command: Callable[..., None], other: Callable[..., None], unless: Collection[str]
) -> None:
    """Put another command's options, but for some, in place of a command's `**` parameter. Typer
    reads them from its signature."""
    own, shared = (inspect.signature(each).parameters.values() for each in (command, other))
    parameters = [*list(own)[:-1], *(each for each in shared if each.name not in unless)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


def check_apart(written: Iterable[Path | None], read: Iterable[Path | None]) -> None:
    """Refuse to write a file over another that the command reads or writes."""
    taken = {path.resolve() for path in read if path}
    for path in filter(None, written):
        if path.resolve() in taken:
            raise BadParameter(f"That would replace {path.name}. Give each file a name of its own.")
        taken.add(path.resolve())


def reading(parameters: Mapping[str, Any]) -> "ReadOptions":
    """From a command's parameters."""
    from valuer.tables.table import ReadOptions

    return ReadOptions.checked(**{key: parameters[key] for key in READING_KEYS})


def existing_log(url: str | None) -> "ValuationLog":
    """The valuation log at this URL, or the default one. It is an error if there is none."""
    from valuer.errors import LogError
    from valuer.valuation_log.repository import ValuationLog
    from valuer_service.settings import DEFAULT_LOG

    url = url or DEFAULT_LOG
    if url.startswith("sqlite:///") and not Path(file := url.removeprefix("sqlite:///")).exists():
        raise LogError(f"There is no log at {file}. Serve with --log, or name it with --log-url.")
    return ValuationLog(url)
