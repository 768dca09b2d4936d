// The catalogue, one skill of it, and its lint findings.
import { get, poll } from "./api.js";
import { fill, h, keyed, redraw } from "./dom.js";
import { backTo, card, counted, empty, facts, failure, heading, icon, linkTo, notice, pager, sentence, skillLink, tag } from "./parts.js";
import { json } from "./value.js";

/** Follows Manifest.IsRead and AsksFirst. */
function effectTag({ permission_level: level, side_effects: effects, run }) {
  if (effects?.length > 0 || level === "sensitive_action" || (!level && !effects && !run?.workflow)) return tag("info", "Asks first");
  if (run?.workflow) return tag("quiet", "Workflow");
  return tag("quiet", level === "normal" ? "Runs unasked" : "Reads");
}

const workersOf = (skill) => (skill.workers > 0 ? counted(skill.workers, "worker") : tag("bad", "No worker"));

const depthOf = (skill) => (skill.queue_depth === undefined ? "unknown" : `${skill.queue_depth.toLocaleString("en")} queued`);

function findingsTag(found) {
  const errors = found.filter((finding) => finding.severity === "error").length;
  return found.length > 0 && (errors > 0 ? tag("bad", counted(errors, "error")) : tag("warn", counted(found.length, "warning")));
}

const row = ([skill, found]) => [
  h("span.what", h("span.line", h("strong.mono.clip", skill.id), effectTag(skill), findingsTag(found)), h("span.clip.muted", skill.description)),
  h("span.figure", skill.version === "0.0.0" ? "draft" : "v" + skill.version, skill.versions.length > 1 && h("span.muted", { title: skill.versions.join(", ") }, ` +${skill.versions.length - 1}`)),
  h("span.figure", workersOf(skill)),
  h(skill.queue_depth > 0 ? "strong.figure" : "span.figure.muted", depthOf(skill)),
];

function lintSummary({ current, errors, warnings }) {
  if (!current && errors + warnings === 0) return "checking for lint…";
  if (errors + warnings === 0) return "no lint findings";
  return h("a", { href: linkTo("findings") }, `lint: ${counted(errors, "error")}, ${counted(warnings, "warning")}`);
}

export async function skills({ params: { filter = "", after }, signal }) {
  const [list, below, count, lint] = [h("div.card.rows.skills"), h("div"), h("span", { role: "status" }), h("span")];
  let [page, found, turn] = [null, [], 0];
  const showRows = keyed(list, (skill) => skill.id, (skill) => h("a.row", { href: linkTo("skill", { id: skill.id }) }),
    (child, skill) => redraw(child, [skill, found.filter((finding) => finding.skill === skill.id)], row));

  async function refresh() {
    const mine = ++turn;
    const newer = await get("skills", { filter, after, limit: 30 }, signal);
    if (mine !== turn) return;
    showRows((page = newer).skills);
    list.hidden = page.skills.length === 0;
    redraw(count, counted(page.total, "skill"), (text) => text);
    redraw(below, [list.hidden, filter, after, page.next], () => [
      list.hidden && (filter ? empty("search", "No skill has those words", "Try fewer, or other ones.") : empty("skills", "No skills yet", "They appear here when a worker registers them.")),
      pager(after && linkTo("skills", { filter }), page.next && linkTo("skills", { filter, after: page.next }), "Next"),
    ]);
    // The page does not wait for its findings, and the next refresh makes up for a failure.
    get("findings", { skills: page.skills.map((skill) => skill.id).join(","), limit: 1000, wait: "500ms" }, signal).then((report) => {
      if (mine !== turn) return;
      found = report.findings;
      showRows(page.skills);
      redraw(lint, { ...report, findings: null }, () => [" · ", lintSummary(report)]);
    }, () => {});
  }

  let typing;
  function oninput(event) {
    [filter, after] = [event.target.value, undefined];
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (signal.aborted) return;
      history.replaceState(null, "", linkTo("skills", { filter }));
      refresh().catch((cause) => redraw(below, cause.message, () => failure(cause)));
    }, 80);
  }

  await refresh();
  poll(signal, refresh);
  const search = h("input", { type: "search", value: filter, maxlength: 80, placeholder: "Filter skills", "aria-label": "Filter skills", "aria-keyshortcuts": "/", oninput });
  return [heading("Skills", [count, lint], h("label.search", icon("search"), search, h("kbd", "/"))), list, below];
}

