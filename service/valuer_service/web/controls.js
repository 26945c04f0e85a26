// The control in which a field is typed, and how it is read.
import { dateInput, el, say, select } from "./dom.js";
import { fieldValue, parseNumber } from "./format.js";

const MAX_CHOICES = 300; // A field with more levels is typed, with suggestions.

export const referenceInput = () => el("input", { autocomplete: "off", maxlength: 200 });

export function control(field) {
  const input = controlOfKind(field);
  if (field.description) input.title = field.description;
  input.setAttribute("aria-required", field.required);
  return input;
}

function controlOfKind(field) {
  if (field.kind === "date") return dateControl();
  if (field.kind === "number")
    return el("input", {
      autocomplete: "off",
      placeholder: `e.g. ${fieldValue(field.example, field)}`,
    });
  if (field.levels.length > MAX_CHOICES) return el("input", { list: listId(field) });
  return select([["", "Choose…"], ...field.levels.map((level) => [level, level])]);
}

const isWhole = (date) => date >= "1000";

/**
 * A browser reports a change at each digit of a date. This control reports one when a typed year
 * becomes whole, when it is left, and when a day is picked from the calendar.
 */
function dateControl() {
  let [typing, before, held] = [false, "", false];
  const input = dateInput({
    onkeydown: () => {
      [typing, before] = [true, input.value];
    },
    onpointerdown: () => {
      typing = false;
    },
    onchange: (event) => {
      held = typing && !(before && !isWhole(before) && isWhole(input.value));
      if (held) event.stopPropagation();
    },
    onblur: () => {
      typing = false;
      if (held || input.validity.badInput)
        input.dispatchEvent(new Event("change", { bubbles: true }));
    },
  });
  return input;
}

const listId = (field) => `levels-${encodeURIComponent(field.name)}`;

export const suggestions = (field) =>
  field.levels?.length > MAX_CHOICES &&
  el(
    "datalist",
    { id: listId(field) },
    field.levels.map((value) => el("option", { value })),
  );

/** A control's `value` and `remark`, or its `fault`. A blank is no fault if it is `recorded`. */
export function readField(field, input, recorded) {
  const text = input.value.trim();
  if (input.validity.badInput || (field.kind === "date" && text && !isWhole(text)))
    return { fault: "Finish this date, or clear it." };
  if (!text)
    return field.required && recorded == null ? { fault: "This is needed." } : { value: null };
  if (field.kind !== "number") return { value: text };
  if (text === input.dataset.exact) return { value: Number(text) };
  const { value, doubtful } = parseNumber(text, field);
  if (Number.isNaN(value)) return { fault: "Type a number." };
  return { value, remark: doubtful ? `Read as ${value}` : "" };
}

/**
 * A typed amount, or null with the fault shown. Of two readings, as of 412,000, that which is
 * within ten times the amount `like` wins.
 */
export function readAmount(input, like) {
  const range = [like / 10, like * 10];
  const { value, doubtful } = parseNumber(input.value, { range });
  const isClear = !Number.isNaN(value) && (!doubtful || (range[0] <= value && value <= range[1]));
  say(input, isClear ? "" : "Write a number in digits alone, such as 250000 or 12.5.");
  return isClear ? value : null;
}
