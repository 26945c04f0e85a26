// Numbers, dates and names as people write and read them.

const SIGNS = { dollars: "$", usd: "$", euros: "€", eur: "€", gbp: "£" };
const MULTIPLIERS = { k: 1e3, m: 1e6 };

export const count = (number) => number.toLocaleString("en");

export const percent = (share, digits = 0) =>
  share == null ? "–" : `${(100 * share).toFixed(digits)}%`.replace(/^-(?=[0.]+%)/, "");

/** An amount of the target, rounded to so many significant digits, with its unit. */
export function amount(number, target, digits = 3, notation = "standard") {
  if (typeof number !== "number") return number ?? "–";
  const text = Math.abs(number).toLocaleString("en", {
    maximumSignificantDigits: digits,
    notation,
  });
  const unit = SIGNS[target.unit?.toLowerCase()] ?? target.unit ?? "";
  return (
    (number < 0 ? "−" : "") + (/^\p{Sc}$/u.test(unit) ? unit + text : `${text} ${unit}`.trim())
  );
}

export const signed = (number, target, notation) =>
  (number > 0 ? "+" : "") + amount(number, target, 3, notation);

export const day = (iso, parts = { dateStyle: "medium" }) =>
  iso ? new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" }) : "–";

/** A time's day where the user is. A date alone has no time zone, and is for `day`. */
export const localDay = (time) =>
  new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" });

export const localTime = (time) =>
  `${localDay(time)}, ${new Date(time).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZoneName: "short" })}`;

export const month = (iso) => day(iso, { month: "short", year: "numeric" });

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const title = (field) => field.label ?? capitalised(field.name.replaceAll("_", " ").trim());

export function factorTitle(factor, model) {
  const field = model.fields.find(({ name }) => name === factor);
  if (factor === model.roles.id && !field) return "Its own earlier sale";
  return factor === model.roles.date ? "The market's level" : title(field ?? { name: factor });
}

export function fieldValue(value, field) {
  if (value == null || value === "") return "–";
  if (typeof value !== "number") return field.kind === "date" ? day(value) : value;
  const isYear = field.range?.[1] > 1800 && field.range[1] < 2200;
  return value.toLocaleString("en", { useGrouping: !isYear, maximumFractionDigits: 5 });
}

/** The values that a typed number may stand for: two for the likes of 1,850, and none for words. */
function readings(text) {
  const match = /^([-−]?)\p{Sc}?([\d.,]*\d[\d.,]*)(k|m)?\p{Sc}?$/iu.exec(
    text.replace(/[\s'’]/g, ""),
  );
  if (!match) return [];
  const [, minus, digits, suffix] = match;
  const scale = (minus ? -1 : 1) * (MULTIPLIERS[suffix?.toLowerCase()] ?? 1);
  const values = [];
  if (/^(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?$/.test(digits))
    values.push(digits.replaceAll(",", ""));
  if (/^(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?$/.test(digits))
    values.push(digits.replaceAll(".", "").replace(",", "."));
  return [...new Set(values.map((value) => scale * Number(value)))];
}

/** A typed number, or NaN. Of two readings, the one within training's range wins. */
export function parseNumber(text, field) {
  const values = readings(text);
  const within = values.filter(
    (value) => field.range && field.range[0] <= value && value <= field.range[1],
  );
  return { value: within[0] ?? values[0] ?? Number.NaN, doubtful: values.length > 1 };
}

/** A service's message without the names of options, which the app does not offer. */
export const withoutOptions = (message) =>
  message
    .replace(/: give it, or pass \S+ to have it filled in/g, "")
    .replace(/, or pass \?\S+ to have it filled in/, "")
    .replace(/^\?(?:\w+_sales|by): (.)/, (_, first) => first.toUpperCase());

/** That message, with fields called by their labels. */
export const inPlainWords = (message, model) =>
  model.fields.reduce(
    (text, field) => text.replaceAll(`"${field.name}"`, () => title(field)),
    withoutOptions(message),
  );

/** What each code of a warning means, in a few words. */
export const WARNINGS = {
  out_of_range: "Beyond what training saw",
  far_from_data: "Far from any sale",
  unknown_category: "Unknown category",
  unknown_field: "Unknown field",
  filled_in: "A detail is missing",
  at_cap: "At the cap",
  stale_model: "The model is out of date",
  no_interval: "No range",
  implausible: "Implausible value",
  inconsistent: "Details contradict each other",
  weak_comparables: "Weak comparables",
  date_order: "Doubtful date",
  differs_from_record: "Differs from the record",
  own_sale_as_comparable: "Its own sale may be a comparable",
};

export const warningTitle = (code) => WARNINGS[code] ?? title({ name: code });

/** What a valuation is of: an address, an identifier, or no text. */
export function propertyName({ address, roles }, row, { subject }) {
  const known = subject?.used ? subject : {};
  const parts = address.map((name) => row[name]).filter((part) => part != null && part !== "");
  const given = parts.join(" ") || (address.length > 0 && row.address);
  return `${known.address || given || (known.id ?? row[roles.id] ?? row.id ?? "")}`;
}
