"""Each release makes a cluster, fills a store and is killed at work, and this build goes on.

See tests/rig/build-released.
"""
import hashlib
import re
import time
from functools import partial

import pytest
from support import configs
from support.clusters import Writer, cluster_document, give_restore_tool, lose_quorum, save_snapshot, share_ca
from support.draw import draw
from support.hosts import JOURNAL, MANIFEST, at_once, eventually
from support.programs import ETCDBOOT, run
from support.trust import Credential
from support.stores import snapshots_in
from support.units import ONLY_SYSTEMD, unit_cluster


def is_first_release(released):
    """That one has no store, no reports and no members under systemd."""
    return "39b1b35" in released.parent.name


def peer_list(nodes):
    return ",".join(f"{node.name}=https://{node.ip}:2380" for node in nodes)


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


def test_its_members_stay_as_they_are_and_its_join_apply_and_reset_are_taken_over(hosts, sampled_release):
    released = sampled_release
    first, second = hosts(2).nodes
    config = found_with(released, first)
    before = first.read(MANIFEST), first.etcd_process()
    assert not first.changes("init", "--config", config) and not first.changes("apply")
    assert (first.read(MANIFEST), first.etcd_process()) == before
    path = first.net.path("invite")
    first.boot("invite", second.name, second.ip, "--file", path, program=released)
    join = ["join", "--control-plane", "--invite", path]
    theirs = second.boot(*join, "--dry-run", program=released).out
    # The first release gave a learner too little time to start.
    assert second.boot(*join, "--dry-run").out == theirs.replace("failureThreshold: 24", "failureThreshold: 8640")

    with Writer(first):
        second.cut_short("stage starting", *join, program=released)
        learner = first.member_id("")
        assert second.boot(*join, "-o", "json").json()["id"] == learner
        sealed = theirs.replace(peer_list([first, second]), peer_list([second]))
        assert first.voters() == ["node1", "node2"] and second.read(MANIFEST) == sealed != theirs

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


def test_its_restore_and_recover_are_undone_or_finished(hosts, sampled_release):
    released = sampled_release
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


def found_together(released, nodes, document):
    config = {node: node.net.config(configs.founder(node.name, node.ip), document) for node in nodes}
    nodes[0].boot("init", "phase", "certs", "etcd-ca", "--config", config[nodes[0]], program=released)
    share_ca(nodes[0], *nodes[0].net.nodes[1:])
    at_once(*[partial(node.boot, "init", "--config", config[node], program=released) for node in nodes])


def add_kubeadms_pod(member, node):
    """With the flags that `kubeadm join` gives it."""
    args = {"initial-cluster": peer_list(node.net.nodes), "initial-cluster-state": "existing"}
    document = cluster_document(args=args) | {"kubernetesVersion": "v1.34.3"}
    config = node.net.config(configs.founder(node.name, node.ip), document)
    for name in "etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client":
        node.run("kubeadm", "init", "phase", "certs", name, "--config", config)
    add = ["member", "add", node.name, f"--peer-urls=https://{node.ip}:2380"]
    eventually("etcd to take a member", lambda: member.etcdctl(*add, status=None))
    node.run("kubeadm", "init", "phase", "etcd", "local", "--config", config)
    node.value("none")


def warnings_on(node):
    return {each["id"]: each for each in node.boot("doctor", "-o", "json", status=None).json()["findings"]}


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def save(node, *words, program=ETCDBOOT):
    # A snapshot's name has the time in seconds.
    time.sleep(1)
    node.boot("snapshot", "save", *words, program=program)


@pytest.mark.parametrize(
    "released, supervisor", [("39b1b35", "pod"), ("5e97b7c", "pod"), ("5e97b7c", "systemd")], indirect=["released"]
)
def test_its_cluster_is_sealed_and_its_store_goes_on_and_restores(hosts, released, supervisor):
    is_first = is_first_release(released)
    net = hosts(3, **({} if supervisor == "pod" else ONLY_SYSTEMD))
    first, second, third = net.nodes
    store = net.folder / "store"
    store.mkdir()
    backup = {"backup": {"to": str(store), "keep": 2}}
    local = {} if is_first else backup
    if supervisor == "pod":
        founders = [first, second]
        found_together(released, founders, cluster_document(args={"initial-cluster": peer_list(founders)}, **local))
        add_kubeadms_pod(first, third)
        third.boot("apply", "--force", program=released)
    else:
        found_together(released, net.nodes, unit_cluster({"initial-cluster": peer_list(net.nodes)}, local))
    for generation in "old", "released":
        first.etcdctl("put", "generation", generation)
        save(first, *[store / f"{generation}.db"] * is_first, program=released)
    theirs = sorted(store.iterdir())
    assert len(theirs) == 2

    with Writer(first):
        for node in net.nodes:
            assert "not sealed" in node.boot("status").err
            node.run("sh", "-c", warnings_on(node)["Unsealed"]["command"] + " --force")
            assert "Unsealed" not in warnings_on(node) and not node.changes("apply")
            assert f"--initial-cluster={peer_list([node])}" in node.running_flags()
            if node == first:
                versions = {each["name"]: each.get("etcdbootVersion") for each in first.status()["members"]}
                assert versions["node2"] == (None if is_first else "0.1.0") != versions["node1"] is not None
                assert ("different versions of etcdboot" in first.boot("status").err) != is_first
        assert "warning" not in first.boot("status").err

    # The release's newest is still the store's, and it counts towards `keep`. Files that a user has named are not ours.
    first.etcdctl("put", "generation", "later")
    if is_first:
        first.boot("config", "upload", "--config", net.config(configs.cluster(local=backup)))
    else:
        assert first.boot("snapshot", "status", "latest", "-o", "json").json()["sha256"] == digest(theirs[-1])
    for _ in range(3 if is_first else 1):
        save(second)
    listed = first.boot("snapshot", "list", "-o", "json").json()
    assert len(listed["histories"]) == 1 and len(listed["snapshots"]) == 2
    assert [path.exists() for path in theirs] == [is_first, True]

    for path in set(snapshots_in(store)) - set(theirs):
        path.unlink()
    at_once(*[partial(node.boot, "reset", "--local", "--keep-ca", "--force") for node in (second, third)])
    give_restore_tool(first)
    if not is_first:
        first.boot("snapshot", "restore", "latest", status=2).expect(2, "has no signature", "not confirmed")
    first.boot("snapshot", "restore", theirs[-1] if is_first else "latest", "--force")
    assert first.value("generation") == "released" and first.voters() == ["node1"]
