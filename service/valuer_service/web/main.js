// Shows the page that the address names.
import { call, settings } from "./api.js";
import { el, fill, notice, quiet } from "./dom.js";
import { filePage } from "./file-page.js";
import { healthPage } from "./health-page.js";
import { logPage } from "./log-page.js";
import { about, modelsPage, reportLink } from "./models-page.js";
import { loggedPage, valuePage } from "./value-page.js";

const TABS = [
  ["", "Value one", valuePage],
  ["file", "Value a file", filePage],
  ["health", "Health", healthPage],
  ...(settings.log ? [["valuations", "Earlier valuations", logPage]] : []),
];

function modelFrame(model, current, content) {
  document.title = `${model.name} · Valuer`;
  const tabs = TABS.map(([tab, name]) =>
    el(
      "a",
      { href: `#/models/${model.name}/${tab}`, "aria-current": tab === current && "page" },
      name,
    ),
  );
  return [
    el("div", {}, el("h1", {}, model.name), quiet(about(model))),
    el("nav.tabs", { "aria-label": "This model" }, tabs, reportLink(model)),
    content,
  ];
}

async function page() {
  const [kind, name, tab = "", property = ""] = location.hash.split("/").slice(1);
  const known = TABS.find(([own]) => own === tab);
  document.title = "Valuer";
  if (kind === "models" && known && /^[\w-]+$/.test(name)) {
    const model = await call(`models/${name}`);
    const wanted = decodeURIComponent(property);
    return () => modelFrame(model, tab, known[2](model, wanted));
  }
  if (kind === "valuations" && /^\w+$/.test(name)) {
    const logged = await call(`valuations/${name}`);
    const model = await call(`models/${logged.model.name}`);
    return () => modelFrame(model, null, loggedPage(model, logged));
  }
  const content = await modelsPage();
  return () => content;
}

let turn = 0;

async function show(event) {
  const [main, own] = [document.querySelector("main"), ++turn];
  const failed = (error) => () => [
    el("h1", {}, "This page could not be opened"),
    notice("error", error.message),
    el(
      "div.row",
      {},
      el("button", { onclick: show }, "Try again"),
      el("a", { href: "#/" }, "All models"),
    ),
  ];
  const build = await page().catch(failed);
  if (own !== turn) return;
  fill(main, build());
  const search = !location.hash.includes("//") && main.querySelector("[role=combobox]");
  if (search || event) (search || main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
