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
import { uploadForm } from "./upload.js";

const GRADES = ["high", "medium", "low"];

export function filePage(model) {
  const asOf = dateInput();
  const reference = referenceInput();
  const names = (required) =>
    model.fields.filter((field) => field.required === required).map(({ name }) => name);
  const optional = [...names(false), model.roles.id].filter(Boolean);
  const form = uploadForm({
    path: `predict/${model.name}/file`,
    label: "Drop a CSV file or a workbook here, or choose one",
    action: "Value the file",
    extra: [
      model.roles.date &&
        labelled(["Valuation date ", el("span", {}, "optional; else each row's own date")], asOf),
      labelled(
        ["Reference ", el("span", {}, "optional; for rows with none in a column “reference”")],
        reference,
      ),
    ],
    query: () => ({ as_of: asOf.value, reference: reference.value.trim() }),
    show: (summary, file) => results(model, summary, file),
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

function results(model, summary, file) {
  const { rows, scored, total, counts, errors, undated } = summary;
  const name = `${file.name.replace(/\.[^.]*$/, "")}-valued.${summary.format}`;
  const save = () =>
    download(
      name,
      new Blob([Uint8Array.from(atob(summary.content), (c) => c.charCodeAt(0))], {
        type: summary.media_type,
      }),
    );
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
    summary.notes.map((note) =>
      notice("warning", note.replace(/, give \?encoding/, ", save the file as UTF-8")),
    ),
    scored < rows && [
      notice(
        "warning",
        `${count(rows - scored)} could not be valued. The download's column “error” says why for each.`,
      ),
      sentences(errors.slice(0, 20).map((error) => inPlainWords(error, model))),
    ],
    summary.warned > 0 && warnings(model, summary),
    el("div", {}, el("button.primary", { type: "button", onclick: save }, `Download ${name}`)),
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
