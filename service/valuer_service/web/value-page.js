// The page that values one property. An answer is shown only beside the inputs that made it.
import { answerView } from "./answer.js";
import { call, caller, hasKey, mayRead } from "./api.js";
import { button, card, el, fill, notice, quiet, say } from "./dom.js";
import { propertyForm } from "./form.js";
import { amount, fieldValue, inPlainWords, percent, signed, title } from "./format.js";
import { keep, save } from "./page-state.js";
import { findProperties, isSearchable, propertyLink, searchBox } from "./search.js";

const [COMPARABLES, MAX_COMPARABLES] = [5, 20];
const NO_CHOICE = { excluded: [], included: [] };

/** `wanted` is the identifier or address of a property to open with. */
export function valuePage(model, wanted) {
  const status = el("div.stack.status", { "aria-live": "polite" });
  const [waiting, answer] = [el("div"), el("div.stack.beside-form")];
  const form = propertyForm(model, {
    onSubmit: (row) => {
      if (search) search.show(form.title());
      value(row, { reveal: true });
    },
    onChange: (row) => (last || asked) && !isSearching() && value(row, { reveal: false }),
    onForget: () => {
      const searched = isSearching() && search.input.value.trim();
      start(null);
      return searched;
    },
  });
  const search = isSearchable(model) && searchBox([model], (_, property) => open(property));
  let last = null; // The latest answer, with its `request`, and what was `typed` for it.
  let asked = null; // The request that is on its way.
  let choice = NO_CHOICE; // The comparables that were struck out or added.

  let soldOn = {}; // Their dates, by sale id.

  const isSearching = () => Boolean(search) && search.input.value.trim() !== form.title();
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  /** Show the answer if it belongs to what is typed, and else say why there is none. */
  function match() {
    const stands = last && last.typed === form.typed() && !isSearching();
    const why = stands ? "" : asked ? "asked" : !last ? "new" : isSearching() ? "search" : "edit";
    answer.hidden = !stands;
    answer.classList.toggle("stale", Boolean(asked));
    if (why !== waiting.dataset.why) fill(waiting, why && noAnswer(model, why, form.submit));
    [waiting.dataset.why, waiting.hidden] = [why, !why];
  }

  function edited() {
    fill(status);
    match();
  }

  /** Resolves to the error, if the service refused. */
  async function ask(request) {
    const [own, typed] = [{ request }, form.typed()];
    asked = own;
    fill(status);
    match();
    try {
      const result = await predict(model, request);
      if (asked !== own) return null;
      const row = { ...request.sent, ...result.subject?.fields };
      const change = last && worth(model, last, row, result);
      const about = {
        time: new Date().toISOString(),
        caller: hasKey() && caller.name,
        reviews: [],
        change,
      };
      last = { request, typed, row, result, about };
      for (const sale of result.selection?.sales ?? []) soldOn[sale.sale_id] = sale.date;
      if (typed === form.typed()) adopt();
      draw();
      return null;
    } catch (error) {
      return asked === own ? error : null;
    } finally {
      if (asked === own) asked = null;
      match();
      save();
    }
  }

  /** Take what is typed for the last answer's inputs, with the blanks filled from the record. */
  function adopt() {
    form.showRecord(last.result.subject);
    last.typed = form.typed();
  }

  const draw = () => fill(answer, answerView(model, last.row, last.result, last.about, choose));

  /** The choice without the sales that are later than a row's valuation date. */
  function upTo(sent) {
    const isEarlier = (id) => !(soldOn[id] > sent[model.roles.date]);
    return {
      excluded: choice.excluded.filter(isEarlier),
      included: choice.included.filter(isEarlier),
    };
  }

  let failed = false; // Whether the latest request was refused, so that a button may ask anew.

  async function value(sent, { reveal }) {
    const request = { sent, reference: form.reference.value.trim(), choice: upTo(sent) };
    if (same(request, asked?.request)) return;
    if (same(request, last?.request) && !(reveal && failed)) {
      asked = null;
      fill(status);
      adopt();
      match();
    } else {
      const error = await ask(request);
      failed = Boolean(error);
      if (error) return refused(error);
      if (request.choice.included.length < choice.included.length)
        fill(
          status,
          notice("info", "An added sale is after this valuation date, and is left out."),
        );
    }
    if (reveal && matchMedia("(max-width: 54rem)").matches) answer.scrollIntoView();
    else if (reveal && answer.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  function refused({ problems = [], message }) {
    const afresh = () => {
      choice = NO_CHOICE;
      form.submit();
    };
    if (problems.some(({ type }) => type === "no_record") && form.sendFields()) return;
    if (last?.typed === form.typed()) last.typed = null;
    match();
    fill(
      status,
      !form.showProblems(problems) && notice("error", inPlainWords(message, model)),
      problems.some(({ loc }) => /_sales$/.test(loc.at(-1))) &&
        el("div", {}, button("Value it without the comparables chosen by hand", afresh)),
    );
  }

  /** Value the same row with other comparables. Resolves to the error, if that was refused. */
  async function choose(other) {
    const section = () => answer.querySelector(".comparables");
    const [top, before] = [section().getBoundingClientRect().top, choice];
    const error = await ask({ ...last.request, choice: other });
    if (error || !last) return error;
    choice = last.request.choice;
    scrollBy(0, section().getBoundingClientRect().top - top);
    if (other.included.length > before.included.length)
      [...answer.querySelectorAll(".grid")].at(-1)?.scrollBy(innerWidth, 0);
    section().focus({ preventScroll: true });
    return null;
  }

  /** Start on another property, or none. It is kept in the page's address, to be passed on. */
  function start(property) {
    const [name, used] = [property?.address ?? property?.id ?? "", last?.request.reference];
    if (!(property && name === form.title()) && used && used === form.reference.value.trim()) {
      form.reference.value = "";
      say(form.reference, `Cleared, since “${used}” was for the last property.`, false);
    }
    if (search) search.show(name);
    if (property) [last, asked] = [null, null];
    choice = NO_CHOICE;
    fill(status);
    match();
    save(propertyLink(model, property));
  }

  function open(property) {
    start(property);
    form.load(property);
  }

  async function openWanted() {
    try {
      const [first] = await findProperties(model, wanted);
      if (first && [first.id, first.address].includes(wanted)) open(first);
      else fill(status, notice("error", `No property is known as “${wanted}”.`));
    } catch (error) {
      fill(status, notice("error", error.message));
    }
  }

  /** Bring back the page as it was left. Its valuation may have been reviewed since. */
  async function restore(left) {
    ({ last, choice, soldOn } = left);
    form.restore(left.form);
    if (search) search.input.value = left.search;
    if (last) draw();
    const id = last && mayRead(last.about.caller) && last.result.valuation_id;
    const logged = id && (await call(`valuations/${id}`).catch(() => null));
    if (!logged || !logged.reviews.length || last?.result.valuation_id !== id) return;
    last.about.reviews = logged.reviews;
    draw();
  }

  const left = keep(() => ({
    form: form.state(),
    search: search.input?.value,
    last,
    choice,
    soldOn,
  }));
  if (left?.again) {
    const { row, subject, reference, selection } = left.again;
    form.reference.value = reference ?? "";
    choice = selection ? { excluded: selection.excluded, included: selection.included } : choice;
    form.loadRow(row, subject);
  } else if (left) restore(left);
  else if (search && wanted) openWanted();
  match();
  form.reference.addEventListener("input", () => say(form.reference));
  return el(
    "div.stack",
    { oninput: edited, onkeyup: match },
    search.element,
    el("div.columns", {}, form.element, el("div.stack", {}, status, waiting, answer)),
  );
}

function predict(model, { sent, reference, choice: { excluded, included } }) {
  const list = (ids) => ids.map((id) => `"${id.replaceAll('"', '""')}"`).join();
  const count = model.private ? 0 : Math.min(COMPARABLES + included.length, MAX_COMPARABLES);
  return call(`predict/${model.name}`, {
    body: sent,
    query: {
      explain: true,
      comparables: count,
      reference,
      exclude_sales: list(excluded),
      include_sales: list(included),
    },
  });
}

/** What stands in the answer's place. */
function noAnswer(model, why, submit) {
  const first = isSearchable(model) ? "Find a property, fill" : "Fill";
  const text = {
    new: `${first} in the details, or use an example. The answer appears here, with its reasons and comparable sales.`,
    asked: "Working it out…",
    edit: "The details have changed since the last answer.",
    search: "The search box no longer names the property that was valued. Press Find.",
  }[why];
  return card(
    "No answer yet",
    quiet(text),
    why === "edit" && el("div", {}, button("Update the answer", submit)),
  );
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
