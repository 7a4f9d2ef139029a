// Draws boxes and the lines between them.
import { h, svg } from "./dom.js";
import { box } from "./layout.js";

/**
 * @typedef {{name: string, note: string, title: string, tone: string, dashed?: boolean}} GraphNode
 * @typedef {{from: string, to: string, title: string, tone: string, dashed?: boolean}} GraphEdge
 */

const margin = 20;
// Text that is scaled further down cannot be read, so the graph scrolls instead.
const leastScale = 0.72;

/**
 * @param {GraphNode[]} nodes
 * @param {GraphEdge[]} edges
 * @param {Map<string, import("./layout.js").Place>} places
 * @param {{chosen?: string, choose?: (name: string) => void, directed?: boolean}} options
 */
export function drawGraph(nodes, edges, places, { chosen, choose, directed }) {
  const lines = edges.map((edge) => svg("path", {
    class: `edge ${edge.tone} ${edge.dashed ? "dashed" : ""}`, d: pathOf(places.get(edge.from), places.get(edge.to), directed),
  }, svg("title", {}, edge.title)));

  // Among many lines, those of one box are easier to follow with the others dimmed.
  function spotlight(name) {
    const near = new Set([name]);
    edges.forEach((edge, i) => {
      const own = edge.from === name || edge.to === name;
      if (own) near.add(edge.from).add(edge.to);
      lines[i].classList.toggle("lit", own);
    });
    nodes.forEach((node, i) => boxes[i].classList.toggle("lit", near.has(node.name)));
    picture.classList.toggle("spotlit", Boolean(name));
  }

  const boxes = nodes.map((node) => {
    const { x, y } = places.get(node.name);
    return svg("g", {
      class: `node ${node.tone} ${node.dashed ? "dashed" : ""} ${node.name === chosen ? "chosen" : ""}`, "data-name": node.name,
      transform: `translate(${x - box.width / 2} ${y - box.height / 2})`, tabindex: 0, role: choose && "button",
      onmouseenter: () => spotlight(node.name), onmouseleave: () => spotlight(chosen),
      onfocus: () => spotlight(node.name), onblur: () => spotlight(chosen),
      onclick: () => choose?.(node.name), onkeydown: (event) => event.key === "Enter" && choose?.(node.name),
    },
    svg("title", {}, node.title), svg("rect", { ...box, rx: 8 }), svg("circle", { cx: 14, cy: 31, r: 3.5 }),
    svg("text", { class: "name", x: 10, y: 18 }, shorten(node.name)), svg("text", { class: "note", x: 23, y: 35 }, node.note));
  });

  const span = (axis, size) => {
    const all = [...places.values()].map((place) => place[axis]);
    return [Math.min(...all) - size / 2 - margin, Math.max(...all) - Math.min(...all) + size + 2 * margin];
  };
  const [[left, width], [top, height]] = [span("x", box.width), span("y", box.height)];
  const picture = svg("svg", { viewBox: `${left} ${top} ${width} ${height}` }, lines, boxes);
  Object.assign(picture.style, { maxWidth: `${width}px`, minWidth: `${width * leastScale}px` });
  spotlight(chosen);
  return h("div", { class: "graph scroll" }, picture);
}

/** Names often differ only at their ends, so it is the middle that goes. @param {string} name */
const shorten = (name) => (name.length > 24 ? `${name.slice(0, 12)}…${name.slice(-11)}` : name);

function pathOf(a, b, rightwards) {
  if (!rightwards) return `M${a.x} ${a.y}L${b.x} ${b.y}`;
  const [from, to] = [a.x + box.width / 2, b.x - box.width / 2];
  return `M${from} ${a.y}C${(from + to) / 2} ${a.y} ${(from + to) / 2} ${b.y} ${to} ${b.y}`;
}
