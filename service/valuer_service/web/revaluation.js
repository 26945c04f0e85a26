// The choices that make a file a loan book or a roll, and the summary of its revaluation.
import { button, download, el, fill, labelled, quiet, select } from "./dom.js";

/**
 * The choices' `element`; `isOn`; `query(file)`, which is null until that file's columns are known;
 * and `offer`, which takes them.
 */
export function bookChoices(model) {
  const on = el("input", { type: "checkbox" });
  const [previous, loan, by] = [select([]), select([]), select([])];
  const fall = el("input", { value: "10, 20", autocomplete: "off" });
  const choices = el(
    "div.fields",
    { hidden: true },
    labelled("Previous value", previous),
    labelled("Loan", loan),
    labelled(["Falls in prices ", el("span", {}, "in %, to test the loans")], fall),
    labelled("Sum up by", by),
  );
  let known = {};

  function offer(file, columns, settled) {
    known = { file, settled };
    const fields = model.fields.filter(({ kind }) => kind !== "date").map(({ name }) => name);
    for (const [list, none, names] of [
      [previous, "None", columns],
      [loan, "None", columns],
      [by, "District and kind", [...new Set([...columns, ...fields])]],
    ]) {
      const chosen = list.value;
      fill(list, [...select([["", none], ...names.map((name) => [name, name])]).children]);
      list.value = names.includes(chosen) ? chosen : "";
    }
    choices.hidden = !on.checked;
    return quiet("Choose the columns above, and then value the file.");
  }

  on.addEventListener("change", () => {
    choices.hidden = !(on.checked && known.file);
  });
  const label = "Revalue a loan book or a roll: every row at one date, with a summary";
  return {
    element: [el("label.check", {}, on, label), choices],
    isOn: () => on.checked,
    offer,
    query: (file) =>
      file === known.file
        ? {
            ...known.settled,
            previous: previous.value,
            loan: loan.value,
            fall: loan.value && fall.value,
            by: by.value,
          }
        : null,
  };
}

/**
 * The service's page, without its own styles. The service has escaped every text in it, and the
 * app's policy lets no inline script run.
 */
export function bookSummary(report, name) {
  const page = new DOMParser().parseFromString(report.slice(report.indexOf("<body>")), "text/html");
  page.querySelector("h1").remove();
  page.querySelector("nav").remove();
  for (const table of page.querySelectorAll(".table .scroll")) {
    table.setAttribute("role", "group");
    table.setAttribute("aria-label", table.closest("figure").querySelector("h3").textContent);
  }
  const parts = page.querySelectorAll("header > *, section");
  const save = () => download(name, new Blob([report], { type: "text/html" }));
  return { button: button(`Download ${name}`, save), element: el("div.summary", {}, [...parts]) };
}
