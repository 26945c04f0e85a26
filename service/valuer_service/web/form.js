// The form for one property, made from a model's fields.
import { call } from "./api.js";
import { control, readField, referenceInput, suggestions } from "./controls.js";
import { button, el, fill, labelled, quiet, say } from "./dom.js";
import { fieldValue, inPlainWords, title } from "./format.js";
import { placePicker } from "./map.js";

/**
 * `onSubmit` gets the row; `onChange` gets it too, after each edit that leaves the form valid.
 * `onForget` is called when the form is no longer about the property that was loaded. It gives any
 * other name that was being searched for.
 */
export function propertyForm(model, { onSubmit, onChange, onForget }) {
  const { latitude, longitude, date, id } = model.roles;
  const place = [latitude, longitude].filter(Boolean);
  const controls = new Map(model.fields.map((field) => [field.name, control(field)]));
  // A private model cannot be searched, but an identifier still brings in the own sales.
  const naming = new Map(
    [model.private && id, ...model.address]
      .filter((name) => name && !controls.has(name))
      .map((name) => [name, el("input", { autocomplete: "off" })]),
  );
  const reference = referenceInput();
  const inputs = [...controls.values(), ...naming.values(), reference];
  const about = el("div.row.spread.status");
  const names = el(
    "div.stack.status",
    {},
    [...naming].map(([name, input]) =>
      labelled(
        [name === id ? "Identifier " : `${title({ name })} `, el("span", {}, "optional")],
        input,
      ),
    ),
  );
  // The loaded property: its `title`, its `name` as part of a row, and its recorded `fields`.
  let known = null;
  let displaced = {}; // By field, the district that stood there before it followed the place.
  let following = null; // Resolves once the districts have followed the place.
  const map =
    latitude &&
    placePicker(model, (north, east) => {
      set({ [latitude]: north, [longitude]: east });
      tellOfInput();
      moved();
    });
  const rank = (field) => (field.name === date ? -2 : field.importance - !field.required);
  const others = model.fields
    .filter(({ name }) => !place.includes(name))
    .toSorted((a, b) => rank(b) - rank(a));
  const placeFields = place.map((name) => model.fields.find((field) => field.name === name));
  const group = (fields) =>
    el(
      "div.fields",
      {},
      fields.map((field) => labelled(label(field, date), controls.get(field.name))),
    );

  function set(values) {
    for (const [name, value] of Object.entries(values)) {
      const input = controls.get(name) ?? naming.get(name);
      if (!input) continue;
      const text = `${value ?? ""}`;
      // A logged row may have a level that the list lacks.
      if (input.options && ![...input.options].some((option) => option.value === text))
        input.append(el("option", { value: text }, text));
      [input.value, input.dataset.exact] = [text, typeof value === "number" ? text : ""];
      say(input);
    }
    if (map) map.show(coordinates());
  }

  const tellOfInput = () => element.dispatchEvent(new Event("input", { bubbles: true }));

  const coordinates = () =>
    Object.fromEntries(
      placeFields.map((field) => [field.name, readField(field, controls.get(field.name)).value]),
    );

  /** The row, or null if a field is wrong. With `complain`, each fault is shown beside its field. */
  function read(complain) {
    const typed = [...naming].map(([name, input]) => [name, input.value.trim()]);
    const row = { ...(known?.name ?? Object.fromEntries(typed.filter(([, text]) => text))) };
    let [valid, edited] = [true, false];
    for (const field of model.fields) {
      const input = controls.get(field.name);
      const recorded = known?.fields?.[field.name];
      const { value, fault, remark } = readField(field, input, recorded);
      const differs = known?.fields && field.name !== date && value != null && value !== recorded;
      const remarks = [
        remark,
        field.name === date && isBeforeRecord() && "Before its first record: check the details",
        field.name in displaced && "Follows the place",
        differs && `Changed. On record: ${fieldValue(recorded, field)}`,
      ];
      row[field.name] = value;
      valid &&= !fault;
      edited ||= differs;
      input.classList.toggle("changed", Boolean(differs));
      if (complain || input.value || input.validity.badInput || recorded != null || !fault)
        say(input, fault ?? remarks.filter(Boolean).join(". "), Boolean(fault));
    }
    if (!valid) return null;
    // Left to itself, the service takes the record as it stood on the valuation date.
    const byName = known?.fields && !edited && model.properties > 0 && !isBeforeRecord();
    return byName ? { ...known.name, ...(date && { [date]: row[date] }) } : row;
  }

  const isBeforeRecord = () => Boolean(date) && known?.unrecordedOn === controls.get(date).value;

  /** Value by the form's own fields, where the date is before any record. False if that was tried. */
  function sendFields() {
    if (!date || !known?.fields || isBeforeRecord()) return false;
    known.unrecordedOn = controls.get(date).value;
    submit();
    return true;
  }

  async function changed() {
    await following;
    const row = read(false);
    if (row) onChange(row);
  }

  function moved() {
    following = Promise.resolve(following).then(followPlace);
    changed();
  }

  /** Give each district that of the nearest sale, unless a sale nearby has the one that was set. */
  async function followPlace() {
    const { [latitude]: north, [longitude]: east } = coordinates();
    map.show(coordinates());
    if (north == null || east == null) return;
    const path = `models/${model.name}/districts`;
    const near = await call(path, { query: { north, east } }).catch(() => ({}));
    for (const [name, levels] of Object.entries(near)) {
      if (!levels.length || !controls.has(name)) continue;
      const own = displaced[name] ?? controls.get(name).value;
      const kept = levels.find((level) => `${level}` === own);
      set({ [name]: kept ?? levels[0] });
      if (kept == null) displaced[name] = own;
      else delete displaced[name];
    }
  }

  function edited({ target }) {
    const [name] = [...controls, ...naming].find(([, input]) => input === target) ?? [];
    delete displaced[name];
    if (place.includes(name)) moved();
    else if (controls.has(name)) changed();
  }

  /** Be about a property, or none. `fields` is its record. */
  function know(property, fields) {
    const key = model.address.length === 1 ? model.address[0] : "address";
    const name = property?.id ? { [id]: property.id } : { [key]: property?.address };
    known = property && { title: property.address ?? property.id, name, fields };
    displaced = {};
    showKnown();
  }

  function showKnown() {
    const forget = () => {
      const searched = onForget();
      know(null);
      if (model.address.length === 1 && searched) set({ [model.address[0]]: searched });
      read(false);
      tellOfInput();
    };
    const text = known && quiet(`These are the details of ${known.title}.`);
    fill(about, known && [text, button("Not this property", forget)]);
    names.hidden = Boolean(known);
  }

  const blanks = () =>
    Object.fromEntries([...controls.keys(), ...naming.keys()].map((name) => [name, null]));

  /** Fill the form from a property that a search found, and value it if nothing is lacking. */
  function load(property) {
    const { [date]: _, ...fields } = { ...blanks(), ...property.fields };
    know(property, property.building ? null : property.fields);
    set(fields);
    if (read(false)) return submit();
    const [first] = others
      .filter((field) => field.required)
      .map(({ name }) => controls.get(name))
      .filter((input) => !input.value);
    if (first && property.building) say(first, "Homes here differ in this.", false);
    first?.focus();
  }

  /** Fill the form with a row, of the known property `subject` if there is one, and value it. */
  function loadRow(row, subject) {
    const recognised = subject?.used && (subject.id ?? subject.address) ? subject : null;
    know(recognised, null);
    // An identifier that the model did not know has no control, but stays part of the row.
    const key = [id, "id"].find(
      (name) => row[name] != null && !controls.has(name) && !naming.has(name),
    );
    if (key && !recognised) {
      const names = [key, ...naming.keys()].filter((name) => row[name] != null);
      known = {
        title: `${row[key]}`,
        name: Object.fromEntries(names.map((name) => [name, row[name]])),
      };
      showKnown();
    }
    set({ ...blanks(), ...row });
    submit();
  }

  /** Take the record from an answer, since it depends on the valuation date. */
  function showRecord(subject) {
    if (!known || !subject) return;
    const differing = subject.differs.map(({ field, recorded }) => [field, recorded]);
    if (known.fields)
      known.fields = { ...known.fields, ...subject.fields, ...Object.fromEntries(differing) };
    set(subject.fields);
    read(false);
  }

  async function submit(event) {
    event?.preventDefault();
    await following;
    const row = read(true);
    if (row) onSubmit(row);
    else element.querySelector(".fields [aria-invalid=true]").focus();
  }

  function example() {
    const values = model.fields.map(({ name, example }) => [name, example]);
    onForget();
    loadRow({ ...Object.fromEntries(values), [date]: controls.get(date)?.value });
  }

  /** Put a refusal's problems beside their fields. Returns whether all found one. */
  function showProblems(problems) {
    const placed = problems.filter(({ loc }) => controls.has(loc.at(-1)));
    for (const { loc, msg } of placed) say(controls.get(loc.at(-1)), inPlainWords(msg, model));
    if (placed.length) controls.get(placed[0].loc.at(-1)).focus();
    return placed.length > 0 && placed.length === problems.length;
  }

  /** A text that changes whenever anything in the form does. */
  const typed = () =>
    JSON.stringify([known?.name, inputs.map((input) => input.validity.badInput || input.value)]);

  function state() {
    const valueIn = ({ value, dataset }) =>
      value && value === dataset.exact ? Number(value) : value;
    const values = [...controls, ...naming].map(([name, input]) => [name, valueIn(input)]);
    return { values: Object.fromEntries(values), reference: reference.value, known, displaced };
  }

  function restore(left) {
    ({ known, displaced } = left);
    reference.value = left.reference;
    set(left.values);
    showKnown();
    read(false);
  }

  const element = el(
    "form.card",
    { novalidate: true, onsubmit: submit, onchange: edited },
    el("div.row.spread", {}, el("h2", {}, "Details"), button("Use an example", example)),
    about,
    labelled(["Reference ", el("span", {}, "optional; your file or loan number")], reference),
    names,
    group(others),
    map && [quiet("Click the map to set the place, or type it."), map.element, group(placeFields)],
    model.fields.map(suggestions),
    el("button.primary", {}, model.kind === "regression" ? "Value it" : "Classify it"),
  );
  const methods = {
    load,
    loadRow,
    submit,
    sendFields,
    showRecord,
    showProblems,
    typed,
    state,
    restore,
  };
  return { element, reference, title: () => known?.title ?? "", ...methods };
}

function label(field, date) {
  const remarks = [field.unit, !field.required && "optional"].filter(Boolean).join(", ");
  return [field.name === date ? "Valuation date" : title(field), " ", el("span", {}, remarks)];
}
