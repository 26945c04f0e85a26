// Picks a table and posts it. If the service finds it ambiguous, the question is asked as a choice.
import { call } from "./api.js";
import { button, el, fill, labelled, notice, quiet } from "./dom.js";
import { withoutOptions } from "./format.js";

const CHOICES = {
  decimal: () => [
    ["The point is the decimal mark: 1,250.50", "."],
    ["The comma is the decimal mark: 1.250,50", ","],
  ],
  day_first: () => [
    ["The day comes first: 31/01/2024", true],
    ["The month comes first: 01/31/2024", false],
  ],
  sheet: (message) =>
    [...message.matchAll(/"(?:[^"\\]|\\.)*"/g)].map(([name]) => [
      JSON.parse(name),
      JSON.parse(name),
    ]),
  encoding: () => [
    ["Western European", "cp1252"],
    ["Central European", "cp1250"],
    ["Cyrillic", "cp1251"],
    ["Japanese", "cp932"],
    ["Korean", "cp949"],
    ["Chinese", "gb18030"],
  ],
};

/** A browser refuses to read a file that has changed since it was chosen. */
const isReadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );

/**
 * `request` takes the file at the time of sending, and gives the `path`, any further `query`, and
 * `show`, which turns the answer and the choices that were made into elements.
 */
export function uploadForm({ label, action, extra, request }) {
  const input = el("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.parquet" });
  const send = el("button.primary", {}, action);
  const status = el("div.stack.status", { "aria-live": "polite" });

  async function post(settled) {
    const [file] = input.files;
    if (!file) return fill(status, notice("error", "Choose a file first."));
    const [bar, step, body] = [
      el("progress", { value: 0, "aria-label": "Progress" }),
      quiet(`Sending ${file.name}…`),
      new FormData(),
    ];
    const onProgress = (share) => {
      bar.value = share;
      if (share < 1) return;
      bar.removeAttribute("value");
      step.textContent = "Working through its rows…";
    };
    body.append("file", file);
    fill(status, step, bar);
    send.disabled = true;
    const { path, query, show } = request(file);
    try {
      fill(
        status,
        show(await call(path, { body, onProgress, query: { ...query, ...settled } }), settled),
      );
    } catch (error) {
      if (error.status === 0 && !(await isReadable(file))) {
        input.value = "";
        fill(
          status,
          notice("warning", `${file.name} has changed since you chose it. Choose it again.`),
        );
      } else
        fill(status, question(error, settled) ?? notice("error", withoutOptions(error.message)));
    } finally {
      send.disabled = false;
    }
  }

  function question({ problems: [problem] = [] }, settled) {
    if (!CHOICES[problem?.option] || problem.option in settled) return null;
    const asked = problem.msg.replace(
      / (Give the decimal|Say which|Name one|If letters|If it is text).*/,
      "",
    );
    const choices = CHOICES[problem.option](problem.msg).map(([text, value]) =>
      button(text, () => post({ ...settled, [problem.option]: value })),
    );
    return [notice("warning", asked, " Which is it?"), el("div.row", {}, choices)];
  }

  const drag = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type !== "drop") return;
    input.files = event.dataTransfer.files;
    fill(status);
    input.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const zone = el(
    "div.drop",
    { ondragover: drag(true), ondragleave: drag(false), ondrop: drag(false) },
    labelled(label, input),
  );
  const submit = (event) => {
    event.preventDefault();
    post({});
  };
  return el(
    "form.stack",
    { onsubmit: submit, oninput: () => fill(status) },
    zone,
    extra,
    el("div", {}, send),
    status,
  );
}
