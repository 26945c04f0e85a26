"""A warning as an answer holds it, and the words of those that several modules draw."""

from valuer.base.text import quote
from valuer.schemas.outputs import WarningCode

WarningDict = dict[str, str]  # As `valuer.Caution` describes it.
Warnings = dict[int, list[WarningDict]]  # By row, for the rows that have any.

LOW_GRADE_CODES = {WarningCode.FAR_FROM_DATA, WarningCode.OUT_OF_RANGE, WarningCode.STALE_MODEL}
LOW_GRADE_CODES |= {WarningCode.IMPLAUSIBLE}


def warning(code: WarningCode, field: str, message: str) -> WarningDict:
    """A warning as an answer holds it."""
    return {"code": code.value, "field": field, "message": message}


def unknown_field(name: str, meant: str | None) -> WarningDict:
    """The warning for a name that is no field, and may be a typo for `meant`."""
    advice = f"Did you mean {quote(meant)}?" if meant else "Leave it out."
    message = f"{quote(name)} is not a field and was ignored. {advice}"
    return warning(WarningCode.UNKNOWN_FIELD, name, message)


def no_interval(target: str, level: float) -> WarningDict:
    """The warning for a level that too few errors support."""
    message = (
        f"Training had too few rows to promise {level:.0%} coverage. "
        "Ask for a lower level, or train on more rows."
    )
    return warning(WarningCode.NO_INTERVAL, target, message)


def weak_comparables(target: str, given: int, asked: int) -> WarningDict:
    """The warning for too few comparables, or else for poor ones."""
    fault = "Even the best comparables are unusually old, distant or unlike the property"
    if given < asked:
        fault = f"Only {given} of the {asked} comparables asked for were found"
    if not given:
        fault = "No comparable was found"
    return warning(
        WarningCode.WEAK_COMPARABLES, target, f"{fault}. Have a person review the value."
    )


def other_kind(field: str, sale_id: str) -> WarningDict:
    """The warning for a sale that was included by hand, and differs in the `field` of kinds."""
    message = (
        f"The included sale {quote(sale_id)} has another {quote(field)}, so it is a poor guide."
    )
    return warning(WarningCode.WEAK_COMPARABLES, field, message)


def no_street(column: str) -> WarningDict:
    """The warning for a row with no address, where that says much of the place."""
    message = (
        f"{quote(column)} was left out, so the street is unknown. Give it for a better answer."
    )
    return warning(WarningCode.FILLED_IN, column, message)


def other_name(column: str, given: str, identifier: str, address: str) -> WarningDict:
    """The warning for a row's identifier or address that is not that of the property it matched."""
    sent, *names = (quote(" ".join(text.split())) for text in (given, identifier, address) if text)
    known = " at ".join(dict.fromkeys(names))
    message = f"The row was taken for {known}, but gives {sent}. Check which is meant."
    return warning(WarningCode.INCONSISTENT, column, message)


def own_sale_as_comparable(name: str) -> WarningDict:
    """The warning of a model that knows a property only by its identifier, the column `name`."""
    message = (
        "A sale in training has this very place and most of these fields. If it is the property's "
        f"own, the interval is too narrow. Give {quote(name)}, or train the model again."
    )
    return warning(WarningCode.OWN_SALE_AS_COMPARABLE, name, message)
