// A box to try a request as a dry run, or to submit it.
import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { failure, heading, icon, linkTo, notice, runLink } from "./parts.js";
import { liveRun } from "./run.js";

/** Takes a phrase of each of a few skills, in the reader's language if there is one. */
function phrasesOf(skills) {
  const chinese = navigator.language.startsWith("zh");
  const phrase = ({ trigger = [] }) => trigger.find((text) => /\p{Script=Han}/u.test(text) === chinese) ?? trigger[0];
  return skills.map(phrase).filter(Boolean).slice(0, 5);
}

export async function tryRequest({ params: { text = "" }, signal }) {
  const result = h("div.tried");
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send(true);
  const box = h("textarea", { rows: 3, "aria-label": "Request", placeholder: "Say what you want, in plain words. A JSON request works too.", "data-focus": true, onkeydown });
  box.value = text;
  const buttons = h("fieldset.actions",
    h("button.primary", { type: "button", onclick: () => send(true) }, "Dry run"),
    h("button", { type: "button", onclick: () => send(false) }, icon("try"), "Run it"),
    h("span.muted.hint", "A dry run decides, and runs nothing. ", h("kbd", "Ctrl"), " ", h("kbd", "Enter")));
  let shown = new AbortController();

  async function send(dry) {
    if (buttons.disabled) return;
    const focused = document.activeElement;
    buttons.disabled = true;
    shown.abort();
    shown = new AbortController();
    try {
      const run = await post("runs", { dry_run: dry }, box.value);
      if (signal.aborted) return;
      history.replaceState(null, "", linkTo("try", { text: box.value.length < 2000 && box.value }));
      if (run.revision === 0) fill(result, notice("info", "The request is stored, but no router has begun it yet. ", h("a", { href: runLink(run) }, "Its run"), " appears once one does."));
      else if (dry) fill(result, await liveRun(run, AbortSignal.any([signal, shown.signal]), "h2"));
      else location.hash = runLink(run);
    } catch (cause) {
      fill(result, failure(cause));
    } finally {
      buttons.disabled = false;
      focused.focus();
    }
  }

  function tryPhrase(phrase) {
    box.value = phrase;
    send(true);
  }

  const { skills } = await get("skills", { limit: 8 }, signal).catch(() => ({ skills: [] })); // the box works without them
  const suggestions = h("div.suggestions", phrasesOf(skills).map((phrase) => h("button", { type: "button", onclick: () => tryPhrase(phrase) }, phrase)));
  return [heading("Try a request", "See which skills it gets, and why."), h("div.stack", h("div.card.composer", box, buttons), suggestions), result];
}
