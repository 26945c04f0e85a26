"""Comparables that are excluded or included by hand."""

import pandas as pd
import pytest

import valuer
from tests.support.fixtures import records, seattle

HOME = records(seattle().query("sale_date > '2015-06'").drop(columns="sale_price")[:1])[0]


@pytest.fixture(scope="module")
def model(trained_store):
    return trained_store.load("seattle")


def ids(result):
    return [sale.sale_id for sale in result.comparables]


def test_the_grid_follows_and_the_prediction_does_not(model):
    plain, far = model.predict(HOME, comparables=5), ids(model.predict(HOME, comparables=20))[-1]
    struck = ids(plain)[1]
    chosen = model.predict(HOME, comparables=5, exclude_sales=[struck], include_sales=far)
    assert set(ids(chosen)) == {*ids(plain), far} - {struck}
    assert (chosen.prediction, chosen.interval) == (plain.prediction, plain.interval)
    assert (chosen.selection.excluded, chosen.selection.included) == ([struck], [far])
    assert chosen.selection.sales[0].value == plain.comparables[1].value
    weighted = sum(sale.weight * sale.adjusted_value for sale in chosen.comparables)
    assert chosen.indicated_value == pytest.approx(weighted)
    assert (plain.selection, chosen.indicated_value != plain.indicated_value) == (None, True)


def test_a_choice_alone_asks_for_comparables(model):
    five = ids(model.predict(HOME, comparables=5))
    assert ids(model.predict(HOME, include_sales=",".join(five[3:]))) == five[3:]
    others = ids(model.predict(HOME, exclude_sales=five))
    assert len({*five, *others}) == 10
    table = model.predict(pd.DataFrame([HOME]), exclude_sales=five)
    assert (table.selection[0].excluded, table.comparables[0][0].sale_id) == (five, others[0])


def test_a_sale_of_another_kind_is_shown_with_a_warning(model):
    other = "townhouse" if HOME["use_type"] == "sfr" else "sfr"
    [sale] = ids(model.predict(HOME | {"use_type": other, "pinx": None}, comparables=1))
    result = model.predict(HOME, comparables=5, include_sales=[sale])
    assert ("weak_comparables", "use_type") in [(w.code, w.field) for w in result.warnings]


def test_a_sale_that_cannot_stand_in_the_grid_is_refused(model, trained_store):
    result = model.predict(HOME, comparables=1)
    [earlier], own = ids(result), result.history[0].sale_id
    [later] = ids(model.predict(HOME, comparables=1, as_of="2016-12-01", max_age_days=90))
    for options, message in [
        ({"exclude_sales": ["nothing"]}, "no sale has the id"),
        ({"include_sales": ["nothing"]}, "no sale has the id"),
        ({"exclude_sales": [later]}, "after the valuation date"),
        ({"include_sales": [later]}, "after the valuation date"),
        ({"include_sales": [own]}, "the property's own"),
        ({"include_sales": [earlier], "exclude_sales": [earlier]}, "excluded too"),
        ({"include_sales": list(map(str, range(21)))}, "at most 20"),
    ]:
        with pytest.raises(valuer.InputError, match=message):
            model.predict(HOME, **options)
    with pytest.raises(valuer.InputError, match="private"):
        trained_store.load("private").predict({}, allow_missing=True, exclude_sales=[earlier])


def test_the_service_takes_a_list_in_either_spelling(model, server):
    first, second = ids(model.predict(HOME, comparables=2))
    for query in (f"{first},{second}", f"{first}&exclude_sales={second}", f'"{first}", {second}'):
        answer = server.post(f"/predict/seattle?exclude_sales={query}", json=HOME).json()
        assert answer["selection"]["excluded"] == [first, second]
    refused = server.post("/predict/seattle?include_sales=nothing", json=[HOME, HOME])
    assert (refused.status_code, refused.json()["detail"][0]["type"]) == (422, "unknown_sale")
