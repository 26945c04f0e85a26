"""Files as R and GIS tools write them, and files that were scored before."""

import pandas as pd
import pytest

from tests.support.intake import TOWN
from valuer.errors import InputError
from valuer.tables.formats.reading import read_table
from valuer.tables.table import Expected, ReadOptions

PLAIN = TOWN[["sold", "kind", "area", "price"]]


def read(tmp_path, text):
    (tmp_path / "sales.txt").write_text(text)
    return read_table(tmp_path / "sales.txt", Expected(["price"]), ReadOptions())


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
@pytest.mark.parametrize("has_row_names", [True, False])
def test_a_table_that_r_wrote(tmp_path, separator, has_row_names):
    frame = PLAIN.assign(kind=PLAIN.kind + " to let")
    text = frame.to_csv(sep=separator, index=has_row_names, index_label=False, quoting=2)
    table = read(tmp_path, text)
    assert not table.row_errors
    for name in frame:
        assert list(table.columns[table.find(name)]) == list(frame[name].astype(str))


@pytest.mark.parametrize(
    "text",
    [
        "no,area,price\n1,80,250,000\n2,90,310,000\n3,75,240,000\n",
        "id\trooms\tprice\n1\t3\t9\tx\n2\t3\t8\ty\n",
    ],
)
def test_a_cell_too_many_at_the_end_is_no_row_name(tmp_path, text):
    table = read(tmp_path, text)
    assert len(table.row_errors) == len(table)


def test_a_list_of_addresses_is_one_column(tmp_path):
    table = read(tmp_path, "full street address\n12 Elm Road\n3 Oak Lane\n7 Ash Way\n")
    assert table.names == ("full street address",)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{\n"type": "FeatureCollection",\n"features": []\n}', "JSON"),
        (PLAIN.to_json(orient="records"), "JSON"),
        (PLAIN.to_json(orient="records", lines=True), "JSON"),
        (PLAIN.to_html(), "HTML"),
    ],
    ids=["geojson", "array", "lines", "html"],
)
def test_another_format_is_named(tmp_path, text, name):
    with pytest.raises(InputError, match=f"is {name} .* CSV, TSV, xlsx or Parquet"):
        read(tmp_path, text)


def test_scoring_again_replaces_the_results_and_keeps_one_s_own_grade(workspace):
    workspace.train(PLAIN, "--method", "linear")
    model, own = workspace.load(), PLAIN[:5].assign(grade="mine")
    first = model.predict(own).assign(model_version=0, change="my own")
    again = workspace.run("predict", workspace.save(first, "scored.csv"), "--model", "sales").table
    for scored in (again, model.predict(first)):
        assert sorted(scored) == sorted(first)
        assert (set(scored.grade), set(scored.model_version.astype(int))) == ({"mine"}, {1})


def test_a_revaluation_keeps_the_earlier_result_that_it_compares_with(workspace):
    workspace.train(PLAIN, "--method", "linear")
    model = workspace.load()
    first = model.revalue(PLAIN[:5], previous="price").table
    file = workspace.save(first, "scored.csv")
    workspace.run("revalue", file, "--model", "sales", "--previous", "prediction", "-o", file)
    for again in (pd.read_csv(file), model.revalue(first, previous="prediction").table):
        assert sorted(again) == sorted([*first, "prediction_input"])
        assert again.change.abs().max() < 1e-9


def test_a_cell_too_long_for_a_sheet_is_named(workspace):
    workspace.train(PLAIN, "--method", "linear")
    file = workspace.save(PLAIN[:3].assign(note=["", "x" * 40_000, ""]), "long.csv")
    done = workspace.run("predict", file, "--model", "sales", "-o", workspace.folder / "out.xlsx")
    assert 'line 3, column "note" has 40,000 characters' in done.err


def test_a_later_file_s_fields_show_how_its_prices_are_grouped(workspace):
    workspace.train(PLAIN[:120], "--method", "linear")
    later, model = PLAIN[120:].assign(roll=PLAIN.price), workspace.load()
    grouped = later.price.map("{:,}".format).str.replace(",", ".")
    text = later.assign(price=grouped, roll=grouped).to_csv(index=False, sep=";", decimal=",")
    file = workspace.save(text, "later.csv")
    assert model.evaluate(file, estimates="roll") == model.evaluate(later, estimates="roll")
    assert workspace.run("update", "sales", file, "--no-report").status == 0
    assert workspace.manifest().rows == len(PLAIN)
