// Builds the page's elements. Every string becomes a text node, so nothing that a
// charm says can become markup.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */

/** @param {Element} element @param {Object} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** @type {(tag: string, attributes?: Object, ...children: Child[]) => HTMLElement} */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Object, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Returns a part of the page that is drawn again only when its data changes, which
 * leaves the scrolling, focus and selected text of the others alone.
 * @template T
 * @param {string} id
 * @param {(data: T) => Child} draw
 * @returns {HTMLElement & {show: (data: T) => void}}
 */
export function part(id, draw) {
  const element = h("section", { id });
  let drawn;
  element.show = (data) => {
    const text = JSON.stringify(data);
    if (text === drawn) return;
    drawn = text;
    element.replaceChildren();
    fill(element, {}, [draw(data)]);
  };
  return element;
}

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
