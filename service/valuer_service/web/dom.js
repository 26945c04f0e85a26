// Builds elements. Text is only ever set as text, so nothing that a user typed can become markup.

export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. Arrays are flattened, and absent ones passed over. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

export const card = (title, ...children) =>
  el("section.card", {}, el("h2", {}, title), ...children);

export const quiet = (...text) => el("p.quiet", {}, ...text);

/** `kind` is "info", "warning" or "error". */
export const notice = (kind, ...text) =>
  el(`p.notice.${kind}`, { role: kind === "error" && "alert" }, ...text);

export const sentences = (texts) =>
  el(
    "ul.sentences",
    {},
    texts.map((text) => el("li", {}, text)),
  );

/** Pairs of a name and a figure. */
export const figures = (pairs) =>
  el(
    "dl.figures",
    {},
    pairs
      .filter(Boolean)
      .map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
  );

/** The first cell names each row. Rows whose name is in `totals` are bold. */
export function table(label, header, rows, totals = []) {
  const head = el(
    "tr",
    {},
    header.map((name) => el("th", { scope: "col" }, name)),
  );
  const body = rows.map(([name, ...cells]) =>
    el(
      totals.includes(name) ? "tr.total" : "tr",
      {},
      el("th", { scope: "row" }, name),
      cells.map((cell) => el("td", {}, cell)),
    ),
  );
  return el(
    "div.scroll",
    { tabindex: 0, role: "group", "aria-label": label },
    el("table", {}, el("thead", {}, head), el("tbody", {}, body)),
  );
}

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

/** A list to choose from, of pairs of a value and its words. */
export const select = (pairs) =>
  el(
    "select",
    {},
    pairs.map(([value, text]) => el("option", { value }, text)),
  );

export const dateInput = (attributes = {}) =>
  el("input", { type: "date", max: "9999-12-31", ...attributes });

/** Resolves once an element is on the page and has a size, so that it can be drawn in. */
export const laidOut = (element) =>
  new Promise((resolve) => {
    const observer = new ResizeObserver(() => {
      if (!element.offsetWidth) return;
      observer.disconnect();
      resolve();
    });
    observer.observe(element);
  });

let fieldCount = 0;

/** A labelled control, with a line beneath it for a message. */
export function labelled(label, control, ...beside) {
  control.id = `field-${++fieldCount}`;
  const message = el("p", { id: `${control.id}-message` });
  control.setAttribute("aria-describedby", message.id);
  const line = beside.length ? el("div.find", {}, control, beside) : control;
  return el("div.field", {}, el("label", { for: control.id }, label), el("div", {}, line, message));
}

/** Show a fault, or with `isFault` false a remark, beneath a control. No text clears it. */
export function say(control, text = "", isFault = true) {
  const message = control.closest(".field").querySelector("p");
  message.className = text && isFault ? "fault" : "quiet";
  message.textContent = text;
  control.setAttribute("aria-invalid", Boolean(text) && isFault);
}

export function download(name, blob) {
  const link = el("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
