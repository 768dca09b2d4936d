// The list of runs, which keeps itself current.
import { get, poll } from "./api.js";
import { h, keyed, redraw } from "./dom.js";
import { ago, badge, empty, heading, icon, linkTo, pager, runLink, sentence, tag, titleOf } from "./parts.js";

const filters = {
  "": "All", waiting: "Waiting", running: "Running", succeeded: "Succeeded", failed: "Failed",
  denied: "Denied", no_match: "No match", canceled: "Canceled", expired: "Expired",
};

const row = (run) => [
  h("span.state", run.dry_run && run.status === "succeeded" ? tag("info", "Dry run") : badge(run.status)),
  h("span.what", h("strong.clip", titleOf(run)), h("span.clip.muted", sentence(run.summary))),
  h("span.when.muted", ago(run.updated), h("span.clip", run.user)),
];

export async function runs({ params: { status = "", skill, conversation, cursor }, signal }) {
  const [list, below] = [h("div.card.rows.runs"), h("div")];
  const show = keyed(list, (run) => run.id, (run) => h("a.row", { href: runLink(run) }), (child, run) => redraw(child, run, row));
  const here = (changes) => linkTo("runs", { status, skill, conversation, ...changes });

  async function refresh() {
    const page = await get("runs", { status, skill, conversation, cursor, limit: 30 }, signal);
    show(page.runs);
    list.hidden = page.runs.length === 0;
    redraw(below, [list.hidden, page.next], () => [
      list.hidden && empty("runs", "No runs here", "Runs appear as they start. ", h("a", { href: linkTo("try") }, "Try a request"), "."),
      pager(cursor && here(), page.next && here({ cursor: page.next }), "Older"),
    ]);
  }

  await refresh();
  poll(signal, refresh);
  const narrowed = (name, value) => value &&
    h("a", { href: here({ [name]: "" }), "aria-current": "true", title: "Remove this filter" }, `${name}: ${value}`, icon("cross"));
  return [
    heading("Runs", "The one that changed last comes first."),
    h("nav.filters", { "aria-label": "Status" }, narrowed("skill", skill), narrowed("conversation", conversation),
      Object.entries(filters).map(([value, label]) => h("a", { href: here({ status: value }), "aria-current": value === status && "true" }, label))),
    list, below,
  ];
}
