"""A failed command costs the cluster nothing: kills at each step, a full disk, a cut network, a lost leader.

Each command is killed before its first step, its second, and so on, and is then run again. The steps are dealt out to
the shares of support/shares.py.
"""
import itertools

import pytest
from support.clusters import (
    Writer,
    cluster_document,
    found,
    give_restore_tool,
    grow,
    join,
    join_words,
    leader_of,
    tear_wal,
)
from support.hosts import KILLED, MANIFEST, eventually
from support.shares import SHARES, chosen_shares

shares = pytest.mark.parametrize("share", chosen_shares())


def assert_tidy(*nodes):
    for node in nodes:
        assert not node.sh(
            "find /etc/kubernetes /var/lib/etcd /var/lib/etcdboot -name '.*' -o -name journal.json "
            "-o -name 'etcdboot-helper*'",
            status=None,
        )


def kill_at_each_step(share, node, words, rerun_statuses=(0,)):
    """Yields before each attempt, for the caller to prepare it, and so after the rerun of the one before."""
    for step in itertools.count(share, SHARES):
        yield step
        killed = node.boot_killed(step, *words() if callable(words) else words)
        if killed.status == 0:
            assert step > share, "the command was never killed"
            print(f"STEPS {step}")
            return
        assert killed.status in KILLED, killed.err
        assert node.boot(*words(again=True) if callable(words) else words, status=None).status in rerun_statuses
        assert_tidy(node)


@shares
def test_init_is_killed(hosts, share):
    (node,) = hosts(1).nodes
    for step in kill_at_each_step(share, node, ["init", "--config", node.net.config(cluster_document())]):
        if step > share:
            assert node.status()["healthy"] and node.flags()["initial-cluster-state"] == "existing"
            assert "imageTag" in node.boot("config", "view").out and node.boot("apply").out == "No change.\n"
            node.boot("reset", "--local", "--force", "--purge")


@shares
def test_join_is_killed(hosts, share):
    first, second = grow(hosts(2), 1)
    with Writer(first):
        for step in kill_at_each_step(share, second, join_words(first, second)):
            if step > share:
                assert first.voters() == ["node1", "node2"] and first.status()["healthy"]
                second.boot("reset", "--force", "--purge")


@shares
def test_reset_is_killed(hosts, share):
    first, second = grow(hosts(2), 1)
    with Writer(first):
        for step in kill_at_each_step(share, second, ["reset", "--force"]):
            assert first.voters() == ["node1"] and not second.has(MANIFEST) and not second.has("/var/lib/etcd/member")
            assert len(second.sh("ls -d /var/lib/etcd/member.aside-*/wal", status=None).split()) == (step - 1) // SHARES
            join(first, second)


@shares
def test_apply_is_killed(hosts, share):
    first, second = grow(hosts(2), 2)
    first.sh("ip addr add 10.77.0.101/24 dev eth0")
    wanted = {"address": first.ip, "wals": 5}

    def words(again=False):
        if not again:
            wanted.update(address="10.77.0.1" if wanted["wals"] % 2 == 0 else "10.77.0.101", wals=wanted["wals"] + 1)
        return ["apply", "--force", "--advertise-address", wanted["address"], f"--etcd-arg=max-wals={wanted['wals']}"]

    with Writer(second, "10.77.0.101"):
        for step in kill_at_each_step(share, first, words):
            assert second.members()["node1"]["peerURLs"] == [f"https://{wanted['address']}:2380"]
            assert step == share or f"--max-wals={wanted['wals']}" in first.running_flags()
            assert first.status()["healthy"]


@shares
def test_restore_is_killed(hosts, share, tmp_path):
    (node,) = grow(hosts(1), 1, cluster_document(args={"wal-dir": "/var/lib/wal/etcd"}))
    give_restore_tool(node)
    node.etcdctl("put", "generation", "saved")
    node.boot("snapshot", "save", tmp_path / "backup.db")
    for step in kill_at_each_step(share, node, ["snapshot", "restore", tmp_path / "backup.db", "--force"]):
        assert node.etcdctl("get", "generation", "--print-value-only") == "saved\n"
        assert step == share or node.sh(f"grep -l written-before-step-{step - SHARES} /var/lib/wal/etcd.aside-*/*.wal")
        node.etcdctl("put", "generation", f"written-before-step-{step}")


