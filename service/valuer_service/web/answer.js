// One answer as a document: the value, its reasons, its comparables and its history.
import { call } from "./api.js";
import { barChart, lineChart } from "./charts.js";
import { card, el, figures, fill, notice, quiet, sentences, table } from "./dom.js";
import {
  amount,
  day,
  factorTitle,
  fieldValue,
  inPlainWords,
  month,
  percent,
  signed,
  title,
} from "./format.js";
import { salesMap } from "./map.js";

const REASONS = 7;

/** `change` is a sentence about the last edit. */
export function answerView(model, row, result, { time = new Date().toISOString(), change } = {}) {
  return [
    el(
      "section.card",
      {},
      result.subject && heading(result.subject),
      result.probabilities ? classification(result) : valuation(model, result),
      change && notice("info", change),
      result.warnings.map(({ message }) => notice("warning", inPlainWords(message, model))),
      record(result, time),
    ),
    subject(model, row, result.subject),
    el(
      "div.pair",
      {},
      result.explanation && reasons(model, result.explanation),
      overTime(model, result),
    ),
    result.comparables?.length > 0 && comparables(model, row, result),
    result.history?.length > 0 && history(model, result.history),
  ];
}

/** Which known property this is, and where its details come from. */
function heading({ id, address, matched_by: by, record_date: date, from_record: filled, used }) {
  const remarks = [
    address && id && id !== address && `Identifier ${id}.`,
    by === "place" && "Recognised by its place and details.",
    filled.length > 0 && `Details as on record${date ? ` at its sale on ${day(date)}` : ""}.`,
  ];
  const name = address ?? (id ? `Property ${id}` : "A known property");
  return used && el("div", {}, el("h2", {}, name), quiet(remarks.filter(Boolean).join(" ")));
}

function valuation({ target }, { prediction, interval, confidence, as_of: asOf, subject }) {
  return [
    el(
      "div.row.spread",
      {},
      el(
        "div",
        {},
        el("h2.quiet", {}, `Estimated ${title(target).toLowerCase()}`, asOf && ` on ${day(asOf)}`),
        el("p.value", {}, amount(prediction, target)),
      ),
      confidence &&
        el(`span.badge.${confidence.grade}`, {}, `${title({ name: confidence.grade })} confidence`),
    ),
    figures([
      interval && [
        `${percent(interval.level)} range`,
        `${amount(interval.low, target)} to ${amount(interval.high, target)}`,
      ],
      confidence && ["Chance of being within 10%", percent(confidence.score)],
      confidence && ["Typical error", `±${percent(confidence.fsd)}`],
      subject?.differs.length > 0 &&
        subject.value_as_recorded != null && [
          "Value as recorded",
          amount(subject.value_as_recorded, target),
        ],
    ]),
  ];
}

function classification({ prediction, probabilities, positive, threshold }) {
  const rows = Object.entries(probabilities).map(([label, share]) => [
    label,
    el("progress", { value: share, "aria-label": label }),
    percent(share, 1),
  ]);
  return [
    el("div", {}, el("h2.quiet", {}, "Predicted class"), el("p.value", {}, prediction)),
    table("Probabilities", ["Class", "Likelihood", "Probability"], rows),
    quiet(
      positive
        ? `The answer is “${positive}” from a probability of ${percent(threshold)}, the threshold.`
        : "The likeliest class is the answer.",
    ),
  ];
}

function record({ model, valuation_id: id }, time) {
  return el(
    "div.row.spread",
    {},
    quiet(
      `Answered on ${day(time)} by ${model.name}, version ${model.version}.`,
      id && [" Valuation ", el("a", { href: `#/valuations/${id}` }, id), "."],
    ),
    el("button", { type: "button", onclick: () => print() }, "Print"),
  );
}

function subject(model, row, known) {
  const { id, date } = model.roles;
  const fields = model.fields.filter(({ name }) => name !== date);
  const pairs = fields.map((field) => {
    const changed = known?.differs.find((each) => each.field === field.name);
    const was = changed && el("small", {}, ` (on record: ${fieldValue(changed.recorded, field)})`);
    return [title(field), [`${fieldValue(row[field.name], field)} ${field.unit ?? ""}`, was]];
  });
  const section = card(
    "The property",
    figures([row[id] != null && ["Identifier", `${row[id]}`], ...pairs]),
  );
  section.classList.add("subject-details");
  return section;
}

