"""Cases, in groups. A group is one dispatch, and ops_test.go says on which unit and when."""

import collections
import contextlib
import dataclasses
import ipaddress
import logging
import os
import uuid

import ops

logger = logging.getLogger(__name__)

GROUPS = collections.defaultdict(list)

# Text that a careless YAML or flag parser would change.
AWKWARD = {"bool": "yes", "octal": "010", "null": "~", "flag": "--app", "lines": " a\n\tb: é𝄞\n", "json": '{"a": 1}'}


def case(group):
    def register(function):
        GROUPS[group].append(function)
        return function

    return register


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


@contextlib.contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def names(units):
    return sorted(unit.name for unit in units)


@case("leader")
def identity(charm):
    model = charm.model
    equal((model.name, model.app.name, model.unit.name), ("m", "db", "db/0"))
    equal(str(uuid.UUID(model.uuid)), model.uuid)
    assert model.get_unit("db/0") is charm.unit and model.get_app("db") is charm.app
    equal((model.juju_version.major, model.juju_version.minor), (3, 6))
    equal(dict(charm.unit.containers), {})


@case("leader")
def config_defaults(charm):
    equal(dict(charm.config), {"text": "yes", "count": 3, "ratio": 0.5, "whole": 2, "flag": False})
    equal([type(charm.config[key]) for key in ("count", "ratio", "flag")], [int, float, bool])


@case("leader")
def leads(charm):
    equal(charm.unit.is_leader(), True)


@case("leader")
def planned_units(charm):
    equal(charm.app.planned_units(), 2)


@case("leader")
def statuses(charm):
    for entity in charm.unit, charm.app:
        for status in ops.MaintenanceStatus("é"), ops.WaitingStatus("a: b"), ops.ActiveStatus(), ops.BlockedStatus("no"):
            entity.status = status
            entity._invalidate()  # Or ops would answer from memory.
            equal(entity.status, status)
    charm.stored.status = ""


@case("leader")
def workload_version(charm):
    charm.unit.set_workload_version("-1.2 beta")


@case("leader")
def ports(charm):
    unit = charm.unit
    unit.open_port("tcp", 80)
    unit.open_port("udp", 53)
    unit.open_port("icmp")
    equal(unit.opened_ports(), {ops.Port("tcp", 80), ops.Port("udp", 53), ops.Port("icmp", None)})
    unit.close_port("icmp")
    unit.set_ports(8080, ops.Port("udp", 53))
    with raises(ops.ModelError):
        unit.open_port("tcp", 70000)


@case("leader")
def networks(charm):
    relation = charm.model.get_relation("server")
    for key in "server", "client", "ring", "admin", "juju-info", relation:
        network = charm.model.get_binding(key).network
        assert isinstance(network.bind_address, ipaddress.IPv4Address), network.bind_address
        equal(network.ingress_addresses, [network.bind_address])
        assert network.ingress_address in network.egress_subnets[0]
        assert network.interfaces[0].address in network.interfaces[0].subnet
    equal(relation.data[charm.unit]["ingress-address"], str(network.ingress_address))
    with raises(ops.ModelError):
        _ = charm.model.get_binding("nowhere").network


@case("leader")
def relation_members(charm):
    server, ring = charm.model.get_relation("server"), charm.model.get_relation("ring")
    equal((server.app.name, names(server.units), server.active), ("web", ["web/0"], True))
    equal((ring.app, names(ring.units)), (charm.app, ["db/1"]))
    equal(charm.model.relations["client"], [])
    assert charm.model.get_relation("server", server.id) is server


@case("leader")
def relation_that_is_gone(charm):
    gone = charm.model.get_relation("server", 999)
    equal((gone.active, gone.units, dict(gone.data[charm.unit])), (False, set(), {}))
    assert charm.model.get_binding(gone).network.bind_address


@case("leader")
def remote_model(charm):
    equal(charm.model.get_relation("server").remote_model.uuid, charm.model.uuid)


@case("leader")
def write_bags(charm):
    for endpoint in "server", "ring":
        for owner in charm.unit, charm.app:
            bag = charm.model.get_relation(endpoint).data[owner]
            bag.update(AWKWARD, word=f"from-{owner.name}", dropped="soon")
            del bag["dropped"]
            bag._invalidate()
            check_bag(bag, owner)


