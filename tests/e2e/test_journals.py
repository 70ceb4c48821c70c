"""A command is cut short, the world moves on, and another command follows."""
import signal

import pytest
from support.clusters import Writer, cluster_document, give_restore_tool, grow, join_words, lose_quorum, save_snapshot
from support.hosts import JOURNAL, MANIFEST, STATE, eventually

WAL = "/var/lib/etcd/member/wal/*.wal"
DAMAGE = {
    "journal": f"printf {{ >{JOURNAL}",
    "state": f"truncate -s 40 {STATE}",
    "manifest": f"echo 'spec: [' >{MANIFEST}",
    "WAL-header": f"tr '\\0' '\\377' </dev/zero | dd of=$(ls {WAL}) bs=1 seek=32 count=24 conv=notrunc",
    # The first entry adds the member, with its peer URL. etcd exits on the wrong checksum.
    "WAL-entry": f"place=$(grep -abom1 https {WAL} | head -n1 | cut -d: -f1); "
    f"printf x | dd of=$(ls {WAL}) bs=1 seek=$place conv=notrunc",
}


def damage(node, part):
    """etcd reads its WAL, and the kubelet gives up on a manifest, only at a restart."""
    if part not in ("journal", "state"):
        node.stop_etcd()
    node.sh(DAMAGE[part])
    if part.startswith("WAL"):
        node.start_etcd()


def test_a_recovered_member_keeps_its_writes_through_a_rerun_without_a_kubelet(hosts):
    (node,) = grow(hosts(1), 1)
    give_restore_tool(node)
    lose_quorum(node)
    node.cut_short(f"removing {JOURNAL}", "recover", "--force")
    node.etcdctl("put", "acknowledged", "yes")
    node.sh(f"systemctl stop kubelet; kill -KILL {node.etcd_process()}")
    assert node.boot("recover", "--force", "--timeout", "3s", status=None).status in (1, 2)
    node.net.start_kubelets(node)
    assert node.boot("recover", "--force", status=None).status in (0, 2)
    assert node.value("acknowledged") == "yes"
    assert node.voters() == ["node1"] and not node.has(JOURNAL)


def test_another_command_undoes_a_restore_before_its_start_and_finishes_it_after(hosts):
    (node,) = grow(hosts(1), 1)
    node.etcdctl("put", "generation", "saved")
    restore = ["snapshot", "restore", save_snapshot(node), "--force"]
    node.cut_short(f"removing {MANIFEST}", *restore)
    node.etcdctl("put", "generation", "later")
    refused = node.boot("recover", status=1)
    assert node.value("generation") == "later" and not node.has(JOURNAL)
    refused.expect(1, "undoing the snapshot restore that was cut short", "the cluster has quorum")

    node.cut_short("stage installing", *restore)
    node.boot("apply").expect(0, "undoing the snapshot restore that was cut short")
    assert node.value("generation") == "later"

    node.cut_short("stage starting", *restore)
    node.boot("apply").expect(0, "finishing the snapshot restore that was cut short")
    assert node.value("generation") == "saved" and not node.has(JOURNAL)


def test_a_reset_after_an_interrupted_local_one_leaves_the_cluster(hosts):
    first, second = grow(hosts(2), 2)
    with Writer(first):
        second.cut_short(f"removed {MANIFEST}", "reset", "--local", "--force", by=signal.SIGINT)
        eventually("etcd to stop", lambda: not second.etcd_process())
        second.boot("reset", "--force").expect(0, "undoing the reset that was cut short")
        assert first.voters() == ["node1"]
    assert not second.has(MANIFEST) and not second.has("/var/lib/etcd/member") and not second.has(JOURNAL)


def test_a_join_is_finished_after_the_only_member_that_it_knew_has_left(hosts):
    first, second = grow(hosts(2), 1)
    words = join_words(first, second)
    with Writer(first) as writer:
        second.cut_short(f"removing {JOURNAL}", *words)
        writer.reader = second
        first.boot("reset", "--force")
        assert second.voters() == ["node2"]
        second.boot(*words, "--timeout", "30s")
        assert not second.has(JOURNAL)
        second.boot("apply", "--force")


def test_a_recovery_without_a_wal_stops_a_second_one_on_another_survivor(hosts):
    first, second = grow(hosts(2), 2, cluster_document(args={"strict-reconfig-check": "false"}))
    give_restore_tool(first, second)
    lose_quorum(first, dead_voters=2)
    damage(first, "WAL-header")
    first.boot("recover", "--force")
    before = second.fingerprint()
    second.fails("SecondCluster", "recover", "--force")
    assert second.fingerprint() == before and first.voters() == ["node1"]


@pytest.mark.parametrize("part", DAMAGE)
def test_no_damage_blocks_the_ways_out(hosts, part):
    (node,) = grow(hosts(1), 1)
    node.etcdctl("put", "generation", "saved")
    snapshot = save_snapshot(node)

    node.etcdctl("put", "generation", "later")
    damage(node, part)
    assert node.changes("snapshot", "restore", snapshot, "--force") and node.value("generation") == "saved"

    node.etcdctl("put", "generation", "restored")
    lose_quorum(node)
    damage(node, part)
    assert node.changes("recover", "--force") and node.value("generation") == "restored"

    damage(node, part)
    assert node.changes("reset", "--local", "--force")
    assert not node.etcd_process() and not any(map(node.has, [MANIFEST, JOURNAL, "/var/lib/etcd/member"]))
