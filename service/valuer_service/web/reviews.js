// A valuation's reviews, and the buttons by which one is made.
import { call } from "./api.js";
import { readAmount } from "./controls.js";
import { ask } from "./dialog.js";
import { button, card, el, labelled, quiet, say, select } from "./dom.js";
import { amount, localDay, localTime, percent, propertyName, title } from "./format.js";

export const DECISIONS = {
  accept: "Accepted",
  override: "Overridden",
  refer: "Referred",
  none: "Not reviewed",
};

const outcome = ({ target }, { decision, value }) =>
  `${DECISIONS[decision]}${value == null ? "" : ` to ${amount(value, target, 12)}`}`;

/** A review in one sentence. */
export const decided = (model, review) =>
  `${outcome(model, review)} by ${review.reviewer} on ${localDay(review.time)}.`;

/** What stands of some reviews, in a few words. */
export const standing = (model, reviews) => outcome(model, reviews.at(-1) ?? { decision: "none" });

export function reviewsCard(model, reviews) {
  const items = reviews.map((review, n) =>
    el(
      "li",
      {},
      el("b", {}, outcome(model, review)),
      ` by ${review.reviewer}, ${localTime(review.time)}.`,
      review.sale_known && " The sale was known by then.",
      n < reviews.length - 1 && " Superseded.",
      review.reason && el("p.reason", { dir: "auto" }, review.reason),
    ),
  );
  const section = card(
    "Reviews",
    items.length ? el("ol.reviews", {}, items) : quiet("Not reviewed."),
  );
  section.classList.toggle("unreviewed", !items.length);
  return section;
}

/** A button for each decision on a logged valuation. `onReview` gets the review once it is kept. */
export function reviewButtons(model, logged, onReview) {
  const name = logged.reference ?? (propertyName(model, logged.row, logged.result) || "this one");
  const buttons = ["accept", "override", "refer"].map((decision) => {
    const action = title({ name: decision });
    const open = () => reviewDialog(model, logged, decision, `${action} ${name}`, onReview);
    return [button(action, open, { "aria-label": `${action} ${name}` }), " "];
  });
  return el("span.actions", {}, buttons);
}

function reviewDialog(model, { valuation_id: id, row, result }, decision, heading, onReview) {
  const { prediction, probabilities, interval } = result;
  const format = (value) => amount(value, model.target);
  const isOverride = decision === "override";
  const others = Object.keys(probabilities ?? {}).filter((label) => label !== prediction);
  const value = probabilities
    ? select(others.map((label) => [label, label]))
    : el("input", { required: true, autocomplete: "off", inputmode: "decimal" });
  const reason = el("textarea", { rows: 3, maxlength: 2000, required: isOverride });
  const range = interval
    ? `, in a range of ${format(interval.low)} to ${format(interval.high)}`
    : "";
  let confirmed = null; // A value far from the model's is saved at the second press.
  const content = [
    el("p", {}, el("b", {}, propertyName(model, row, result))),
    quiet(
      `The model answered ${format(prediction)}${range}. A review cannot be changed, only followed by another.`,
    ),
    isOverride && labelled(probabilities ? "Your class" : "Your value", value),
    labelled(["Reason ", el("span", {}, isOverride ? "" : "optional")], reason),
  ];
  value.addEventListener("input", () => {
    const read = !probabilities && readAmount(value, prediction);
    say(value, read ? asRead(model, read, result) : "", false);
  });
  ask(heading, content, title({ name: decision }), async () => {
    const body = { decision, reason: reason.value };
    if (isOverride) body.value = probabilities ? value.value : readAmount(value, prediction);
    if (body.value === null) return false;
    if (isOverride && isFar(body.value, result) && confirmed !== body.value) {
      confirmed = body.value;
      say(value, `${asRead(model, body.value, result)} If you mean that, press Override again.`);
      return false;
    }
    onReview(await call(`valuations/${id}/reviews`, { body }));
    return true;
  });
}

/** Whether a value is outside the model's range, and over a third off its answer. */
const isFar = (value, { prediction, interval }) =>
  Math.abs(value - prediction) > Math.abs(prediction) / 3 &&
  !(interval && interval.low <= value && value <= interval.high);

function asRead({ target }, value, { prediction }) {
  const gap = percent(Math.abs((value - prediction) / prediction));
  return `${amount(value, target, 12)} is ${gap} ${value > prediction ? "above" : "below"} the model's answer.`;
}