def check_bag(bag, owner):
    written = {key: value for key, value in bag.items() if not key.endswith(("-address", "-subnets", "-secret"))}
    equal(written, {**AWKWARD, "word": f"from-{owner.name}"})


@case("leader")
def write_state(charm):
    charm.stored.awkward = {"text": AWKWARD, "set": {1, 2}, "bytes": b"\0\xff", "none": None}


@case("leader")
def request_storage(charm):
    (first,) = charm.model.storages["data"]
    equal(first.full_id, f"data/{first.index}")
    equal(first.id, first.index)
    (first.location / "kept").write_text("kept")
    charm.model.storages.request("data", 2)


@case("leader")
def resources(charm):
    path = charm.model.resources.fetch("payload")
    equal((path.name, path.read_text()), ("payload.txt", "one"))
    with raises((ops.ModelError, NameError)):
        charm.model.resources.fetch("absent")


@case("leader")
def cloud_spec_needs_trust(charm):
    with raises(ops.ModelError):
        charm.model.get_cloud_spec()


@case("leader")
def logs(_):
    for level in logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL:
        logger.log(level, "--said at %s", logging.getLevelName(level))
    logger.info("x" * 200_000 + " the end of a long line")


@case("follower")
def follows(charm):
    equal(charm.unit.is_leader(), False)
    with raises(ops.RelationDataAccessError):
        charm.model.get_relation("server").data[charm.app]["word"]


@case("follower")
def read_peer_bags(charm):
    ring = charm.model.get_relation("ring")
    for owner in charm.app, *ring.units:
        check_bag(ring.data[owner], owner)


@case("remote")
def read_remote_bags(charm):
    client = charm.model.get_relation("client")
    equal(names(client.units), ["db/0", "db/1"])
    for owner in client.app, charm.model.get_unit("db/0"):
        check_bag(client.data[owner], owner)


@case("remote")
def peer_relation_of_one(charm):
    ring = charm.model.get_relation("ring")
    equal((ring.app, ring.units, charm.app.planned_units()), (charm.app, set(), 1))


@dataclasses.dataclass
class Typed:
    text: str
    count: int


if hasattr(ops.Relation, "save"):  # Not in ops 2.20.

    @case("remote")
    def typed_config_and_bags(charm):
        ring = charm.model.get_relation("ring")
        ring.save(Typed(charm.config["text"], charm.config["count"]), charm.app)
        ring.data[charm.app]._invalidate()
        equal(ring.load(Typed, charm.app), charm.load_config(Typed))


@case("subordinate")
def sees_only_its_principal(charm):
    host = charm.model.get_relation("host")
    equal(names(host.units), [os.environ["JUJU_PRINCIPAL_UNIT"]])
    equal(host.data[host.units.pop()]["private-address"], str(charm.model.get_binding(host).network.bind_address))
    equal(charm.app.planned_units(), 1)


@case("later")
def config_changes(charm):
    got = [charm.config[key] for key in ("text", "count", "ratio", "flag", "unset")]
    equal(got, ["010", 2**53 + 1, 1e-9, True, "é"])


@case("later")
def ports_were_stored(charm):
    equal(charm.unit.opened_ports(), {ops.Port("tcp", 8080), ops.Port("udp", 53)})


@case("later")
def state_was_stored(charm):
    got = charm.stored.awkward
    equal((dict(got["text"]), set(got["set"]), got["bytes"], got["none"]), (AWKWARD, {1, 2}, b"\0\xff", None))
    equal(list(charm.stored.events)[:2], ["data_storage_attached", "install"])
    assert not (charm.charm_dir / ".unit-state.db").exists()


@case("later")
def storage_was_added(charm):
    equal(sorted((piece.location / "kept").exists() for piece in charm.model.storages["data"]), [False, False, True])


@case("later")
def cloud_spec(charm):
    spec = charm.model.get_cloud_spec()
    equal((spec.type, spec.name, spec.credential, spec.skip_tls_verify), ("local", "local", None, False))


@case("successor")
def takes_over(charm):
    equal((charm.unit.is_leader(), charm.app.planned_units()), (True, 1))
    check_bag(charm.model.get_relation("ring").data[charm.app], charm.app)
