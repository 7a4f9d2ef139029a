// Chooses the page by the address, which looks like #/model/UUID?app=db.
import * as controller from "./controller.js";
import { h } from "./dom.js";
import { modelPage } from "./model.js";
import { keptPage, modelsPage } from "./overview.js";
import { workersPage } from "./workers.js";

/**
 * @typedef {Object} Page
 * @property {import("./dom.js").Child} content
 * @property {(query: URLSearchParams, follow: (path: string, query: Object, show: Function) => void) => void} load
 */

const main = document.querySelector("main");
const link = document.querySelector("#link");
let shown = {};
let loading = new AbortController();

function address() {
  const [path, query] = location.hash.slice(1).split("?");
  return { path: path || "/", query: new URLSearchParams(query) };
}

/** Changes some of the address's query. @param {Object<string, string | number>} changes */
function go(changes) {
  const { path, query } = address();
  for (const [key, value] of Object.entries(changes)) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  location.replace(`#${path}${query.size ? `?${query}` : ""}`);
}

/** @type {(path: string) => Page} */
function pageAt(path) {
  const model = path.match(/^\/model\/([0-9a-f-]+)$/);
  if (model) return modelPage(model[1], go);
  return ({ "/kept": keptPage, "/workers": workersPage }[path] ?? modelsPage)(go);
}

/** Replaces the page with something that does not update. @param {HTMLElement} element */
function rest(element) {
  loading.abort();
  shown = {};
  link.textContent = "";
  main.className = "";
  main.replaceChildren(element);
}

/** @param {?Error & {status?: number}} error */
function report(error) {
  if (error?.status === 401 && error.message !== "permission denied") {
    controller.logOut();
    askLogin("Your login has ended.");
  } else if (error?.status === 401 || error?.status === 404) {
    rest(h("p", { class: "notice" }, error.status === 401 ? "You have no access to this." : error.message, " ", h("a", { href: "#/" }, "See your models.")));
  } else {
    link.textContent = error ? `Out of date: ${error.status ? error.message : "the controller does not answer"}` : "Live";
    link.className = `badge ${error ? "bad" : "good"}`;
    main.className = error ? "stale" : "";
  }
}

/** @param {string} [why] */
function askLogin(why) {
  const user = h("input", { name: "user", autocomplete: "username", required: "" });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: "" });
  const problem = h("p", { class: "problem", role: "alert" }, why);
  const onsubmit = (event) => {
    event.preventDefault();
    controller.logIn(user.value.trim(), password.value).then(route, (error) => (problem.textContent = error.message));
  };
  document.body.classList.add("stranger");
  rest(h("form", { id: "login", onsubmit },
    h("h1", {}, "Log in"), h("label", {}, "User", user), h("label", {}, "Password", password), h("button", {}, "Log in"), problem,
    h("p", { class: "none" }, "Or run ", h("code", {}, "reeve dashboard"), ", which needs no password.")));
  user.focus();
}

function route() {
  const { path, query } = address();
  if (query.has("key")) {
    controller.useKey(query.get("key"));
    return go({ key: "" });
  }
  if (!controller.loggedIn()) return askLogin();
  document.body.classList.remove("stranger");
  if (shown.path !== path) {
    shown = { path, page: pageAt(path) };
    document.title = "Reeve";
    main.replaceChildren(h("div", {}, shown.page.content));
    for (const a of document.querySelectorAll("nav a")) a.classList.toggle("here", a.hash === `#${path}`);
  }
  loading.abort();
  const { signal } = (loading = new AbortController());
  shown.page.load(query, (url, asked, show) => controller.follow(url, asked, signal, show, report));
}

document.querySelector("#leave").addEventListener("click", () => {
  controller.logOut();
  askLogin();
});
addEventListener("hashchange", route);
route();
