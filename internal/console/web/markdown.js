// Enough Markdown to read a report. HTML, links and images stay the text that they are.
import { h } from "./dom.js";

// Each span is bounded, so that no text makes the search slow.
const spans = /`([^`\n]{1,500})`|\*\*(?=\S)([^*\n]{1,500})\*\*|(?<![\w*\\])\*(?=\S)([^*\n]{0,500}[^*\s])\*(?![\w*])|(?<![\w\\/])_(?=\S)([^_\n]{1,500})_(?!\w)|\\([|*_`#])/g;

function inline(text) {
  const parts = [];
  let from = 0;
  for (const found of text.matchAll(spans)) {
    const [whole, code, strong, starred, underscored, escaped] = found;
    parts.push(text.slice(from, found.index), escaped ?? (code ? h("code", code) : strong ? h("strong", inline(strong)) : h("em", starred ?? underscored)));
    from = found.index + whole.length;
  }
  return [...parts, text.slice(from)];
}

const title = /^(#{1,6}) (.*)/s;
const fence = /^ {0,3}(```|~~~)/;
const rule = /^ {0,3}([-*_])\1{2,} *$/;
const item = /^( {0,20})([-*+]|\d{1,9}[.)]) (.*)/s;
const quote = /^ {0,3}> ?/;
const maxDepth = 8;

const cellsOf = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim());

const underlinesTable = (line) => Boolean(line?.includes("|")) && cellsOf(line).every((cell) => /^:?-+:?$/.test(cell));

function table([head, underline, ...rows]) {
  const sides = cellsOf(underline).map((cell) => (cell.endsWith(":") ? (cell.startsWith(":") ? "centre" : "number") : ""));
  const row = (line, tag) => h("tr", cellsOf(line).map((cell, i) => h(`${tag}.${sides[i] ?? ""}`, inline(cell))));
  return h("div.scroll", h("table", h("thead", row(head, "th")), h("tbody", rows.map((line) => row(line, "td")))));
}

function list(lines, depth) {
  const [, indent] = item.exec(lines[0]);
  const [items, numbers] = [[], []];
  for (const line of lines) {
    const found = item.exec(line);
    const own = found && found[1].length <= indent.length;
    if (own) numbers.push(parseInt(found[2], 10)); // as written, since an approver is told "exactly this"
    if (own) items.push([found[3].replace(/^\[([ x])\] /i, (_, done) => (done === " " ? "☐ " : "☑ "))]);
    else items.at(-1).push(line.replace(/^ {1,3}/, ""));
  }
  const value = (at) => !Number.isNaN(numbers[at]) && String(numbers[at]);
  return h(value(0) ? "ol" : "ul", items.map((own, at) => h("li", { value: value(at) }, blocks(own, depth + 1))));
}

function blocks(lines, depth) {
  if (depth > maxDepth) return h("p", lines.join("\n"));
  const all = [];
  let at = 0;
  /** Takes the line at hand, and those after it that belong. */
  const take = (belongs) => {
    const from = at++;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(from, at);
  };
  const startsBlock = (line) => [title, fence, rule, item, quote].some((pattern) => pattern.test(line)) || underlinesTable(lines[at + 1]);
  while (at < lines.length) {
    const line = lines[at];
    if (!line.trim()) {
      at++;
    } else if (fence.test(line)) {
      all.push(h("pre", take((next) => !next.trimStart().startsWith(fence.exec(line)[1])).slice(1).join("\n")));
      at++;
    } else if (title.test(line)) {
      const [, marks, text] = title.exec(lines[at++]);
      all.push(h(`h${Math.min(marks.length + 2, 6)}`, inline(text))); // below the page's own headings
    } else if (rule.test(line)) {
      all.push(h("hr"));
      at++;
    } else if (underlinesTable(lines[at + 1])) {
      all.push(table(take((next) => next.includes("|"))));
    } else if (quote.test(line)) {
      all.push(h("blockquote", blocks(take((next) => quote.test(next)).map((own) => own.replace(quote, "")), depth + 1)));
    } else if (item.test(line)) {
      all.push(list(take((next) => item.test(next) || /^ {2,20}\S/.test(next)), depth));
    } else {
      all.push(h("p", inline(take((next) => next.trim() && !startsBlock(next)).join("\n"))));
    }
  }
  return all;
}

export const markdown = (text) => h("div.prose", blocks(text.split(/\r?\n/), 0));

export const looksLikeMarkdown = (text) => /^(#{1,6} |```|\|.{1,500}\|$)/m.test(text);
