"""Sales become evidence with no refit."""

from dataclasses import replace

import numpy as np
import pytest

import valuer
from tests.support.fixtures import records, resales, sales, seattle, with_new_sales
from valuer.inference.predictor import Predictor
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import make_spec
from valuer_training.intake.labelled import read_labelled

NEW = sales(200, seed=7).rename(columns={"id": "parcel"}).assign(sold="2026-01-10")


def appended(predictor, table):
    spec, artifact = make_spec(predictor.manifest.spec), predictor.artifact
    new = read_labelled(frame_table(table), predictor.schema, spec, ReadOptions(decimal=".")).sales
    artifact = artifact.with_sales(with_new_sales(artifact.sales, new), predictor.schema)
    return Predictor(predictor.name, 2, predictor.manifest, artifact)


def values(predictor, rows, day):
    return valuer.Model(predictor).predict(rows, as_of=day).prediction.to_numpy()


@pytest.fixture(scope="module")
def town(trained_store):
    return trained_store.store.load("resales")


def test_dear_new_sales_raise_later_values_near_them_and_leave_earlier_ones(trained_store):
    city, houses = trained_store.store.load("seattle"), seattle().query("area == 15")
    new = houses[:60].assign(sale_date="2017-01-10")
    subjects = new.assign(pinx="next door", latitude=new.latitude + 0.0002)
    dear = appended(city, new.assign(sale_price=1.3 * values(city, new, "2017-01-10")))
    assert dear.artifact.estimator.components is city.artifact.estimator.components
    rise = values(dear, subjects, "2017-02-01") / values(city, subjects, "2017-02-01")
    assert 1.03 < np.median(rise) < 1.3
    earlier = values(dear, subjects, "2016-06-01") / values(city, subjects, "2016-06-01")
    assert np.median(np.abs(earlier - 1)) < 1e-4


def test_an_appended_sale_is_a_comparable_and_its_propertys_history_after_storing(town, workspace):
    more = appended(town, NEW.assign(parcel=["P-3", *NEW.parcel[1:]]))
    workspace.store.activate("town", workspace.store.add("town", more.manifest, more.artifact))
    model, rows = workspace.load("town"), records(NEW.assign(sold="2026-09-01"))
    twin = model.predict(rows[1] | {"parcel": None, "lon": rows[1]["lon"] + 1e-4}, comparables=1)
    assert (twin.comparables[0].id, twin.comparables[0].date) == (rows[1]["parcel"], "2026-01-10")
    assert len(model.predict(rows[1], comparables=1).history) == 1
    history = model.predict(rows[0] | {"parcel": "P-3"}, comparables=1).history
    assert [(sale.date[:4], sale.used) for sale in history][:2] == [("2026", True), ("2025", False)]


def test_a_corrected_price_is_no_evidence_any_more(town):
    row, subjects = resales()[600:601], resales()[500:]
    wrong = appended(town, row.assign(price=row.price * 3))
    right = appended(wrong, row)
    history = valuer.Model(right).predict(records(row)[0], comparables=1).history
    assert [sale.value for sale in history] == [row.price.item(), resales().price[100]]
    truth = values(town, subjects, "2026-09-01")[100]
    assert values(wrong, subjects, "2026-09-01")[100] > 1.1 * truth
    assert values(right, subjects, "2026-09-01")[100] == pytest.approx(truth, rel=0.02)


def test_new_sales_far_away_make_their_place_known(town):
    far = NEW.assign(lat=NEW.lat + 0.3)
    codes = [
        [warning.code for warning in valuer.Model(each).predict(records(far)[0]).warnings]
        for each in (town, appended(town, far))
    ]
    assert ["far_from_data" in each for each in codes] == [True, False]


def test_a_block_that_gives_other_columns_than_it_names_is_an_error(town):
    features = town.artifact.estimator.features
    *others, last = features.blocks
    estimator = replace(
        town.artifact.estimator,
        features=replace(features, blocks=(*others, replace(last, names=last.names[1:]))),
    )
    broken = Predictor("town", 1, town.manifest, replace(town.artifact, estimator=estimator))
    with pytest.raises(ValueError, match="The block own_sales gave"):
        broken.warm_up()


def test_a_private_models_table_has_no_price_identifier_or_field(workspace):
    workspace.train(resales(100), "--private")
    artifact = workspace.store.load("sales").artifact
    table = artifact.market.sales
    assert (artifact.sales, table.ids, table.keys.any()) == (None, (), False)
    assert np.isnan(np.c_[table.prices, table.days, table.raw_features]).all()
