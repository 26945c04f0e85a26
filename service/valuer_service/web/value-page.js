// The page that values one property, and the one that shows a logged valuation.

import { answerView } from "./answer.js";
import { call } from "./api.js";
import { card, el, fill, notice, quiet } from "./dom.js";
import { propertyForm } from "./form.js";
import { amount, fieldValue, percent, signed, title } from "./format.js";
import { findProperties, isSearchable, propertyLink, searchBox } from "./search.js";

/** `wanted` is the identifier or address of a property to open with. */
export function valuePage(model, wanted) {
  const status = el("div.status", { "aria-live": "polite" });
  const waiting = card(
    "No answer yet",
    quiet(
      `${isSearchable(model) ? "Find a property, fill" : "Fill"} in the details, or use an example. The answer appears here, with its reasons and comparable sales.`,
    ),
  );
  const answer = el("div.stack.beside-form", {}, waiting);
  let last = null;
  let turn = 0;

  async function value(sent, { reveal }) {
    const unchanged = last && JSON.stringify(sent) === JSON.stringify(last.sent);
    if (!reveal && (!last || unchanged)) return;
    const own = ++turn;
    answer.classList.add("stale");
    try {
      const result = await call(`predict/${model.name}`, {
        body: sent,
        query: { explain: true, comparables: model.private ? 0 : 5 },
      });
      if (own !== turn) return;
      const row = { ...sent, ...result.subject?.fields };
      const change = last && (unchanged ? last.change : worth(model, last, row, result));
      last = { sent, row, result, change };
      form.showRecord(result.subject);
      fill(status);
      fill(answer, answerView(model, row, result, { change })).classList.remove("stale");
      if (reveal && matchMedia("(max-width: 54rem)").matches) answer.scrollIntoView();
      else if (reveal && answer.getBoundingClientRect().top < 0) scrollTo(0, 0);
    } catch (error) {
      if (own !== turn) return;
      fill(answer, waiting).classList.remove("stale");
      fill(status, !form.showProblems(error.problems ?? []) && notice("error", error.message));
    }
  }

  const form = propertyForm(
    model,
    (row) => value(row, { reveal: true }),
    (row) => value(row, { reveal: false }),
    () => {
      if (search) search.input.value = "";
      remember();
    },
  );

  /** Keep the property in the page's address, so that it can be reloaded and passed on. */
  const remember = (property) => history.replaceState(null, "", propertyLink(model, property));

  function open(_, property) {
    [last, turn] = [null, turn + 1];
    fill(answer, waiting).classList.remove("stale");
    fill(status);
    remember(property);
    search.input.value = property.address ?? property.id;
    form.load(property);
  }

  const search = isSearchable(model) && searchBox([model], open);
  if (search && wanted)
    findProperties(model, wanted).then(
      ([first]) =>
        first && [first.id, first.address].includes(wanted)
          ? open(model, first)
          : fill(status, notice("error", `No property is known as “${wanted}”.`)),
      (error) => fill(status, notice("error", error.message)),
    );
  return [
    search?.element,
    el("div.columns", {}, form.element, el("div.stack", {}, status, answer)),
  ];
}

/** What an edit of a field or two did to the answer, in words. */
function worth(model, last, row, result) {
  const { latitude, longitude, id } = model.roles;
  const changed = model.fields.filter(
    ({ name }) => (row[name] ?? null) !== (last.row[name] ?? null),
  );
  const moved = changed.every(({ name }) => name === latitude || name === longitude);
  if (!changed.length || row[id] !== last.row[id] || (changed.length > 1 && !moved)) return null;
  const [field] = changed;
  const edit = moved
    ? "Moving the place"
    : `${title(field)} from ${fieldValue(last.row[field.name], field)} to ${fieldValue(row[field.name], field)}`;
  if (result.probabilities) {
    const label = result.positive ?? result.prediction;
    return `${edit} takes the probability of “${label}” from ${percent(last.result.probabilities[label], 1)} to ${percent(result.probabilities[label], 1)}.`;
  }
  return `${edit} is worth ${signed(result.prediction - last.result.prediction, model.target)}. The estimate was ${amount(last.result.prediction, model.target)}.`;
}

export function loggedPage(model, { row, result, time, sale }) {
  return el(
    "div.stack",
    {},
    notice(
      "info",
      "This is the valuation as it was answered.",
      sale && ` The property then sold for ${amount(sale.value, model.target, 7)}.`,
    ),
    answerView(model, { ...row, ...result.subject?.fields }, result, { time }),
  );
}
