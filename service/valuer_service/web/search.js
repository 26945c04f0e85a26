// The box that finds a known property as its address or identifier is typed.
import { call } from "./api.js";
import { el, fill, labelled, say } from "./dom.js";
import { amount, day } from "./format.js";

const SHOWN = 8;
const PAUSE_MS = 120; // Typing must rest this long before the service is asked.

/** Whether a model can find a property by what names it. */
export const isSearchable = (model) =>
  !model.private && Boolean(model.roles.id || model.address.length);

/** The address of the page that values a property, or without one of the empty page. */
export const propertyLink = (model, property) =>
  `#/models/${model.name}${property ? `//${encodeURIComponent(property.id ?? property.address)}` : ""}`;

/** A model's properties that are most like a text. An older model knows only whole identifiers. */
export async function findProperties(model, q) {
  if (model.properties > 0)
    return (await call(`models/${model.name}/properties`, { query: { q, limit: SHOWN } })).items;
  try {
    const { fields, ...sale } = await call(`models/${model.name}/property`, { query: { id: q } });
    return [{ id: sale.id, fields, last_sale: sale, exact: true }];
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

/** How many typed words a property has, to choose among the best that several models found. */
function likeness(q, property) {
  if (!property || property.exact) return property ? Infinity : -1;
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const its = words(`${property.id ?? ""} ${property.address ?? ""}`);
  return words(q).filter((typed) => its.some((word) => word.startsWith(typed))).length;
}

let boxCount = 0;

/** An ARIA combobox over some models. `onChoose` gets a model and one of its properties. */
export function searchBox(models, onChoose, action = "Find", what = "a property") {
  const list = el("ul.options", {
    id: `properties-${++boxCount}`,
    role: "listbox",
    "aria-label": "Properties",
  });
  const input = el("input", {
    type: "search",
    role: "combobox",
    autocomplete: "off",
    maxlength: 200,
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    oninput: typed,
    onkeydown: pressed,
    onblur: () => offer([]),
  });
  let [offered, active, turn, timer] = [[], -1, 0, null];

  function offer(matches) {
    [offered, active] = [matches, -1];
    fill(list, matches.map(option)).hidden = !matches.length;
    input.setAttribute("aria-expanded", matches.length > 0);
    input.removeAttribute("aria-activedescendant");
  }

  function option({ model, property }, n) {
    const { id, address, last_sale: sale, building } = property;
    const remarks = [
      models.length > 1 && model.name,
      address && id !== address && id,
      sale &&
        `sold ${sale.date ? `${day(sale.date)} ` : ""}for ${amount(sale.value, model.target, 7)}`,
      building && "several homes",
    ];
    return el(
      "li",
      {
        id: `${list.id}-${n}`,
        role: "option",
        onmousedown: (event) => event.preventDefault(), // The box keeps the focus.
        onclick: () => choose(offered[n]),
      },
      address ?? id,
      el("small", {}, remarks.filter(Boolean).join(" · ")),
    );
  }

  function choose({ model, property }) {
    stop();
    input.value = property.address ?? property.id;
    onChoose(model, property);
  }

  function stop() {
    turn++;
    clearTimeout(timer);
    offer([]);
    say(input);
  }

  /** With `takeExact`, a property that has just this name is chosen. A near one is only offered. */
  async function search(takeExact) {
    const [q, own] = [input.value.trim(), ++turn];
    const asked = models.filter((model) => takeExact || model.properties > 0);
    if (!q) return say(input, takeExact ? "Type something to look for." : "");
    try {
      const lists = await Promise.all(asked.map((model) => findProperties(model, q)));
      if (own !== turn) return;
      const best = Math.max(...lists.map(([first]) => likeness(q, first)));
      const matches = lists
        .map((items) => (likeness(q, items[0]) === best ? items : []))
        .flatMap((items, n) => items.map((property, rank) => ({ model: asked[n], property, rank })))
        .toSorted((a, b) => b.property.exact - a.property.exact || a.rank - b.rank);
      const exact = matches.filter(({ property }) => property.exact);
      if (takeExact && exact.length === 1) return choose(exact[0]);
      offer(matches.slice(0, SHOWN));
      say(input, matches.length || !asked.length ? "" : "No known property is like that.", false);
      if (takeExact) input.focus();
    } catch (error) {
      if (own === turn) say(input, error.message);
    }
  }

  function typed() {
    stop();
    timer = setTimeout(() => search(false), PAUSE_MS);
  }

  function pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") stop();
    if (!step || !offered.length) return;
    event.preventDefault();
    active = (Math.max(active, step < 0 ? 0 : -1) + step + offered.length) % offered.length;
    for (const [n, item] of [...list.children].entries())
      item.setAttribute("aria-selected", n === active);
    input.setAttribute("aria-activedescendant", list.children[active].id);
  }

  function submit(event) {
    event.preventDefault();
    clearTimeout(timer);
    if (active >= 0) choose(offered[active]);
    else search(true);
  }

  const kinds = [
    models.some((model) => model.address.length) && "address",
    models.some(({ roles, address }) => roles.id && !address.includes(roles.id)) && "identifier",
  ];
  const label = `${action} ${what} by its ${kinds.filter(Boolean).join(" or ")}`;
  const field = labelled(label, input, el("button.primary", {}, action), list);
  offer([]);
  const show = (text) => {
    stop();
    input.value = text;
  };
  return {
    element: el(
      "form.card.finder",
      { role: "search", "aria-label": action, onsubmit: submit },
      field,
    ),
    input,
    show,
  };
}

/** The log knows a property by its identifier, so an address is looked up first. */
export async function identifierOf(model, text) {
  if (!(text && isSearchable(model) && model.address.length)) return text;
  const known = (await findProperties(model, text)).find(({ exact }) => exact);
  return known?.id ?? known?.address ?? text;
}
