"""The cases for secrets. db owns them, and web reads them."""

import datetime

import ops
from cases import case, equal, raises

FIRST, SECOND = {"password": "a=b\n é", "user-name": "010"}, {"password": "second"}
FAR = datetime.datetime(2100, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc)


def share(charm, key, secret, **unit):
    server = charm.model.get_relation("server")
    secret.grant(server, **unit)
    server.data[charm.app][key + "-secret"] = secret.id


def shared(charm, key, **label):
    client = charm.model.get_relation("client")
    return charm.model.get_secret(id=client.data[client.app][key + "-secret"], **label)


@case("leader")
def add_application_secret(charm):
    secret = charm.app.add_secret(FIRST, label="app", description="d", expire=FAR, rotate=ops.SecretRotate.DAILY)
    equal(charm.model.get_secret(label="app").get_content(), FIRST)
    assert secret.id.endswith(secret.unique_identifier)
    share(charm, "app", secret)


@case("leader")
def add_unit_secret(charm):
    share(charm, "unit", charm.unit.add_secret(FIRST, label="unit"), unit=charm.model.get_unit("web/0"))


@case("leader")
def add_secret_that_expires(charm):
    charm.unit.add_secret(FIRST, label="brief", expire=datetime.timedelta(seconds=3))


@case("leader")
def missing_secret(charm):
    for key in {"label": "nothing"}, {"id": "secret:" + "0" * 20}:
        with raises(ops.SecretNotFoundError):
            charm.model.get_secret(**key)


@case("follower")
def follower_reads_secret_but_cannot_add_one(charm):
    equal(charm.model.get_secret(label="app").peek_content(), FIRST)
    with raises(ops.ModelError):
        charm.app.add_secret(FIRST)
    with raises(ops.SecretNotFoundError):
        charm.model.get_secret(label="unit")


@case("remote")
def read_granted_secrets(charm):
    for key in "app", "unit":
        secret = shared(charm, key, label="their-" + key)
        equal(secret.get_content(), FIRST)
        with raises(ops.ModelError):
            secret.get_info()


@case("later")
def secret_info(charm):
    info = charm.model.get_secret(label="app").get_info()
    equal((info.label, info.description, info.revision), ("app", "d", 1))
    equal((info.expires, info.rotation), (FAR, ops.SecretRotate.DAILY))
    ahead = info.rotates - datetime.datetime.now(datetime.timezone.utc)
    assert datetime.timedelta(hours=23) < ahead <= datetime.timedelta(hours=24), ahead


@case("later")
def change_secret(charm):
    secret = charm.model.get_secret(label="app")
    secret.set_content(SECOND)
    equal(secret.peek_content(), SECOND)
    # Last, since ops would send the old label with a later read, and so restore it.
    secret.set_info(label="renamed", description="e", expire=FAR.replace(year=2101), rotate=ops.SecretRotate.WEEKLY)


@case("later")
def revoke_secret(charm):
    charm.model.get_secret(label="unit").revoke(charm.model.get_relation("server"), unit=charm.model.get_unit("web/0"))


@case("later")
def expired_secret_was_removed(charm):
    with raises(ops.SecretNotFoundError):
        charm.model.get_secret(label="brief")


@case("later")
def user_secret_in_config(charm):
    equal(charm.model.get_secret(id=charm.config["login"], label="login").get_content(), {"token": "first"})


@case("reader")
def peek_and_refresh(charm):
    secret = charm.model.get_secret(label="their-app")
    equal((secret.get_content(), secret.peek_content()), (FIRST, SECOND))
    equal(secret.get_content(refresh=True), SECOND)
    equal(shared(charm, "app").get_content(), SECOND)


@case("reader")
def revoked_secret(charm):
    with raises(ops.ModelError):
        shared(charm, "unit")


@case("owner")
def changed_secret_info(charm):
    secret = charm.model.get_secret(label="renamed")
    equal(secret.get_content(refresh=True), SECOND)
    info = secret.get_info()
    equal((info.description, info.revision, info.rotation), ("e", 2, ops.SecretRotate.WEEKLY))
    equal(info.expires, FAR.replace(year=2101))


@case("owner")
def updated_user_secret(charm):
    equal(charm.model.get_secret(label="login").get_content(refresh=True), {"token": "second"})


@case("successor")
def inherits_secret(charm):
    secret = charm.model.get_secret(label="renamed")
    equal(secret.get_info().revision, 2)
    secret.remove_all_revisions()


@case("peer")
def peer_refreshes_secret(charm):
    equal(charm.model.get_secret(label="renamed").get_content(refresh=True), SECOND)
