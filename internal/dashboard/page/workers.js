// The page of the dependency engines.
import { count, h, part } from "./dom.js";
import { drawGraph } from "./graph.js";
import { layer } from "./layout.js";
import { badge, message, table, toneOf } from "./widgets.js";

/** @param {(changes: Object) => void} go @returns {import("./app.js").Page} */
export function workersPage(go) {
  const own = part("controller-workers", drawEngine);
  const ofModel = part("model-workers", drawEngine);
  const choice = part("choice", ({ models, model }) => models.length > 0 && h("div", { class: "title" },
    h("h1", {}, "Workers of"),
    h("select", { "aria-label": "Model", onchange: (event) => go({ model: event.target.value }) },
      models.map((name) => h("option", { selected: name === model && "" }, name)))));

  function load(query, follow) {
    const model = query.get("model");
    follow("data/workers", query, (view) => {
      if (view.models.length && !view.models.includes(model)) return go({ model: view.models[0] });
      own.show(view.controller);
      choice.show({ models: view.models, model });
      ofModel.show(view.model);
    });
  }
  return { content: [h("div", { class: "title" }, h("h1", {}, "Workers of the controller")), own, choice, ofModel], load };
}

function drawEngine(workers) {
  if (!workers.length) return null;
  const toneFor = (w) => (w.state !== "started" && w.lastError && !w.missing?.length ? "bad" : toneOf(w.state));
  const tones = new Map(workers.map((w) => [w.name, toneFor(w)]));
  const nodes = workers.map((w) => ({
    name: w.name, tone: toneFor(w), title: `${w.name} needs ${w.inputs?.join(", ") || "nothing"}`,
    note: w.restarts ? `${w.state} · ${count(w.restarts, "restart")}` : w.state,
  }));
  const inputs = new Map(workers.map((w) => [w.name, (w.inputs ?? []).filter((input) => tones.has(input))]));
  // A need that follows from another is not drawn, since its line would pass behind that one.
  const implied = (name, input) => inputs.get(name).some((other) => inputs.get(other).includes(input) || implied(other, input));
  const edges = workers.flatMap((w) => inputs.get(w.name).filter((input) => !implied(w.name, input))
    .map((input) => ({ from: input, to: w.name, tone: tones.get(input), title: `${w.name} needs ${input}` })));
  const troubled = workers.filter((w) => w.lastError || w.state !== "started");
  return [
    drawGraph(nodes, edges, layer([...tones.keys()], edges), { directed: true }),
    troubled.length > 0 && table(troubled, {
      Worker: (w) => w.name,
      State: (w) => badge(w.state),
      "Waits for": (w) => w.missing?.join(", "),
      "Last error": (w) => message(w.lastError),
    }, ""),
  ];
}
