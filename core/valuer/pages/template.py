"""Fills the HTML template with a verdict and sections."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from valuer.pages.blocks import Section


@dataclass(frozen=True)
class Verdict:
    """The first screen: how wrong a model is, what it may be used for, and where it is weak."""

    headline: str
    paragraphs: Sequence[str] = ()
    weaknesses: Sequence[str] = ()
    notes: Sequence[str] = ()
    folded: bool = True  # The notes open on a click.


def fill_page(title: str, about: str, verdict: Verdict, sections: Sequence[Section]) -> str:
    """The HTML of a page with these parts."""
    templates = Environment(
        loader=PackageLoader("valuer.pages", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    return templates.get_template("page.html").render(
        title=title, about=about, verdict=verdict, sections=sections
    )
