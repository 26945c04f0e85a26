"""Prints the events of a training run."""

import time

from valuer_cli.scorecard import scorecard
from valuer_cli.terminal import aligned, as_flags, print_err, print_out
from valuer_training.data.events import Event, Note, Role, RolesChosen, Step, VersionStored

MAX_CONCERNS = 6
# What to give if a role was wrongly guessed.
OVERRIDES = {
    Role.NUMBER: "--categorical or --ignore",
    Role.CATEGORY: "--ignore, or `kind` in --spec",
    Role.DATE: "--date or --ignore",
    Role.SALE_DATE: "--date or --ignore",
    Role.DATE_PART: "--date or --features",
    Role.LATITUDE: "--latitude and --longitude",
    Role.X: "--x, --y and --xy-unit",
    Role.IDENTIFIER: "--id or --categorical",
    Role.SALE_IDENTIFIER: "--id or --ignore",
    Role.ADDRESS: "--address",
    Role.LEFT_OUT: "--features, with all that are to be fitted",
}


class Narrator:
    """Progress goes to standard error as it comes. Scores go to standard output."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def __call__(self, event: Event) -> None:
        """Print one event."""
        match event:
            case Step(text):
                print_err(f"[{time.monotonic() - self._started:5.1f} s] {text}")
            case Note(template):
                print_err(f"Note: {as_flags(template)}")
            case RolesChosen(roles, class_counts):
                rows = [(c.column or "(no name)", c.role, as_flags(c.reason)) for c in roles]
                print_err(aligned([("Column", "Role", "Why"), *rows]))
                print_err(_overrides({chosen.role for chosen in roles}))
                if class_counts:
                    print_err(
                        "Classes: " + ", ".join(f"{k} ({n:,})" for k, n in class_counts.items())
                    )
            case VersionStored():
                print_out(f"\n{scorecard(event.name, event.manifest)}")
                print_notes(event)
                print_activation(event)


def _overrides(roles: set[Role]) -> str:
    rows = [(f"  {role}", flags) for role, flags in OVERRIDES.items() if role in roles]
    return f"If a role is wrong, give:\n{aligned(rows)}"


def print_notes(stored: VersionStored) -> None:
    """What deserves a look, worst first, after the lesser notes."""
    concerns = [note for note in stored.notes if note.concern][:MAX_CONCERNS]
    for note in (note for note in stored.notes if note not in concerns):
        print_err(f"Note: {as_flags(note.template)}")
    if concerns:
        print_err("\nWorth a look, worst first:")
        print_err(
            "\n".join(f"  {n}. {as_flags(note.template)}" for n, note in enumerate(concerns, 1))
        )
    if stored.manifest.evaluation.excluded_rows:
        command = f"valuer report {stored.name} --version {stored.version} --excluded FILE.csv"
        print_err(f"To list the rows left out, run: {command}")


def print_activation(
    stored: VersionStored, opening: str = "It would fail callers of the active version:"
) -> None:
    """Say whether a version is active and, after `opening`, why it was held back."""
    name, version = stored.name, stored.version
    if stored.active:
        print_out(f"Version {version} of {name} is active at /predict/{name}")
        for text in stored.warnings:
            print_err(f"\nWARNING: {text}")
        return
    print_out(f"Version {version} of {name} is stored, but not activated.")
    if stored.held_back:
        print_out("\n".join([opening, *(f"  - {why}" for why in stored.held_back)]))
    print_out(f"To serve it at /predict/{name}, run: valuer models activate {name} {version}")
