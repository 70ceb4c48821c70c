"""Three nodes on real timers, with nobody logged in."""
import json

import pytest
from support import configs, s3
from support.clusters import Writer, cluster_document, grow, join_words, leader_of
from support.groups import Group
from support.hosts import JOURNAL, MANIFEST, Job, at_once, eventually
from support.programs import ETCD_RELEASES, etcd_folder
from support.units import ONLY_SYSTEMD, UNIT, WITH_PASSES, fatal_flag, power_cycle, systemd, unit_cluster

SERVICE = "etcdboot-maintain.service"


def states(node):
    return {member["name"]: member["config"] for member in node.status()["members"]}


def starts(node):
    """When each of the node's etcd processes was started, in microseconds."""
    lines = node.sh("journalctl -u etcdboot-etcd -o json --grep '^Started'").splitlines()
    return [int(json.loads(line)["__REALTIME_TIMESTAMP"]) for line in lines]


def await_passes(*nodes):
    """Until a whole pass has run on each."""

    def last_start(node):
        return node.sh(f"systemctl show {SERVICE} --value --property ExecMainStartTimestampMonotonic")

    def await_on(node):
        for _ in range(2):
            before = last_start(node)
            eventually("a pass", lambda: last_start(node) != before)

    at_once(*[lambda node=node: await_on(node) for node in nodes])


@pytest.mark.needs("age", s3.WEED)
def test_timers_keep_encrypted_snapshots_from_which_a_destroyed_cluster_comes_back(hosts):
    group = Group(hosts, 3, "systemd", passes=True)
    net = group.net
    first, second, third = group.nodes
    Job(net.hub, s3.server_command(net.state / "s3", net.hub.ip))
    bucket = s3.Bucket(net.hub, net.hub.ip)
    key = net.path("identity")
    document = group.document({"discovery-srv": "etcd.test"})
    document["etcd"]["local"]["backup"] = bucket.settings(every="2s", keep=3, recipients=[s3.make_identity(key)])
    group.config = net.config(document)
    strangers = ["etcd-notes.txt", "etcd-snapshot-20200101.db"]
    for name in strangers:
        bucket.put(f"etcd/{name}")

    def give_keys(node):
        # The shell's, and the timer's.
        node.write("/var/lib/home/.aws/credentials", s3.CREDENTIALS)
        node.write("/etc/default/etcdboot", "AWS_SHARED_CREDENTIALS_FILE=/var/lib/home/.aws/credentials\n")

    def await_new_history():
        """Until every snapshot that is there now has been pushed out by `keep` new ones."""
        old = set(bucket.snapshots()) - set(strangers)

        def new_history():
            names = set(bucket.snapshots())
            assert set(strangers) <= names and len(old) <= len(names) - len(strangers) <= 4, names
            return len(names) == 5 and not names & old and sorted(names - set(strangers))

        assert all(name.endswith(".db.zst.age") for name in eventually("new snapshots", new_history))

    for node in group.nodes:
        give_keys(node)
    group.up_at_once(*group.nodes)
    for node in group.nodes:
        assert node.changes("timer", "enable", "--every", "1s")
    await_new_history()

    first.etcdctl("put", "key", "from before the end")
    group.halt(third)
    second.run("hostname", "renamed")
    first.boot("timer", "disable")
    assert not first.sh("find /etc/systemd/system -name '*-maintain.*'")
    await_new_history()
    power_cycle(second)
    await_new_history()
    assert first.status()["backup"]["newest"]

    group.halt(first, second)
    left = bucket.snapshots()
    # The end may have come between an upload and its pruning.
    assert len(left) - len(strangers) in (3, 4)
    group.new_machines(*group.nodes)
    for node in group.nodes:
        give_keys(node)
    for refused in at_once(*[lambda node=node: group.up(node, status=2) for node in group.nodes]):
        assert "snapshot restore latest" in refused.error("BackupsExist")["fix"]

    third.boot("snapshot", "restore", "latest", "--config", group.config, "--identity", key, "--force")
    assert [report["action"] for report in group.up_at_once(*group.nodes)] == ["join", "join", "resume"]
    assert first.value("key") == "from before the end" and set(states(first).values()) == {"current"}

    # The new cluster prunes only its own.
    for _ in range(4):
        eventually("a new second", lambda: first.changes("maintain"))
    assert set(left) < set(bucket.snapshots()) and len(bucket.snapshots()) == len(left) + 3
    assert len(first.etcdctl("get", "--prefix", "--keys-only", "/etcdboot/reports/").split()) == 3


