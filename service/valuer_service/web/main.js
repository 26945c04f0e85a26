// Shows the page that the address names.
import { askForKey, call, caller, hasKey, identify, may, settings } from "./api.js";
import { button, el, fill, notice, quiet } from "./dom.js";
import { filePage } from "./file-page.js";
import { healthPage } from "./health-page.js";
import { logPage, queuePage } from "./log-page.js";
import { answeringModel, loggedPage } from "./logged-page.js";
import { about, modelsPage, reportLink } from "./models-page.js";
import { keep, restoreScroll } from "./page-state.js";
import { valuePage } from "./value-page.js";

// Each tab's part of the address, its name, its page, and the role that it needs.
const TABS = [
  ["", "Value one", valuePage],
  ["file", "Value a file", filePage],
  ["health", "Health", healthPage],
  ["valuations", "Earlier valuations", logPage, "value"],
  ["queue", "Review queue", queuePage, "review"],
];

function modelFrame(model, current, content) {
  document.title = `${model.name} · Valuer`;
  const tabs = TABS.filter(([, , , role]) => !role || may(role)).map(([tab, name]) =>
    el(
      "a",
      { href: `#/models/${model.name}/${tab}`, "aria-current": tab === current && "page" },
      name,
    ),
  );
  return [
    el("div.model", {}, el("h1", {}, model.name), quiet(about(model))),
    !model.gone && el("nav.tabs", { "aria-label": "This model" }, tabs, reportLink(model)),
    content,
  ];
}

/** Asks for what the page needs, and gives the function that builds it. */
async function page() {
  const [kind, name, tab = "", property = ""] = location.hash.split("/").slice(1);
  const [, , build, role] = TABS.find(([own]) => own === tab) ?? [];
  document.title = "Valuer";
  await identify();
  if (kind === "models" && build && /^[\w-]+$/.test(name)) {
    if (role && !settings.log) throw new Error("This needs the valuation log, which is off.");
    if (role && !may(role))
      throw new Error(`This needs a key of the role ${role}, or a higher one.`);
    const model = await call(`models/${name}`);
    const wanted = decodeURIComponent(property);
    return () => modelFrame(model, tab, build(model, wanted));
  }
  if (kind === "valuations" && /^\w+$/.test(name)) {
    const logged = await call(`valuations/${name}`);
    const model = await answeringModel(logged);
    return () => modelFrame(model, null, loggedPage(model, logged));
  }
  const models = await call("models");
  return () => modelsPage(models);
}

/** Whose key is in use, and the way to enter another. */
function keyControl() {
  const change = () => askForKey().then(show, () => {});
  if (hasKey() && caller.name)
    return [quiet(caller.name, caller.role && ` (${caller.role})`), button("Change key", change)];
  return settings.log && !caller.role && button("Enter a key", change);
}

let turn = 0;

async function show(event) {
  const [main, own] = [document.querySelector("main"), ++turn];
  const failed = (error) => () => [
    el("h1", {}, "This page could not be opened"),
    notice("error", error.message),
    el("div.row", {}, button("Try again", show), el("a", { href: "#/" }, "All models")),
  ];
  keep(null);
  const build = await page().catch(failed);
  if (own !== turn) return;
  fill(document.querySelector(".key"), keyControl());
  fill(main, build());
  const search = !location.hash.includes("//") && main.querySelector("[role=combobox]");
  if (search || event) (search || main).focus({ preventScroll: true });
  restoreScroll();
}

addEventListener("hashchange", show);
show();
