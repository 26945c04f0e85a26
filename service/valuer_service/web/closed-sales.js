// Uploads and lists a model's closed sales, and corrects or withdraws one.
import { call, may } from "./api.js";
import { readAmount } from "./controls.js";
import { ask } from "./dialog.js";
import { button, card, dateInput, el, labelled, notice, quiet, sentences, table } from "./dom.js";
import { amount, count, day, percent, title } from "./format.js";
import { loaded } from "./loaded.js";
import { identifierOf } from "./search.js";
import { uploadForm } from "./upload.js";

const PAGE = 15;

/** Two cards: `upload` and `list`. `onChange` is called whenever the sales have changed. */
export function closedSales(model, onChange) {
  const path = `models/${model.name}/sales`;
  const property = el("input");
  const status = el("p.quiet", { "aria-live": "polite" });
  let cursor = null;

  const found = loaded(async () => {
    const query = {
      limit: PAGE,
      cursor,
      property: await identifierOf(model, property.value.trim()),
    };
    const { items, next } = await call(path, { query });
    if (!items.length && !cursor)
      return quiet(query.property ? "No closed sale matches." : "No closed sale is in the log.");
    const header = ["Property", "Sold", title(model.target), "Estimate", "Error"];
    if (may("admin")) header.push("Change");
    return [
      table("Closed sales", header, items.map(line)),
      el(
        "div.row",
        {},
        cursor && button("Newest", () => search(null)),
        next && button("Older ones", () => search(next)),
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
    const action = (text, act) =>
      button(text, () => act(sale), { "aria-label": `${text} ${nameOf(sale)}` });
    const actions = [action("Correct", correct), " ", action("Withdraw", withdraw)];
    const isScored = sale.estimate != null && sale.value > 0;
    return [
      nameOf(sale),
      sale.date ? `${sale.date_guessed ? "about " : ""}${day(sale.date)}` : "Unknown",
      amount(sale.value, model.target, 12),
      sale.version == null ? "Not scored" : amount(sale.estimate, model.target),
      isScored ? percent(sale.estimate / sale.value - 1, 1) : "–",
      ...(may("admin") ? [el("span.actions", {}, actions)] : []),
    ];
  }

  function correct(sale) {
    const isNumber = typeof sale.value === "number";
    const input = el("input", {
      value: sale.value,
      required: true,
      inputmode: isNumber && "decimal",
    });
    const sold = dateInput({ value: !sale.date_guessed && sale.date });
    ask(
      `Correct the sale of ${nameOf(sale)}`,
      [labelled(title(model.target), input), model.roles.date && labelled("Sold on", sold)],
      "Save",
      async () => {
        const value = isNumber ? readAmount(input, sale.value) : input.value;
        if (value == null) return false;
        const body = { sale_id: sale.sale_id, [model.target.name]: value };
        if (model.roles.date && sold.value) body[model.roles.date] = sold.value;
        const { errors } = await call(path, { body, query: { replace: true } });
        if (errors.length) throw new Error(errors[0].replace(/^row 0: /, ""));
        changed(`The sale of ${nameOf(sale)} now stands at ${amount(value, model.target, 12)}.`);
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
  return {
    upload: may("admin") && upload(model, path, changed),
    list: card("Closed sales", form, status, found),
  };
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
    uploadForm({
      label: "Drop a file of closed sales here, or choose one",
      action: "Upload",
      extra: el("label.check", {}, replace, "Correct known sales whose price differs"),
      request: () => ({ path, query: { replace: replace.checked || null }, show }),
    }),
  );
}
