// The page of one logged valuation, as it was answered.
import { answerView } from "./answer.js";
import { call, may } from "./api.js";
import { button, el, fill, notice, quiet } from "./dom.js";
import { amount, propertyName } from "./format.js";
import { openWith } from "./page-state.js";
import { decided, reviewButtons } from "./reviews.js";

/** The version that answered. If it is `gone`, what the valuation itself says of it. */
export async function answeringModel({ model: { name, version }, row, result }) {
  try {
    return await call(`models/${name}`, { query: { version } });
  } catch (error) {
    if (![404, 422, 503].includes(error.status)) throw error;
  }
  const names = Object.keys({ ...row, ...result.subject?.fields });
  const fields = names.map((field) => ({ name: field, importance: 0 }));
  const unknown = { description: "", target: { name: "value" }, roles: {}, address: [] };
  return { name, version, fields, gone: true, ...unknown };
}

export function loggedPage(model, logged) {
  const { result, time, caller, sale, reference } = logged;
  const row = { ...logged.row, ...result.subject?.fields };
  const [page, reviews] = [el("div.stack"), [...logged.reviews]];

  function again() {
    const dated = { ...row, ...(result.as_of && { [model.roles.date]: result.as_of }) };
    const { subject, selection } = result;
    openWith(`#/models/${model.name}`, { again: { row: dated, subject, selection, reference } });
  }

  function reviewed(review) {
    reviews.push(review);
    draw();
  }

  /** The latest review of each other valuation of this property under this reference. */
  async function related() {
    const query = { model: model.name, reference, limit: 100 };
    const { items } = await call("valuations", { query }).catch(() => ({ items: [] }));
    const nameOf = (each) => propertyName(model, each.row, each.result);
    const lines = items
      .filter((each) => each.valuation_id !== logged.valuation_id && each.reviews.length)
      .filter((each) => nameOf(each) === nameOf(logged))
      .map((each) =>
        notice(
          "warning",
          el("a", { href: `#/valuations/${each.valuation_id}` }, "Another valuation"),
          ` under this reference, of ${amount(each.result.prediction, model.target)}, has a review. `,
          decided(model, each.reviews.at(-1)),
        ),
      );
    fill(others, lines);
  }

  const others = el("div.stack.status");
  if (reference) related();

  function draw() {
    const actions = el(
      "section.card.tools",
      {},
      others,
      el(
        "div.row.spread",
        {},
        may("review") && reviewButtons(model, logged, reviewed),
        !model.gone && button("Value it again", again),
      ),
      !model.gone &&
        quiet(
          !result.comparables && !model.private && "No comparables were asked for. ",
          "Valuing it again makes a new valuation by the active version, whose details and comparables you can change.",
        ),
    );
    const remarks = [
      "This is the valuation as it was answered.",
      sale && ` The property then sold for ${amount(sale.value, model.target, 7)}.`,
      model.gone &&
        ` Version ${model.version} can no longer be read, so its labels, map and price index are left out.`,
    ];
    const view = answerView(model, row, result, { time, caller, reviews, actions });
    return fill(page, notice("info", remarks), view);
  }

  return draw();
}
