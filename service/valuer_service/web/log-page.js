// Searches a model's earlier valuations.
import { call } from "./api.js";
import { card, el, labelled, quiet, table } from "./dom.js";
import { amount, day } from "./format.js";
import { loaded } from "./loaded.js";

export function logPage(model) {
  const inputs = {
    property: el("input"),
    from: el("input", { type: "date" }),
    to: el("input", { type: "date" }),
  };
  let cursor = null;
  const found = loaded(async () => {
    const asked = Object.fromEntries(
      Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]),
    );
    const { items, next } = await call("valuations", {
      query: { model: model.name, limit: 25, cursor, ...asked },
    });
    if (!items.length) return quiet("No valuation matches. Each one that is made is kept here.");
    const rows = items.map(({ valuation_id: id, time, row, result, sale, model: { version } }) => [
      el("a", { href: `#/valuations/${id}` }, `${day(time)}, ${time.slice(11, 16)} UTC`),
      `${result.subject?.address ?? result.subject?.id ?? row[model.roles.id] ?? row.id ?? "–"}`,
      amount(result.prediction, model.target),
      result.confidence?.grade ?? "–",
      amount(sale?.value, model.target, 7),
      `${version}`,
    ]);
    return [
      table(
        "Valuations",
        ["Answered", "Property", "Answer", "Confidence", "Sold for", "Version"],
        rows,
      ),
      next && el("div", {}, el("button", { onclick: () => search(next) }, "Older ones")),
    ];
  });

  function search(from) {
    cursor = from;
    found.reload();
  }

  const submit = (event) => {
    event.preventDefault();
    search(null);
  };
  return card(
    "Earlier valuations",
    el(
      "form.row.search",
      { onsubmit: submit },
      labelled("Identifier", inputs.property),
      labelled("From", inputs.from),
      labelled("To", inputs.to),
      el("button.primary", {}, "Search"),
    ),
    found,
  );
}
