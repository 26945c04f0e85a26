"""Follows docs/architecture.md, in a copy of the source."""

import json
import os
import shutil
import sys

import pytest

from tests.support.fixtures import ROOT, sales
from tests.support.manual import examples
from tests.support.running import VALUER, read_csv, succeeds

PACKAGES = ("core", "training", "service", "cli")
TAGS = "import valuer; print(*valuer.load('town')._predictor.artifact.estimator.features.spans)"


def test_a_block_takes_two_files_and_one_line(workspace):
    copy = workspace.folder / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("*.csv"))
    files = [code for language, code in examples(ROOT / "docs/architecture.md") if language == "py"]
    for code in files:
        (copy / code.splitlines()[0].removeprefix("# ")).write_text(code)
    listed = copy / "training/valuer_training/features/feature_set.py"
    listed.write_text(listed.read_text().replace('"own_sales")', '"own_sales", "evidence_age")'))
    path = os.pathsep.join(str(copy / package) for package in PACKAGES)
    settings = {"cwd": workspace.folder, "env": os.environ | {"PYTHONPATH": path}}

    town, rows = workspace.save(sales(150), "town.csv"), workspace.save(sales(2, seed=1))
    succeeds(*VALUER, "train", town, "--target", "price", "--no-report", **settings)
    assert (len(files), succeeds(sys.executable, "-c", TAGS, **settings).split()[-1]) == (
        2,
        "evidence_age",
    )
    asked = "predict", rows, "--model", "town", "--explain", "--comparables", 2
    answer = read_csv(succeeds(*VALUER, *asked, **settings)).iloc[0]
    explanation = json.loads(answer.explanation)
    total = explanation["base"] + sum(part["amount"] for part in explanation["contributions"])
    assert total == pytest.approx(float(answer.prediction))
    assert all(sale["adjustments"] for sale in json.loads(answer.comparables))
