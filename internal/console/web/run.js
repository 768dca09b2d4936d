// One run: what it waits for, its plan, result and steps, why they were chosen, and what has happened.
import { act, follow, hasEnded, ofRun, session } from "./api.js";
import { fill, h, keyed, redraw } from "./dom.js";
import { ago, backTo, badge, card, counted, duration, facts, failure, icon, linkTo, lookOf, notice, sentence, skillLink, tag, titleOf } from "./parts.js";
import { planGraph } from "./plan.js";
import { abridged, argumentsView, fetched, outputView } from "./value.js";
import { waitCard } from "./waits.js";

function outputOf(run, { output, output_ref: ref }, title) {
  if (ref) return fetched(ref.bytes, async () => outputView(title, await ofRun(run, "output", { step: ref.step })));
  return output !== undefined && outputView(title, output);
}

/** A run that ends by sending a report has a receipt as its output, so the report is shown too. */
function resultCards(run) {
  const isReport = ({ output }) => typeof output?.markdown === "string";
  const earlier = !isReport(run) && run.steps.findLast(isReport);
  return [
    h("section.card", run.output === null && !run.output_ref ? run.summary : outputOf(run, run, h("h2", "Result"))),
    earlier && h("section.card", outputOf(run, earlier, h("h2", `From ${earlier.skill}`))),
  ];
}

function stepDetails(run, step) {
  const args = (value) => argumentsView(h("h3", "Arguments"), value);
  const large = abridged(step.args) && step.attempts > 0;
  return [
    facts({
      Skill: [skillLink(step.skill), " ", step.version], Worker: step.worker, Attempts: step.attempts > 1 && step.attempts,
      "Part of": step.parent, "Approved by": step.approved_by, "Reused from": step.cached_from, "Would ask for": step.missing?.join(", "),
    }),
    step.error && failure(step.error),
    step.weak && notice("warn", "The skill doubted this result."),
    outputOf(run, step, h("h3", "Output")),
    large ? fetched(0, () => ofRun(run, "output", { step: step.id, part: "args" }).then(args)) : Object.keys(step.args ?? {}).length > 0 && args(step.args),
    step.log && h("div.viewer", h("header", h("h3", "Log")), h("pre.json", step.log.join("\n"))),
  ];
}

/** Is what a step did, or in a dry run what it would be given. */
function gistOf(step) {
  if (step.status !== "planned") return step.summary ?? step.error?.message;
  const told = (value) => (value?.$from ? `the output of ${value.$from}` : JSON.stringify(value).slice(0, 200));
  return [...Object.entries(step.args ?? {}).map(([name, value]) => `${name}: ${told(value)}`), ...(step.missing ?? []).map((name) => `${name}: to be asked`)].join(" · ");
}

/** A step's details are drawn only once it is opened, as they may be large. */
function showStep(row, run, step) {
  const [summary, body] = row.children;
  redraw(summary, step, () => [
    icon("next"), h("span.what", h("span.mono.clip", h("span.muted", step.id), " ", step.skill), h("span.clip.muted", gistOf(step))), badge(step.status),
  ]);
  row.ontoggle = () => row.open && redraw(body, step, () => stepDetails(run, step));
  row.ontoggle();
}

function candidate({ skill, score, keywords, vector, rating }, chosen) {
  const bar = h("span");
  bar.style.width = `${100 * score}%`;
  const signals = Object.entries({ keywords, meaning: vector || undefined, "the model’s rating": rating }).filter(([, value]) => value !== undefined);
  return h(chosen ? "li.chosen" : "li",
    h("div.line", skillLink(skill), chosen && h("span", { role: "img", "aria-label": "chosen" }, icon("check")), h("span.score", score.toFixed(2))),
    h("div.bar", { role: "meter", "aria-label": skill, "aria-valuenow": score, "aria-valuemin": 0, "aria-valuemax": 1 }, bar),
    h("div.signals.muted", signals.map(([name, value]) => `${name} ${value.toFixed(2)}`).join(" · ")));
}

function decisionCard({ decision, planned }) {
  if (!decision) return null;
  const all = decision.candidates ?? [];
  const shown = all.filter(({ skill }, i) => i < 5 || planned.includes(skill));
  const bars = (some) => h("ul.bars", some.map((one) => candidate(one, planned.includes(one.skill))));
  return card("Candidates",
    decision.analysis && h("p.analysis", decision.analysis),
    bars(shown),
    all.length > shown.length && h("details.rest", h("summary", `${all.length - shown.length} more`), bars(all.filter((one) => !shown.includes(one)))),
    decision.notes?.map((note) => h("p.signals.muted", sentence(note))));
}

