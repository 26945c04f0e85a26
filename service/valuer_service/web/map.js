// A Leaflet map. Without a tile server, the training sales themselves show the lie of the land.
import { call, library, settings } from "./api.js";
import { el, quiet } from "./dom.js";

const METRES = { m: 1, ft: 0.3048, km: 1000 };
const SHADES = ["#b9d3dc", "#8fbccb", "#5e9fb5", "#347f99", "#175d75"]; // From cheap to dear.

/** Returns the map's element, and `show`, which takes the subject's row and the comparables. */
export function salesMap(model, label, onPick) {
  const box = el(onPick ? "div.map.picker" : "div.map", { role: "group", "aria-label": label });
  const { latitude, longitude, xy_unit: unit } = model.roles;
  const scale = METRES[unit] ?? 1;
  const place = (row) => [row[latitude] * scale, row[longitude] * scale];
  const located = (row) =>
    [latitude, longitude].every((name) => Number.isFinite(Number.parseFloat(row[name])));
  const tiles = !unit && settings.tiles;
  const ready = library("leaflet.js").then(() => {
    const map = L.map(box, {
      preferCanvas: true,
      attributionControl: false,
      scrollWheelZoom: false,
      zoomAnimation: false,
      zoomSnap: 0.25,
      maxZoom: unit ? 2 : 18,
      ...(unit && { crs: L.CRS.Simple, minZoom: -16 }),
    });
    L.control.scale().addTo(map);
    if (tiles) L.tileLayer(tiles).addTo(map);
    if (!model.private) drawSales(map, model, scale);
    const [north, east] = [latitude, longitude].map(
      (name) => model.fields.find((field) => field.name === name).range,
    );
    if (onPick) {
      map.fitBounds([0, 1].map((end) => [north[end] * scale, east[end] * scale]));
      map.on("click", ({ latlng }) =>
        onPick(...[latlng.lat, latlng.lng].map((value) => Number((value / scale).toFixed(5)))),
      );
    }
    return { map, pins: L.layerGroup().addTo(map) };
  });

  async function show(subject, comparables = []) {
    const { map, pins } = await ready;
    const rows = [...comparables.map((sale, n) => [sale.fields, `${n + 1}`]), [subject, ""]].filter(
      ([row]) => located(row),
    );
    pins.clearLayers();
    for (const [row, text] of rows) {
      const icon = L.divIcon({
        className: text ? "pin" : "pin subject",
        html: el("span", {}, text),
        iconSize: [22, 22],
      });
      L.marker(place(row), { icon, keyboard: false, interactive: false }).addTo(pins);
    }
    if (!onPick && rows.length)
      map.fitBounds(
        rows.map(([row]) => place(row)),
        { padding: [36, 36], maxZoom: unit ? 0 : 16.5 },
      );
  }

  ready.catch(() => box.replaceWith(quiet("The map could not be loaded.")));
  const credit = tiles && settings.attribution && quiet(settings.attribution);
  return { element: [box, credit], show: (...rows) => show(...rows).catch(() => {}) };
}

/** Draw a sample of the sales in view, each time that the view changes. */
function drawSales(map, model, scale) {
  const dots = L.layerGroup().addTo(map);
  let latest = 0;
  map.on("moveend", async () => {
    const [view, turn] = [map.getBounds().pad(0.1), ++latest];
    const edges = {
      south: view.getSouth(),
      north: view.getNorth(),
      west: view.getWest(),
      east: view.getEast(),
    };
    const query = Object.fromEntries(
      Object.entries(edges).map(([edge, value]) => [edge, value / scale]),
    );
    const sales = await call(`models/${model.name}/map`, { query }).catch(() => null);
    if (!sales || turn !== latest) return;
    const sorted = sales.values.toSorted((a, b) => a - b);
    const cuts = [1, 2, 3, 4].map((fifth) => sorted[Math.floor((fifth * sorted.length) / 5)]);
    dots.clearLayers();
    sales.values.forEach((value, n) => {
      const style = {
        radius: sales.values.length > 500 ? 1.8 : 3,
        stroke: false,
        fillOpacity: 0.8,
        interactive: false,
        fillColor: SHADES[cuts.filter((cut) => value > cut).length],
      };
      L.circleMarker([sales.north[n] * scale, sales.east[n] * scale], style).addTo(dots);
    });
  });
}
