// Small pieces that several pages share.
import { queryOf } from "./api.js";
import { h, svg } from "./dom.js";

const iconPaths = {
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  runs: "M3 12h4l3-7 4 14 3-7h4",
  skills: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM17 13.5v7M13.5 17h7",
  try: "M7 4.5v15l12-7.5z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  pause: "M9 6v12M15 6v12",
  dash: "M6 12h12",
  spin: "M12 4a8 8 0 1 1-8 8",
  ring: "M12 5a7 7 0 1 0 .01 0",
  alert: "M12 3.5L2.5 20h19zM12 10v4.5M12 17.2v.1",
  info: "M12 3a9 9 0 1 0 .01 0M12 11v5.5M12 7.7v.1",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0M15.5 15.5L20 20",
  next: "M9 5l7 7-7 7",
  back: "M15 5l-7 7 7 7",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H10",
};

export const icon = (name, place = {}) =>
  svg(`svg.icon.${name}`, { viewBox: "0 0 24 24", "aria-hidden": "true", ...place }, svg("path", { d: iconPaths[name] }));

// A status of a run or a step: its words, its colour and its icon.
const looks = {
  running: ["Running", "info", "spin"],
  needs_approval: ["Needs approval", "warn", "pause"],
  needs_input: ["Needs an answer", "warn", "pause"],
  needs_review: ["Needs review", "warn", "pause"],
  succeeded: ["Succeeded", "good", "check"],
  failed: ["Failed", "bad", "cross"],
  denied: ["Denied", "bad", "cross"],
  no_match: ["No match", "quiet", "dash"],
  canceled: ["Canceled", "quiet", "dash"],
  expired: ["Expired", "quiet", "dash"],
  skipped: ["Skipped", "quiet", "dash"],
  pending: ["Pending", "quiet", "ring"],
  planned: ["Planned", "info", "ring"],
};

export function lookOf(status) {
  const [label, tone, mark] = looks[status] ?? [status, "quiet", "ring"];
  return { label, tone, mark };
}

export const tag = (tone, ...text) => h(`span.tag.${tone}`, text);

export function badge(status) {
  const { label, tone, mark } = lookOf(status);
  return tag(tone, icon(mark), h("span", label));
}

export const notice = (tone, ...text) =>
  h(`div.notice.${tone}`, { role: tone === "bad" && "alert" }, icon(tone === "quiet" || tone === "info" ? "info" : "alert"), h("div", text));

export const sentence = (text) => text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));

export const failure = (cause) => notice("bad", sentence(cause.message));

export const linkTo = (page, params = {}) => "#/" + page + queryOf(params);

export const runLink = ({ id, caller }) => linkTo("run", { id, caller });

export const skillLink = (id) => h("a.mono", { href: linkTo("skill", { id }) }, id);

export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const sizeOf = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

export function duration(ms) {
  if (ms < 1000) return `${ms < 10 ? +ms.toFixed(1) : Math.round(ms)} ms`;
  const [size, unit] = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"]].find(([size]) => ms >= size);
  return `${ms < 1e4 ? +(ms / size).toFixed(1) : Math.round(ms / size)} ${unit}`;
}

function relative(time) {
  const ahead = new Date(time) - Date.now();
  if (Math.abs(ahead) < 6e4) return ahead > 5e3 ? "within a minute" : "just now";
  return ahead > 0 ? "in " + duration(ahead) : duration(-ahead) + " ago";
}

export const ago = (time) => h("time.ago", { datetime: time, title: new Date(time).toString().split(" (")[0] }, relative(time));

setInterval(() => document.querySelectorAll("time.ago").forEach((time) => (time.textContent = relative(time.dateTime))), 20e3);

export const heading = (title, about, ...tools) =>
  h("header.heading", h("div", h("h1", { tabindex: -1 }, title), about && h("p.muted", about)), tools.length > 0 && h("div.tools", tools));

export const backTo = (page, label) => h("a.back", { href: linkTo(page) }, icon("back"), label);

export const card = (title, ...body) => h("section.card", h("header", h("h2", title)), h("div.body", body));

export const empty = (mark, title, ...text) => h("div.empty", icon(mark), h("h2", title), h("p.muted", text));

/** Lists the facts that have a value. */
export const facts = (all) =>
  h("dl.facts", Object.entries(all).filter(([, value]) => value).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

export const pager = (first, next, label) =>
  (first || next) && h("nav.pager", { "aria-label": "Pages" },
    first && h("a.button", { href: first }, icon("back"), "First page"),
    next && h("a.button", { href: next }, label, icon("next")));

/** Is what a run was asked, or for a direct call its skills. */
export const titleOf = (run) =>
  run.text || (run.skills ?? [...new Set(run.steps?.filter((step) => !step.parent).map((step) => step.skill))]).slice(0, 10).join(", ") || run.id;
