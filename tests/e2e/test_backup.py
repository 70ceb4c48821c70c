"""snapshot, recover and defrag, under real kubelets."""
import hashlib
import re

from support import configs
from support.clusters import (
    Writer,
    cluster_document,
    found,
    give_restore_tool,
    grow,
    header_of,
    join,
    share_ca,
    tear_wal,
)
from support.hosts import MANIFEST, PKI, eventually
from support.programs import ETCDBOOT, SERIES, etcd_folder, restore_tool


def keys_on(node):
    return set(node.etcdctl("get", "--prefix", "--keys-only", "/written/").split())


def fill(node, megabytes):
    """Overwrites one key, and stops at the first refusal."""
    node.sh(
        f"""for _ in $(seq {megabytes}); do head -c 1000000 /dev/zero | {etcd_folder()}/etcdctl put ballast \
        --endpoints=https://127.0.0.1:2379 --cacert={PKI}/ca.crt --cert={PKI}/peer.crt --key={PKI}/peer.key || break
        done"""
    )


def test_all_members_are_lost_and_come_back_from_a_snapshot(hosts, tmp_path):
    net = hosts(3, tools=restore_tool().name)
    first, second, third = grow(net, 3, cluster_document(args={"max-wals": "7"}))
    snapshot = tmp_path / "backup.db"
    with Writer(first) as writer:
        saved = writer.acknowledged()
        lease = first.etcdctl("lease", "grant", "9000").split()[1]
        first.etcdctl("put", "/etcdboot/lock", '{"node":"gone"}', "--lease", lease)
        second.boot("snapshot", "save", snapshot)
        first.boot("snapshot", "restore", snapshot, "--force", status=2).expect(2, "[OldMembers]")
    old = header_of(first)
    for node in net.nodes:
        node.stop_etcd()
    first.sh("rm -r /var/lib/etcd /var/lib/etcdboot")
    said = first.boot("snapshot", "restore", snapshot).expect(
        0, f"{restore_tool().name} from registry", "reset --local"
    )
    # The databases of some releases lack the names of members that joined.
    assert third.ip in said.err or third.name in said.err
    new = header_of(first)
    assert new["cluster_id"] != old["cluster_id"] and (new["revision"] > 10**9) == (SERIES != "3.4")
    assert first.flags()["max-wals"] == "7" and first.flags()["initial-cluster-state"] == "existing"
    assert first.sh("ls -A /etc/kubernetes/manifests /var/lib/etcd").split() == [
        "/etc/kubernetes/manifests:",
        "etcd.yaml",
        "/var/lib/etcd:",
        "member",
    ]
    refusal = second.fails("OldMembers", "snapshot", "restore", snapshot, "--force")
    assert "only one node restores" in refusal["message"]
    for command in re.findall(r"`etcdboot (.*?)`", refusal["fix"])[:2]:
        share_ca(first, second)
        second.boot(*command.split(), *["--force"] * command.startswith("reset"))
    third.boot("reset", "--local", "--force")
    join(first, third)
    assert saved <= keys_on(third) and first.voters() == ["node1", "node2", "node3"]


def test_snapshots_pass_both_ways_with_etcdctl(hosts, series, tmp_path):
    (node,) = grow(hosts(1, series), 1, cluster_document(series, {"wal-dir": "/var/lib/wal/etcd"}))
    ours, theirs = tmp_path / "ours.db", tmp_path / "theirs.db"
    tool = restore_tool(series)
    node.etcdctl("put", "/written/kept", "1")
    node.etcdctl("put", "/written/deleted", "1")
    node.etcdctl("del", "/written/deleted")
    assert "100%" in node.run("script", "-qec", f"etcdboot snapshot save {ours}", "/dev/null").out
    assert "%" not in node.boot("snapshot", "save", ours).err
    node.etcdctl("snapshot", "save", theirs)
    node.run(tool, "snapshot", "restore", ours, "--data-dir", "/var/lib/by-etcdctl")
    status = node.boot("snapshot", "status", theirs, "-o", "json").json()
    assert status["revision"] == node.run(tool, "snapshot", "status", ours, "-w", "json").json()["revision"]
    assert status["sha256"] == hashlib.sha256(theirs.read_bytes()).hexdigest()
    assert node.boot("snapshot", "save", ours, "-o", "json").json()["sha256"] == node.run("sha256sum", ours).out[:64]
    # With the stored config, the node's report, and its four certificates on record.
    assert (status["keys"], status["clusterVersion"]) == (7, series + ".0")
    node.etcdctl("put", "/written/later", "1")

    restore = ["env", f"PATH={etcd_folder(series)}", ETCDBOOT, "snapshot", "restore"]
    whole, process, damaged = theirs.read_bytes(), node.etcd_process(), tmp_path / "damaged.db"
    for content, phrase in (whole[:-1000], "cut short"), (whole[:8192], "cut short"), (b"x" + whole[1:], "corrupt"):
        damaged.write_bytes(content)
        node.boot("snapshot", "status", damaged, status=1).expect(1, phrase)
        node.run(*restore, damaged, "--force", status=1).expect(1, phrase)
    node.run(*restore, theirs, status=2).expect(2, "still runs here")
    node.boot("snapshot", "restore", theirs, "--force", status=1).expect(1, "neither on this host nor in")
    assert node.etcd_process() == process
    result = node.run(*restore, theirs, "--force")
    assert ("restart the API servers" in result.err) == (series == "3.4")
    assert keys_on(node) == {"/written/kept"}
    assert node.sh("ls /var/lib/etcd/member.aside-*/snap/db /var/lib/wal/etcd.aside-*/*.wal")


