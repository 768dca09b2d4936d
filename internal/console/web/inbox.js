// All that waits for this person, across runs.
import { get, ofRun, poll, Refusal } from "./api.js";
import { h } from "./dom.js";
import { empty, heading, linkTo } from "./parts.js";
import { waitCard } from "./waits.js";

const firstScreen = 3;
const pageSize = 10;
const longestPage = 200;

export async function inbox({ signal }) {
  const cards = h("div.stack");
  const nothing = empty("inbox", "Nothing waits for you", "New ones appear here as they come. ", h("a", { href: linkTo("try") }, "Try a request"), ".");
  const more = h("button", { type: "button", onclick: showMore }, "Show more");
  // By run: when it last changed, and its open cards by wait.
  const known = new Map();
  let limit = firstScreen;

  async function read(listing) {
    const gone = (cause) => (cause instanceof Refusal && cause.code === "not_found" ? { waiting: [] } : Promise.reject(cause));
    return [listing, await ofRun(listing, "", {}, signal).catch(gone)];
  }

  // New cards go below the others, so that none moves while it is being read.
  async function refresh() {
    const page = await get("runs", { inbox: true, limit }, signal);
    const keyOf = (run) => run.caller + "/" + run.id;
    const listed = new Set(page.runs.map(keyOf));
    const changed = page.runs.filter((run) => known.get(keyOf(run))?.listing.updated !== run.updated);
    const left = [...known].filter(([key]) => !listed.has(key)).map(([, { listing }]) => listing);
    for (const [listing, run] of await Promise.all([...changed, ...left].map(read))) {
      const open = known.get(keyOf(listing))?.open ?? new Map();
      for (const [id, card] of open) if (!run.waiting.some((wait) => wait.id === id)) card.close();
      for (const wait of run.waiting) if (!open.has(wait.id)) open.set(wait.id, cards.appendChild(waitCard(run, wait, { withRequest: true })));
      if (run.waiting.length > 0) known.set(keyOf(listing), { listing, open });
      else known.delete(keyOf(listing));
    }
    nothing.hidden = cards.children.length > 0;
    more.hidden = !page.next || limit === longestPage;
  }

  const update = () => refresh().catch(() => {}); // the next poll makes up for a failure

  function showMore() {
    limit = Math.min(limit + pageSize, longestPage);
    update();
  }

  await refresh();
  limit = pageSize;
  if (!more.hidden) requestAnimationFrame(() => setTimeout(update)); // once the first screen is painted
  poll(signal, refresh);
  return h("div.narrow", heading("Inbox", "Approvals, questions and reviews that wait for you."), nothing, cards, h("div.pager", more));
}
