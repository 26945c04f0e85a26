// The first page: every model, and how far to trust it.
import { call, hasKey, settings } from "./api.js";
import { ask } from "./dialog.js";
import { card, download, el, figures, quiet } from "./dom.js";
import { amount, count, localDay, percent, title } from "./format.js";
import { keep } from "./page-state.js";
import { isSearchable, propertyLink, searchBox } from "./search.js";

export const about = (model) =>
  model.description ?? `Predicts ${title(model.target).toLowerCase()}.`;

/** A key cannot go in a link, so with one the report is fetched and saved. */
export function reportLink({ name }) {
  const save = async (event) => {
    if (!hasKey()) return;
    event.preventDefault();
    try {
      const report = await call(`models/${name}/report`, { raw: true });
      download(`${name}-report.html`, new Blob([report], { type: "text/html" }));
    } catch (error) {
      ask("There is no report", quiet(error.message.replaceAll("`", "")));
    }
  };
  return el("a", { href: `${settings.root}/models/${name}/report`, onclick: save }, "Report");
}

export function modelsPage(models) {
  // Models of dated prices come first, since they have the most to show.
  const rank = (model) =>
    (model.kind === "regression") + Boolean(model.roles.date) + (model.method === "auto");
  const ranked = models.toSorted((a, b) => rank(b) - rank(a));
  const searched = ranked.filter(
    (model) => isSearchable(model) && model.properties > 0 && model.kind === "regression",
  );
  const open = (model, property) => location.assign(propertyLink(model, property));
  const search = searched.length > 0 && searchBox(searched, open);
  if (search) search.input.value = keep(() => search.input.value) ?? "";
  return [
    el("h1", {}, "What would you like to value?"),
    search.element,
    models.length
      ? quiet("Each model's figures come from sales that it had not seen.")
      : quiet(
          "No model is served yet. Ask whoever runs the service to train one, with “valuer train”.",
        ),
    el("div.cards", {}, ranked.map(modelCard)),
  ];
}

function modelCard(model) {
  const { name, test, target } = model;
  const trust =
    model.kind !== "regression"
      ? [["Right class", percent(test.accuracy)]]
      : target.sign !== "positive"
        ? [["Average error", amount(test.mae, target)]]
        : [
            ["Median error", percent(test.median_ape, 1)],
            test.within_10 != null && ["Within 10%", percent(test.within_10)],
          ];
  return card(
    name,
    el("p", {}, about(model)),
    figures([...trust, ["Learned from", `${count(model.rows)} rows`]]),
    quiet(`Version ${model.version}, trained on ${localDay(model.trained_at)}.`),
    el(
      "div.row",
      {},
      el("a.button.primary", { href: `#/models/${name}`, "aria-label": `Open ${name}` }, "Open"),
      reportLink(model),
      el("a", { href: `${settings.root}/docs#/Predict/predict_${name}` }, "API docs"),
    ),
  );
}