def test_timers_roll_a_flag_and_an_upgrade_and_stop_at_a_config_that_kills_etcd(hosts):
    net = hosts(3, **WITH_PASSES)
    nodes = grow(net, 3, unit_cluster(local=systemd("3.4")))
    first = nodes[0]
    for node in nodes:
        fatal = fatal_flag(node)
        node.boot("timer", "enable", "--apply", "--every", "1s")

    def roll(*words, status=0):
        """Returns the nodes in the order in which their etcd has been started since."""
        before = [len(starts(node)) for node in nodes]
        first.boot("config", "upload", *words)
        waited = first.boot("rollout", "wait", "-o", "json", status=status)
        await_passes(*nodes)
        events = [(time, node.number) for node, count in zip(nodes, before) for time in starts(node)[count:]]
        return waited, [nodes[number - 1] for _, number in sorted(events)]

    with Writer(first):
        leader = leader_of(*nodes)
        _, order = roll("--etcd-arg", "max-wals=7")
        assert len(order) == len(set(order)) == 3 and order[-1] == leader
        assert all("--max-wals=7" in node.running_flags() for node in nodes)

        waited, order = roll("--config", net.config(configs.cluster(local=systemd("3.5"))))
        assert len(order) == 3 and {member["version"] for member in waited.json()["members"]} == {ETCD_RELEASES["3.5"]}

        waited, order = roll(*fatal, status=1)
        (tried,) = set(order)
        assert "invalid key" in waited.error("ConfigFailed")["message"]
        assert states(first) == {node.name: "failed" if node == tried else "behind" for node in nodes}
        assert first.status()["healthy"]

        # Neither a report that is forged, nor one that is gone, lets another node try.
        tried.boot("timer", "disable")
        eventually("its last pass", lambda: "activating" not in tried.sh(f"systemctl is-active {SERVICE}", status=None))
        others = [node for node in nodes if node != tried]
        running = [starts(node) for node in nodes]
        key, other_key = (f"/etcdboot/reports/{first.member_id(node.name)}" for node in (tried, others[0]))
        real = first.etcdctl("get", key, "--print-value-only")
        for forgery in (real.replace("failed", "none"), first.etcdctl("get", other_key, "--print-value-only"), None):
            first.etcdctl(*(["put", key, forgery] if forgery else ["del", key]))
            assert states(others[0])[tried.name] == "unknown"
            at_once(*[lambda node=node: node.boot("maintain", "--apply") for node in others])
        await_passes(*others)
        assert [starts(node) for node in nodes] == running
        tried.boot("timer", "enable", "--apply", "--every", "1s")

        _, order = roll("--etcd-arg", "auth-token=", "--etcd-arg", "max-wals=8")
        assert len(order) == 3 and all("--max-wals=8" in node.running_flags() for node in nodes)


