// Talks to the controller. The login lasts as long as the tab.

const loginKey = "authorization";

export const loggedIn = () => sessionStorage.getItem(loginKey) !== null;
export const logOut = () => sessionStorage.removeItem(loginKey);

/** Takes the key of `reeve dashboard`. @param {string} key */
export const useKey = (key) => sessionStorage.setItem(loginKey, `Bearer ${key}`);

/** Keeps a login, unless the controller refuses it. @param {string} user @param {string} password */
export async function logIn(user, password) {
  const authorization = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`user-${user}:${password}`)))}`;
  try {
    await get("data/models", authorization);
  } catch (error) {
    // With its database down, a controller can still show its workers.
    if (error.status !== 503) throw error;
  }
  sessionStorage.setItem(loginKey, authorization);
}

/** @param {string} url @param {string} authorization @param {AbortSignal} [signal] */
async function get(url, authorization, signal) {
  const response = await fetch(url, { headers: { authorization }, credentials: "omit", signal });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

/** @type {(ms: number) => Promise<void>} */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A tab that nobody sees should cost the controller nothing.
async function visible() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

/**
 * Shows a view, and again whenever it changes, until the signal ends that.
 * @param {string} path
 * @param {URLSearchParams | Object} query
 * @param {AbortSignal} signal
 * @param {(data: Object) => void} show
 * @param {(error: ?Error) => void} report is told how each request has ended
 */
export async function follow(path, query, signal, show, report) {
  const asked = new URLSearchParams(query);
  while (!signal.aborted) {
    let view;
    try {
      // The controller answers within 20 s, even if nothing has changed.
      view = await get(`${path}?${asked}`, sessionStorage.getItem(loginKey), AbortSignal.any([signal, AbortSignal.timeout(45_000)]));
    } catch (error) {
      if (signal.aborted) return;
      report(error);
      if (error.status === 401 || error.status === 404) return;
      asked.delete("seen");
    }
    if (view) {
      report(null);
      asked.set("seen", view.digest);
      show(view.data);
    }
    await sleep(view ? view.rest / 1e6 : 1000);
    await visible();
  }
}
