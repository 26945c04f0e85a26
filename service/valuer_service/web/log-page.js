// Two lists of a model's logged valuations: a search of all, and the queue of those to review.
import { call, may } from "./api.js";
import { referenceInput } from "./controls.js";
import { button, card, dateInput, el, labelled, quiet, select, table } from "./dom.js";
import { amount, localTime, propertyName, title, WARNINGS, warningTitle } from "./format.js";
import { loaded } from "./loaded.js";
import { keep, save } from "./page-state.js";
import { DECISIONS, decided, reviewButtons, standing } from "./reviews.js";
import { identifierOf } from "./search.js";

const PAGE = 25;
const ANY = ["", "Any"];

export function logPage(model) {
  const filters = {
    reference: ["Reference", referenceInput()],
    property: [
      model.address.length ? "Identifier or address" : "Identifier",
      el("input", { maxlength: 200 }),
    ],
    ...(may("review") && { caller: ["Asked for by", el("input", { maxlength: 100 })] }),
    decision: ["Review", select([ANY, ...Object.entries(DECISIONS)])],
    from: ["From", dateInput()],
    to: ["To", dateInput()],
  };
  const columns = {
    ...sharedColumns(model),
    Review: ({ reviews }) => standing(model, reviews),
    "Sold for": ({ sale }) => amount(sale?.value, model.target, 7),
    Version: ({ model: { version } }) => `${version}`,
  };
  const none = "No valuation matches. Each one that is made is kept here.";
  return card("Earlier valuations", valuationList(model, filters, columns, none).elements);
}

export function queuePage(model) {
  const grades = ["low", "medium", "high"].map((grade) => [grade, title({ name: grade })]);
  const warnings = [ANY, ["any", "Has one"], ["none", "Has none"], ...Object.entries(WARNINGS)];
  const filters = {
    decision: ["Show", select(["none", "refer"].map((key) => [key, DECISIONS[key]]))],
    ...(model.kind === "regression" && { grade: ["Confidence", select([ANY, ...grades])] }),
    warning: ["Warning", select(warnings)],
    latest: [
      "Drafts that were valued again",
      select([
        ["true", "Hide"],
        ["", "Show"],
      ]),
    ],
    reference: ["Reference", referenceInput()],
  };
  const status = el("p.quiet", { "aria-live": "polite", tabindex: -1 });
  const reviewed = async (review) => {
    status.textContent = decided(model, review);
    await list.reload();
    status.focus({ preventScroll: true });
  };
  const columns = {
    ...sharedColumns(model),
    "To check": ({ result }) => words(toCheck(result).join("; ")),
    Decide: (logged) => reviewButtons(model, logged, reviewed),
  };
  const list = valuationList(model, filters, columns, "Nothing of this kind waits for a review.");
  const [form, found] = list.elements;
  return card("Review queue", form, status, found);
}

const toCheck = ({ warnings, subject, selection }) =>
  [
    ...new Set(warnings.map(({ code }) => warningTitle(code))),
    subject?.differs.length > 0 && "Details were changed",
    selection && "Comparables chosen by hand",
  ].filter(Boolean);

const words = (text) => el("bdi.words", {}, text || "–");

const sharedColumns = (model) => ({
  Answered: ({ valuation_id: id, time }) =>
    el("a", { href: `#/valuations/${id}` }, localTime(time)),
  Reference: ({ reference }) => words(reference),
  Property: ({ row, result }) => words(propertyName(model, row, result)),
  "Asked for by": ({ caller }) => words(caller),
  Answer: ({ result }) => amount(result.prediction, model.target),
  Confidence: ({ result }) => result.confidence?.grade ?? "–",
});

/** The moment at which the user's own day starts, or that of so many days later. */
function dayStart(date, later) {
  const moment = new Date(`${date}T00:00`);
  moment.setDate(moment.getDate() + later);
  return moment.toISOString();
}

/**
 * A form and the page of valuations that it finds. `filters` has a label and a control for each of
 * the route's parameters, and `columns` gives a valuation's cell under each heading.
 */
function valuationList(model, filters, columns, none) {
  const controls = Object.entries(filters).map(([name, [, control]]) => [name, control]);
  const typed = () => Object.fromEntries(controls.map(([name, { value }]) => [name, value.trim()]));
  let asked = keep(() => asked) ?? typed();
  for (const [name, control] of controls) control.value = asked[name] ?? "";

  const found = loaded(async () => {
    const { from, to, cursor } = asked;
    const days = { from: from && dayStart(from, 0), to: to && dayStart(to, 1) };
    const property = await identifierOf(model, asked.property);
    const query = { ...asked, ...days, property, model: model.name, limit: PAGE };
    const { items, next } = await call("valuations", { query });
    const rows = items.map((item) => Object.values(columns).map((cell) => cell(item)));
    return [
      items.length ? table("Valuations", Object.keys(columns), rows) : quiet(none),
      el(
        "div.row",
        {},
        cursor && button("Newest", () => search({ ...asked, cursor: null })),
        next && button("Older ones", () => search({ ...asked, cursor: next })),
      ),
    ];
  });

  function search(wanted) {
    asked = wanted;
    save();
    found.reload();
  }

  const submit = (event) => {
    event.preventDefault();
    search(typed());
  };
  const form = el(
    "form.row.search",
    { onsubmit: submit, onchange: ({ target }) => target.options && search(typed()) },
    Object.values(filters).map(([label, control]) => labelled(label, control)),
    el("button.primary", {}, "Search"),
  );
  return { elements: [form, found], reload: found.reload };
}
