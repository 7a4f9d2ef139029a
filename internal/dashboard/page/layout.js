// Decides where a graph's boxes go. They take cells of a grid, so none can overlap.

/**
 * @typedef {{x: number, y: number}} Place is the middle of a box.
 * @typedef {{from: string, to: string}} Link
 */

export const box = { width: 176, height: 44 };
const cell = { width: 216, height: 92 };
const maxColumns = 8;

/**
 * Puts each box to the right of those that it needs.
 * @param {string[]} names @param {Link[]} links @returns {Map<string, Place>}
 */
export function layer(names, links) {
  const depth = (name) => Math.max(0, ...links.filter((link) => link.to === name).map((link) => depth(link.from) + 1));
  const columns = Map.groupBy(names, depth);
  const places = new Map();
  for (const [level, column] of [...columns].sort(([a], [b]) => a - b)) {
    // Those with the same needs stay together, and those that others need come first.
    const needs = (name) => links.filter((link) => link.to === name).map((link) => link.from).sort().join();
    const needed = (name) => links.some((link) => link.from === name);
    column.sort((a, b) => needed(b) - needed(a) || needs(a).localeCompare(needs(b)));
    const x = level * (columns.size > 3 ? cell.width : 2 * cell.width);
    const top = columns.size > 3 ? 0 : -(column.length - 1) / 2;
    column.forEach((name, i) => places.set(name, { x, y: (top + i) * (box.height + 10) }));
  }
  return places;
}

/**
 * Swaps boxes about, ever less boldly, so that lines are short and seldom pass behind a box.
 * The same graph gives the same picture, and one that has changed a little stays much as it was.
 * @param {string[]} names @param {Link[]} links @param {Map<string, Place>} [before]
 * @returns {Map<string, Place>}
 */
export function arrange(names, links, before = new Map()) {
  const columns = Math.min(maxColumns, Math.ceil(Math.sqrt(names.length)) + (names.length > 12 ? 0 : 1));
  const rows = Math.ceil((names.length * (names.length > 60 ? 1.05 : 1.75)) / columns);
  // Alternate rows are set off by half a cell, so that fewer boxes are in line.
  const cells = Array.from({ length: rows * columns }, (_, i) => {
    const row = Math.floor(i / columns);
    return { x: ((i % columns) + (row % 2) / 2) * cell.width, y: row * cell.height, node: null };
  });
  const nodes = new Map(names.map((name, i) => [name, (cells[i].node = { at: cells[i], was: before.get(name), near: new Set() })]));
  for (const { from, to } of links) {
    nodes.get(from).near.add(nodes.get(to));
    nodes.get(to).near.add(nodes.get(from));
  }
  const all = [...nodes.values()];
  const pairs = all.flatMap((a, i) => all.slice(0, i).filter((b) => a.near.has(b)).map((b) => [a, b]));
  const middle = { x: ((columns - 0.5) * cell.width) / 2, y: ((rows - 1) * cell.height) / 2 };
  // In a large graph some lines must pass behind boxes, and to look for them takes too long.
  const careful = names.length * pairs.length < 5000;

  function cost(node) {
    if (!node) return 0;
    let sum = distance(node.at, middle) * 0.3 + (node.was ? distance(node.at, node.was) : 0);
    for (const other of node.near) {
      sum += distance(node.at, other.at);
      if (careful) for (const third of all) sum += third !== node && third !== other && hides(third.at, node.at, other.at) ? hiddenCost : 0;
    }
    if (careful) for (const [a, b] of pairs) sum += a !== node && b !== node && hides(node.at, a.at, b.at) ? hiddenCost : 0;
    return sum;
  }
  function swap(a, b) {
    [a.node, b.node] = [b.node, a.node];
    if (a.node) a.node.at = a;
    if (b.node) b.node.at = b;
  }

  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const steps = careful ? Math.min(20_000, 700 * names.length) : 60_000;
  for (let step = 0; step < steps; step++) {
    const [a, b] = [pick(all).at, pick(cells)];
    const old = cost(a.node) + cost(b.node);
    swap(a, b);
    const boldness = 600 * 0.01 ** (step / steps);
    if (cost(a.node) + cost(b.node) - old > -boldness * Math.log(random())) swap(a, b);
  }
  return new Map([...nodes].map(([name, { at }]) => [name, { x: at.x, y: at.y }]));
}

// A line behind a box looks like two, so that is worth a detour of so many pixels.
const hiddenCost = 700;

/** Screens are wide, so height counts for more. @type {(a: Place, b: Place) => number} */
const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (1.8 * (a.y - b.y)) ** 2);

/** Reports whether the box at p is on the line from a to b. @type {(p: Place, a: Place, b: Place) => boolean} */
function hides(p, a, b) {
  const w = box.width / 2, h = box.height / 2, dx = b.x - a.x, dy = b.y - a.y;
  return Math.abs(2 * p.x - a.x - b.x) < Math.abs(dx) + 2 * w && Math.abs(2 * p.y - a.y - b.y) < Math.abs(dy) + 2 * h &&
    Math.abs(dx * (p.y - a.y) - dy * (p.x - a.x)) < Math.abs(dx) * h + Math.abs(dy) * w;
}
