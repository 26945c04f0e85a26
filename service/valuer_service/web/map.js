// A Leaflet map. Without a tile server, the training sales themselves show the lie of the land.
import { call, library, settings } from "./api.js";
import { el, laidOut, quiet } from "./dom.js";

const METRES = { m: 1, ft: 0.3048, km: 1000 };
const SHADES = ["#b9d3dc", "#8fbccb", "#5e9fb5", "#347f99", "#175d75"]; // From cheap to dear.
const PIN = 22; // Pixels across.
const REACH = 10; // A click finds the sales within so many pixels.

const tilesOf = (model) => !model.roles.xy_unit && settings.tiles;
const credit = (model) => tilesOf(model) && settings.attribution && quiet(settings.attribution);

/** A map on which a place is picked. Returns its `element`, and `show`, which takes a row. */
export function placePicker(model, onPick) {
  const box = el("div.map.picker", { role: "group", "aria-label": "Pick the place" });
  const { latitude, longitude } = model.roles;
  const ready = baseMap(model, box, "pin").then((drawn) => {
    const { map, place, scale } = drawn;
    const range = (name) => model.fields.find((field) => field.name === name).range;
    const corner = (end) => ({
      [latitude]: range(latitude)[end],
      [longitude]: range(longitude)[end],
    });
    map.fitBounds([0, 1].map(corner).map(place));
    map.on("click", ({ latlng }) =>
      onPick(...[latlng.lat, latlng.lng].map((value) => Number((value / scale).toFixed(5)))),
    );
    return drawn;
  });
  const show = (row) => ready.then(({ pin }) => pin([[row, ""]]));
  return { element: [box, credit(model)], show };
}

/**
 * The subject's row and its comparables, on a map for the screen and one of a fixed size for paper.
 * `offer` gets the sales under a click, and gives the element to show there, if any.
 */
export function comparablesMap(model, subject, comparables, offer) {
  const label = "The property and its comparables";
  const screen = el("div.map", { role: "group", "aria-label": label });
  const paper = el("div.map.paper", { inert: true });
  const rows = [[subject, ""], ...comparables.map((sale, n) => [sale.fields, `${n + 1}`])];
  const fit = (drawn) => {
    const places = drawn.pin(rows);
    const maxZoom = model.roles.xy_unit ? 0 : 16.5;
    if (places.length) drawn.map.fitBounds(places, { padding: [50, 50], maxZoom });
    return drawn;
  };
  baseMap(model, paper, "paper-pin").then(fit);
  baseMap(model, screen, "pin")
    .then(fit)
    .then(({ map, salesAt }) =>
      map.on("click", ({ latlng }) => {
        const content = offer?.(salesAt(latlng));
        if (content) map.openPopup(content, latlng, { maxHeight: 170, minWidth: 230 });
      }),
    );
  const legend =
    "The pin without a number is the property. The dots are other sales. A pin on a line was moved aside from the line's other end.";
  return [screen, paper, quiet(legend), credit(model)];
}

/** Resolves once a map of the sales of this version is in `box`, and never if that fails. */
async function baseMap(model, box, pinClass) {
  const { latitude, longitude, xy_unit: unit } = model.roles;
  const scale = METRES[unit] ?? 1;
  const place = (row) => [latitude, longitude].map((name) => Number.parseFloat(row[name]) * scale);
  try {
    await Promise.all([library("leaflet.js"), laidOut(box)]);
  } catch {
    box.replaceWith(quiet("The map could not be loaded."));
    return new Promise(() => {});
  }
  const map = L.map(box, {
    preferCanvas: true,
    attributionControl: false,
    scrollWheelZoom: false,
    trackResize: false,
    fadeAnimation: false,
    zoomAnimation: false,
    zoomSnap: 0.25,
    maxZoom: unit ? 2 : 18,
    ...(unit && { crs: L.CRS.Simple, minZoom: -16 }),
  });
  new ResizeObserver(() => box.offsetWidth && map.invalidateSize()).observe(box);
  L.control.scale().addTo(map);
  if (tilesOf(model)) L.tileLayer(tilesOf(model)).addTo(map);
  const salesAt = model.private ? () => [] : drawSales(map, model, scale);
  const pins = L.layerGroup().addTo(map);
  let pinned = [];
  map.on("moveend", () => drawPins(map, pins, pinned, pinClass));

  /** Pin pairs of a row and its text, and return the places of those that have one. */
  function pin(rows) {
    pinned = rows
      .map(([row, text]) => [place(row), text])
      .filter(([point]) => point.every(Number.isFinite));
    map.whenReady(() => drawPins(map, pins, pinned, pinClass));
    return pinned.map(([point]) => point);
  }

  return { map, place, scale, pin, salesAt };
}

