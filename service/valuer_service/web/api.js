// Calls the service's public routes, and asks for a key when one is needed.
import { button, el, labelled, quiet, say } from "./dom.js";

export const settings = document.body.dataset;

const KEY = "valuer-key";
const LOST = "The service cannot be reached. Check your connection, and try again.";

/** A refusal. `problems` lists a 422's faults, and `status` is 0 for a lost connection. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(Array.isArray(detail) ? detail.map((problem) => problem.msg).join(" ") : detail);
    this.status = status;
    this.problems = Array.isArray(detail) ? detail : [];
  }
}

/** GET a path, or POST `body`: a FormData, or anything else as JSON. Or use another `method`. */
export async function call(path, { query = {}, body, method, onProgress, raw = false } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const url = `${settings.root}/${path}?${new URLSearchParams(given)}`;
  for (;;) {
    const answer = await send(method ?? (body ? "POST" : "GET"), url, body, onProgress);
    if (answer.status < 300) return raw ? answer.responseText : JSON.parse(answer.responseText);
    if (answer.status !== 401) throw new Refusal(answer.status, detailOf(answer));
    await askForKey(hasKey());
  }
}

// XMLHttpRequest, since fetch does not report an upload's progress.
function send(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    const key = sessionStorage.getItem(KEY);
    if (key) request.setRequestHeader("X-API-Key", key);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Refusal(0, LOST));
    request.send(body instanceof FormData ? body : JSON.stringify(body));
  });
}

function detailOf(answer) {
  try {
    return JSON.parse(answer.responseText).detail ?? LOST;
  } catch {
    return LOST;
  }
}

let asking = null;

/** Resolves once a key is typed. Calls that are refused together share one dialog. */
export function askForKey(wasRefused) {
  asking ??= new Promise((resolve, reject) => {
    const input = el("input", { type: "password", autocomplete: "off", required: true });
    const submit = (event) => {
      event.preventDefault();
      if (!/^[ -~]+$/.test(input.value.trim()))
        return say(input, "A key has only plain characters.");
      sessionStorage.setItem(KEY, input.value.trim());
      resolve();
      dialog.close();
    };
    const close = () => {
      dialog.remove();
      reject(new Refusal(401, "This needs a key. Try again when you have one."));
    };
    const dialog = el(
      "dialog",
      { "aria-label": "Key", onclose: close },
      el(
        "form.card",
        { onsubmit: submit },
        el("h2", {}, "Enter your key"),
        quiet("Whoever runs it can give you one. It is kept until you close this tab."),
        labelled("Key", input),
        el(
          "div.row",
          {},
          el("button.primary", {}, "Continue"),
          button("Cancel", () => dialog.close()),
        ),
      ),
    );
    document.body.append(dialog);
    if (wasRefused) say(input, "That key was not accepted here.");
    dialog.showModal();
  }).finally(() => {
    asking = null;
  });
  return asking;
}

const ROLES = ["value", "review", "admin"];

/** The key's `name` and `role`, as of the last `identify`. */
export const caller = { name: null, role: null };

export const identify = async () => Object.assign(caller, await call("caller"));

/** Whether the log is on, and the caller has this role or a higher one. */
export const may = (role) =>
  Boolean(settings.log) && ROLES.indexOf(caller.role) >= ROLES.indexOf(role);

/** Whether the caller may open a valuation that the key of this name asked for. */
export const mayRead = (name) => may("review") || (may("value") && name === caller.name);

export const hasKey = () => Boolean(sessionStorage.getItem(KEY));

const scripts = {};

/** Load one of the libraries that the service ships, once. */
export function library(name) {
  scripts[name] ??= new Promise((resolve, reject) => {
    const failed = () => {
      delete scripts[name];
      reject(new Refusal(0, LOST));
    };
    document.head.append(
      el("script", { src: `${settings.root}/app/${name}`, onload: resolve, onerror: failed }),
    );
  });
  return scripts[name];
}
