// Arguments and outputs, laid out for reading, and one click from their exact JSON.
import { fill, h } from "./dom.js";
import { looksLikeMarkdown, markdown } from "./markdown.js";
import { counted, failure, sizeOf } from "./parts.js";

// How much is shown at first. Each click then shows several times as much.
const firstCharacters = 20_000;
const firstItems = 50;

const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value) && !JSON.isRawJSON?.(value);
const isPlain = (value) => !isRecord(value) && !Array.isArray(value);
const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));

function inParts(whole, first, noun, draw) {
  if (whole.length <= first) return draw(whole);
  const box = h("div.parts");
  const show = (count) => fill(box, draw(whole.slice(0, count)), count < whole.length &&
    h("button.small", { type: "button", onclick: () => show(count * 8).querySelector(":scope > button")?.focus({ preventScroll: true }) },
      `Show more (${counted(whole.length - count, noun)} left)`));
  return show(first);
}

const text = (whole, draw) => inParts(whole, firstCharacters, "character", draw);

function table(rows) {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const cell = (tag, value, content) => h(isNumber(value) ? tag + ".number" : tag, content);
  return h("div.scroll", h("table",
    h("thead", h("tr", names.map((name) => cell("th", rows[0][name], name)))),
    h("tbody", rows.map((row) => h("tr", names.map((name) => cell("td", row[name], Object.hasOwn(row, name) && laidOut(row[name]))))))));
}

function items(list) {
  const flat = list.every((row) => isRecord(row) && Object.values(row).every(isPlain));
  const columns = flat && new Set(list.flatMap(Object.keys)).size;
  if (list.length > 1 && columns > 0 && columns <= 12) return table(list);
  return h(list.every(isPlain) ? "ul.chips" : "ol.items", list.map((item) => h("li", laidOut(item))));
}

const fields = (entries) =>
  h("dl.fields", entries.map(([name, value]) => h(isRecord(value) ? "div.nested" : "div", h("dt", name), h("dd", laidOut(value, name)))));

/** Leaves no field out, and reads a text as Markdown only in a field of that name. */
function laidOut(value, name) {
  if (typeof value === "string" && value.trim()) return text(value, name === "markdown" ? markdown : (part) => h("span.text", part));
  if (Array.isArray(value) && value.length > 0) return inParts(value, firstItems, "item", items);
  if (isRecord(value) && Object.keys(value).length > 0) return inParts(Object.entries(value), firstItems, "field", fields);
  return h("span.mono", JSON.stringify(value));
}

/** Is laidOut for an output, of which a report is all that a reader wants. */
function report(value) {
  if (typeof value?.markdown === "string") return text(value.markdown, markdown);
  const prose = (field) => typeof field === "string" && looksLikeMarkdown(field);
  if (prose(value)) return text(value, markdown);
  const only = isRecord(value) && Object.values(value);
  return only.length === 1 && prose(only[0]) ? text(only[0], markdown) : laidOut(value);
}

export const json = (value) => text(JSON.stringify(value, null, 2), (part) => h("pre.json", part));

function viewer(title, value, readable) {
  const body = h("div.shown");
  const views = Object.entries({ Readable: readable, JSON: json }).map(([label, draw]) =>
    h("button", { type: "button", onclick: (event) => choose(event.currentTarget, draw) }, label));
  function choose(chosen, draw) {
    views.forEach((view) => view.setAttribute("aria-pressed", view === chosen));
    fill(body, draw(value));
  }
  choose(views[0], readable);
  return h("div.viewer", h("header", title, h("div.switch", { role: "group", "aria-label": "View" }, views)), body);
}

/** Puts the short arguments first, so that a recipient is not lost below a document. */
function shortFirst(args) {
  const { short = [], long = [] } = Object.groupBy(Object.entries(args), ([, value]) => (JSON.stringify(value).length < 300 ? "short" : "long"));
  return laidOut(Object.fromEntries([...short, ...long]));
}

export const argumentsView = (title, args) => viewer(title, args, shortFirst);

export const outputView = (title, output) => viewer(title, output, report);

/** Reports whether the run has a reference or a size in place of an argument, as it does for large ones. */
export const abridged = (args) => /"\$(omitted|from)":/.test(JSON.stringify(args));

/** Shows what load gives: at once, or on a click if it is many bytes. */
export function fetched(bytes, load) {
  const box = h("div.parts");
  const button = (label) => h("button.small", { type: "button", onclick: show }, label);
  async function show() {
    fill(box, h("p.muted", "Loading…"));
    fill(box, await load().catch((cause) => [failure(cause), button("Try again")]));
  }
  if (bytes > 2e6) return fill(box, button(`Load it (${sizeOf(bytes)})`));
  show();
  return box;
}
