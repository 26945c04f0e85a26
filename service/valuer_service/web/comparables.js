// An answer's comparable sales: the map, the adjustment grid, and what was chosen by hand.
import { button, el, fill, notice, quiet, table } from "./dom.js";
import {
  amount,
  day,
  factorTitle,
  fieldValue,
  inPlainWords,
  percent,
  signed,
  title,
} from "./format.js";
import { comparablesMap } from "./map.js";
import { isSearchable, searchBox } from "./search.js";

const MAX_GRID_SALES = 7; // So many fit across a printed page. More take another grid.
const MAX_OFFERED = 12;

/** `choose` gets the ids that are to be `excluded` and `included`, and resolves to any error. */
export function comparablesCard(model, row, result, choose) {
  const { comparables: sales, indicated_value: indicated, selection } = result;
  const status = el("div.status");
  const { excluded = [], included = [] } = selection ?? {};

  /** Put a sale in the list `excluded` or `included`, or in neither. */
  async function move(id, list) {
    const lists = Object.entries({ excluded, included }).map(([name, ids]) => [
      name,
      [...ids.filter((other) => other !== id), ...(name === list ? [id] : [])],
    ]);
    const error = await choose(Object.fromEntries(lists));
    if (error) refuse(inPlainWords(error.message, model).replace(`"${id}" `, ""));
  }

  function refuse(message) {
    fill(status, notice("error", message)).scrollIntoView({ block: "nearest" });
  }

  function offer(near) {
    const shown = [...sales, ...(result.history ?? [])].map((sale) => sale.sale_id);
    const items = near
      .filter((sale) => !shown.includes(sale.sale_id) && !(sale.date > result.as_of))
      .slice(0, MAX_OFFERED)
      .map((sale) => {
        const text = described(model, result.probabilities ? { ...sale, value: null } : sale);
        const add = button("Add", () => move(sale.sale_id, "included"), {
          "aria-label": `Add ${text}`,
        });
        return el("li", {}, el("span", {}, text), add);
      });
    return items.length
      ? el("ul.choices", {}, items)
      : quiet("No other sale up to the valuation date is here.");
  }

  const add = (_, { last_sale: sale }) =>
    sale ? move(sale.sale_id, "included") : refuse("That property has no sale on record.");
  const strike = choose && ((id) => move(id, included.includes(id) ? null : "excluded"));
  const perGrid = Math.ceil(sales.length / Math.ceil(sales.length / MAX_GRID_SALES));
  const firsts = sales.map((_, n) => n).filter((n) => n % perGrid === 0);
  return el(
    "section.card.comparables",
    { tabindex: -1, "aria-label": "Comparable sales" },
    el(
      "div.stack.together",
      {},
      el("h2", {}, "Comparable sales"),
      !sales.length && quiet("None was found."),
      indicated != null &&
        quiet(
          `Adjusted for their differences and weighted, they indicate ${amount(indicated, model.target)}.`,
        ),
      selection && byHand(model, selection, choose && ((id) => move(id, null))),
      model.roles.latitude && comparablesMap(model, row, sales, choose && offer),
    ),
    choose && adder(model, add),
    status,
    firsts.map((first) =>
      grid(model, row, result, sales.slice(first, first + perGrid), first, strike),
    ),
  );
}

function described({ target }, { address, id, date, value }) {
  const sold = [date && `sold ${day(date)}`, value != null && `for ${amount(value, target, 7)}`];
  return [address ?? id ?? "A sale", sold.filter(Boolean).join(" ")].filter(Boolean).join(", ");
}

function byHand(model, { excluded, sales }, undo) {
  const items = sales.map((sale) => {
    const text = `${excluded.includes(sale.sale_id) ? "Struck out" : "Added"}: ${described(model, sale)}`;
    const action =
      undo && button("Undo", () => undo(sale.sale_id), { "aria-label": `Undo ${text}` });
    return el("li", {}, el("span", {}, text), action);
  });
  return el(
    "div.notice",
    {},
    el("p", {}, el("b", {}, "Chosen by hand."), " This changes the grid, and never the estimate."),
    el("ul.choices", {}, items),
  );
}

