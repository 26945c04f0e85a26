// The form for one property, made from a model's fields.
import { el, fill, labelled, quiet, say } from "./dom.js";
import { fieldValue, inPlainWords, parseNumber, title } from "./format.js";
import { salesMap } from "./map.js";

const MAX_CHOICES = 300; // A field with more levels is typed, with suggestions.

/**
 * `onSubmit` gets the row; `onChange` gets it too, after each edit that leaves the form valid.
 * `onForget` is called when the form is no longer about the property that was loaded.
 */
export function propertyForm(model, onSubmit, onChange, onForget) {
  const { latitude, longitude, date, id } = model.roles;
  const place = [latitude, longitude].filter(Boolean);
  const controls = new Map(model.fields.map((field) => [field.name, control(field)]));
  // A private model cannot be searched, but an identifier still brings in the own sales.
  const identifier =
    model.private && id && !controls.has(id) && el("input", { autocomplete: "off" });
  const about = el("div.row.spread.status");
  let known = null; // The loaded property: its `name` as part of a row, and its recorded `fields`.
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
    showPlace();
  }

  /** The row, or null if a field is wrong. With `complain`, each fault is shown beside its field. */
  function read(complain) {
    const row = identifier?.value?.trim() ? { [id]: identifier.value.trim() } : { ...known?.name };
    let [valid, edited] = [true, false];
    for (const field of model.fields) {
      const input = controls.get(field.name);
      const recorded = known?.fields?.[field.name];
      const { value, fault, remark } = readField(field, input, recorded);
      const differs = known?.fields && field.name !== date && value != null && value !== recorded;
      const was = differs && `Changed. On record: ${fieldValue(recorded, field)}`;
      row[field.name] = value;
      valid &&= !fault;
      edited ||= differs;
      input.classList.toggle("changed", Boolean(differs));
      if (complain || input.value || recorded != null)
        say(input, fault ?? [remark, was].filter(Boolean).join(". "), Boolean(fault));
    }
    if (!valid) return null;
    // Left to itself, the service takes the record as it stood on the valuation date.
    const byName = known?.fields && !edited && model.properties > 0;
    return byName ? { ...known.name, ...(date && { [date]: row[date] }) } : row;
  }

  function changed() {
    const row = read(false);
    showPlace();
    if (row) onChange(row);
  }

  function showPlace() {
    if (map) map.show(Object.fromEntries(place.map((name) => [name, controls.get(name).value])));
  }

  /** Fill the form from a property that a search found, and value it if nothing is lacking. */
  function load(property) {
    const { fields, building } = property;
    const key = model.address.length === 1 ? model.address[0] : "address";
    const name = property.id ? { [id]: property.id } : { [key]: property.address };
    known = { name, fields: building ? null : fields };
    set(fields);
    showKnown(property.address ?? property.id);
    if (building && !read(false)) say(lacking()[0], "Homes here differ in this.", false);
    if (read(false)) submit();
    else lacking()[0]?.focus();
  }

  const lacking = () =>
    others
      .filter((field) => field.required)
      .map(({ name }) => controls.get(name))
      .filter((input) => !input.value);

  /** Take the record from an answer, since it depends on the valuation date. */
  function showRecord(subject) {
    if (!known?.fields || !subject) return;
    const differing = subject.differs.map(({ field, recorded }) => [field, recorded]);
    known.fields = { ...known.fields, ...subject.fields, ...Object.fromEntries(differing) };
    set(subject.fields);
    read(false);
  }

  function showKnown(name) {
    const forget = () => {
      known = null;
      showKnown();
      onForget();
      changed();
    };
    const button = el("button", { type: "button", onclick: forget }, "Not this property");
    fill(about, name && [quiet(`These are the details of ${name}.`), button]);
  }

  function submit(event) {
    event?.preventDefault();
    const row = read(true);
    if (row) onSubmit(row);
    else element.querySelector(".fields [aria-invalid=true]").focus();
  }

  function example() {
    known = null;
    showKnown();
    onForget();
    if (identifier) identifier.value = "";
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

  const element = el(
    "form.card",
    {
      novalidate: true,
      onsubmit: submit,
      onchange: (event) => event.target !== identifier && changed(),
    },
    el(
      "div.row.spread",
      {},
      el("h2", {}, "Details"),
      el("button", { type: "button", onclick: example }, "Use an example"),
    ),
    about,
    identifier && labelled(["Identifier ", el("span", {}, `${id}, optional`)], identifier),
    group(others),
    map && [
      quiet("Click the map to set the place, or type it."),
      map.element,
      group(place.map((name) => model.fields.find((field) => field.name === name))),
    ],
    model.fields.map(suggestions),
    el("button.primary", {}, model.kind === "regression" ? "Value it" : "Classify it"),
  );
  return { element, load, showRecord, showProblems };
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

/** A field that is left blank is no fault if it is `recorded`. */
function readField(field, input, recorded) {
  const text = input.value.trim();
  if (input.validity.badInput) return { fault: "Finish this date, or clear it." };
  if (!text)
    return field.required && recorded == null ? { fault: "This is needed." } : { value: null };
  if (field.kind !== "number") return { value: text };
  if (text === input.dataset.exact) return { value: Number(text) };
  const { value, doubtful } = parseNumber(text, field);
  if (Number.isNaN(value)) return { fault: "Type a number." };
  return { value, remark: doubtful ? `Read as ${value}` : "" };
}