@shares
def test_recover_is_killed(hosts, share):
    (node,) = grow(hosts(1), 1)
    give_restore_tool(node)
    with Writer(node) as writer:
        # Killed after its last change, it has recovered, and the rerun finds quorum.
        for step in kill_at_each_step(share, node, ["recover", "--force"], rerun_statuses=(0, 2)):
            writer.await_write()
            assert node.voters() == ["node1"] and "force-new-cluster" not in node.read(MANIFEST)
            node.etcdctl("member", "add", "dead", f"--peer-urls=https://10.77.0.99:{2000 + step}")
            eventually("the loss of quorum", lambda: not node.status()["quorum"])
            tear_wal(node)


def test_a_full_disk_is_named_and_costs_nothing(hosts):
    first, second = hosts(2).nodes
    found(first)
    words = join_words(first, second)
    second.sh("mkdir /var/lib/etcd /var/lib/etcdboot; mount -t tmpfs -o size=20m tmpfs /var/lib/etcd")
    with Writer(first):
        second.boot(*words, status=2).expect(2, "[DiskSpace]")
        second.boot(*words, "--ignore-preflight-errors=DiskSpace", status=1).expect(1, "no space left", "undone")
        assert first.voters() == ["node1"]
        second.sh("mount -o remount,size=500m /var/lib/etcd; mount -t tmpfs -o size=200k tmpfs /var/lib/etcdboot")
        second.firewall("input tcp dport 2380 drop")
        job = second.start(*words)
        job.await_saying("a voter to connect")
        second.sh("cat /dev/zero >/var/lib/etcdboot/filler", status=None)
        second.firewall()
        job.finish(1).expect(1, "No space left")
        assert first.voters() == ["node1"] and not second.has(MANIFEST)
        second.sh("rm /var/lib/etcdboot/filler")
        second.boot(*words)
        manifest = second.read(MANIFEST)
        second.sh("cat /dev/zero >/var/lib/etcdboot/filler", status=None)
        for command in ["apply", "--etcd-arg=max-wals=9"], ["reset"]:
            assert "space" in second.boot(*command, "--force", status=None).err
            assert second.read(MANIFEST) == manifest and first.status()["healthyVoters"] == 2
        second.boot("reset", "--force", "--purge")
        assert first.voters() == ["node1"] and not second.sh("ls -A /var/lib/etcd")
    assert_tidy(second)


def test_the_network_is_cut_in_the_middle_of_a_join(hosts):
    first, second = grow(hosts(2), 1)
    words = join_words(first, second)
    with Writer(first) as writer:
        second.firewall("input tcp dport 2380 drop")
        job = second.start(*words, "--timeout", "10s")
        job.await_saying("a voter to connect")
        second.firewall("input iifname eth0 drop", "output oifname eth0 drop")
        job.finish(1).expect(1, "undoing the join is not finished")
        writer.await_write()
        assert not second.has(MANIFEST)
        second.firewall()
        second.boot(*words).expect(0, "undoing the join that was cut short")
        assert first.voters() == ["node1", "node2"]
    assert_tidy(second)


def test_the_leader_is_killed_in_the_middle_of_a_join(hosts):
    *members, joiner = grow(hosts(4), 3)
    with Writer(members[0]):
        joiner.firewall("input tcp dport 2380 drop")
        job = joiner.start(*join_words(members[0], joiner))
        job.await_saying("a voter to connect")
        leader = leader_of(*members)
        leader.sh(f"kill -9 {leader.etcd_process()}")
        joiner.firewall()
        job.finish()
        members[0].await_healthy()
        assert len(members[0].voters()) == 4


def test_after_the_promote_was_sent_a_join_only_goes_forward(hosts):
    first, second = grow(hosts(2), 1)
    words = join_words(first, second)
    with Writer(first) as writer:
        second.cut_short("stage promoting", *words)
        process = second.etcd_process()
        second.firewall("output oifname eth0 tcp dport 2379 reject")
        second.boot(*words, "--timeout", "3s", status=1)
        assert second.has(MANIFEST) and second.etcd_process() == process
        writer.await_write()
        second.firewall()
        second.boot(*words)
        assert first.voters() == ["node1", "node2"]


def test_a_manifest_that_the_kubelet_overlooks_is_written_again(hosts):
    (node,) = hosts(1).nodes
    node.sh("systemctl stop kubelet")
    job = node.start("init", "--config", node.net.config(cluster_document()), "--ignore-preflight-errors=all")
    job.await_saying("writing it again")
    node.net.start_kubelets(node)
    job.finish()
    assert node.status()["healthy"]