def test_a_pass_restarts_only_when_it_may_and_when_that_costs_nothing(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = nodes = grow(net, 2, unit_cluster())

    def keeps_running(node, *words, status=0):
        before = node.etcd_process()
        said = node.boot("maintain", *words, status=status).err
        assert node.etcd_process() == before and (status or len(said.splitlines()) <= 1)
        return said

    first.boot("config", "upload", "--etcd-arg", "max-wals=7")
    assert "is an outage" in keeps_running(first, "--apply") and "is an outage" in keeps_running(second, "--apply")
    assert set(states(first).values()) == {"behind"}
    first.fails("NeedsOutage", "rollout", "wait", status=1)

    third.boot(*join_words(first, third))
    leader = leader_of(first, second)
    follower = second if leader == first else first
    assert states(third) == {"node1": "behind", "node2": "behind", "node3": "current"}
    assert keeps_running(follower) == "" and "the leader goes last" in keeps_running(leader, "--apply")
    assert follower.boot("maintain", "--apply", "--dry-run").would("restart", "max-wals")

    third.sh("systemctl stop etcdboot-etcd")
    assert "not every voter is healthy" in keeps_running(follower, "--apply")
    keeps_running(third, "--apply")
    third.boot("apply")

    unit = follower.read(UNIT)
    follower.write(UNIT, unit + "# by hand\n")
    assert "changed by hand" in keeps_running(follower, "--apply") and states(leader)[follower.name] == "edited"
    follower.write(UNIT, unit)

    # A pass that is killed keeps the others waiting, and only one that may restart finishes its work.
    follower.cut_short("stage restarting", "maintain", "--apply")
    assert "Unfinished" in follower.boot("maintain", "-o", "json", status=1).out and follower.has(JOURNAL)
    eventually(
        "the follower to apply",
        lambda: follower.boot("maintain", "--apply") and states(third)[follower.name] == "current",
    )
    eventually("the leader to apply", lambda: leader.changes("maintain", "--apply"))
    assert all("--max-wals=7" in node.running_flags() for node in nodes)

    # A node that lacks what the config names holds the others up, until it has it.
    first.boot("config", "upload", "--config", net.config(configs.cluster(local=systemd(binary="/var/lib/bin/etcd"))))
    one, other = [node for node in nodes if node != leader_of(*nodes)]
    other.sh(f"install -D {etcd_folder()}/etcd /var/lib/bin/etcd")
    assert "is not there" in keeps_running(one, "--apply", status=1)
    assert f"{one.name} refuses it" in keeps_running(other, "--apply")
    one.sh(f"install -D {etcd_folder()}/etcd /var/lib/bin/etcd")
    assert one.changes("maintain", "--apply") and other.changes("maintain", "--apply")


def test_each_member_is_defragmented_and_own_folders_get_one_snapshot_for_all(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    nodes = grow(net, 3, unit_cluster(local={"backup": {"to": "/var/lib/backups", "continuous": False}}))
    first = nodes[0]
    at_once(*[lambda node=node: node.boot("maintain") for node in nodes])
    (holder,) = [node for node in nodes if node.has("/var/lib/backups")]
    assert not any(node.changes("maintain") for node in nodes)

    first.sh(
        'eval "$(etcdboot env)"; for n in $(seq 72); do head -c 1500000 /dev/zero | '
        f"{etcd_folder()}/etcdctl put big; done"
    )
    first.etcdctl("del", "big")
    revision = json.loads(first.etcdctl("put", "key", "kept", "-w", "json"))["header"]["revision"]
    first.etcdctl("compact", "--physical", str(revision))

    def members():
        first.etcdctl("put", "key", "kept")  # Pages count as free only after a later write.
        return first.status()["members"]

    eventually("the free pages", lambda: all(each["databaseBytesInUse"] < 10**7 for each in members()))
    assert all(each["quotaPercent"] >= 5 for each in members())
    assert all(node.changes("maintain") for node in nodes) and all(
        each["databaseBytes"] < 10**8 for each in members()
    )

    net.rig("halt", holder.name)
    other = next(node for node in nodes if node != holder)
    assert other.value("key") == "kept" and other.changes("maintain") and other.has("/var/lib/backups")

    # Changes are of use only beside a snapshot, so for those each folder gets one.
    net.rig("boot", holder.name)
    other.await_healthy()
    other.boot("config", "upload", "--config", net.config(configs.cluster(local={"backup": {"continuous": True}})))
    for node in nodes:
        revision = json.loads(node.etcdctl("put", "key", node.name, "-w", "json"))["header"]["revision"]
        node.boot("maintain")
        assert node.boot("snapshot", "status", "latest", "-o", "json").json()["revision"] >= revision


def test_a_pod_is_restarted_on_request_and_its_image_verifies_a_snapshot(hosts):
    (node,) = grow(hosts(1, tools="etcdutl"), 1, cluster_document(backup={"to": "/var/lib/backups"}))
    node.etcdctl("put", "key", "value")
    before = node.etcd_process(), node.read(MANIFEST)
    assert node.boot("apply", "--restart", "--dry-run").would("restart node1")
    node.boot("apply", "--restart", "--force")
    assert node.etcd_process() != before[0] and node.read(MANIFEST) == before[1]

    node.fails("Service-Systemd", "timer", "enable")
    node.boot("maintain")
    before = node.fingerprint()
    assert (
        node.boot("snapshot", "verify", "latest", "-o", "json")
        .expect(0, "restoring with etcdutl from")
        .json()["keysRead"]
        >= 3
    )
    assert node.fingerprint() == before