function entryRow(entry, start) {
  const tone = entry.status !== "running" ? lookOf(entry.status).tone : entry.kind === "acted" ? "info" : "quiet";
  return h(`li.${tone}`,
    h("time.muted", { datetime: entry.time, title: entry.time }, "+" + duration(Math.max(new Date(entry.time) - start, 0))),
    h("div", h("p", entry.text), entry.followed && h("p.muted", "→ " + entry.followed.join(", "))));
}

function cancelButton(run, trouble) {
  const onclick = () => confirm("Cancel this run? Steps that are done stay done.") && act(run, "cancel", {}).catch((cause) => fill(trouble, failure(cause)));
  return h("button.small", { type: "button", onclick }, "Cancel run");
}

const runFacts = (run) => facts({
  Run: h("span.mono", run.id),
  For: [run.caller, run.user].filter(Boolean).join("/"),
  Conversation: run.conversation && h("a", { href: linkTo("runs", { conversation: run.conversation }) }, run.conversation),
  Started: ago(run.created),
  Took: hasEnded(run) && duration(new Date(run.updated) - new Date(run.created)),
  "Decided by": run.decision ? `${run.decision.model ?? run.decider}, confidence ${run.confidence.toFixed(2)}` : run.decider && "the caller",
  Model: run.decision?.tokens && counted(run.decision.tokens.prompt + run.decision.tokens.completion, "token"),
});

/** Makes the view of a run. Its show(run, entries) changes only what is new, so that a reader keeps their place. */
function runView(level) {
  const title = h(level, { tabindex: -1 });
  const state = h("div.line", { role: "status" });
  const [about, tools, trouble, decision] = [h("div"), h("div"), h("div"), h("aside")];
  const [notes, waits, result] = [h("div.stack"), h("div.stack"), h("div.result.stack")];
  const [steps, timeline] = [h("div.steps"), h("ol.timeline")];
  const [graph, showGraph] = planGraph(({ id }) => {
    const row = [...steps.children].find((child) => child.dataset.step === id);
    row.open = true;
    row.firstChild.focus();
  });
  const plan = h("section.card", h("header", h("h2", "Plan")), graph, steps);
  let latest;
  const showWaits = keyed(waits, (wait) => wait.id, (wait) => waitCard(latest, wait, { withRequest: false }));
  const showSteps = keyed(steps, (step) => step.id, (step) => h("details", { "data-step": step.id }, h("summary"), h("div.body")), (row, step) => showStep(row, latest, step));

  function show(run, entries) {
    latest = run;
    redraw(title, titleOf(run), (text) => text).classList.toggle("long", titleOf(run).length > 120);
    redraw(state, [run.status], () => [badge(run.status), run.dry_run && tag("info", "Dry run: nothing was run")]);
    redraw(about, [run.decider, run.confidence, run.decision?.tokens, hasEnded(run)], () => runFacts(run));
    redraw(tools, !hasEnded(run) && run.caller === session.holder.caller, (may) => may && cancelButton(run, trouble));
    redraw(notes, [run.error, run.notes], () => [
      run.error && notice(lookOf(run.status).tone, sentence(run.error.message), " ", h("span.mono", `(${run.error.code})`)),
      run.notes?.filter((note) => !run.decision?.notes?.includes(note)).map((note) => notice("warn", note)),
    ]);
    const waited = waits.children.length;
    showWaits(run.waiting);
    if (waits.children.length < waited && document.activeElement === document.body) title.focus(); // it went with its card
    redraw(result, run.status === "succeeded" && !run.dry_run, (done) => done && resultCards(run));
    plan.hidden = run.steps.length === 0;
    showGraph(run.steps);
    showSteps(run.steps);
    redraw(decision, { decision: run.decision, planned: run.steps.map((step) => step.skill) }, decisionCard);
    timeline.append(...entries.map((entry) => entryRow(entry, new Date(run.created))));
  }

  const element = h("div.run",
    h("header.heading", h("div", h("div.line.apart", state, tools), title, about)),
    h("div.columns", h("div.stack", trouble, notes, result, plan, waits), decision, card("Timeline", timeline)));
  return { element, show, trouble };
}

/** Resolves with a run's view once that shows the run, and keeps it current until the signal aborts. */
export function liveRun(named, signal, level) {
  const view = runView(level);
  return new Promise((resolve, reject) => {
    follow(named, signal, (run, entries) => {
      view.show(run, entries);
      resolve(view.element);
    }).catch((cause) => {
      fill(view.trouble, failure(cause));
      reject(cause);
    });
  });
}

export const run = async ({ params, signal }) => [backTo("runs", "Runs"), await liveRun(params, signal, "h1")];
