// The page that values a whole file.
import { referenceInput } from "./controls.js";
import {
  card,
  dateInput,
  download,
  el,
  figures,
  labelled,
  notice,
  quiet,
  sentences,
  table,
} from "./dom.js";
import { amount, count, inPlainWords, percent, title, warningTitle } from "./format.js";
import { bookChoices, bookSummary } from "./revaluation.js";
import { uploadForm } from "./upload.js";

const GRADES = ["high", "medium", "low"];

export function filePage(model) {
  const asOf = dateInput();
  const reference = referenceInput();
  const names = (required) =>
    model.fields.filter((field) => field.required === required).map(({ name }) => name);
  const optional = [...names(false), model.roles.id].filter(Boolean);
  const book = model.kind === "regression" ? bookChoices(model) : null;
  const needsColumns = (file) => book?.isOn() && file && !book.query(file);

  function request(file) {
    const path = `predict/${model.name}`;
    const query = { as_of: asOf.value, reference: reference.value.trim() };
    if (needsColumns(file))
      return {
        path: `${path}/columns`,
        show: ({ columns }, settled) => book.offer(file, columns, settled),
      };
    if (book?.isOn())
      return {
        path: `${path}/revalue`,
        query: { ...query, ...book.query(file) },
        show: (answer) => revalued(answer, file),
      };
    return { path: `${path}/file`, query, show: (answer) => results(model, answer, file) };
  }

  const form = uploadForm({
    label: "Drop a CSV file or a workbook here, or choose one",
    action: "Value the file",
    extra: [
      book?.element,
      model.roles.date &&
        labelled(
          [
            "Valuation date ",
            el("span", {}, "optional; else each row's own, or for a book the model's latest"),
          ],
          asOf,
        ),
      labelled(
        ["Reference ", el("span", {}, "optional; for rows with none in a column “reference”")],
        reference,
      ),
    ],
    request,
  });
  form.addEventListener("change", ({ target }) => {
    const isChoice = ["file", "checkbox"].includes(target.type);
    if (isChoice && needsColumns(form.querySelector("[type=file]").files[0])) form.requestSubmit();
  });
  const naming = [...new Set([model.roles.id, model.address.join(" with ")])].filter(Boolean);
  const known =
    model.properties > 0 &&
    naming.length > 0 &&
    ` A known property needs only ${naming.join(" or ")}.`;
  const needs = `It needs a row for each property, and these columns: ${names(true).join(", ")}.`;
  return el(
    "div.narrow",
    {},
    card(
      "Value a file",
      quiet(needs, optional.length > 0 && ` It may also have: ${optional.join(", ")}.`, known),
      form,
    ),
  );
}

const stem = (file) => file.name.replace(/\.[^.]*$/, "");

function downloadButton({ content, format, media_type: type }, file) {
  const name = `${stem(file)}-valued.${format}`;
  const save = () =>
    download(name, new Blob([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], { type }));
  return el("button.primary", { type: "button", onclick: save }, `Download ${name}`);
}

const remarks = (notes) =>
  notes.map((note) =>
    notice(
      "warning",
      note
        .replace(/, give \?encoding/, ", save the file as UTF-8")
        .replace(/give \?as_of/, "give a valuation date"),
    ),
  );

function revalued(answer, file) {
  const summary = bookSummary(answer.report, `${stem(file)}-summary.html`);
  return [
    el("div.row", {}, downloadButton(answer, file), summary.button),
    remarks(answer.notes),
    summary.element,
  ];
}

function results(model, summary, file) {
  const { rows, scored, total, counts, errors, undated } = summary;
  const graded = total != null;
  const spread = (graded ? GRADES : Object.keys(counts)).map((key) => {
    const share = (counts[key] ?? 0) / (scored || 1);
    return [
      graded ? title({ name: key }) : key,
      el("progress", { value: share, "aria-label": key }),
      count(counts[key] ?? 0),
      percent(share),
    ];
  });
  return [
    figures([
      ["Rows valued", `${count(scored)} of ${count(rows)}`],
      summary.warned && ["With a warning", count(summary.warned)],
      graded && scored && ["Total", amount(total, model.target, 4)],
      graded && scored && ["Average", amount(total / scored, model.target)],
    ]),
    Object.keys(counts).length > 0 &&
      table("Spread", [graded ? "Confidence" : "Class", "Spread", "Rows", "Share"], spread),
    undated > 0 &&
      notice("info", `${count(undated)} had no date, and were valued at the model's latest.`),
    remarks(summary.notes),
    scored < rows && [
      notice(
        "warning",
        `${count(rows - scored)} could not be valued. The download's column “error” says why for each.`,
      ),
      sentences(errors.slice(0, 20).map((error) => inPlainWords(error, model))),
    ],
    summary.warned > 0 && warnings(model, summary),
    el("div", {}, downloadButton(summary, file)),
  ];
}

function warnings(model, { warned, warning_counts: counts, warnings: listed }) {
  const rows = Object.entries(counts).map(([code, rows]) => [warningTitle(code), count(rows)]);
  return [
    notice(
      "warning",
      `${count(warned)} drew a warning, so check ${warned > 1 ? "them" : "it"} before you rely on the result. The first of each kind are listed here, and the download's column “warnings” has all.`,
    ),
    table("Warnings", ["Warning", "Rows"], rows),
    el(
      "div.long",
      { tabindex: 0, role: "group", "aria-label": "Rows with a warning" },
      sentences(listed.map((warning) => inPlainWords(warning, model))),
    ),
  ];
}