const findingNotice = (finding) => notice(finding.severity === "error" ? "bad" : "warn",
  h("p", finding.severity === "error" && h("strong", "Error: "), sentence(finding.message)),
  h("p.muted", finding.fix, " ", h("span.mono", `[${finding.rule}]`)));

/** Fills a box with findings once the catalogue has been checked. */
function findingsBox(params, signal, draw) {
  const box = h("div.stack.findings", h("p.muted", "Checking…"));
  (async () => {
    let report;
    do report = await get("findings", { ...params, wait: "10s" }, signal);
    while (!report.current && report.findings.length === 0);
    return draw(report);
  })().catch(failure).then((content) => fill(box, content));
  return box;
}

export async function findings({ params: { offset }, signal }) {
  return h("div.narrow", backTo("skills", "Skills"), heading("Lint findings", "What makes a skill hard to route to, unsafe or unable to run."),
    findingsBox({ offset, limit: 50 }, signal, (report) => [
      [...Map.groupBy(report.findings, (finding) => finding.skill)].map(([id, own]) => card(skillLink(id), own.map(findingNotice))),
      report.findings.length === 0 && empty("check", "No findings", "Every skill that you may use passes."),
      pager(offset && linkTo("findings"), report.next && linkTo("findings", { offset: report.next }), "Next"),
    ]));
}

const typeOf = (field) => (field.enum?.map((value) => JSON.stringify(value)) ?? [field.type ?? "any"].flat()).join(" | ") + (field.format ? ` (${field.format})` : "");

function schemaCard(title, schema) {
  if (!schema) return null;
  const rows = Object.entries(schema.properties ?? {}).map(([name, field]) => h("div",
    h("dt", name, schema.required?.includes(name) && h("span.required", { title: "required" }, " *")),
    h("dd", field.description, h("span.mono.muted", typeOf(field)))));
  return card(title, rows.length > 0 && h("dl.fields.schema", rows), h("details.rest", h("summary", "JSON Schema"), json(schema)));
}

export async function skill({ params: { id = "" }, signal }) {
  const info = await get("skills/" + encodeURIComponent(id), {}, signal);
  const listed = (values, draw = (value) => value) => values?.length > 0 && values.map((value, i) => [i > 0 && ", ", draw(value)]);
  return [
    backTo("skills", "Skills"),
    heading(h("span.mono", info.id), info.name, h("a.button", { href: linkTo("runs", { skill: info.id }) }, "Its runs")),
    h("div.columns",
      h("div.stack",
        card("What it does", h("p.text", info.description),
          info.trigger && h("div.suggestions", info.trigger.map((text) => h("a", { href: linkTo("try", { text }) }, text)))),
        schemaCard("Takes", info.input_schema), schemaCard("Gives", info.output_schema),
        info.run?.workflow && card("Workflow", json(info.run.workflow))),
      h("div.stack",
        card("On the bus", facts({
          Effects: [effectTag(info), " ", listed(info.side_effects)], Version: info.version, "Also offered": listed(info.versions.filter((version) => version !== info.version)),
          Workers: workersOf(info), Queue: `${info.queue}, ${depthOf(info)}`, Needs: listed(info.dependencies, skillLink), Yields: info.output_type,
          Cost: info.cost_level, Priority: info.priority, Timeout: info.timeout, "Cached for": info.cache_ttl, Owner: info.owner, Tags: listed(info.tags),
          Source: info.source, Digest: h("span.mono", { title: info.digest }, info.digest.slice(0, 12)),
        })),
        card("Lint", findingsBox({ skills: info.id }, signal, (report) =>
          (report.findings.length > 0 ? report.findings.map(findingNotice) : h("p.muted", "No findings.")))))),
  ];
}