/** The ways to add a sale. The search box appears when it is asked for. */
function adder(model, add) {
  const box = el("div.row.adder");
  const showSearch = () => {
    const { element, input } = searchBox([model], add, "Add", "a property's latest sale");
    box.replaceWith(element);
    input.focus();
  };
  return fill(
    box,
    isSearchable(model) && button("Search for a sale to add", showSearch),
    model.roles.latitude && quiet("Click a dot on the map to add its sale."),
  );
}

const wrapped = (address) => el("span.address", {}, address ?? "–");

/** The grid of some of an answer's comparables, of which the first has the index `first`. */
function grid(model, row, result, sales, first, strike) {
  const { indicated_value: indicated, subject, selection } = result;
  const { target, roles } = model;
  const line = (name, own, of) => [name, own, ...sales.map(of)];
  const known = subject?.used ? subject : null;
  const adjustment = (sale, factor) =>
    sale.adjustments?.find((each) => each.factor === factor)?.amount;
  const rounded = (value) => (sales[0].value >= 1000 ? Math.round(value) : value);
  const shown = (value) => (rounded(value) ? signed(rounded(value), target) : "–");
  const fields = model.fields.filter(
    ({ name }) => ![roles.latitude, roles.longitude, roles.date, ...model.address].includes(name),
  );
  const factors = [
    ...new Set(sales.flatMap((sale) => sale.adjustments ?? []).map(({ factor }) => factor)),
  ];
  const differing = fields.filter((field) =>
    sales.some((sale) => `${sale.fields[field.name]}` !== `${row[field.name]}`),
  );
  const share = ({ adjustments, value }, of) =>
    value > 0 ? adjustments.reduce((sum, each) => sum + of(each.amount), 0) / value : null;
  const isAdded = (sale) => selection?.included.includes(sale.sale_id);
  const rows = [
    sales.some(isAdded) && line("Chosen", "", (sale) => (isAdded(sale) ? "By hand" : "–")),
    sales.some((sale) => sale.address) &&
      line(
        "Address",
        wrapped(known?.address ?? model.address.map((name) => row[name]).join(" ")),
        (sale) => wrapped(sale.address),
      ),
    sales.some((sale) => sale.id && !model.address.includes(roles.id)) &&
      line("Identifier", `${known?.id ?? row[roles.id] ?? "–"}`, (sale) => sale.id),
    sales.some((sale) => sale.date) && line("Sold", "", (sale) => day(sale.date)),
    sales.some((sale) => sale.distance_km != null) &&
      line("Distance", "", (sale) =>
        sale.distance_km == null ? "–" : `${sale.distance_km.toFixed(2)} km`,
      ),
    line(title(target), "", (sale) => amount(sale.value, target, 7)),
    ...factors
      .filter((factor) => !differing.some(({ name }) => name === factor))
      .map((factor) =>
        line(factorTitle(factor, model), "", (sale) => shown(adjustment(sale, factor))),
      ),
    ...differing
      .toSorted((a, b) => b.importance - a.importance)
      .map((field) =>
        line(title(field), el("small", {}, fieldValue(row[field.name], field)), (sale) => [
          el("small", {}, fieldValue(sale.fields[field.name], field)),
          factors.includes(field.name) && shown(adjustment(sale, field.name)),
          field.factor && el("small", {}, `in ${factorTitle(field.factor, model)}`),
        ]),
      ),
    indicated != null && line("Net adjustment", "", (sale) => percent(share(sale, (each) => each))),
    indicated != null && line("Gross adjustment", "", (sale) => percent(share(sale, Math.abs))),
    indicated != null &&
      line("Adjusted value", "", (sale) => amount(sale.adjusted_value, target, 4)),
    sales[0].weight != null && line("Weight", "", (sale) => percent(sale.weight)),
    sales[0].model_weight != null &&
      line("Weight in the model", "", (sale) => percent(sale.model_weight)),
  ];
  const header = sales.map(({ sale_id: id }, n) => {
    const name = `Sale ${first + n + 1}`;
    const about = { "aria-label": `Strike out ${name.toLowerCase()}` };
    return [name, strike && button("Strike out", () => strike(id), about)];
  });
  const label = first ? `Adjustment grid, from sale ${first + 1}` : "Adjustment grid";
  const totals = [title(target), "Adjusted value"];
  const element = table(label, ["Item", "This one", ...header], rows.filter(Boolean), totals);
  element.classList.add("grid");
  return element;
}
