import re

from tests.support.fixtures import ROOT

FIRST = [ROOT / "README.md", ROOT / "docs/training.md"]  # Later pages use the model trained here.
PAGES = FIRST + sorted(set(ROOT.glob("docs/*.md")) - set(FIRST))


def examples(page):
    """Each fenced block's language and text."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
