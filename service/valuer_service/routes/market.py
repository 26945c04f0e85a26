"""A model's market: the price index, sales for a map, and the properties that it knows."""

from typing import Annotated, Any

import numpy as np
import pydantic
from fastapi import FastAPI, Query
from pydantic import BaseModel

from valuer.base.text import quote
from valuer.errors import UnknownModelError
from valuer.inference.predictor import Predictor
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import MAX_NUMBER
from valuer.schemas.options import Search
from valuer.schemas.results import PriceIndex, Properties
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.routes.models import Name
from valuer_service.state import AppState

MAX_MAP_SALES = 5_000


class MapSales(BaseModel):
    """Some of the `total` sales within the bounds, as three lists of one length."""

    total: int
    north: list[float]
    east: list[float]
    values: list[float]


class Bounds(BaseModel):
    south: float = -MAX_NUMBER
    north: float = MAX_NUMBER
    west: float = -MAX_NUMBER
    east: float = MAX_NUMBER
    limit: Annotated[int, pydantic.Field(ge=1, le=MAX_MAP_SALES)] = 2_000


class KnownProperty(BaseModel):
    """A property's latest sale in training."""

    id: str | None
    value: float | str
    date: str | None
    fields: dict[str, float | str | None]


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add a model's index, map and property routes."""
    listed: dict[str, Any] = {"tags": ["Market"], "responses": documented(Failure, 404, 503)}
    queried: dict[str, Any] = listed | {"responses": listed["responses"] | documented(Refusal, 422)}

    @app.get("/models/{name}/index", **queried)
    def price_index(
        name: Name, by: Annotated[str | None, Query(max_length=200)] = None
    ) -> PriceIndex:
        """The price of a property of constant quality, from 100. `by` names the field of the kinds
        of property, or of a district, and adds an index for each."""
        return state.registry.get(name).index(by)

    @app.get("/models/{name}/map", **queried)
    def map_sales(name: Name, bounds: Annotated[Bounds, Query()]) -> MapSales:
        """An even sample of the training sales in an area, in the model's own coordinates."""
        return _map_sales(state.registry.get(name), bounds)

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


def _map_sales(predictor: Predictor, bounds: Bounds) -> MapSales:
    if not (place := predictor.schema.coordinates):
        raise UnknownModelError(f"{predictor.name} was trained without coordinates.")
    sales = _sales(predictor)
    north, east = sales.raw_features.T[list(place)]
    inside = sales.usable & (bounds.south <= north) & (north <= bounds.north)
    inside &= (bounds.west <= east) & (east <= bounds.east)
    rows = np.flatnonzero(inside)[:: -(-int(inside.sum()) // bounds.limit) or 1]
    return MapSales(
        total=int(inside.sum()),
        north=north[rows].tolist(),
        east=east[rows].tolist(),
        values=sales.prices[rows].tolist(),
    )
