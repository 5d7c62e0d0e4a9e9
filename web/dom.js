// Builds elements and keeps them up to date. A string only ever becomes a text node.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, unknown>} Attributes */

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flat(2)
    .filter((child) => child || child === 0)
    .map((child) => child instanceof Node ? child : new Text(String(child)));
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element @param {Attributes} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (HANDLERS.includes(name)) Reflect.set(element, name, value);
    // The Content-Security-Policy forbids the attribute, but not the property.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes these the children, and moves none that is already in its place.
 * @param {Element} parent @param {Node[]} nodes
 */
export function place(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {HTMLElement} old @param {HTMLElement} fresh */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is up to the reader.
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
}

/** @param {Node} old @param {Node} fresh */
function patch(old, fresh) {
  if (old instanceof Element) {
    copyAttributes(/** @type {HTMLElement} */ (old), /** @type {HTMLElement} */ (fresh));
    show(old, [...fresh.childNodes]);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
  return old;
}

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/**
 * Makes the children look like these while keeping the old nodes, so that a refresh disturbs no
 * focus, selection or scrolling. Nodes are paired by tag and `data-key`, then in order.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  place(
    parent,
    nodesOf(children).map((fresh) => {
      const old = spare.get(identity(fresh))?.shift();
      return old ? patch(old, fresh) : fresh;
    }),
  );
}
