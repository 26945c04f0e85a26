"""Both coordinates in one column."""

import pytest

import valuer
from tests.support.intake import TOWN, cycled, notes, prepared, role

PLAIN = TOWN[["sold", "area", "price"]]


def places(form):
    return [form.format(lat=lat, lon=lon) for lat, lon in zip(TOWN.lat, TOWN.lon, strict=True)]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("location", "({lat}, {lon})"),
        ("geo", "{lat},{lon}"),
        ("Location 1", "12 ELM ST\nOldtown\n({lat}, {lon})"),
        ("lon_lat", "[{lon}, {lat}]"),
        ("geometry", "POINT ({lon} {lat})"),
        ("geom", "SRID=4326;Point({lon} {lat})"),
    ],
)
def test_a_column_of_places_is_two_coordinates(name, form):
    done = prepared(PLAIN.assign(**{name: places(form)}))
    apart = prepared(PLAIN.assign(latitude=TOWN.lat, longitude=TOWN.lon))
    assert (done.data.raw_features == apart.data.raw_features).all()
    assert (done.data.schema.latitude, done.data.schema.id) == ("latitude", None)


def test_the_order_of_a_bare_pair_is_told():
    pair, wkt = (
        prepared(PLAIN.assign(at=places(f))) for f in ("[{lon}, {lat}]", "POINT ({lon} {lat})")
    )
    assert "near latitude 13 and longitude 52" in notes(pair)
    assert "near latitude" not in notes(wkt)


def test_projected_points_are_x_and_y():
    points = [
        f"POINT ({lon * 1e4:.0f} {lat * 1e5:.0f})" for lat, lon in TOWN[["lat", "lon"]].values
    ]
    schema = prepared(PLAIN.assign(geometry=points)).data.schema
    assert (schema.latitude, schema.longitude, schema.xy_unit) == ("y", "x", "m")


def test_places_beside_coordinates_or_ignored_are_left_out():
    table = PLAIN.assign(location=places("({lat}, {lon})"))
    done = prepared(table.assign(lat=TOWN.lat, lon=TOWN.lon))
    assert (role(done, "location"), done.data.schema.latitude) == ("left out", "lat")
    assert prepared(table, ignore=["location"]).data.schema.latitude is None
    assert role(prepared(PLAIN.assign(baths=cycled("1.5, 2.5", "1.0, 1.5"))), "baths") == "category"


def test_every_command_takes_the_column_of_places(workspace):
    table = PLAIN.assign(location=places("POINT ({lon} {lat})"))
    workspace.train(table[:140], "--method", "linear")
    later = workspace.save(table[140:], "later.csv")
    assert workspace.run("evaluate", later, "--model", "sales").status == 0
    assert workspace.run("update", "sales", later, "--refit", "--no-report").status == 0
    assert workspace.run("train", workspace.save(table), "--like", "sales").status == 0
    model, row = valuer.load("sales", version=2, models=workspace.models), {"area": 80}
    whole = model.predict(row | {"location": "(52.08, 13.1)"})
    assert whole == model.predict(row | {"latitude": 52.08, "longitude": 13.1})
    scored = workspace.run(
        "predict", workspace.save(table[:2].assign(location=["x", "52.1,13.1"])), "--model", "sales"
    ).table
    assert list(scored.error.str.contains('"x" is not a number')) == [True, False]
