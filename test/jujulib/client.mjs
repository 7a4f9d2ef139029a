// A client of the controller, as a user of jujulib would write it. Its settings come as
// JSON on stdin. It fails unless the model has the unit kv/0, and gains another when asked.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";

import { connectAndLogin, generateModelURL } from "@canonical/jujulib";
import AllModelWatcher from "@canonical/jujulib/dist/api/facades/all-model-watcher/AllModelWatcherV4.js";
import AllWatcher from "@canonical/jujulib/dist/api/facades/all-watcher/AllWatcherV3.js";
import Application from "@canonical/jujulib/dist/api/facades/application/ApplicationV19.js";
import Client from "@canonical/jujulib/dist/api/facades/client/ClientV8.js";
import Controller from "@canonical/jujulib/dist/api/facades/controller/ControllerV12.js";
import WebSocket from "ws";

const { address, ca, username, password } = await json(process.stdin);

class wsclass extends WebSocket {
  constructor(url) {
    super(url, { ca });
  }
}

const login = (url, facades, secret = password) => connectAndLogin(url, { facades, wsclass }, { username, password: secret });

// follow returns a function that takes deltas until one passes a test.
const follow = (watcher, started) => async (test) => {
  for (;;) {
    const found = (await watcher.next({ id: started["watcher-id"] })).deltas.find((delta) => test(...delta));
    if (found) {
      return found[2];
    }
  }
};

const controller = await login(`wss://${address}/api`, [Controller, AllModelWatcher]);
assert.match(controller.conn.info.serverVersion, /^3\.6\./);
const models = (await controller.conn.facades.controller.allModels())["user-models"];
const { uuid } = models.find(({ model }) => model.name === "m").model;

const model = await login(generateModelURL(address, uuid), [Client, Application, AllWatcher]);
const { client, application, allWatcher } = model.conn.facades;
const status = await client.fullStatus({ patterns: [] });
assert.equal(status.model.name, "m");
assert.deepEqual(Object.keys(status.applications.kv.units), ["kv/0"]);

const started = await client.watchAll();
const until = follow(allWatcher, started);
await until((kind, verb, unit) => kind === "unit" && verb === "change" && unit.name === "kv/0");
await application.addUnits({ application: "kv", "num-units": 1 });
const added = await until((kind, _, unit) => kind === "unit" && unit.name === "kv/1" && unit["agent-status"].current === "idle");
assert.equal(added["workload-status"].current, "active");

const { facades } = controller.conn;
const untilAnywhere = follow(facades.allModelWatcher, await facades.controller.watchAllModels());
await untilAnywhere((kind, _, unit) => kind === "unit" && unit.name === "kv/1" && unit["model-uuid"] === uuid);
await application.destroyUnit({ units: [{ "unit-tag": "unit-kv-1" }] });
await until((kind, verb, unit) => kind === "unit" && verb === "remove" && unit.name === "kv/1");
await untilAnywhere((kind, verb, unit) => kind === "unit" && verb === "remove" && unit.name === "kv/1");

const stopped = assert.rejects(until(() => false), /watcher was stopped/);
await allWatcher.stop({ id: started["watcher-id"] });
await stopped;

await assert.rejects(login(`wss://${address}/api`, [], "wrong"), /Have you been granted permission|invalid entity name or password/);
console.log("done");
process.exit(0);
