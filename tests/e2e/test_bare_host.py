"""The store, the config file and the identity bring a cluster back on a host that has nothing."""
import pytest
from support import s3
from support.clusters import found, grow, join, save_snapshot, share_ca
from support.hosts import PKI, Job, destroy
from support.programs import etcd_folder
from support.trust import Credential, apply_on, authorities, rotation
from support.units import ONLY_SYSTEMD, UNIT, unit_cluster

pytestmark = pytest.mark.needs("age")


def with_folder(net, is_encrypted=True, args=None):
    """The config, and the words that restore from its store with a file that lacks the flags."""
    key = net.path("identity")
    backup = {"to": str(net.folder / "store"), "recipients": [s3.make_identity(key)] * is_encrypted}
    document = unit_cluster(local={"backup": backup})
    restore = ["snapshot", "restore", "latest", "--config", net.config(document), "--identity", key]
    return unit_cluster(args, {"backup": backup}), restore


def restore_on(node, *words):
    return node.boot(*words, "--advertise-address", node.ip)


def pin_of(node):
    digest = node.sh(f"openssl x509 -pubkey -noout -in {PKI}/ca.crt | openssl pkey -pubin -outform DER | sha256sum")
    return "sha256:" + digest.split()[0]


@pytest.mark.needs(s3.WEED)
def test_three_nodes_are_destroyed_after_a_revocation_and_come_back_from_s3(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = net.nodes
    Job(net.hub, s3.server_command(net.state / "s3", net.hub.ip))
    key = net.path("identity")
    backup = s3.Bucket(net.hub, net.hub.ip).settings(recipients=[s3.make_identity(key)])
    for node in net.nodes:
        node.write("/var/lib/home/.aws/credentials", s3.CREDENTIALS)
    grow(net, 3, unit_cluster({"max-wals": "7"}, {"backup": backup}))
    kept, leaked = [Credential.issued(first, name) for name in ("kept", "leaked")]
    first.etcdctl("put", "key", "from before the end")
    pin = pin_of(first)

    # The node that saves has no CA key, and the one that has it saves nothing.
    assert not second.has(f"{PKI}/ca.key") and second.changes("maintain")
    first.boot("maintain").expect(0, "stored the CA's key")
    (snapshot,) = [each["name"] for each in first.boot("snapshot", "list", "-o", "json").json()["snapshots"]]
    first.boot("certs", "revoke", "leaked", "--force")
    third.boot("maintain", status=None).expect(None, "the record of trust as")
    destroy(*net.nodes)

    third.write("/var/lib/home/.aws/credentials", s3.CREDENTIALS)
    config = net.config(unit_cluster(local={"backup": {"to": backup["to"], "endpoint": backup["endpoint"]}}))
    words = ["--config", config, "--identity", key, "--advertise-address", third.ip]
    third.boot("snapshot", "restore", "latest", *words, status=2).expect(2, pin, "not confirmed")
    third.fails("WhichCA", "snapshot", "restore", "latest", *words, "--ca-pin", "sha256:" + "0" * 64, "--force")
    assert not third.has(UNIT) and not third.has(f"{PKI}/ca.crt")
    # The first snapshot is from before the revocation.
    for which, more in (snapshot, ["--ca-pin", pin]), ("latest", ["--force"]):
        third.boot("snapshot", "restore", which, *words, *more)
        assert kept.is_taken_by(third) and not leaked.is_taken_by(third) and pin_of(third) == pin
        if which != "latest":
            destroy(third)
            third.write("/var/lib/home/.aws/credentials", s3.CREDENTIALS)

    for node in first, second:
        join(third, node)
    assert kept.taken_by(net.nodes) == third.voters() == ["node1", "node2", "node3"] and not leaked.taken_by(net.nodes)
    files = [
        f"--{flag}={kept.folder}/{name}"
        for flag, name in zip(("cacert", "cert", "key"), ("ca.crt", "tls.crt", "tls.key"))
    ]
    read = net.hub.run(etcd_folder() / "etcdctl", *files, f"--endpoints=https://{first.ip}:2379", "get", "key")
    assert "from before the end" in read.out and "--max-wals=7" in first.running_flags()
    saved = third.boot("snapshot", "save", "-o", "json").json()
    assert saved["encrypted"] and saved["caPin"] == pin


def test_without_recipients_the_store_gives_the_revocations_and_no_key(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    lost, with_ca, bare = net.nodes
    document, restore = with_folder(net, is_encrypted=False, args={"max-wals": "7"})
    found(lost, document)
    share_ca(lost, with_ca)
    kept, leaked = [Credential.issued(lost, name) for name in ("kept", "leaked")]
    file = save_snapshot(lost)
    lost.boot("snapshot", "save")
    lost.boot("certs", "revoke", "leaked", "--force")
    lost.boot("maintain", "--apply")
    net.rig("halt", lost.name)

    # A file's own config leads to the store.
    restore_on(with_ca, "snapshot", "restore", file)
    assert kept.is_taken_by(with_ca) and not leaked.is_taken_by(with_ca)
    bare.boot("init", "phase", "certs", "etcd-ca", "--config", net.config(unit_cluster()))
    bare.fails("NoCAKey", *restore, "--ca-pin", pin_of(with_ca))
    bare.sh(f"rm -r {PKI}")
    restore_on(bare, *restore, "--force").expect(0, "the store lacks the CA's key", "a new one is made")
    assert "--max-wals=7" in bare.running_flags() and not kept.is_taken_by(bare)


def finish_rotation(node):
    rotation(node, "finish", "--force")
    apply_on(node)


@pytest.mark.parametrize("stage", ["trusting", "issuing", "finished"])
def test_a_rotation_comes_back_at_its_stage_and_goes_on(hosts, stage):
    net = hosts(2, **ONLY_SYSTEMD)
    node, spare = net.nodes
    document, restore = with_folder(net)
    found(node, document)
    share_ca(node, spare)
    old = Credential.issued(node, "old")
    node.boot("maintain")
    rotation(node, "start")
    if stage != "trusting":
        apply_on(node, node)
    if stage == "finished":
        finish_rotation(node)
    node.boot("maintain")
    before = authorities(node)
    destroy(node)

    if stage == "finished":
        # The copy of the CA on this host is from before.
        pin = node.boot("snapshot", "status", *restore[2:]).err.partition("the store's own, ")[2].split()[0]
        spare.fails("WhichCA", *restore, "--force")
        node = spare
        restore += ["--ca-pin", pin]
    restore_on(node, *restore, "--force")
    assert rotation(node)["stage"] == stage and authorities(node) == before
    assert old.is_taken_by(node) == (stage != "finished")
    if stage != "finished":
        apply_on(node, node)
        finish_rotation(node)
    assert not old.is_taken_by(node) and Credential.issued(node, "new").is_taken_by(node)
