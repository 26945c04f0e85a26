// A model's health: its index, its accuracy on closed sales, its drift, its versions and its sales.
import { call, may, settings } from "./api.js";
import { LINE_COLOURS, lineChart, linesChart } from "./charts.js";
import { closedSales } from "./closed-sales.js";
import { card, el, figures, notice, quiet, table } from "./dom.js";
import { count, localDay, month, percent, title } from "./format.js";
import { loaded } from "./loaded.js";
import { DECISIONS } from "./reviews.js";

const MIN_CHARTED_SALES = 10;
const MIN_JUDGED_SALES = 30; // As MIN_JUDGED_ROWS, in the service.
const SCORES = [
  ["median_ape", "Median error"],
  ["within_10", "Within 10%"],
  ["bias", "Bias"],
  ["interval_coverage", "Inside the 90% range"],
  ["accuracy", "Right class"],
];

export function healthPage(model) {
  const live = may("review")
    ? loaded(() => accuracy(model))
    : quiet(
        settings.log
          ? "Live accuracy needs a key of the role review or admin."
          : "Live accuracy needs the valuation log. Ask whoever runs the service to start it with --log.",
      );
  // The service would group by a field of that name instead.
  const reviewed =
    may("review") &&
    !model.fields.some(({ name }) => name === "decision") &&
    loaded(() => reviews(model));
  const sales =
    may("review") && closedSales(model, () => [live, reviewed].map((box) => box.reload?.()));
  return el(
    "div.stack",
    {},
    el(
      "div.pair",
      {},
      card(
        "Price index",
        loaded(() => index(model)),
      ),
      card("Accuracy on closed sales", live),
    ),
    reviewed && card("Reviews against closed sales", reviewed),
    model.strata &&
      el(
        "div.pair",
        {},
        hasIndex(model) &&
          card(
            "Price index by kind",
            loaded(() => indexByKind(model)),
          ),
        card("Accuracy by kind, when trained", testedKinds(model)),
      ),
    el(
      "div.pair",
      {},
      card(
        "Drift",
        loaded(() => drift(model)),
      ),
      el(
        "div.stack",
        {},
        card(
          "Versions",
          loaded(() => versions(model)),
        ),
        sales.upload,
      ),
    ),
    sales.list,
  );
}

const hasIndex = (model) => Boolean(model.roles.date) && model.kind === "regression";

/** A table of some groups' scores. Each group has a `group` name, `rows` and `scores`. */
function groupTable(caption, heading, groups) {
  const known = SCORES.filter(([key]) => groups.some(({ scores }) => scores[key] != null));
  return table(
    caption,
    [heading, "Sales", ...known.map(([, name]) => name)],
    groups.map(({ group, rows, scores }) => [
      group,
      count(rows),
      ...known.map(([key]) => percent(scores[key], 1)),
    ]),
  );
}

async function indexByKind(model) {
  const { points, groups } = await call(`models/${model.name}/index`, {
    query: { by: model.strata },
  });
  const sales = (group) => group.points.reduce((total, point) => total + point.sales, 0);
  const shown = groups
    .toSorted((a, b) => sales(b) - sales(a))
    .filter((group, place) => !place || sales(group) >= MIN_CHARTED_SALES)
    .slice(0, LINE_COLOURS.length);
  const ends = shown.map((each) => `${each.group} ${each.points.at(-1).value.toFixed(0)}`);
  const summary = `From 100 in ${month(points[0].date)} to: ${ends.join(", ")}.`;
  return [
    quiet(`${summary} A kind of few sales is drawn toward the whole market.`),
    linesChart(
      summary,
      points.map(({ date }) => month(date)),
      shown.map((each) => [each.group, each.points.map(({ value }) => value)]),
      (value) => value.toFixed(0),
    ),
  ];
}

function testedKinds(model) {
  const groups = Object.entries(model.kinds)
    .map(([group, scores]) => ({ group, rows: scores.rows, scores }))
    .toSorted((a, b) => b.rows - a.rows);
  if (!groups.length) return quiet("No kind had enough test sales to be scored alone.");
  return [
    quiet("On the sales that training held out. A kind with under ten is not shown."),
    groupTable("Test accuracy by kind", "Kind", groups),
  ];
}

async function index(model) {
  if (!hasIndex(model))
    return quiet("There is none: an index needs a model of prices, trained with sale dates.");
  const { points } = await call(`models/${model.name}/index`);
  const summary = `A property of constant quality: from 100 in ${month(points[0].date)} to ${points.at(-1).value.toFixed(0)} in ${month(points.at(-1).date)}.`;
  return [
    quiet(summary),
    lineChart(
      summary,
      points.map(({ date }) => month(date)),
      points.map(({ value }) => value),
      (value) => value.toFixed(0),
    ),
  ];
}

