"""Runs the manual's examples, and holds each `json` one to the answer before it.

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
from valuer.schemas.options import Options, PredictKwargs
from valuer.schemas.outputs import WarningCode
from valuer_service.settings import Settings
from valuer_training.data.spec import Spec


def shows(shown, given):
    """The manual rounds numbers, leaves out keys, and cuts lists short."""
    if isinstance(shown, dict):
        return all(shows(value, given[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return min(len(given), 1) <= len(shown) <= len(given) and all(map(shows, shown, given))
    return shown == (pytest.approx(given, rel=0.03, abs=0.01) if type(shown) is float else given)


def test_the_examples_work(copied, trained_store):
    for table in ROOT.glob("docs/*.csv"):
        shutil.copy(table, copied.folder)
    shutil.copytree(trained_store.models / "seattle", copied.models / "seattle")
    (copied.folder / "training").symlink_to(ROOT / "training")
    curl = f'curl() {{ {program("curl")} --silent --fail-with-body --noproxy "*" "$@"; }}\n'
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    runners = {
        "sh": ("sh", "-e", "example.sh"), "python": (sys.executable, "example.py"),
        "java": (program("java"), "Example.java"), "js": (program("node"), "example.mjs"),
    }  # fmt: skip
    with serving(copied.models, "--log", cwd=copied.folder) as server:
        for language, code in (example for page in PAGES for example in examples(page)):
            code = code.replace("localhost:8000", server.url.removeprefix("http://"))
            if runner := runners.get(language):
                copied.save(curl + code if language == "sh" else code, runner[-1])
                printed = succeeds(*runner, cwd=copied.folder, env=os.environ | {"PATH": path})
                eventually(lambda: len(server.get("/models").json()) == len(copied.store.names()))
            elif language == "json":
                assert shows(json.loads(code), json.loads(printed)), printed
            elif language == "toml":
                copied.save(code, "spec.toml")
    trained = {*copied.store.names()} - {"cars", "price", "seattle"}
    assert trained == {"assessor", "county", "curve", "homes", "sales", "south", "town"}
    assert copied.store.active("south") == 2


def test_the_other_examples_use_real_options():
    lines = [code for page in PAGES for language, code in examples(page) if language == "bash"]
    used = re.findall(r"\b(serve|train|predict) ([^#\n]*--.*)", "".join(lines))
    assert {command for command, _ in used} == {"serve", "train", "predict"}
    for command, rest in used:
        assert set(re.findall(r"--[\w-]+", rest)) <= commands()[command].keys()


def test_the_lists_of_options_agree():
    assert set(PredictKwargs.__annotations__) == {*Options.model_fields, "reference"}
    assert {f"--{name.replace('_', '-')}" for name in Options.model_fields} <= commands()[
        "predict"
    ].keys()


def test_every_setting_and_key_of_a_spec_is_described():
    manual = "".join(page.read_text() for page in PAGES)
    variables = [f"VALUER_{name.upper()}" for name in Settings.model_fields]
    keys = [f"(`|--){name.replace('_', '[_-]')}\\b" for name in Spec.model_fields]
    assert [name for name in [*variables, *keys, *WarningCode] if not re.search(name, manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor.replace("-", " ") in headings
