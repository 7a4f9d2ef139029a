// One model's page.
import { count, h, part } from "./dom.js";
import { drawGraph } from "./graph.js";
import { arrange } from "./layout.js";
import { badge, keptTable, life, message, pagedHeading, table, tally, toneOf, total, worstFirst } from "./widgets.js";

/** @param {string} uuid @param {(changes: Object) => void} go @returns {import("./app.js").Page} */
export function modelPage(uuid, go) {
  const narrow = (changes) => go({ ...changes, units: 0, machines: 0 });
  let layout = {};

  const title = part("title", drawTitle);
  const graph = part("graph", ({ applications, relations, app }) => {
    if (!applications.length) return h("p", { class: "none" }, "No application is deployed.");
    const shape = JSON.stringify([applications.map((a) => a.name), relations.map((r) => [r.from, r.to])]);
    if (shape !== layout.shape) layout = { shape, places: arrange(applications.map((a) => a.name), relations, layout.places) };
    const edges = relations.map((r) => ({ ...r, tone: toneOf(r.status), dashed: r.subordinate, title: `${r.name}: ${r.status}` }));
    return drawGraph(applications.map(nodeOf), edges, layout.places, { chosen: app, choose: (name) => narrow({ app: name === app ? "" : name }) });
  });
  const chosen = part("chosen", ({ app, relations }) => app && drawChosen(app, relations, () => narrow({ app: "" })));
  const why = part("why", (why) => [h("h2", {}, "Waiting for"), why.reason ? h("ul", {}, drawWhy(why)) : h("p", { class: "none" }, `Nothing: ${why.entity} is at rest.`)]);
  const units = part("units", (page) => [pagedHeading("Units", page, (n) => go({ units: n })), unitTable(page.rows)]);
  const machines = part("machines", (page) => [pagedHeading("Machines", page, (n) => go({ machines: n })), machineTable(page.rows)]);
  const kept = part("kept", (page) => page.total > 0 && keptTable(page, (n) => go({ kept: n })));

  let typing;
  const search = h("input", {
    id: "search", type: "search", placeholder: "Filter by name, status or message", "aria-label": "Filter",
    oninput: () => {
      clearTimeout(typing);
      typing = setTimeout(() => search.isConnected && narrow({ q: search.value }), 120);
    },
  });

  function load(query, follow) {
    const app = query.get("app") ?? "";
    if (document.activeElement !== search) search.value = query.get("q") ?? "";
    follow(`../model/${uuid}/dashboard/why`, { app }, why.show);
    follow(`../model/${uuid}/dashboard`, query, (model) => {
      const { applications, relations } = model;
      const found = applications.find((a) => a.name === app);
      if (app && !found) return narrow({ app: "" });
      document.title = `${model.name} · Reeve`;
      title.show({ name: model.name, status: model.status, applications, relations: relations.length });
      graph.show({ applications, relations, app });
      chosen.show({ app: found, relations: relations.filter((r) => r.from === app || r.to === app) });
      units.show(model.units);
      machines.show(model.machines);
      kept.show(model.kept);
    });
  }
  return { content: [title, graph, chosen, why, search, units, machines, kept], load };
}

function drawTitle({ name, status, applications, relations }) {
  const units = {};
  for (const [value, n] of applications.flatMap((app) => Object.entries(app.units))) units[value] = (units[value] ?? 0) + n;
  return h("div", { class: "title" },
    h("h1", {}, name), status.value !== "available" && badge(status.value), message(status.message),
    h("span", { class: "none" }, [count(applications.length, "application"), count(relations, "relation"), count(total(units), "unit")].join(" · ")),
    tally(units));
}

/** @returns {import("./graph.js").GraphNode} */
function nodeOf({ name, status, units, life, subordinate }) {
  // A leader may call its application active while one of its units has failed.
  const [worst, n] = worstFirst(units)[0] ?? [status.value, 0];
  const troubled = ["bad", "blocked"].includes(toneOf(worst));
  return {
    name, dashed: subordinate, tone: toneOf(life || (troubled ? worst : status.value)),
    note: troubled && !life ? `${n} of ${total(units)} ${worst}` : `${count(total(units), "unit")} · ${life || status.value}`,
    title: [name, status.message].filter(Boolean).join(": "),
  };
}

const drawChosen = (app, relations, clear) => [
  h("div", { class: "heading" },
    h("h2", {}, app.name), badge(app.status.value), life(app.life), message(app.status.message), h("code", { class: "none" }, app.charm),
    h("button", { class: "pager", onclick: clear }, "Show all")),
  table(relations, { Relation: (r) => r.name, Status: (r) => badge(r.status) }, "It has no relations to others."),
];

const drawWhy = ({ entity, reason, remedy, causes = [], more }) =>
  h("li", {}, h("strong", {}, entity), " ", h("bdi", {}, reason),
    remedy && h("div", { class: "remedy" }, remedy.split("`").map((text, i) => (i % 2 ? h("code", {}, text) : text))),
    causes.length > 0 && h("ul", {}, causes.map(drawWhy), more && h("li", { class: "none" }, `and ${more.toLocaleString("en")} more`)));

const unitTable = (rows) => table(rows, {
  Unit: (u) => [u.name, u.leader && h("span", { class: "tag leader" }, "leader"), life(u.life)],
  Workload: (u) => badge(u.workload.value),
  Agent: (u) => badge(u.agent.value, u.agent.message),
  Machine: (u) => u.machine,
  Address: (u) => u.address,
  Ports: (u) => u.ports?.join(", "),
  Message: (u) => message([u.agent.value === "executing" && `(${u.agent.message})`, u.workload.message].filter(Boolean).join(" ")),
}, "No units.");

const stages = ["waiting", "asking the cloud", "deploying", "starting its agent", "provisioned"];

function progress({ steps, instance }) {
  const done = steps === stages.length - 1;
  const tone = toneOf(instance.value) === "bad" ? "bad" : done ? "good" : "busy";
  return [
    h("span", { class: `steps ${tone}`, "aria-hidden": "true" }, stages.slice(1).map((_, i) => h("i", { class: i < steps && "done" }))),
    tone === "bad" || instance.value === "stopping" ? instance.value : stages[steps],
  ];
}

const machineTable = (rows) => table(rows, {
  Machine: (m) => [m.id, life(m.life)],
  Agent: (m) => badge(m.agent.value),
  Provisioning: progress,
  Instance: (m) => m.instanceId && h("code", {}, m.instanceId),
  Address: (m) => m.address,
  Base: (m) => m.base,
  Zone: (m) => m.zone,
  Message: (m) => message(m.instance.message || m.agent.message),
}, "No machines.");
