// The gateway's API. The token travels only in a header, so no other site can have the browser send it.

/** Who the console acts as. holder is the answer of /v1/me, and user a name that the person gave. */
export const session = { token: "", holder: null, user: "" };

/** Says "online", "offline" or "unauthorized" after each call, and "acted" after a verb. */
export const news = new EventTarget();

const tell = (what) => news.dispatchEvent(new Event(what));

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** Is JSON.parse, but keeps a number as it was written if a double would change it. */
export function parse(text) {
  return JSON.parse(text, (_, value, read) =>
    typeof value === "number" && read?.source && read.source !== String(value) ? JSON.rawJSON(read.source) : value);
}

export function queryOf(params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return query && "?" + query;
}

async function send(path, params, options) {
  const user = path.startsWith("runs") && session.user;
  let response;
  try {
    response = await fetch("v1/" + path + queryOf({ ...params, user }), { ...options, headers: { Authorization: "Bearer " + session.token } });
  } catch (cause) {
    if (options.signal?.aborted) throw cause;
    tell("offline");
    throw new Refusal({ code: "unavailable", message: "the gateway does not answer" });
  }
  tell(response.status === 401 ? "unauthorized" : response.status > 501 ? "offline" : "online");
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? { code: "unavailable", message: `the gateway answered with the status ${response.status}` });
}

export const get = async (path, params = {}, signal) => parse(await (await send(path, params, { signal })).text());

export const post = async (path, params, body) => parse(await (await send(path, params, { method: "POST", body })).text());

// A run's id goes in the query, since a browser would rewrite a path such as "..".
const runPath = (part) => "runs/-" + (part && "/" + part);

/** Gets a run, or a part of it such as "output". */
export const ofRun = ({ id, caller }, part = "", params = {}, signal) => get(runPath(part), { id, caller, ...params }, signal);

export async function act({ id, caller }, verb, body) {
  const run = await post(runPath(verb), { id, caller }, JSON.stringify(body));
  tell("acted");
  return run;
}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

const visibility = (signal) => new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true, signal }));

/** Runs work every two seconds while the page is seen, until the signal aborts. A failure waits for the next turn. */
export async function poll(signal, work) {
  for (await sleep(2000); !signal.aborted; await sleep(2000)) {
    if (document.hidden) await visibility(signal);
    await work().catch((cause) => signal.aborted || cause instanceof Refusal || reportError(cause));
  }
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = /(?:^|\n)event: (\w+)\ndata: (.*)/s.exec(block);
      if (found) yield [found[1], parse(found[2])];
    }
  }
}

export const hasEnded = (run) => run.status !== "running" && !run.status.startsWith("needs_");

/**
 * Calls changed with a run and its new entries until the run ends, and resumes after an outage. It rejects if the run
 * cannot be had. A browser has six connections for all its tabs, so a hidden tab gives its own back.
 */
export async function follow({ id, caller }, signal, changed) {
  for (let after = 0, begun = false; !signal.aborted; await sleep(1000)) {
    if (begun && document.hidden) await visibility(signal);
    const hidden = new AbortController();
    visibility(hidden.signal).then(() => document.hidden && begun && hidden.abort());
    try {
      const entries = [];
      const response = await send(runPath("events"), { id, caller, after }, { signal: AbortSignal.any([signal, hidden.signal]) });
      for await (const [kind, data] of eventsOf(response)) {
        if (kind === "entry") entries.push(data);
        if (kind !== "run") continue;
        [after, begun] = [data.revision, true];
        changed(data, entries.splice(0));
        if (hasEnded(data)) return;
      }
    } catch (cause) {
      if (!begun || (cause instanceof Refusal && cause.code !== "unavailable")) throw cause;
    } finally {
      hidden.abort();
    }
  }
}
