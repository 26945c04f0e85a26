// One answer as a document: the value, its reviews, its reasons, its comparables and its history.
import { mayRead } from "./api.js";
import { comparablesCard } from "./comparables.js";
import { button, card, el, figures, notice, quiet, table } from "./dom.js";
import {
  amount,
  day,
  fieldValue,
  inPlainWords,
  localTime,
  percent,
  propertyName,
  title,
} from "./format.js";
import { overTime, reasons } from "./reasons.js";
import { decided, reviewsCard } from "./reviews.js";

// Every printed page carries the valuation's id, which print.css takes from this property.
addEventListener("beforeprint", () => {
  const shown = document.querySelector(":not([hidden]) > [data-footer]");
  document.documentElement.style.setProperty("--footer", `"${shown?.dataset.footer ?? ""}"`);
});

/**
 * `about` has the `time`, the `caller` and the `reviews`. It may have a sentence on the last
 * `change`, and `actions` for a reviewer. With `choose`, the comparables can be changed.
 */
export function answerView(model, row, result, about, choose) {
  const { valuation_id: id, model: answering } = result;
  const footer = `${id ? `Valuation ${id} · ` : ""}${answering.name}, version ${answering.version}`;
  const standing = about.reviews.at(-1);
  return [
    el(
      "section.card.summary",
      { "data-footer": footer },
      el(
        "p.document",
        {},
        result.probabilities ? "Automated classification" : "Automated valuation",
      ),
      heading(model, row, result),
      standing?.decision === "override" &&
        el(
          "div",
          {},
          el("h2.quiet", {}, "As overridden by the reviewer"),
          el("p.overridden", {}, amount(standing.value, model.target, 12)),
        ),
      result.probabilities ? classification(result) : valuation(model, result),
      standing &&
        notice(standing.decision === "accept" ? "info" : "warning", decided(model, standing)),
      about.change && el("p.notice.info.change", {}, about.change),
      result.warnings.map(({ message }) => notice("warning", inPlainWords(message, model))),
      record(result, about),
      !result.probabilities &&
        el(
          "p.quiet.printed",
          {},
          "The model's figure is a statistical estimate, not an appraisal.",
        ),
    ),
    id && reviewsCard(model, about.reviews),
    about.actions,
    subject(model, row, result.subject),
    el(
      "div.pair",
      {},
      result.explanation && reasons(model, result.explanation),
      overTime(model, result),
    ),
    result.comparables && comparablesCard(model, row, result, choose),
    result.history?.length > 0 && history(model, result.history),
  ];
}

/** Which property this is, and where its details come from. */
function heading(model, row, result) {
  const known = result.subject?.used ? result.subject : {};
  const [name, id] = [
    propertyName(model, row, result),
    `${known.id ?? row[model.roles.id] ?? row.id ?? ""}`,
  ];
  const isAddress = name !== id || model.address.includes(model.roles.id);
  const sold = known.record_date ? ` at its sale on ${day(known.record_date)}` : "";
  const remarks = [
    id && name !== id && `Identifier ${id}.`,
    known.matched_by === "place" && "Recognised by its place and details.",
    known.from_record?.length > 0 && `Details as on record${sold}.`,
  ];
  const words = name ? `${isAddress ? "" : "Property "}${name}` : known.used && "A known property";
  return words && el("div", {}, el("h2.name", {}, words), quiet(remarks.filter(Boolean).join(" ")));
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

function record({ model, valuation_id: id, reference }, { time, caller }) {
  const link =
    mayRead(caller) && !location.hash.includes(id)
      ? el("a", { href: `#/valuations/${id}` }, id)
      : id;
  return [
    reference && figures([["Reference", el("bdi", {}, reference)]]),
    el(
      "div.row.spread",
      {},
      quiet(
        `Answered on ${localTime(time)} by ${model.name}, version ${model.version}.`,
        caller && ` Asked for by ${caller}.`,
        id && [" Valuation ", link, "."],
      ),
      button("Print", () => print()),
    ),
  ];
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