async function accuracy(model) {
  const scored = (by) => call(`models/${model.name}/accuracy`, { query: { by } });
  const { rows, scores, groups, alerts, notes } = await scored("month");
  if (!rows)
    return quiet(
      "No closed sale has been scored yet. Upload sales as they close, and the model's real error shows here.",
    );
  const known = SCORES.filter(([key]) => scores[key] != null);
  const byMonth = groups
    .slice(-12)
    .reverse()
    .map((each) => ({ ...each, group: month(`${each.group}-01`) }));
  return [
    alerts.map((alert) => notice("warning", alert)),
    notes.filter((note) => !alerts.includes(note)).map((note) => notice("info", note)),
    !alerts.length &&
      notice(
        "info",
        rows < MIN_JUDGED_SALES
          ? `Too few sales to judge: an alert needs ${MIN_JUDGED_SALES}.`
          : "No alert: the latest sales are within what chance explains.",
      ),
    figures([
      ["Sales", count(rows)],
      ...known.map(([key, name]) => [name, percent(scores[key], 1)]),
    ]),
    groupTable("Accuracy by month", "Month", byMonth),
    model.strata && groupTable("Accuracy by kind", "Kind", (await scored(model.strata)).groups),
  ];
}

/** Whether the reviewers' overrides came nearer to what happened than the model did. */
async function reviews(model) {
  const query = { by: "decision" };
  const { groups, notes } = await call(`models/${model.name}/accuracy`, { query });
  const late = notes.filter((note) => note.startsWith("Reviews")).map((note) => quiet(note));
  if (groups.every(({ group }) => group === "none"))
    return [quiet("No reviewed valuation has a closed sale yet."), late];
  const overridden = groups.find((each) => each.override_scores);
  const lines = groups.flatMap(({ group, rows, scores, override_scores: theirs }) => [
    { group: `${DECISIONS[group]}${theirs ? ": the model" : ""}`, rows, scores },
    ...(theirs ? [{ group: `${DECISIONS[group]}: the reviewers`, rows, scores: theirs }] : []),
  ]);
  return [
    overridden ? notice("info", verdict(overridden)) : quiet("No override has a closed sale yet."),
    groupTable("Accuracy by decision", "Decision", lines),
    late,
  ];
}

function verdict({ rows, override_scores: { nearer, further } }) {
  const counted = `Overrides came nearer than the model in ${count(nearer)} of ${count(rows)} sales, and were further off in ${count(further)}.`;
  // A sign test at about 95%, with a correction for continuity.
  const isClear = Math.abs(nearer - further) - 1 > 2 * Math.sqrt(nearer + further);
  if (!isClear) return `${counted} Chance could explain that.`;
  return `${counted} ${nearer > further ? "The reviewers do" : "The model does"} better than chance explains.`;
}

async function drift(model) {
  const { rows, fields, prediction } = (await call("metrics", { query: { format: "json" } }))
    .models[model.name].drift;
  if (prediction.psi == null)
    return quiet(
      `Drift shows whether recent properties differ from those in training. It takes 200 valuations and 200 training rows; this version has made ${count(rows)} since the service started. Value a file to see it.`,
    );
  const shifts = model.fields
    .filter(({ name }) => fields[name])
    .map((field) => [title(field), fields[field.name]]);
  const lines = [["The answer", prediction], ...shifts.toSorted((a, b) => b[1].psi - a[1].psi)];
  return [
    quiet(`The last ${count(rows)} valuations against training. A shift above 0.25 is large.`),
    table(
      "Drift",
      ["Field", "Shift", "Verdict"],
      lines.map(([name, { psi, drifted }]) => [
        name,
        psi.toFixed(2),
        el(drifted ? "span.low" : "span", {}, drifted ? "Drifted" : "Steady"),
      ]),
    ),
  ];
}

async function versions(model) {
  const [key, name] = model.kind === "regression" ? SCORES[0] : SCORES.at(-1);
  const rows = (await call(`models/${model.name}/versions`)).map((each) => [
    `${each.version}${each.active ? ", in use" : ""}`,
    localDay(each.trained_at),
    count(each.rows),
    percent(each.test[key], 1),
  ]);
  return table("Versions", ["Version", "Trained", "Rows", name], rows);
}
