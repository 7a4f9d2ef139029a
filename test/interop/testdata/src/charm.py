"""Writes a line to $TRACE for each event, and runs cases as an action."""

import json
import os
import traceback
import warnings

import cases
import cases_secrets  # noqa: F401 (it registers its cases)
import ops


class Probe(ops.CharmBase):
    stored = ops.StoredState()

    def __init__(self, framework):
        super().__init__(framework)
        self.stored.set_default(events=[], notes={}, status="ready")
        for name, event in self.on.events().items():
            if hasattr(self, "on_" + name):
                framework.observe(event, getattr(self, "on_" + name))
            if issubclass(event.event_type, ops.HookEvent):
                framework.observe(event, self.record)

    def trace(self, *words):
        with open(os.environ["TRACE"], "a") as file:
            file.write(" ".join(map(str, (self.unit.name, *words))) + "\n")

    def record(self, event):
        self.stored.events.append(event.handle.kind)
        self.trace(event.handle.kind, *describe(event))

    def on_install(self, event):
        if not self.stored.notes.get("deferred"):
            self.stored.notes["deferred"] = True
            event.defer()
        else:
            self.trace("install resumed")

    def on_config_changed(self, _):
        when = self.config.get("reboot")
        # A file, since `now` drops what the hook has stored.
        asked = self.charm_dir / f"rebooted-{when}"
        if when and not asked.exists():
            asked.touch()
            self.unit.reboot(now=when == "now")
            self.trace("outlived reboot", when)

    def on_collect_unit_status(self, event):
        if self.stored.status:
            event.add_status(ops.ActiveStatus(self.stored.status))

    def on_secret_remove(self, event):
        event.remove_revision()

    def on_secret_expired(self, event):
        event.secret.remove_all_revisions()

    def on_check_action(self, event):
        outcomes = {}
        for case in cases.GROUPS[event.params["group"]]:
            try:
                case(self)
                outcomes[case.__name__] = ""
            except Exception:  # noqa: BLE001 (it is the outcome)
                outcomes[case.__name__] = traceback.format_exc()
        event.set_results({"outcomes": json.dumps(outcomes), "ops": ops.__version__})

    def on_echo_action(self, event):
        event.log("half way")
        event.set_results({"id": event.id, "got": {"params": json.dumps(event.params, sort_keys=True)}})
        event.set_results({"got": {"text": "a=b\n-c"}})
        if event.params["fail"]:
            event.fail("as asked")


def describe(event):
    """Yields what a handler can learn from an event."""
    if isinstance(event, ops.RelationEvent):
        yield event.app.name
        yield event.unit.name if event.unit else "-"
    if isinstance(event, ops.RelationChangedEvent):
        yield event.relation.data[event.unit or event.app].get("word", "-")
    if isinstance(event, ops.RelationDepartedEvent):
        yield f"departing={event.departing_unit.name}"
    if isinstance(event, ops.RelationBrokenEvent):
        yield f"active={event.relation.active} listed={len(event.framework.model.relations[event.relation.name])}"
    if isinstance(event, ops.StorageEvent):
        yield event.storage.name
        yield f"there={event.storage.location.is_dir()}"
    if isinstance(event, ops.SecretEvent):
        yield event.secret.label
    if isinstance(event, (ops.SecretRemoveEvent, ops.SecretExpiredEvent)):
        yield event.revision
    if isinstance(event, ops.UpgradeCharmEvent):
        yield (event.framework.charm_dir / "edition").read_text()
        yield event.framework.model.resources.fetch("payload").read_text()


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)
    ops.main(Probe, use_juju_for_storage=True)
