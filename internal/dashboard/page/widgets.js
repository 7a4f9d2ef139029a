// What several pages show: statuses, and tables.
import { h } from "./dom.js";

/** @typedef {"bad" | "blocked" | "busy" | "quiet" | "good"} Tone */

const tones = {
  bad: "error failed lost down missing suspended unavailable",
  blocked: "blocked",
  quiet: "unknown terminated stopped",
  good: "active idle started joined running available",
};

/** @type {(status: string) => Tone} */
export const toneOf = (status) =>
  Object.keys(tones).find((tone) => tones[tone].split(" ").includes(status.split(" ").at(-1))) ?? "busy";

/** @type {(status: string, title?: string) => HTMLElement} */
export const badge = (status, title) => h("span", { class: `badge ${toneOf(status)}`, title: title || undefined }, status);

/** @type {(life: string) => HTMLElement | string} */
export const life = (life) => life && h("span", { class: "tag" }, life);

/** @type {(counts: Object<string, number>) => number} */
export const total = (counts) => Object.values(counts ?? {}).reduce((sum, n) => sum + n, 0);

const order = ["bad", "blocked", "busy", "quiet", "good"];

/** Lists the counts of statuses, worst first. @type {(counts: Object<string, number>) => [string, number][]} */
export const worstFirst = (counts) =>
  Object.entries(counts ?? {}).sort(([a], [b]) => order.indexOf(toneOf(a)) - order.indexOf(toneOf(b)));

/** @type {(counts: Object<string, number>) => HTMLElement} */
export const tally = (counts) =>
  h("span", { class: "tally" }, worstFirst(counts).map(([status, n]) =>
    h("span", { class: `badge ${toneOf(status)}` }, `${n.toLocaleString("en")} ${status}`)));

/** @type {(text: string) => HTMLElement | string} */
export const message = (text) => text && h("bdi", { class: "message", title: text }, text);

/**
 * Leaves out the columns that are empty.
 * @template T
 * @param {T[]} rows
 * @param {Object<string, (row: T) => import("./dom.js").Child>} columns
 * @param {string} none what to say if there are no rows
 */
export function table(rows, columns, none) {
  if (!rows.length) return h("p", { class: "none" }, none);
  const shown = Object.entries(columns)
    .map(([heading, cell]) => ({ heading, cells: rows.map(cell) }))
    .filter(({ cells }) => cells.flat().some((cell) => cell || cell === 0));
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, shown.map(({ heading }) => h("th", {}, heading)))),
    h("tbody", {}, rows.map((_, i) => h("tr", {}, shown.map(({ cells }) => h("td", {}, cells[i])))))));
}

/**
 * The heading of a table that comes a page at a time.
 * @param {string} title
 * @param {{number: number, size: number, total: number, rows: Array}} page
 * @param {(number: number) => void} turnTo
 */
export function pagedHeading(title, { number, size, total, rows }, turnTo) {
  const first = number * size;
  const turn = (label, sign, to, possible) => h("button", { "aria-label": `${label} page`, disabled: !possible && "", onclick: () => turnTo(to) }, sign);
  return h("div", { class: "heading" },
    h("h2", {}, title, h("span", { class: "count" }, total.toLocaleString("en"))),
    total > size && h("span", { class: "pager" }, `${first + 1}–${first + rows.length}`,
      turn("Previous", "‹", number - 1, number > 0), turn("Next", "›", number + 1, first + size < total)));
}

/** @type {(page: Object, turnTo: (number: number) => void) => import("./dom.js").Child} */
export const keptTable = (page, turnTo) => [
  pagedHeading("Kept cloud resources", page, turnTo),
  table(page.rows, {
    Resource: (r) => h("code", {}, r.id),
    Kind: (r) => r.kind,
    State: (r) => badge(r.state),
    Model: (r) => r.model,
    Machine: (r) => r.machine,
    Note: (r) => message(r.note),
  }, "Nothing is kept in the cloud without a machine."),
];
