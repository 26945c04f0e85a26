// An answer's two charts: its reasons, and its value over time.
import { call } from "./api.js";
import { barChart, lineChart } from "./charts.js";
import { card, fill, quiet, sentences } from "./dom.js";
import { amount, factorTitle, month, signed } from "./format.js";

const REASONS = 7;

export function reasons(model, { base, unit, label, contributions }) {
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
export function overTime(model, { prediction, as_of: asOf, history: sales, model: { version } }) {
  if (!asOf || model.gone || model.kind !== "regression" || model.target.sign !== "positive")
    return null;
  const section = card("Value over time");
  call(`models/${model.name}/index`, { query: { version } }).then(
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
