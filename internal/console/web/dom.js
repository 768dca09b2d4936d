// Elements are built only here, and a string only ever becomes a text node.

// Characters that hide or reorder text could disguise what is being approved.
const unseen = /[^\P{Cc}\t\n\r]|[\p{Bidi_Control}\u200b\u2060\ufeff]/gu;

const spelledOut = (text) => text.replace(unseen, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

const absent = (value) => value === false || value === null || value === undefined;

/** Replaces an element's children. Lists are flattened, and false, null and undefined left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (!absent(child)) fragment.append(child instanceof Node ? child : spelledOut(String(child)));
  }
  element.replaceChildren(fragment);
  return element;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (!absent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Makes an element, as in h("a.button", {href}, "text"). The attributes may be left out. */
export const h = (selector, ...children) => build((tag) => document.createElement(tag), selector, children);

/** Is h for SVG. */
export const svg = (selector, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);

const drawn = new WeakMap();

/** Fills an element with draw(data), unless it shows that data already, which keeps focus and selection. */
export function redraw(element, data, draw) {
  const signature = JSON.stringify([data]);
  if (drawn.get(element) === signature) return element;
  drawn.set(element, signature);
  return fill(element, draw(data));
}

/** Returns a function that keeps one child of parent for each item, in order. A child stays while its key does. */
export function keyed(parent, keyOf, create, update = () => {}) {
  let children = new Map();
  return (items) => {
    const focused = document.activeElement;
    const before = children;
    children = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? create(item)]));
    for (const [key, child] of before) if (!children.has(key)) child.remove();
    items.forEach((item, i) => {
      const child = children.get(keyOf(item));
      if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
      update(child, item);
    });
    if (focused !== document.activeElement && parent.contains(focused)) focused.focus({ preventScroll: true });
  };
}