def test_a_failed_save_or_restore_leaves_all_as_it_was(hosts, tmp_path):
    (node,) = grow(hosts(1), 1)
    node.sh("mkdir /var/lib/small; mount -t tmpfs -o size=2m tmpfs /var/lib/small")
    node.boot("snapshot", "save", "/var/lib/small/backup.db")
    before = node.sh("cd /var/lib/small; ls -A; sha256sum *")
    fill(node, 3)
    node.boot("snapshot", "save", "/var/lib/small/backup.db", status=1).expect(1, "No space left")
    assert node.sh("cd /var/lib/small; ls -A; sha256sum *") == before
    manifest = node.read(MANIFEST)
    with Writer(node):
        node.run(
            "env",
            f"PATH={etcd_folder()}",
            ETCDBOOT,
            "snapshot",
            "restore",
            "/var/lib/small/backup.db",
            "--force",
            *configs.FORKED,
            status=1,
        ).expect(1, "not defined: -fork-only", "as they were")
        node.await_healthy()
    assert node.read(MANIFEST) == manifest


def test_recover_frees_a_lone_member_of_a_dead_voter(hosts, series):
    first, second = hosts(2, series).nodes
    found(first, cluster_document(series))
    give_restore_tool(first, series=series)
    with Writer(first):
        first.boot("recover", "--force", status=2).expect(2, "has quorum")
        first.etcdctl("member", "add", "dead", "--peer-urls=https://10.77.0.99:2380")
        eventually("the loss of quorum", lambda: not first.status()["quorum"])
        first.boot("recover", status=2).expect(2, "not confirmed")
        tear_wal(first)
        first.boot("recover", "--force").expect(0, "to the copy")
        assert "force-new-cluster" not in first.sh("cat /etc/kubernetes/manifests/*")
        assert first.sh("ls /var/lib/etcd/member.aside-*/wal/*.wal")
        join(first, second)
        assert first.voters() == ["node1", "node2"]


def test_recover_on_a_new_address_after_a_restart_without_quorum(hosts):
    first, second, third = grow(hosts(3, tools=restore_tool().name), 3)
    with Writer(first, "10.77.0.101"):
        pass
    before = keys_on(first)
    for node in second, third, first:
        node.stop_etcd()
    first.sh("ip addr flush dev eth0; ip addr add 10.77.0.101/24 dev eth0")
    first.ip = "10.77.0.101"
    first.start_etcd()
    assert not first.status()["healthy"]
    # Only from 3.6 does a member that starts without quorum answer, and tell the others' names.
    former = ["node2", "node3"] if SERIES >= "3.6" else ["10.77.0.2", "10.77.0.3"]
    report = first.boot("recover", "--force", "-o", "json").expect(0, "reset --local", ", ".join(former)).json()
    assert report["formerMembers"] == former
    assert first.members()["node1"]["peerURLs"] == ["https://10.77.0.101:2380"] and before <= keys_on(first)
    second.boot("reset", "--local", "--force")
    join(first, second)


def test_defrag_brings_a_cluster_back_from_nospace(hosts, series):
    nodes = grow(hosts(3, series), 3, cluster_document(series, {"quota-backend-bytes": "8000000"}))
    first = nodes[0]
    with Writer(first):
        eventually("the alarm", lambda: fill(first, 12) or "NOSPACE" in first.etcdctl("alarm", "list"))
        assert "NOSPACE" in first.boot("status", status=1).out
        first.boot("apply", "--etcd-arg", "max-wals=9", status=2).expect(2, "NOSPACE", "--local")
        lower = ["--etcd-arg", "quota-backend-bytes=3000000", "--ignore-preflight-errors=Quota"]
        nodes[1].boot("apply", "--local", *lower, "--force")
        first.boot("defrag", status=1).expect(1, "the NOSPACE alarm stays", "node2 holds", "--compact")
        leader = next(member["name"] for member in first.status()["members"] if member["leader"])
        report = first.boot("defrag", "--compact", "--force", "-o", "json").json()
        assert report["alarmCleared"] and report["members"][-1]["name"] == leader
        assert all(member["bytesFreed"] > 2_000_000 for member in report["members"])
    first.boot("status")