function reasons(model, { base, unit, label, contributions }) {
  const largest = contributions.slice(0, REASONS);
  const format = (value) =>
    unit === "target" ? signed(value, model.target, "compact") : value.toFixed(1);
  const start =
    unit === "target"
      ? `Each moves the estimate from a typical ${amount(base, model.target)}.`
      : `Bars to the right make “${label}” likelier.`;
  return card(
    "Reasons",
    quiet(start),
    barChart(
      "The largest reasons, which are listed below",
      largest.map((part) => [factorTitle(part.factor, model), part.amount]),
      format,
    ),
    sentences(largest.slice(0, 4).map((part) => part.text)),
  );
}

/** The estimate, moved back along the price index. */
function overTime(model, { prediction, as_of: asOf, history: sales }) {
  if (!asOf || model.kind !== "regression" || model.target.sign !== "positive") return null;
  const section = card("Value over time");
  call(`models/${model.name}/index`).then(
    ({ points }) => {
      const at = (date) =>
        Math.max(
          points.findLastIndex((point) => point.date <= date),
          0,
        );
      const values = points.map(({ value }) => (prediction * value) / points[at(asOf)].value);
      const marks = points.map(
        (_, n) => sales?.find((sale) => sale.date && at(sale.date) === n)?.value ?? null,
      );
      const format = (value) => amount(value, model.target);
      const summary = `From ${format(values[0])} in ${month(points[0].date)} to ${format(values.at(-1))} in ${month(points.at(-1).date)}.`;
      fill(
        section,
        section.firstChild,
        quiet("The estimate, moved along the market's price index."),
        lineChart(
          summary,
          points.map(({ date }) => month(date)),
          values,
          format,
          marks,
        ),
        sentences([summary, sales?.length && "The dots are its own sales."].filter(Boolean)),
      );
    },
    () => section.remove(),
  );
  return section;
}

const wrapped = (address) => el("span.address", {}, address ?? "–");

function comparables(model, row, { comparables: sales, indicated_value: indicated, subject }) {
  const { target, roles } = model;
  const line = (name, own, of) => [name, own, ...sales.map(of)];
  const known = subject?.used ? subject : null;
  const adjustment = (sale, factor) =>
    sale.adjustments?.find((each) => each.factor === factor)?.amount;
  const shown = (value) => (value ? signed(value, target) : "–");
  const fields = model.fields.filter(
    ({ name }) => ![roles.latitude, roles.longitude, roles.date, ...model.address].includes(name),
  );
  const factors = [
    ...new Set(sales.flatMap((sale) => sale.adjustments ?? []).map(({ factor }) => factor)),
  ];
  const differing = fields.filter((field) =>
    sales.some((sale) => `${sale.fields[field.name]}` !== `${row[field.name]}`),
  );
  const rows = [
    sales.some((sale) => sale.address) &&
      line("Address", wrapped(known?.address), (sale) => wrapped(sale.address)),
    sales.some((sale) => sale.id && !model.address.includes(roles.id)) &&
      line("Identifier", `${known?.id ?? row[roles.id] ?? "–"}`, (sale) => sale.id),
    roles.date && line("Sold", "", (sale) => day(sale.date)),
    roles.latitude &&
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
    indicated != null &&
      line("Adjusted value", "", (sale) => amount(sale.adjusted_value, target, 4)),
    sales[0].weight != null && line("Weight", "", (sale) => percent(sale.weight)),
    sales[0].model_weight != null &&
      line("Weight in the model", "", (sale) => percent(sale.model_weight)),
  ];
  const map = roles.latitude && salesMap(model, "The property and its comparables");
  if (map) map.show(row, sales);
  return card(
    "Comparable sales",
    indicated != null &&
      quiet(
        `Adjusted for their differences and weighted, they indicate ${amount(indicated, target)}.`,
      ),
    map?.element,
    table(
      "Adjustment grid",
      ["Item", "This one", ...sales.map((_, n) => `Sale ${n + 1}`)],
      rows.filter(Boolean),
      [title(target), "Adjusted value"],
    ),
  );
}

function history({ target }, sales) {
  const addressed = sales.some((sale) => sale.address);
  const rows = sales.map((sale) => [
    day(sale.date),
    ...(addressed ? [sale.address ?? "–"] : []),
    amount(sale.value, target, 7),
    amount(sale.indexed_value, target),
    sale.used ? "Yes" : "No",
  ]);
  return card(
    "Its own sales",
    table(
      "Its own sales",
      [
        "Sold",
        ...(addressed ? ["Address"] : []),
        "Price",
        "At the valuation date",
        "Used in the estimate",
      ],
      rows,
    ),
  );
}
