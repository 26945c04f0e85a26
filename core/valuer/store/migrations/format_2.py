"""From format 2 to 3: gathers the copies of the sales into one table, and names the blocks.

Each search keeps its stored order of points, which decides ties.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.records import check_keys
from valuer.model.blocks import kriging, own_sales, segments
from valuer.model.market.sales_table import SalesTable
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN
from valuer.model.transform import TargetTransform
from valuer.schemas.manifest import Manifest
from valuer.store.format import SALES, TRANSFORM

Stored = dict[str, Any]

_SEARCH = "coordinates encoding first_code last_query_day weights points rows properties slack"
_REPLACED_KEYS = {
    "features": """names factors encoding spatial_index hedonic comparables search area_search
        kriging past_sales""",
    "spatial_index": "coordinates points rows boxes edges max_neighbour_km",
    "coordinates": "north east km_per_unit",
    "encoding": "operation source partner parameter fill low high tables",
    "search": _SEARCH,
    "area_search": _SEARCH,
    "past_sales": """starts days amounts segments sources keys sums decay_days prior_rows last_day
        own_sale_days own_decay_days""",
    "sales": "raw_features values ids shown selection format1_ranking",
    "selection": "search weights weak_distance properties",
}


def lift_manifest(old: Stored) -> Stored:
    """The manifest with the keys of format 3."""
    signs = dict.fromkeys(old["spec"]["increasing"], 1) | dict.fromkeys(
        old["spec"]["decreasing"], -1
    )
    added = {"yearly_change": 0, "describes": "property", "digits": None}
    fields = [f | added | {"direction": signs.get(f["name"], 0)} for f in old["schema"]["fields"]]
    schema = old["schema"] | {"address": [], "deed": None, "fields": fields}
    schema |= {"located_by_street": False, "strata": None, "point": []}
    schema["target"] = schema["target"] | {"unit_column": None}
    spec = old["spec"] | {"address": [], "strata": None, "vertical_equity": False, "keep": {}}
    return old | {"schema": schema, "spec": spec, "kinds": {}, "properties": 0, "update": None}


def lift_artifact(old: Stored, manifest: Manifest) -> Stored:
    """The artifact with the keys of format 3."""
    _check_replaced_keys(old, "artifact")
    features, sales = old["estimator"]["features"], old.pop("sales")
    market, selection = _market(old["estimator"], sales, manifest), sales and sales["selection"]
    blocks = _blocks(features, _by_property(market["points"], market["sales"]["properties"]))
    old["estimator"]["features"] = {"blocks": list(blocks), "market": market, "completion": None}
    if intervals := old["intervals"]:  # The trend followed the columns and the hedonic estimate.
        trend = len(intervals["difficulty"]["column_means"]) + 1
        intervals["difficulty"]["sources"] = np.r_[intervals["difficulty"]["sources"], trend, -1]
        intervals["weights"] = np.r_[intervals["weights"], 0.0]
        intervals |= {"strata_position": -1, "kind_scales": np.ones(1), "max_difficulty": math.inf}
        no_pairs = {"pairs": np.zeros((0, 2), np.int64), "by_pair": np.zeros((1, 0))}
        intervals["blanks"] = {
            "by_field": intervals.pop("imputation_error")[None],
            "street": np.zeros(1),
            **no_pairs,
        }
    return old | {
        "properties": old["properties"]
        and old["properties"] | {"home_fields": np.zeros(0, np.int64)},
        "register": None,
        "consistency": old["consistency"]
        and old["consistency"] | {"districts": np.zeros((0, 2), np.int64)},
        "typical": None,
        "price_index": old["price_index"] and old["price_index"] | {"moves": None},
        "selection": selection
        and {key: selection[key] for key in ("weights", "weak_distance")} | {"size_position": -1},
        "format1_ranking": sales and sales["format1_ranking"],
    }


def _check_replaced_keys(stored: Stored, path: str) -> None:
    for key, part in stored.items():
        if isinstance(part, dict) and key != "shown":
            if key in _REPLACED_KEYS:
                check_keys(part, _REPLACED_KEYS[key].split(), f"{path}.{key}")
            _check_replaced_keys(part, f"{path}.{key}")


def _search(old: Stored | None) -> Stored | None:
    if not old:
        return None
    return {key: old[key] for key in ("weights", "slack")} | {"order": old["rows"], "kind_axis": -1}


def _by_property(points: Floats, properties: Ints) -> Ints:
    """The rows in the order of `past_sales`."""
    return np.lexsort((points[:, DATE_AXIS], properties))


def _blocks(old: Stored, by_property: Ints) -> Iterator[tuple[str, Stored]]:
    """Takes the copies of sales out of `old`. Its features were in the order of these blocks."""
    encoding = old["encoding"] | {"imputation": None, "year_shift": None}
    blocks = [("columns", len(encoding["source"]), {"encoding": encoding})]
    if stored := old["hedonic"]:
        stored |= {"bases": np.array([stored.pop("base")]), "heights": stored["heights"][None]}
        blocks.append(("hedonic", 2, stored | {"strata_position": -1}))
    if stored := old["comparables"]:
        del stored["records"], stored["similarity_features"]
        stored |= {"search": _search(old["area_search"]), "least_slope": -math.inf}
        blocks.append(("rings", len(stored["fill"]), stored))
    if stored := old["kriging"]:
        del stored["records"]
        blocks.append(("kriging", len(kriging.NAMES), stored))
    if past := old["past_sales"]:
        kept = {key: past[key] for key in ("sources", "decay_days", "prior_rows")}
        kept["errors"] = past["amounts"][np.argsort(by_property), 2]
        blocks.append(("segments", len(past["sources"]) * len(segments.SERIES), kept))
        ages = {"least_age": past["own_sale_days"], "decay_days": past["own_decay_days"]}
        blocks.append(("own_sales", len(own_sales.NAMES) * math.isfinite(ages["least_age"]), ages))
    end = 0
    for tag, width, stored in (block for block in blocks if block[1]):
        span, end = slice(end, end + width), end + width
        yield tag, stored | {"names": old["names"][span], "factors": old["factors"][span]}


def _market(estimator: Stored, sales: Stored | None, manifest: Manifest) -> Stored:
    old, selection = estimator["features"], sales and sales["selection"]
    search, index = old["search"] or (selection and selection["search"]), old["spatial_index"]
    # A manifest of format 1 does not count the earlier sales of the properties that it tested on.
    placed = int(index["rows"].max()) + 1 if index else 0
    count = len(sales["values"]) if sales else max(manifest.rows, placed)
    comparables, records, properties = old["comparables"], np.zeros((count, 2)), np.arange(count)
    if search:
        embedding = {key: search[key] for key in ("coordinates", "encoding", "first_code")}
        points, properties = (
            search[key][np.argsort(search["rows"])] for key in ("points", "properties")
        )
        embedding["lead_days"] = float(search["last_query_day"] - points[:, DATE_AXIS].max())
    else:  # The points have only a place and, in format 1, the columns that judged likeness.
        similar = comparables["similarity_features"] if comparables else np.zeros(0, np.int64)
        encoding = {k: v if k == "tables" else v[similar] for k, v in old["encoding"].items()}
        embedding = {"coordinates": index and index["coordinates"], "encoding": encoding}
        embedding |= {"first_code": FIRST_COLUMN + len(similar), "lead_days": 0.0}
        points = np.zeros((count, FIRST_COLUMN + len(similar)))
        if index:
            points[index["rows"], :DATE_AXIS] = index["points"]
        if comparables:
            records[index["rows"]], scaled = np.split(comparables["records"], [2], axis=1)
            points[index["rows"], FIRST_COLUMN:] = scaled / comparables["similarity_scales"]
    embedding["encoding"] = embedding["encoding"] | {"imputation": None, "year_shift": None}
    if old["kriging"]:
        records[old["search"]["rows"]] = old["kriging"]["records"]
    table = _table(sales, manifest, old["past_sales"], _by_property(points, properties))
    in_logs = (manifest.schema_.target.above or 0) > 0 and bool((table.prices > 0).all())
    return {
        "sales": SALES.dump(table) | {"properties": properties},
        "embedding": embedding | {"reads_streets": False},
        "points": points,
        "transform": TRANSFORM.dump(TargetTransform("log")) if in_logs else estimator["transform"],
        "records": records,
        "search": _search(search),
        "spatial_index": index and {k: index[k] for k in ("rows", "edges", "max_neighbour_km")},
    }


def _table(
    sales: Stored | None, manifest: Manifest, past: Stored | None, order: Ints
) -> SalesTable:
    schema = manifest.schema_
    if sales:
        table = SalesTable.of(schema, sales["raw_features"], sales["values"], sales["ids"])
        return replace(table, shown=sales["shown"])
    # Of a private model's fields, only those of its segments are known: from each sale's keys.
    blanks = np.full((len(order), len(schema.fields)), np.nan)
    sources = [s for s in (past["sources"].tolist() if past else ()) if s != segments.WHOLE_MARKET]
    for slot, source in enumerate(sources):
        assert past
        levels = past["segments"][:, slot] // segments.DAY_SPAN % segments.LEVEL_SPAN
        blanks[order, source] = np.where(levels, levels - 2, np.nan)
    return SalesTable.of(schema, blanks, np.zeros(len(order))).redacted(sources)
