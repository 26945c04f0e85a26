"""Runs the manual's `sh` and `python` examples, and holds each `json` one to the answer before it.

A `bash` example starts a server or needs Docker, so only its options are checked.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.compatibility.surface import commands
from tests.support.fixtures import ROOT, program
from tests.support.manual import PAGES, examples
from tests.support.running import eventually, serving, succeeds
from valuer_service.settings import Settings
from valuer_training.data.spec import Spec


def shows(shown, given):
    """The manual rounds numbers, and leaves out keys that it has shown before."""
    if isinstance(shown, dict):
        return all(shows(value, given[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return len(shown) == len(given) and all(map(shows, shown, given))
    return shown == (pytest.approx(given, rel=0.03, abs=0.01) if type(shown) is float else given)


def test_the_examples_work(copied):
    shutil.copy(ROOT / "docs/sales.csv", copied.folder)
    curl = f'curl() {{ {program("curl")} --silent --fail-with-body --noproxy "*" "$@"; }}'
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    with serving(copied.models) as server:
        for language, code in (example for page in PAGES for example in examples(page)):
            code = code.replace("localhost:8000", server.url.removeprefix("http://"))
            if language in runners:
                script = f"{curl}\n{code}" if language == "sh" else code
                settings = {"cwd": copied.folder, "env": os.environ | {"PATH": path}}
                printed = succeeds(*runners[language], script, **settings)
                eventually(lambda: len(server.get("/models").json()) == len(copied.store.names()))
            elif language == "json":
                assert shows(json.loads(code), json.loads(printed)), printed
            elif language == "toml":
                copied.save(code, "spec.toml")
    assert copied.store.names() == ["cars", "curve", "price", "sales", "town"]


def test_the_other_examples_use_real_options():
    lines = [code for page in PAGES for language, code in examples(page) if language == "bash"]
    used = re.findall(r"\b(serve|train|predict) ([^#\n]*--.*)", "".join(lines))
    assert {command for command, _ in used} == {"serve", "train", "predict"}
    for command, rest in used:
        assert set(re.findall(r"--[\w-]+", rest)) <= commands()[command].keys()


def test_every_setting_and_key_of_a_spec_is_described():
    manual = "".join(page.read_text() for page in PAGES)
    variables = [f"VALUER_{name.upper()}" for name in Settings.model_fields]
    keys = [f"(`|--){name.replace('_', '[_-]')}\\b" for name in Spec.model_fields]
    assert [name for name in variables + keys if not re.search(name, manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor.replace("-", " ") in headings