/** The nearest free point to `own` that is in view, by choice away from the first pin. */
function freePoint(map, own, taken) {
  const isFree = (point, gap) => taken.every((other) => other.distanceTo(point) >= gap);
  if (isFree(own, 0.7 * PIN)) return own;
  const { min, max } = map.getPixelBounds();
  const view = L.bounds(min.add([PIN / 2, PIN / 2]), max.subtract([PIN / 2, PIN / 2]));
  const away = own.subtract(taken[0]);
  for (let radius = 1.3 * PIN; radius < 8 * PIN; radius += PIN / 2)
    for (const turn of [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6]) {
      const angle = Math.atan2(away.y, away.x) + (turn * Math.PI) / 6;
      const point = own.add([radius * Math.cos(angle), radius * Math.sin(angle)]);
      if (isFree(point, 1.1 * PIN) && view.contains(point)) return point;
    }
  return own;
}

/** A pin that would hide an earlier one is moved aside, on a line from its place. */
function drawPins(map, layer, pinned, pinClass) {
  const taken = [];
  layer.clearLayers();
  for (const [place, text] of pinned) {
    const own = map.project(place);
    const shown = freePoint(map, own, taken);
    const style = { color: "#7d8a8f", weight: 1.5, interactive: false };
    if (shown !== own) L.polyline([place, map.unproject(shown)], style).addTo(layer);
    taken.push(shown);
    const icon = L.divIcon({
      className: text ? pinClass : `${pinClass} subject`,
      html: el("span", {}, text),
      iconSize: [PIN, PIN],
    });
    L.marker(map.unproject(shown), { icon, keyboard: false, interactive: false }).addTo(layer);
  }
}

/** Draw a sample of the sales in view whenever that changes. Returns what finds those at a place. */
function drawSales(map, model, scale) {
  const dots = L.layerGroup().addTo(map);
  let [latest, sales] = [0, []];
  map.on("moveend", async () => {
    const [view, turn] = [map.getBounds().pad(0.1), ++latest];
    const query = {
      south: view.getSouth() / scale,
      north: view.getNorth() / scale,
      west: view.getWest() / scale,
      east: view.getEast() / scale,
      version: model.version,
    };
    const found = await call(`models/${model.name}/map`, { query }).catch(() => null);
    if (!found || turn !== latest) return;
    sales = found.values.map((value, n) => ({
      value,
      sale_id: found.sale_ids[n],
      date: found.dates[n],
      address: found.names[n],
      place: [found.north[n] * scale, found.east[n] * scale],
    }));
    const sorted = found.values.toSorted((a, b) => a - b);
    const cuts = [1, 2, 3, 4].map((fifth) => sorted[Math.floor((fifth * sorted.length) / 5)]);
    dots.clearLayers();
    for (const { value, place } of sales) {
      const style = {
        radius: sales.length > 500 ? 1.8 : 3,
        stroke: false,
        fillOpacity: 0.8,
        interactive: false,
        fillColor: SHADES[cuts.filter((cut) => value > cut).length],
      };
      L.circleMarker(place, style).addTo(dots);
    }
  });
  return (point) => {
    const gap = (sale) => map.project(sale.place).distanceTo(map.project(point));
    return sales.filter((sale) => gap(sale) <= REACH).toSorted((a, b) => gap(a) - gap(b));
  };
}
