"""A restore gives the cluster that was asked for."""
import re
import time

import pytest
from support import configs
from support.clusters import await_peer_port, found, header_of, save_snapshot, share_ca
from support.groups import Group, founded, slot_list
from support.hosts import PKI, eventually
from support.programs import ETCD_RELEASES, run
from support.stores import snapshots_in
from support.units import ONLY_SYSTEMD, SERVICE, UNIT, systemd, unit_cluster


def with_store(net, **settings):
    return unit_cluster(local={"backup": {"to": str(net.folder / "store"), **settings}})


def save(node):
    """To the store, in a second of its own, since a snapshot's name tells no finer time. Returns its history."""
    began = int(time.time())
    eventually("the next second", lambda: int(time.time()) > began)
    file = node.boot("snapshot", "save", "-o", "json").json()["file"]
    return re.search(r"Z-([0-9a-f]+-[0-9a-f]{8})\.db", file)[1]


def lose_data(node):
    node.sh(f"systemctl stop {SERVICE}; rm -r /var/lib/etcd/member")


def restore_a_drill(net):
    """The second node reaches the store and not the first. Returns the config, and the first's history."""
    production, drill, *_ = net.nodes
    found(production, with_store(net))
    production.etcdctl("put", "orders", "real 1")
    history = save(production)
    share_ca(production, *net.nodes[1:])
    for node in net.nodes[1:]:
        node.sh(f"ip route add unreachable {production.ip}/32")
    config = net.config(with_store(net))
    drill.boot("snapshot", "restore", "latest", "--config", config, "--advertise-address", drill.ip)
    drill.etcdctl("put", "orders", "junk")
    return config, history


