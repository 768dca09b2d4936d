// A run's steps as a graph: left to right if that fits, else top to bottom.
import { fill, h, svg } from "./dom.js";
import { icon, lookOf } from "./parts.js";

const node = { width: 188, height: 58 };
const margin = 4;

/** Sorts steps into layers, each after all that it needs, and after the parts of that. */
function layersOf(steps) {
  const byID = new Map(steps.map((step) => [step.id, step]));
  const parts = Map.groupBy(steps, (step) => step.parent);
  const depths = new Map();
  const last = (id) => Math.max(depth(id), ...(parts.get(id) ?? []).map((part) => last(part.id)));
  function depth(id) {
    const step = byID.get(id);
    if (step && !depths.has(id)) {
      depths.set(id, 0);
      depths.set(id, 1 + Math.max(depth(step.parent), ...(step.after ?? []).map(last)));
    }
    return depths.get(id) ?? -1;
  }
  return [...Map.groupBy(steps, (step) => depth(step.id))].sort(([a], [b]) => a - b).map(([, layer]) => layer);
}

/** Gives, by id, the steps that a step follows directly: an edge that others imply would only be clutter. */
function sourcesOf(layers) {
  const [earlier, sources] = [new Map(), new Map()];
  for (const step of layers.flat()) {
    const named = step.after?.length ? step.after : [step.parent];
    const implied = new Set(named.flatMap((id) => earlier.get(id) ?? []));
    sources.set(step.id, named.filter((id) => !implied.has(id)));
    earlier.set(step.id, [...new Set([...implied, ...named])]);
  }
  return sources;
}

/** Places each step by how far it lies along the flow and across it. */
function layOut(layers, sideways) {
  const [long, broad] = sideways ? [node.width, node.height] : [node.height, node.width];
  const [gap, spacing] = [sideways ? 40 : 28, 16];
  const widest = Math.max(...layers.map((layer) => layer.length));
  const places = new Map(layers.flatMap((layer, i) => layer.map((step, j) =>
    [step.id, { layer: i, along: i * (long + gap), across: (j + (widest - layer.length) / 2) * (broad + spacing) }])));
  const point = (along, across) => (sideways ? [along, across] : [across, along]);
  return { places, point, long, broad, gap, length: layers.length * (long + gap) - gap, breadth: widest * (broad + spacing) - spacing };
}

const detour = 14;

/** An edge that skips a layer goes round the outside, so that it passes behind no step. */
function edge({ point, long, broad, gap, breadth }, from, to) {
  const [start, end] = [from.along + long, to.along - 2];
  const [leaves, arrives] = [from.across + broad / 2, to.across + broad / 2];
  const curve = (a, from, b, to) => `C${point((a + b) / 2, from)} ${point((a + b) / 2, to)} ${point(b, to)}`;
  const side = breadth + detour;
  const middle = to.layer - from.layer > 1
    ? `${curve(start, leaves, start + gap, side)} L${point(end - gap, side)} ${curve(end - gap, side, end - 5, arrives)}`
    : curve(start, leaves, end - 5, arrives);
  return `M${point(start, leaves)} ${middle} L${point(end, arrives)}`;
}

const clipped = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function box(step, [x, y], chosen) {
  const { label, tone, mark } = lookOf(step.status);
  const [namespace, name] = step.skill.split("/");
  const told = `${step.id} ${step.skill}: ${label}`;
  const onkeydown = (event) => (event.key === "Enter" || event.key === " ") && (event.preventDefault(), chosen(step));
  return svg(`g.node.${tone}`, { transform: `translate(${x} ${y})`, tabindex: 0, role: "button", "aria-label": told, onclick: () => chosen(step), onkeydown },
    svg("title", told),
    svg("rect", { ...node, rx: 10 }),
    svg("circle", { cx: 24, cy: 29, r: 12 }),
    icon(mark, { x: 16, y: 21, width: 16, height: 16 }),
    svg("text.name", { x: 44, y: 26 }, clipped(name, 18)),
    svg("text.about", { x: 44, y: 43 }, clipped(`${step.id} · ${step.no_worker ? "no worker" : namespace}`, 22)));
}

function draw(steps, room, chosen) {
  const layers = layersOf(steps);
  const wide = layOut(layers, true);
  const layout = wide.length * 0.85 <= room ? wide : layOut(layers, false);
  const { places, point } = layout;
  const sources = sourcesOf(layers);
  const links = steps
    .flatMap((step) => sources.get(step.id).map((id) => ({ from: places.get(id), to: places.get(step.id), nested: id === step.parent })))
    .filter(({ from }) => from);
  const [width, height] = point(layout.length, layout.breadth + (links.some(({ from, to }) => to.layer - from.layer > 1) ? detour : 0)).map((n) => n + 2 * margin);
  const scale = Math.min(Math.max(room / width, 0.7), 1);
  return svg("svg", { viewBox: `${-margin} ${-margin} ${width} ${height}`, width: width * scale, height: height * scale, role: "group", "aria-label": "The plan" },
    svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 6, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, svg("path", { d: "M0 0L8 4 0 8z" })),
    links.map(({ from, to, nested }) => svg(nested ? "path.edge.nested" : "path.edge", { d: edge(layout, from, to), "marker-end": "url(#arrow)" })),
    steps.map((step) => box(step, point(places.get(step.id).along, places.get(step.id).across), chosen)));
}

/** Returns the graph's element, and a function that shows steps in it. chosen gets a step that is clicked. */
export function planGraph(chosen) {
  const element = h("div.plan");
  let [steps, room] = [[], 0];
  const paint = () => steps.length > 0 && room > 0 && fill(element, draw(steps, room, chosen));
  new ResizeObserver(([{ contentRect }]) => {
    if (room === contentRect.width) return;
    room = contentRect.width;
    requestAnimationFrame(paint);
  }).observe(element);
  function show(newer) {
    steps = newer;
    paint();
  }
  return [element, show];
}
