"""Scoring reads what training read, and a file's reading does not depend on its length."""

import io
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fixtures import records, sales
from valuer.batch.scoring import chunk_tasks, read_chunk
from valuer.schemas.options import Options
from valuer.tables import layout
from valuer.tables.formats.reading import read_chunks
from valuer.tables.table import Expected, ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.intake.prepare import prepare

NUMBERS = st.sampled_from(
    ["{:g}", "{:,.2f}", "${:,.0f}", "{:g} m²", "{:g}K", "about {:g}", "{0:g} - {0:g}5", "{:g}%"]
)
DATES = st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y-%m", "%Y%m%d"])
STRAYS = st.lists(st.sampled_from(["", "n/a", "ask", "12B", "1,5", "1.5", "-", "2/30/2020", "1e9"]))


def values_of(text, schema):
    """A file's field values as scoring reads them, and its rows' errors."""

    def chunks():
        return read_chunks(io.BytesIO(text.encode()), Expected.by(schema), ReadOptions())

    read = [read_chunk(schema, t) for t in chunk_tasks(chunks, schema, Options(), ReadOptions())]
    errors = [error for own in read for error in own.errors.values()]
    return np.vstack([own.inputs.values for own in read]), errors


def table_text(number, day, strays, comma, seed):
    random = np.random.default_rng(seed)
    sizes = [number.format(n) for n in (random.lognormal(6, 1, 60)).round(1)]
    sizes = [size.translate(str.maketrans(",.", ".,")) for size in sizes] if comma else sizes
    days = [date.fromordinal(738_000 + n).strftime(day) for n in random.integers(900, size=60)]
    for stray in strays[:6]:
        (sizes if random.random() < 0.7 else days)[random.integers(60)] = stray
    return pd.DataFrame({"size": sizes, "sold": days, "y": random.normal(size=60).round(2)}).to_csv(
        index=False, sep=";" if comma else ","
    )


TABLES = st.builds(table_text, NUMBERS, DATES, STRAYS, st.booleans(), st.integers(0, 99))


def prepared(text):
    [table] = read_chunks(io.BytesIO(text.encode()), Expected(["y"]), ReadOptions())
    return prepare(table, Spec(target="y", method="linear"), ReadOptions()).data


@given(TABLES)
def test_scoring_reads_a_training_file_as_training_did(text):
    data = prepared(text)
    values, errors = values_of(text, data.schema)
    assert errors == []
    np.testing.assert_array_equal(values, data.raw_features)


@given(TABLES, st.integers(1, 20))
def test_the_size_of_a_chunk_changes_nothing(text, rows):
    schema = prepared(text).schema
    with mock.patch.object(layout, "CHUNK_CELLS", 3 * rows):
        in_chunks = values_of(text, schema)
    np.testing.assert_equal(in_chunks, values_of(text, schema))


@pytest.fixture(scope="module")
def schema():
    return prepared(table_text("{:g}", "%Y-%m-%d", [], False, 0)).schema


def test_one_odd_date_in_a_long_file_changes_no_other(schema):
    days = pd.date_range("2022-01-01", periods=600).repeat(60)
    cells = list(days.strftime("%d/%m/%Y"))
    cells[30_000] = "10/25/2023"
    values, _ = values_of("size,sold\n" + "".join(f"1,{cell}\n" for cell in cells), schema)
    assert np.flatnonzero(values[:, 1] != [day.toordinal() for day in days]).tolist() == [30_000]


def test_a_long_columns_decimal_mark_holds_to_its_end(schema):
    values, errors = values_of("size;sold\n" + "85,5;\n" * 40_000 + "85.5;\n85,125;\n", schema)
    assert (values[-1, 0], len(errors)) == (85.125, 1)


def test_a_late_row_settles_the_order_of_dates_and_a_late_accent_the_encoding(copied):
    copied.train(sales(60)[["area", "sold", "price"]], "--method", "linear")
    rows = "area,sold,note\n" + f"80,01/02/2023,{'x' * 100}\n" * 40_000 + "80,25/02/2023,café\n"
    done = copied.run("predict", copied.save(rows.encode("cp1252")), "--model", "sales")
    assert (done.table.as_of[0], done.table.note[40_000]) == ("2023-02-01", "café")
    assert "Read as" in done.err


def test_parquet_parts_are_promoted_and_partitions_read(copied):
    for year, seats, note in ((2023, 2, None), (2024, 1.5, "new")):
        (folder := copied.folder / f"parts/year={year}").mkdir(parents=True)
        rows = pd.DataFrame([{"wt": 2.0, "qsec": 18, "seats": seats, "note": note}])
        rows.to_parquet(folder / "part.parquet")
    output = copied.folder / "out.parquet"
    assert copied.run("predict", folder.parent, "--model", "cars", "-o", output).status == 0
    assert records(pd.read_parquet(output)[["seats", "note", "year"]]) == [
        {"seats": 2, "note": None, "year": "2023"},
        {"seats": 1.5, "note": "new", "year": "2024"},
    ]


def test_a_workbooks_errors_and_early_dates_come_back_as_typed(copied):
    with xlsxwriter.Workbook(book := copied.folder / "cars.xlsx") as writer:
        sheet = writer.add_worksheet()
        sheet.write_row(0, 0, ["wt", "qsec", "note", "built"])
        sheet.write_row(1, 0, [2, 18, None, "1890-05-01"])
        sheet.write_formula(1, 2, "=NA()", None, "#N/A")
    assert copied.run("predict", book, "--model", "cars").table.note[0] == "#N/A"
    frame = pd.DataFrame([{"wt": 2, "qsec": 18, "built": date(1890, 5, 1)}])
    frame.to_parquet(source := copied.folder / "cars.parquet")
    copied.run("predict", source, "--model", "cars", "-o", book)
    assert pd.read_excel(book, engine="calamine").built[0] == "1890-05-01"
