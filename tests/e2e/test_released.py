"""The last release makes a cluster and is killed at work, and this build goes on. See tests/rig/build-released."""
import re

import pytest
from support import configs
from support.clusters import Writer, cluster_document, lose_quorum, save_snapshot
from support.draw import draw
from support.hosts import JOURNAL, MANIFEST, eventually
from support.programs import ETCDBOOT, run
from support.trust import Credential


def found_with(released, node):
    config = node.net.config(configs.founder(node.name, node.ip), cluster_document(args={"max-snapshots": "8"}))
    node.boot("init", "--config", config, program=released)
    return config


@pytest.mark.parametrize("tag", ["3.4.23-0", "3.5.16-0", "3.6.5-0"])
def test_both_render_the_same_bytes(released, tag, tmp_path):
    accepted = 0
    for seed in range(60):
        words = ["init", "phase", "etcd", "local", "--dry-run", "--rootfs", tmp_path]
        words += draw(seed, tag, with_peers=True, with_edges=False).write(tmp_path)
        theirs = run(released, *words, status=None)
        ours = run(ETCDBOOT, *words, status=None)
        # The release took some numbers and times with which etcd cannot work.
        if not re.search(r"is out of range: .*\[(policy|V10)\]|is too short: .*\[policy\]", ours.err):
            assert (ours.status, ours.out) == (theirs.status, theirs.out), seed
        accepted += theirs.status == 0
    assert accepted > 10


def test_its_members_stay_as_they_are_and_its_join_apply_and_reset_are_taken_over(hosts, released):
    first, second = hosts(2).nodes
    config = found_with(released, first)
    before = first.read(MANIFEST), first.etcd_process()
    assert not first.changes("init", "--config", config) and not first.changes("apply")
    assert (first.read(MANIFEST), first.etcd_process()) == before
    path = first.net.path("invite")
    first.boot("invite", second.name, second.ip, "--file", path, program=released)
    join = ["join", "--control-plane", "--invite", path]
    theirs = second.boot(*join, "--dry-run", program=released).out
    # The release gave a learner too little time to start.
    assert second.boot(*join, "--dry-run").out == theirs.replace("failureThreshold: 24", "failureThreshold: 8640")

    with Writer(first):
        second.cut_short("stage starting", *join, program=released)
        learner = first.member_id("")
        assert second.boot(*join, "-o", "json").json()["id"] == learner
        assert first.voters() == ["node1", "node2"] and second.read(MANIFEST) == theirs

        apply = ["apply", "--force", "--etcd-arg", "max-wals=9"]
        second.cut_short(f"removed {MANIFEST}", *apply, program=released)
        second.boot(*apply).expect(0, "the apply that was cut short")
        assert "--max-wals=9" in second.running_flags()
        assert second.boot("apply", program=released).out == "No change.\n"

        second.cut_short(f"removed {MANIFEST}", "reset", "--local", "--force", program=released)
        eventually("etcd to stop", lambda: not second.etcd_process())
        second.boot("reset", "--force")
        assert first.voters() == ["node1"]

        second.cut_short("stage promoting", *join, program=released)
        second.boot(*join)
        assert first.voters() == ["node1", "node2"]

        second.cut_short("stage clearing", "reset", "--force", program=released)
        second.boot("reset", "--force")
        assert first.voters() == ["node1"]
    assert not any(map(second.has, [MANIFEST, JOURNAL, "/var/lib/etcd/member"]))

    # Its invites are on no record.
    first.etcdctl("del", "--prefix", "/etcdboot/certificates/")
    first.boot("certs", "revoke", path, "--force")
    first.boot("apply", "--force")
    assert not Credential.in_invite(first, path).is_taken_by(first) and Credential.of(first).is_taken_by(first)


def test_its_restore_and_recover_are_undone_or_finished(hosts, released):
    (node,) = hosts(1).nodes
    found_with(released, node)
    node.etcdctl("put", "generation", "saved")
    restore = ["snapshot", "restore", save_snapshot(node), "--force"]
    node.etcdctl("put", "generation", "later")
    node.cut_short("stage installing", *restore, program=released)
    node.boot("apply").expect(0, "undoing the snapshot restore that was cut short")
    assert node.value("generation") == "later"

    node.cut_short("stage starting", *restore, program=released)
    node.boot(*restore).expect(0, "finishing the snapshot restore that was cut short")
    assert node.value("generation") == "saved"

    lose_quorum(node)
    node.cut_short(f"removing {JOURNAL}", "recover", "--force", program=released)
    node.etcdctl("put", "generation", "recovered")
    node.boot("apply").expect(0, "finishing the recover that was cut short")
    assert node.value("generation") == "recovered" and node.voters() == ["node1"] and not node.has(JOURNAL)
