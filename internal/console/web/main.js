// Signing in, the frame around the pages, and moving between them.
import { get, news, poll, session } from "./api.js";
import { fill, h, redraw } from "./dom.js";
import { inbox } from "./inbox.js";
import { failure, heading, icon, linkTo } from "./parts.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { findings, skill, skills } from "./skills.js";
import { tryRequest } from "./try.js";

// Each page, and the section that it belongs to.
const pages = new Map(Object.entries({
  inbox: [inbox, "inbox"], runs: [runs, "runs"], run: [run, "runs"],
  skills: [skills, "skills"], skill: [skill, "skills"], findings: [findings, "skills"], try: [tryRequest, "try"],
}));
const sections = { inbox: "Inbox", runs: "Runs", skills: "Skills", try: "Try" };

const main = document.getElementById("page");
const waiting = h("span.count");
const offline = h("div.offline", { role: "alert", hidden: true }, icon("spin"), "The bus does not answer. Trying again…");
const brand = () => h("a.brand", { href: linkTo("inbox") }, h("img", { src: import.meta.resolve("./icon.svg"), alt: "", width: 26, height: 26 }), "skillbus");
let leaving = new AbortController();

function showPage(content) {
  fill(main, content).setAttribute("aria-busy", "false");
  document.title = `${main.querySelector("h1").textContent.slice(0, 60)} · skillbus`;
  scrollTo(0, 0);
  requestAnimationFrame(() => setTimeout(() => performance.mark("painted")));
  (main.querySelector("[data-focus]") ?? main.querySelector("h1")).focus({ preventScroll: true });
}

async function route() {
  if (location.hash.startsWith("#token=")) return location.reload();
  if (!session.holder) return;
  const [, name, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const [page, section] = pages.get(name) ?? pages.get("inbox");
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  main.setAttribute("aria-busy", "true");
  for (const link of document.querySelectorAll(".sections a")) link.ariaCurrent = link.hash === linkTo(section) ? "page" : null;
  const content = await page({ params: Object.fromEntries(new URLSearchParams(query)), signal }).catch((cause) =>
    h("div.narrow.stack", heading("This page cannot be shown"), failure(cause), h("div", h("button", { type: "button", onclick: route }, "Try again"))));
  if (!signal.aborted) showPage(content);
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

function signOut() {
  localStorage.removeItem("token");
  localStorage.removeItem("user");
  location.reload();
}

async function countWaiting() {
  const page = await get("runs", { inbox: true, limit: 50 });
  redraw(waiting, page.runs.length > 0 && page.runs.length + (page.next ? "+" : ""), (count) => count);
}

function identity({ caller, user }) {
  function onchange(event) {
    localStorage.setItem("user", (session.user = event.target.value.trim()));
    route();
  }
  const tool = (name, label, onclick) => h("button.plain", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
  return h("div.identity",
    h("div.who", h("strong.clip", { title: "The token’s caller" }, caller), user
      ? h("span.clip.muted", user)
      : h("input", { type: "text", value: session.user, placeholder: "Act as a user", "aria-label": "Act as a user", maxlength: 64, onchange })),
    tool("theme", "Switch between light and dark", toggleTheme), tool("leave", "Sign out", signOut));
}

function enter() {
  session.user = session.holder.user ? "" : (localStorage.getItem("user") ?? "");
  const links = Object.entries(sections).map(([name, label]) => h("a", { href: linkTo(name) }, icon(name), label, name === "inbox" && waiting));
  main.before(h("header.frame", brand(), h("nav.sections", { "aria-label": "Sections" }, links), identity(session.holder)), offline);
  news.addEventListener("offline", () => (offline.hidden = false));
  news.addEventListener("online", () => (offline.hidden = true));
  news.addEventListener("unauthorized", signOut);
  const recount = () => countWaiting().catch(() => {}); // the banner says it
  news.addEventListener("acted", recount);
  route().then(recount);
  poll(new AbortController().signal, countWaiting);
}

/** Keeps a token only if the gateway knows it, so that a bad link signs nobody out. */
async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("A token is one word, with no spaces.");
  session.token = token;
  session.holder = await get("me");
  localStorage.setItem("token", token);
  enter();
}

function askForToken(cause) {
  const trouble = h("div", cause && failure(cause));
  const token = h("input", { id: "token", type: "password", required: true, autocomplete: "current-password", "data-focus": true });
  function onsubmit(event) {
    event.preventDefault();
    signIn(token.value.trim().replace(/^.*#token=/, "")).catch((refusal) => fill(trouble, failure(refusal)));
  }
  showPage(h("form.card.sign-in", { onsubmit }, brand(), h("h1", "Sign in"),
    h("p.muted", "Open the link that ", h("code", "skillbus serve --http"), " printed, or give a token of this gateway."),
    h("label", { for: "token" }, "Token"), token, trouble, h("button.primary", "Sign in")));
}

async function start() {
  const linked = location.hash.startsWith("#token=") && new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked !== false) history.replaceState(null, "", linkTo("inbox"));
  let failed;
  for (const token of [linked, localStorage.getItem("token")].filter(Boolean)) {
    try {
      return await signIn(token);
    } catch (cause) {
      failed = cause;
    }
  }
  askForToken(failed);
}

if (localStorage.getItem("theme")) document.documentElement.dataset.theme = localStorage.getItem("theme");
addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.select();
});
start();
