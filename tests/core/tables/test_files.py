"""Files as people save them give the clean file's answers, by command and by upload alike."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fixtures import sales
from tests.support.running import read_csv

TOWN = sales(40, seed=1).assign(note="café")
CLEAN = TOWN.to_csv(index=False)
DAYS = pd.to_datetime(TOWN.sold)


def packed(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


VARIANTS = {
    "semicolons": TOWN.to_csv(index=False, sep=";", decimal=","),
    "tabs": TOWN.to_csv(index=False, sep="\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": TOWN.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "title": "Sales, 2023\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "sep line": "sep=;\n" + TOWN.to_csv(index=False, sep=";"),
    "other names": TOWN.rename(columns={"area": " AREA ", "kind": "Kind"}).to_csv(index=False),
    "other order": TOWN[TOWN.columns[::-1]].to_csv(index=False),
    "other case": TOWN.assign(kind=" " + TOWN.kind.str.upper()).to_csv(index=False),
    "day first": TOWN.assign(sold=DAYS.dt.strftime("%d/%m/%Y")).to_csv(index=False),
    "month names": TOWN.assign(sold=DAYS.dt.strftime("%d %b %Y")).to_csv(index=False),
    "blanks as NA": TOWN.to_csv(index=False, na_rep="NA"),
    "workbook": packed(
        lambda f: TOWN.assign(sold=DAYS).to_excel(f, index=False, startrow=2, engine="xlsxwriter")
    ),
    "parquet": packed(TOWN.assign(sold=DAYS).to_parquet),
}


def upload(server, content, query=""):
    return server.post(f"/predict/sales{query}", files={"file": ("any", content)})


@pytest.mark.parametrize("variant", VARIANTS)
def test_scoring(trained_store, server, workspace, variant):
    expected = [str(price) for price in trained_store.load().predict(TOWN).prediction]
    done = trained_store.run("predict", workspace.save(VARIANTS[variant]), "--model", "sales")
    assert done.table.prediction.tolist() == expected
    assert done.table.id.tolist() == TOWN.id.tolist()
    assert set(done.table.note) == {"café"}
    assert upload(server, VARIANTS[variant]).text == done.out


@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"other order"}))
def test_training(workspace, variant):
    for name, content in (("clean", CLEAN), ("saved", VARIANTS[variant])):
        workspace.train(content, "--method", "linear", name=name)
    assert workspace.manifest("saved").test == workspace.manifest("clean").test


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("rooms", "Area"), "same name"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (CLEAN.split("\n")[0], "no rows"),
        ("", "empty"),
        (CLEAN.replace("area", "aera"), 'no column for "area"'),
        (CLEAN + '1,"never closed\n', "quotation mark"),
        (VARIANTS["workbook"][:900], "cannot be opened"),
        (VARIANTS["parquet"][:900], "cannot be read"),
        (TOWN.assign(sold="01/02/2023").to_csv(index=False), "--day-first"),
    ],
    ids=lambda value: value[:12] if len(value) < 30 else "",
)
def test_a_message_names_the_cause(trained_store, server, workspace, content, cause):
    done = trained_store.run("predict", workspace.save(content), "--model", "sales")
    assert (done.status, done.out) == (1, "")
    assert cause in done.err
    refusal = upload(server, content)
    assert refusal.status_code == 422
    assert cause.replace("--day-first", "?day_first") in refusal.json()["detail"][0]["msg"]


def test_options_settle_what_is_ambiguous(server):
    def first(sold, query=""):
        return read_csv(
            upload(server, TOWN.assign(sold=sold).to_csv(index=False), query).text
        ).prediction[0]

    assert first("01/02/2023", "?day_first=true") == first("2023-02-01")
    assert first("01/02/2023", "?month_first=true") == first("2023-01-02") != first("2023-02-01")


def test_a_bad_row_fills_error_and_the_rest_are_scored(server):
    table = TOWN.astype({"area": object}).assign(prediction="mine", id="1234567890123456789")
    table.loc[1, "area"] = "call us"
    scored = read_csv(upload(server, table.to_csv(index=False)).text)
    assert scored.error[1] == 'line 3: "area": "call us" is not a number'
    assert (scored.prediction == "").tolist() == [row == 1 for row in range(len(table))]
    assert set(scored.prediction_input) == {"mine"}
    assert set(scored.id) == {"1234567890123456789"}


def test_text_stays_text_in_a_spreadsheet(trained_store, workspace):
    notes = ["=1+1", "@SUM(A1)", "-5", "+cmd", "<script>"]
    source = workspace.save(TOWN[:5].assign(note=notes))
    for name in ("out.csv", "out.xlsx", "out.parquet"):
        assert (
            trained_store.run(
                "predict", source, "--model", "sales", "-o", workspace.folder / name
            ).status
            == 0
        )
    assert read_csv((workspace.folder / "out.csv").read_text()).note.tolist() == [
        "'=1+1",
        "'@SUM(A1)",
        "-5",
        "'+cmd",
        "<script>",
    ]
    assert (
        pd.read_excel(workspace.folder / "out.xlsx", engine="calamine", dtype=str).note.tolist()
        == notes
    )
    assert pd.read_parquet(workspace.folder / "out.parquet").note.tolist() == notes


@given(
    st.integers(0, 300),
    st.binary(max_size=12),
    st.sampled_from(["semicolons", "utf-16", "workbook", "parquet"]),
)
def test_no_damage_causes_a_500(server, position, junk, variant):
    content = (
        VARIANTS[variant] if isinstance(VARIANTS[variant], bytes) else VARIANTS[variant].encode()
    )
    assert upload(server, content[:position] + junk + content[position + 5 :]).status_code in (
        200,
        422,
    )
