// Uploads and lists a model's closed sales, and corrects or withdraws one.
import { call } from "./api.js";
import { card, el, labelled, notice, quiet, say, sentences, table } from "./dom.js";
import { amount, count, day, parseNumber, percent, title } from "./format.js";
import { loaded } from "./loaded.js";
import { uploadForm } from "./upload.js";

const PAGE = 15;

/** Two cards: `upload` and `list`. `onChange` is called whenever the sales have changed. */
export function closedSales(model, onChange) {
  const path = `models/${model.name}/sales`;
  const property = el("input");
  const status = el("p.quiet", { "aria-live": "polite" });
  let cursor = null;

  const found = loaded(async () => {
    const query = { limit: PAGE, cursor, property: property.value.trim() };
    const { items, next } = await call(path, { query });
    if (!items.length && !cursor)
      return quiet(query.property ? "No closed sale matches." : "No closed sale is in the log.");
    const header = ["Property", "Sold", title(model.target), "Estimate", "Error", "Change"];
    return [
      table("Closed sales", header, items.map(line)),
      el(
        "div.row",
        {},
        cursor && el("button", { onclick: () => search(null) }, "Newest"),
        next && el("button", { onclick: () => search(next) }, "Older ones"),
      ),
    ];
  });

  function search(from) {
    cursor = from;
    found.reload();
  }

  function changed(text = "") {
    status.textContent = text;
    found.reload();
    onChange();
  }

  const nameOf = (sale) =>
    `${sale.row[model.roles.id] ?? sale.row.address ?? sale.property ?? sale.sale_id}`;

  function line(sale) {
    const button = (text, act) =>
      el("button", { "aria-label": `${text} ${nameOf(sale)}`, onclick: () => act(sale) }, text);
    const isScored = sale.estimate != null && sale.value > 0;
    return [
      nameOf(sale),
      sale.date ? `${sale.date_guessed ? "about " : ""}${day(sale.date)}` : "Unknown",
      amount(sale.value, model.target, 12),
      sale.version == null ? "Not scored" : amount(sale.estimate, model.target),
      isScored ? percent(sale.estimate / sale.value - 1, 1) : "–",
      el("span.actions", {}, button("Correct", correct), " ", button("Withdraw", withdraw)),
    ];
  }

  function correct(sale) {
    const isNumber = typeof sale.value === "number";
    const input = el("input", {
      value: sale.value,
      required: true,
      inputmode: isNumber && "decimal",
    });
    const sold = el("input", { type: "date", value: !sale.date_guessed && sale.date });
    ask(
      `Correct the sale of ${nameOf(sale)}`,
      [labelled(title(model.target), input), model.roles.date && labelled("Sold on", sold)],
      "Save",
      async () => {
        const read = isNumber ? parseNumber(input.value, {}) : { value: input.value };
        if (read.doubtful || Number.isNaN(read.value)) {
          say(input, "Write a number in digits alone, such as 250000 or 12.5.");
          return false;
        }
        const body = { sale_id: sale.sale_id, [model.target.name]: read.value };
        if (model.roles.date && sold.value) body[model.roles.date] = sold.value;
        const { errors } = await call(path, { body, query: { replace: true } });
        if (errors.length) throw new Error(errors[0].replace(/^row 0: /, ""));
        changed(
          `The sale of ${nameOf(sale)} now stands at ${amount(read.value, model.target, 12)}.`,
        );
        return true;
      },
    );
  }

  function withdraw(sale) {
    const effect = quiet(
      "It leaves live accuracy now, and the model at its next update from the log. The log keeps who withdrew it, and when.",
    );
    ask(`Withdraw the sale of ${nameOf(sale)}?`, effect, "Withdraw", async () => {
      await call(`${path}/${encodeURIComponent(sale.sale_id)}`, { method: "DELETE" });
      changed(`The sale of ${nameOf(sale)} is withdrawn.`);
      return true;
    });
  }

  const submit = (event) => {
    event.preventDefault();
    search(null);
  };
  const form = el(
    "form.row.search",
    { onsubmit: submit },
    labelled("Identifier or whole address", property),
    el("button", {}, "Search"),
  );
  return { upload: upload(model, path, changed), list: card("Closed sales", form, status, found) };
}

/** A dialog with one action. It closes once `act` gives true, and shows why if that throws. */
function ask(heading, content, action, act) {
  const fault = el("p.fault", { role: "alert" });
  const submit = async (event) => {
    event.preventDefault();
    try {
      if (await act()) dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
  };
  const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = el(
    "dialog",
    { "aria-label": heading, onclose: () => dialog.remove() },
    el(
      "form.card",
      { onsubmit: submit },
      el("h2", {}, heading),
      content,
      fault,
      el("div.row", {}, el("button.primary", {}, action), cancel),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function upload(model, path, changed) {
  const replace = el("input", { type: "checkbox" });
  const show = ({ accepted, duplicates, replaced, errors, notes }) => {
    changed();
    const corrected = replaced ? `${count(replaced)} corrected, ` : "";
    const remarks = [...notes, ...errors.slice(0, 20)].map((text) =>
      text.replace("send this row again with ?replace=true", "tick the box and upload again"),
    );
    return [
      notice(
        errors.length ? "warning" : "info",
        `${count(accepted)} added, ${corrected}${count(duplicates)} known already, ${count(errors.length)} refused.`,
      ),
      remarks.length > 0 && sentences(remarks),
    ];
  };
  return card(
    "Upload closed sales",
    quiet(
      `Each row needs ${model.target.name}, and either a valuation_id or the property's details.`,
    ),
    uploadForm(model, {
      path,
      label: "Drop a file of closed sales here, or choose one",
      action: "Upload",
      extra: el("label.check", {}, replace, "Correct known sales whose price differs"),
      query: () => ({ replace: replace.checked || null }),
      show,
    }),
  );
}
