// The pages that span models.
import { h, part } from "./dom.js";
import { badge, keptTable, message, table, tally } from "./widgets.js";

/** @returns {import("./app.js").Page} */
export function modelsPage() {
  const content = part("models", ({ user, cloud, models }) => [
    h("div", { class: "title" }, h("h1", {}, "Models"), h("span", { class: "none" }, `on ${cloud}, as ${user} sees them`)),
    table(models, {
      Model: (m) => h("a", { href: `#/model/${m.uuid}` }, m.name),
      Status: (m) => badge(m.status.value),
      Applications: (m) => m.applications,
      Machines: (m) => m.machines,
      Units: (m) => tally(m.units),
      Message: (m) => message(m.status.message),
    }, "You have no models. Add one with `reeve add-model NAME`, or ask for a grant."),
  ]);
  return { content, load: (_, follow) => follow("data/models", {}, content.show) };
}

/** @param {(changes: Object) => void} go @returns {import("./app.js").Page} */
export function keptPage(go) {
  const kept = part("kept", (page) => keptTable(page, (number) => go({ page: number })));
  const advice = h("p", { class: "none" }, "Reeve leaves these running. ", h("code", {}, "reeve remove-cloud-resource ID"), " destroys one, and ",
    h("code", {}, "reeve adopt-machine ID"), " uses an instance again.");
  return { content: [kept, advice], load: (query, follow) => follow("data/kept", query, kept.show) };
}