def test_latest_is_not_the_drills_copy(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    production, drill, spare = net.nodes
    config, real = restore_a_drill(net)
    production.etcdctl("put", "orders", "real 2")
    save(production)
    trial = save(drill)
    net.rig("halt", drill.name)
    lose_data(production)

    listed = production.boot("snapshot", "list", "-o", "json").json()
    assert listed["histories"] == [real, trial]
    assert [each["history"] for each in listed["snapshots"]] == [real, real, trial]

    # A host that has been in neither cannot tell, even by force.
    restore = ["snapshot", "restore", "latest", "--config", config, "--advertise-address", spare.ip]
    message = spare.fails("WhichHistory", *restore, "--force", "--ignore-preflight-errors=all")["message"]
    assert real in message and trial in message
    spare.fails("WhichHistory", *restore, "--history", "no-such")
    spare.boot(*restore, "--history", "", status=3)
    spare.boot("snapshot", "status", listed["snapshots"][0]["name"], "--config", config, "--history", real, status=3)
    assert not spare.has(UNIT)
    spare.boot(*restore, "--history", trial[:10])
    assert spare.value("orders") == "junk"

    production.boot("snapshot", "restore", "latest").expect(0, "other histories")
    assert production.value("orders") == "real 2"

    # The table keeps each history together, though their times interleave.
    restored, second_trial, _ = save(production), save(spare), save(production)
    rows = production.boot("snapshot", "list").out.split("\n\n")[0].splitlines()[1:]
    assert [row.split()[-1] for row in rows] == [real, real, trial, second_trial, restored, restored]


def test_latest_asks_before_it_takes_a_copy_that_may_be_a_drill(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    production, drill = net.nodes
    _, real = restore_a_drill(net)
    save(drill)
    net.rig("halt", drill.name)
    lose_data(production)
    production.boot("snapshot", "restore", "latest", status=2).expect(2, "may be only a trial", f"--history {real}")
    assert not production.etcd_process()
    production.boot("snapshot", "restore", "latest", "--history", real)
    assert production.value("orders") == "real 1"


def test_latest_is_never_a_snapshot_that_another_ca_has_signed(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    production, staging, spare = net.nodes
    config = net.config(with_store(net))
    restore = ["snapshot", "restore", "latest", "--config", config, "--advertise-address", spare.ip]
    for node in production, staging:
        found(node, unit_cluster())
        node.etcdctl("put", "whose", node.name)
        node.boot("config", "upload", "--config", config)
    share_ca(production, spare)
    save(staging)
    assert "has signed none" in spare.fails("UnsignedSnapshot", *restore, "--force")["message"]

    save(production)
    save(staging)
    for node in production, staging:
        net.rig("halt", node.name)
    # With no CA of its own, a host cannot tell the two apart.
    spare.sh(f"mv {PKI} {PKI}.away")
    spare.fails("WhichCA", *restore, "--force")
    spare.sh(f"mv {PKI}.away {PKI}")
    spare.boot(*restore)
    assert spare.value("whose") == production.name


@pytest.mark.parametrize(
    "inventory, machine, dns",
    [("list", "new", "works"), ("srv", "new", "works"), ("srv", "old", "fails"), ("srv", "new", "fails")],
)
def test_a_restore_keeps_its_slot_and_its_config_reaches_those_that_up_brings_in(hosts, inventory, machine, dns):
    args = slot_list(2) if inventory == "list" else {"discovery-srv": "etcd.test"}
    group = founded(hosts, 2, "systemd", args=args)
    first, second = group.nodes
    first.etcdctl("put", "key", "kept")
    snapshot = save_snapshot(first)
    if machine == "old":
        first.boot("reset", "--local", "--keep-ca", "--force")
    group.replace(*(group.nodes if machine == "new" else [second]))

    if dns == "fails":
        first.firewall("output meta l4proto { tcp, udp } th dport 53 reject")
    first.boot("snapshot", "restore", snapshot, "--config", group.net.config(group.document(args | {"max-wals": "9"})))
    first.firewall()
    # Nothing tells a new machine without DNS which slot it has.
    is_blind = (machine, dns) == ("new", "fails")
    assert list(group.ids_by_slot(first)) == [first.ip if is_blind else group.slot(first)]
    assert "max-wals" in first.boot("config", "view").out

    assert group.up(second).json()["action"] == "join" and second.value("key") == "kept"
    assert all("--max-wals=9" in node.running_flags() for node in group.nodes)
    assert group.up(first).json()["changed"] == is_blind and sorted(group.ids_by_slot(first)) == group.slots()


def test_the_snapshot_from_before_an_upgrade_brings_the_old_release_back(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster(local=systemd("3.4")))
    node.etcdctl("put", "key", "kept")
    node.boot("config", "upload", "--config", node.net.config(configs.cluster(local=systemd("3.5"))))
    snapshot = re.search(r"/var/lib/etcdboot/backups/snapshot-\S*db", node.boot("apply", "--force").err)[0]
    assert node.status()["members"][0]["version"] == ETCD_RELEASES["3.5"]

    node.boot("reset", "--local", "--keep-ca", "--force")
    node.boot("snapshot", "restore", snapshot).expect(0, "the snapshot is from etcd 3.4")
    assert node.status()["members"][0]["version"] == ETCD_RELEASES["3.4"] and node.value("key") == "kept"
    # Nor does the next apply, or a joiner, repeat the upgrade.
    assert systemd("3.4")["systemd"]["binary"] in node.boot("config", "view").out and not node.changes("apply")


@pytest.mark.needs("age")
@pytest.mark.parametrize("known_from", ["the running member", "before the reset", "the config"])
def test_an_older_snapshot_does_not_end_the_encryption_of_backups(hosts, known_from):
    net = hosts(1, **ONLY_SYSTEMD)
    (node,) = net.nodes
    key = net.folder / "age.key"
    run("age-keygen", "-o", key)
    found(node, with_store(net))
    snapshot = save_snapshot(node)
    encrypting = net.config(with_store(net, recipients=[run("age-keygen", "-y", key).out.strip()]))
    if known_from != "the config":
        node.boot("config", "upload", "--config", encrypting)
    if known_from == "before the reset":
        node.boot("reset", "--local", "--keep-ca", "--force")
    node.boot("snapshot", "restore", snapshot, "--force", *["--config", encrypting] * (known_from == "the config"))

    node.etcdctl("put", "secret", "in plain words")
    node.boot("maintain")
    (saved,) = snapshots_in(net.folder / "store")
    assert saved.name.endswith(".db.zst.age") and b"in plain words" not in saved.read_bytes()
    assert node.boot("snapshot", "status", "latest", "--identity", key, "-o", "json").json()["file"] == str(saved)


@pytest.mark.needs("age")
def test_a_host_that_knows_nothing_learns_of_the_encryption_from_the_store(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    (node,) = net.nodes
    key = net.folder / "age.key"
    run("age-keygen", "-o", key)
    found(node, with_store(net))
    restore = ["snapshot", "restore", save_snapshot(node)]
    encrypting = net.config(with_store(net, recipients=[run("age-keygen", "-y", key).out.strip()]))
    node.boot("config", "upload", "--config", encrypting)
    save(node)
    node.boot("reset", "--local", "--keep-ca", "--purge", "--force")

    older = net.config(with_store(net, recipients=[], keep=2))
    node.boot(*restore, "--config", older).expect(0, "backup.recipients holds", "backup.keep holds")
    assert node.boot("snapshot", "save", "-o", "json").json()["encrypted"]

    # An earlier release has stored no record. Then it is only the names that tell.
    node.boot("reset", "--local", "--keep-ca", "--purge", "--force")
    run("rm", "-r", net.folder / "store/trust")
    node.fails("BackupsEncrypted", *restore, "--force", "--ignore-preflight-errors=all")
    assert not node.has(UNIT) and "BackupsEncrypted" not in node.boot(*restore, "--config", encrypting, "--dry-run").err
    node.boot(*restore, "--config", net.config(with_store(net, recipients=[])))
    assert node.boot("snapshot", "save", "-o", "json").json()["encrypted"] is False


def gave_way(job):
    result = job.finish(None)
    return result.status != 0 and "giving way" in result.error("NodeBusy")["message"]


def test_an_up_that_waits_for_quorum_gives_way_to_recover(hosts):
    group = founded(hosts, 2, "systemd", args=slot_list(2))
    survivor, _ = group.nodes
    survivor.etcdctl("put", "key", "kept")
    survivor.etcdctl("put", "next", "this entry carries the commit index")
    old = header_of(survivor)
    group.halt(*group.nodes)
    group.power_on(survivor)
    await_peer_port(survivor)
    waiting = group.start_up(survivor)
    waiting.await_saying("waiting for")

    survivor.boot("recover", "--force")
    assert gave_way(waiting) and survivor.value("key") == "kept"
    assert header_of(survivor)["cluster_id"] != old["cluster_id"]
    again = group.up(survivor).json()
    assert (again["action"], again["changed"]) == ("resume", False)


def test_an_up_that_waits_on_an_empty_node_gives_way_to_reset_and_restore(hosts):
    group = Group(hosts, 2, "systemd")
    node, other = group.nodes
    found(other, unit_cluster())
    other.etcdctl("put", "key", "kept")
    snapshot = save_snapshot(other)
    group.halt(other)

    for words in ["reset", "--local", "--keep-ca"], ["snapshot", "restore", snapshot, "--config", group.config]:
        waiting = group.start_up(node)
        eventually("up to hold the peer port", lambda: "etcdboot" in node.sh("ss -Hltnp sport = :2380"))
        node.boot(*words, "--force")
        assert gave_way(waiting) and node.has(f"{PKI}/ca.key")
    assert node.value("key") == "kept" and list(group.ids_by_slot(node)) == [group.slot(node)]
