// The form for one property, made from a model's fields.
import { call } from "./api.js";
import { el, labelled, quiet, say } from "./dom.js";
import { fieldValue, inPlainWords, parseNumber, title } from "./format.js";
import { salesMap } from "./map.js";

const MAX_CHOICES = 300; // A field with more levels is typed, with suggestions.

/** `onSubmit` gets the row; `onChange` gets it too, after each edit that leaves the form valid. */
export function propertyForm(model, onSubmit, onChange) {
  const { latitude, longitude, date, id } = model.roles;
  const place = [latitude, longitude].filter(Boolean);
  const controls = new Map(model.fields.map((field) => [field.name, control(field)]));
  const lookUp = id && !controls.has(id) && el("input", { autocomplete: "off" });
  const map =
    latitude &&
    salesMap(model, "Pick the place", (north, east) => {
      set({ [latitude]: north, [longitude]: east });
      changed();
    });
  const rank = (field) => (field.name === date ? -2 : field.importance - !field.required);
  const others = model.fields
    .filter(({ name }) => !place.includes(name))
    .toSorted((a, b) => rank(b) - rank(a));
  const group = (fields) =>
    el(
      "div.fields",
      {},
      fields.map((field) => labelled(label(field, date), controls.get(field.name))),
    );

  function set(values) {
    for (const [name, value] of Object.entries(values)) {
      if (!controls.has(name)) continue;
      controls.get(name).value = value ?? "";
      controls.get(name).dataset.exact = value ?? "";
      say(controls.get(name));
    }
    if (map) map.show(read(false) ?? values);
  }

  /** The row, or null if a field is wrong. With `complain`, each fault is shown beside its field. */
  function read(complain) {
    const row = lookUp?.value?.trim() ? { [id]: lookUp.value.trim() } : {};
    let valid = true;
    for (const field of model.fields) {
      const input = controls.get(field.name);
      const { value, fault, remark } = readField(field, input);
      row[field.name] = value;
      valid &&= !fault;
      if (complain || input.value) say(input, fault ?? remark, Boolean(fault));
    }
    return valid ? row : null;
  }

  function changed() {
    const row = read(false);
    if (map) map.show(Object.fromEntries(place.map((name) => [name, controls.get(name).value])));
    if (row) onChange(row);
  }

  async function find() {
    if (!lookUp.value.trim()) return say(lookUp, "Type the property's identifier first.");
    try {
      const known = await call(`models/${model.name}/property`, {
        query: { id: lookUp.value.trim() },
      });
      set({ ...known.fields, [date]: null });
      say(lookUp, "Found. These are its details at its last sale.", false);
      submit();
    } catch (error) {
      say(
        lookUp,
        error.status === 404
          ? "No sale has that identifier. Fill in the form yourself."
          : error.message,
      );
    }
  }

  function submit(event) {
    event?.preventDefault();
    const row = read(true);
    if (row) onSubmit(row);
    else element.querySelector(".fields [aria-invalid=true]").focus();
  }

  function example() {
    if (lookUp) lookUp.value = "";
    if (lookUp) say(lookUp);
    set(
      Object.fromEntries(
        model.fields.map((field) => [field.name, field.name === date ? null : field.example]),
      ),
    );
    submit();
  }

  /** Put a refusal's problems beside their fields. Returns whether all found one. */
  function showProblems(problems) {
    const placed = problems.filter(({ loc }) => controls.has(loc.at(-1)));
    for (const { loc, msg } of placed) say(controls.get(loc.at(-1)), inPlainWords(msg, model));
    if (placed.length) controls.get(placed[0].loc.at(-1)).focus();
    return placed.length > 0 && placed.length === problems.length;
  }

  const findButton = model.private ? [] : [el("button", { type: "button", onclick: find }, "Find")];
  if (lookUp && !model.private) {
    lookUp.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      find();
    });
  }
  const element = el(
    "form.card",
    {
      novalidate: true,
      onsubmit: submit,
      onchange: (event) => event.target !== lookUp && changed(),
    },
    el(
      "div.row.spread",
      {},
      el("h2", {}, "Details"),
      el("button", { type: "button", onclick: example }, "Use an example"),
    ),
    lookUp && labelled(["Identifier ", el("span", {}, `${id}, optional`)], lookUp, ...findButton),
    group(others),
    map && [
      quiet("Click the map to set the place, or type it."),
      map.element,
      group(place.map((name) => model.fields.find((field) => field.name === name))),
    ],
    model.fields.map(suggestions),
    el("button.primary", {}, model.kind === "regression" ? "Value it" : "Classify it"),
  );
  return { element, showProblems };
}

function label(field, date) {
  const remarks = [field.unit, !field.required && "optional"].filter(Boolean).join(", ");
  return [field.name === date ? "Valuation date" : title(field), " ", el("span", {}, remarks)];
}

function control(field) {
  const about = { title: field.description, "aria-required": String(field.required) };
  if (field.kind === "date") return el("input", { ...about, type: "date" });
  if (field.kind === "number")
    return el("input", {
      ...about,
      autocomplete: "off",
      placeholder: `e.g. ${fieldValue(field.example, field)}`,
    });
  if (field.levels.length > MAX_CHOICES) return el("input", { ...about, list: listId(field) });
  return el(
    "select",
    about,
    el("option", { value: "" }, "Choose…"),
    field.levels.map((level) => el("option", { value: level }, level)),
  );
}

const listId = (field) => `levels-${encodeURIComponent(field.name)}`;

const suggestions = (field) =>
  field.levels?.length > MAX_CHOICES &&
  el(
    "datalist",
    { id: listId(field) },
    field.levels.map((value) => el("option", { value })),
  );

function readField(field, input) {
  const text = input.value.trim();
  if (input.validity.badInput) return { fault: "Finish this date, or clear it." };
  if (!text) return field.required ? { fault: "This is needed." } : { value: null };
  if (field.kind !== "number") return { value: text };
  if (text === input.dataset.exact) return { value: Number(text) };
  const { value, doubtful } = parseNumber(text, field);
  if (Number.isNaN(value)) return { fault: "Type a number." };
  return { value, remark: doubtful ? `Read as ${value}` : "" };
}
