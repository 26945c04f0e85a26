"""A model's market: the price index, sales for a map, and the properties that it knows."""

from typing import Annotated, Any

import numpy as np
from fastapi import Depends, FastAPI, Query
from pydantic import BaseModel, Field

from valuer.base.text import quote
from valuer.errors import UnknownModelError
from valuer.inference.predictor import Predictor
from valuer.model.districts import levels_near
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import MAX_NUMBER
from valuer.schemas.options import Search
from valuer.schemas.results import PriceIndex, Properties
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.routes.models import Name, Version
from valuer_service.state import AppState

MAX_MAP_SALES = 5_000

Coordinate = Annotated[float, Query(ge=-MAX_NUMBER, le=MAX_NUMBER)]
Districts = dict[str, list[float | str | None]]


class MapSales(BaseModel):
    """Some of the sales within the bounds, as lists of one length."""

    total: int = Field(description="How many lie within the bounds.")
    north: list[float] = Field(description="Each one's latitude, or y.")
    east: list[float] = Field(description="Each one's longitude, or x.")
    values: list[float] = Field(description="Each one's price, or the index of its class.")
    sale_ids: list[str] = Field(description="Each one's id, as `include_sales` takes it.")
    dates: list[str | None] = Field(description="Each one's sale date.")
    names: list[str | None] = Field(description="Each one's address, or else its identifier.")


class Bounds(BaseModel):
    south: float = -MAX_NUMBER
    north: float = MAX_NUMBER
    west: float = -MAX_NUMBER
    east: float = MAX_NUMBER
    limit: Annotated[int, Field(ge=1, le=MAX_MAP_SALES)] = 2_000


class KnownProperty(BaseModel):
    """A property's latest sale in training."""

    id: str | None = Field(description="The property's identifier.")
    value: float | str = Field(description="The price, or the class.")
    date: str | None = Field(description="The sale date.")
    fields: dict[str, float | str | None] = Field(description="Its fields at that sale.")
    sale_id: str = Field(description="The sale's own id.")


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add a model's index, map and property routes."""
    responses = documented(Failure, 404, 503) | documented(Refusal, 422)
    queried: dict[str, Any] = {"tags": ["Market"], "responses": responses}

    async def versioned(name: Name, version: Version = None) -> Predictor:
        return await state.registry.get_version(name, version)

    @app.get("/models/{name}/index", **queried)
    def price_index(
        predictor: Annotated[Predictor, Depends(versioned)],
        by: Annotated[str | None, Query(max_length=200)] = None,
    ) -> PriceIndex:
        """The price of a property of constant quality, from 100. `by` names the field of the kinds
        of property, or of a district, and adds an index for each."""
        return predictor.index(by)

    @app.get("/models/{name}/map", **queried)
    def map_sales(
        predictor: Annotated[Predictor, Depends(versioned)], bounds: Annotated[Bounds, Depends()]
    ) -> MapSales:
        """An even sample of the training sales in an area, in the model's own coordinates."""
        return _map_sales(predictor, bounds)

    @app.get("/models/{name}/districts", **queried)
    def districts(name: Name, north: Coordinate, east: Coordinate) -> Districts:
        """For each field that names a district, those of the sales near a place, nearest first.
        Any other draws the warning `inconsistent` there."""
        return _districts(state.registry.get(name), north, east)

    @app.get("/models/{name}/properties", **queried)
    def search_properties(name: Name, asked: Annotated[Search, Query()]) -> Properties:
        """The known properties whose identifier or address is most like `q`, best first."""
        items = state.registry.get(name).directory.search(asked.q, asked.limit)
        return Properties.model_validate({"items": items})

    @app.get("/models/{name}/property", **queried)
    def find_property(name: Name, id: Annotated[str, Query(max_length=200)]) -> KnownProperty:
        """The fields of a property that training had, by its identifier."""
        predictor = state.registry.get(name)
        sales, index = _sales(predictor), predictor.artifact.properties
        rows = np.sort(predictor.artifact.market.rows_of(index.number_of(id) if index else -1))
        if not len(rows):
            raise UnknownModelError(f"{name} knows no property {quote(id)}.")
        latest = np.nan_to_num(sales.days[rows]).argmax()
        return KnownProperty(**sales.describe(rows[latest], predictor.schema))


def _sales(predictor: Predictor) -> SalesTable:
    if not predictor.artifact.sales:
        raise UnknownModelError(f"{predictor.name} is private and shows no single sale.")
    return predictor.artifact.sales


def _coordinates(predictor: Predictor) -> list[int]:
    if not (positions := predictor.schema.coordinates):
        raise UnknownModelError(f"{predictor.name} was trained without coordinates.")
    return list(positions)


def _map_sales(predictor: Predictor, bounds: Bounds) -> MapSales:
    place, sales = _coordinates(predictor), _sales(predictor)
    north, east = sales.raw_features.T[place]
    inside = sales.usable & (bounds.south <= north) & (north <= bounds.north)
    inside &= (bounds.west <= east) & (east <= bounds.east)
    rows = np.flatnonzero(inside)[:: -(-int(inside.sum()) // bounds.limit) or 1]
    named = [sales.naming(row) for row in rows.tolist()]
    return MapSales(
        total=int(inside.sum()),
        north=north[rows].tolist(),
        east=east[rows].tolist(),
        values=sales.prices[rows].tolist(),
        sale_ids=[sale["sale_id"] for sale in named],
        dates=[sale["date"] for sale in named],
        names=[sale["address"] or sale["id"] for sale in named],
    )


def _districts(predictor: Predictor, north: float, east: float) -> Districts:
    fields, artifact = predictor.schema.fields, predictor.artifact
    row = np.full((1, len(fields)), np.nan)
    row[0, _coordinates(predictor)] = north, east
    if not artifact.consistency:
        return {}
    near = levels_near(artifact.consistency.districts, row, artifact.market)
    return {fields[p].name: list(map(fields[p].decode, near[p])) for p in near}
