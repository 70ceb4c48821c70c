"""Going back to a moment: with three members that all save changes, with the default timers, and under Kubernetes."""
import json
import os
from functools import partial
from random import Random

import pytest
from support import configs, control_plane, manual, s3
from support.clusters import contents_of, grow, header_of, join
from support.control_plane import KUBECTL
from support.hosts import KILLED, Job, at_once, destroy, eventually
from support.keys import Gateway, Scribbler, compact, keys_in, put, read_all
from support.programs import ETCDBOOT
from support.units import ONLY_SYSTEMD, WITH_PASSES, systemd, unit_cluster

pytestmark = pytest.mark.needs("age")
SEED = int(os.environ.get("MOMENTS_SEED", "1"))


def with_store(net, **local):
    """The cluster's document, and the words that read its store on any host."""
    key = net.path("identity")
    backup = {"to": str(net.folder / "store"), "recipients": [s3.make_identity(key)]}
    document = unit_cluster(local={"backup": backup, **local})
    return document, ["--config", net.config(document), "--identity", key]


def spans_on(node):
    listed = node.boot("snapshot", "list", "-o", "json").json()["spans"]
    return [range(each["from"]["revision"], each["to"]["revision"] + 1) for each in listed]


def come_back(nodes, *words):
    """On new machines. Returns the revision that is restored."""
    destroy(*nodes)
    first = nodes[0]
    more = ["--advertise-address", first.ip, "--force", "-o", "json"]
    restored = first.boot("snapshot", "restore", "latest", *words, *more).json()["restored"]
    for node in nodes[1:]:
        join(first, node)
    first.etcdctl("put", "/after", "the restore")

    def hashes():
        return {json.loads(node.etcdctl("endpoint", "hashkv", "-w", "json"))[0]["HashKV"]["hash"] for node in nodes}

    eventually("equal hashes", lambda: len(hashes()) == 1, 20)
    assert first.voters() == [node.name for node in nodes]
    return restored["revision"]


def users_keys(keys):
    return [each for each in keys if each["key"].startswith(("L2Ev", "L2Iv", "L2Mv", "L2Qv"))]


def test_drawn_revisions_come_back_byte_for_byte_while_passes_are_killed(hosts, series):
    net = hosts(3, series, **ONLY_SYSTEMD)
    document, store = with_store(net, **systemd(series))
    nodes = grow(net, 3, document)
    first = nodes[0]
    etcd, random = Gateway(first, first.ip, net.folder), Random(SEED)
    scribbler = Scribbler(random)
    first.boot("maintain")
    oldest, states, kills = spans_on(first)[0].start, {}, 0
    for number in range(12):
        calls = [scribbler.draw() for _ in range(60)]
        # A step beyond a pass's last lets it finish.
        passes = [partial(node.boot_killed, random.randrange(1, 14), "maintain") for node in nodes]
        _, *ended = at_once(partial(etcd.call, *calls), *passes)
        kills += sum(each.status in KILLED for each in ended)
        assert all(each.status in (0, *KILLED) for each in ended), ended
        if number % 5 == 3:
            random.choice(nodes).boot("snapshot", "save")
        present = etcd.revision()
        drawn = random.sample(range(oldest, present + 1), 20)
        states |= {revision: reply.get("kvs", []) for revision, reply in zip(drawn, etcd.call(*map(read_all, drawn)))}
        # Up to the chain's very end; and once beyond it, which leaves a gap.
        end = etcd.write(put("/gap"), put("/gap")) if number == 6 else spans_on(first)[-1][-1]
        if number == 6 or (end > oldest and random.random() < 0.7):
            oldest = end if number == 6 else random.choice([end, random.randint(oldest + 1, end)])
            etcd.call(compact(oldest))
    # A pass that was killed may still hold the lock for a snapshot.
    eventually("the last changes", lambda: first.boot("maintain") and etcd.revision() in spans_on(first)[-1])
    spans = spans_on(first)
    saved = sorted(revision for revision in states if any(revision in span for span in spans))
    assert kills > 3 and len(spans) > 1

    def check(revision):
        file = net.path("export")
        first.run(ETCDBOOT, "snapshot", "export", file, "--at", str(revision), *store)
        assert keys_in(file, revision, series) == states[revision], revision
        file.unlink()

    drawn = random.sample(saved, 100)
    at_once(*[lambda part=part: [check(each) for each in drawn[part::2]] for part in range(2)])
    for revision in spans[0].stop, *sorted(set(states) - set(saved))[::5]:
        first.fails("OutOfReach", "snapshot", "export", net.path("export"), "--at", str(revision), *store)

    revision = saved[len(saved) // 3]
    assert come_back(nodes, *store, "--at", str(revision)) == revision
    assert users_keys(Gateway(nodes[2], nodes[2].ip, net.folder).keys()) == users_keys(states[revision]) != []
    # Before it began, the new history was its parent.
    first.boot("maintain")
    check(saved[0])
    first.boot("snapshot", "verify", "latest", *store)

    user = "kube-etcd-healthcheck-client"
    for words in "add root:pw", "grant-role root root", f"add {user}:pw", f"grant-role {user} root":
        first.etcdctl("user", *words.split())
    first.etcdctl("auth", "enable")
    first.boot("maintain")
    first.etcdctl("put", "/a/with", "authentication")
    nodes[1].boot("maintain")
    before, revision = users_keys(contents_of(first)), header_of(first)["revision"]
    assert come_back(nodes, *store) == revision and users_keys(contents_of(nodes[1])) == before
    assert not first.etcdctl("get", "/a/with", "--user", "root:wrong", status=None)
    assert first.etcdctl("get", "/a/with", "--user", "root:pw")


def test_the_default_timers_save_what_was_written_after_the_snapshot(hosts):
    net = hosts(3, **WITH_PASSES)
    document, store = with_store(net)
    nodes = grow(net, 3, document)
    first = nodes[0]
    eventually("a snapshot", lambda: spans_on(first))
    first.etcdctl("put", "key", "after the snapshot")
    revision = header_of(first)["revision"]
    eventually("a pass", lambda: revision in spans_on(first)[-1], 180)
    assert len(first.boot("snapshot", "list", "-o", "json").json()["snapshots"]) == 1
    destroy(*nodes)
    first.boot("snapshot", "restore", "latest", *store, "--advertise-address", first.ip, "--force")
    assert first.value("key") == "after the snapshot"


@pytest.mark.needs("kubeadm")
@pytest.mark.xdist_group("control-planes")
def test_a_deleted_namespace_comes_back_by_the_manual(hosts):
    net = hosts(1, kubelets=False, control_plane=True)
    (node,) = net.nodes
    control_plane.prepare(net)
    quick = {"extraArgs": configs.pairs({"etcd-compaction-interval": "30s"})}
    node.run("kubeadm", "init", "--config", control_plane.cluster_config(node, f"{node.ip}:6443", apiServer=quick))
    node.boot("apply", "--force")
    backup = {"to": str(net.folder / "store"), "recipients": [s3.make_identity(net.folder / "key.txt")]}
    node.boot("config", "upload", "--config", net.config(configs.cluster(local={"backup": backup})))
    node.boot("maintain")
    # This test's API server compacts ten times as often as usual.
    Job(node, ["sh", "-c", f"while sleep 4; do {ETCDBOOT} maintain; done"])
    kubectl = f"{KUBECTL} -n shop"
    node.sh(
        f"""for name in shop shop2; do {KUBECTL} create namespace $name; done
        {kubectl} create configmap settings --from-literal colour=green
        {kubectl} create secret generic token --from-literal password=hush
        {kubectl} create deployment web --image web --replicas 2
        {kubectl} expose deployment web --port 80"""
    )

    def objects():
        listed = node.sh(f"{kubectl} get deployments,replicasets,pods,configmaps,secrets,services -o json")
        return {each["metadata"]["uid"]: (each["kind"], each.get("data")) for each in json.loads(listed)["items"]}

    def follow(heading, variables=""):
        (script,) = manual.commands("docs/deleted.md", heading)
        return node.run("bash", "-ec", f"cd {net.folder}\nNAMESPACE=shop {variables}\n{script}", stdin="yes\n")

    def counts_as_owner(kind, uid):
        """Whether the garbage collector keeps an object for this owner's sake, once its other owner has gone."""
        name = node.sh(f"{kubectl} get {kind} -o jsonpath={{.items[0].metadata.name}}")
        other = node.sh(f"{kubectl} create serviceaccount other -o jsonpath={{.metadata.uid}}")
        owners = [
            {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid},
            {"apiVersion": "v1", "kind": "ServiceAccount", "name": "other", "uid": other},
        ]
        owned = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "owned", "ownerReferences": owners}}
        node.run("sh", "-c", f"{kubectl} create -f -", stdin=json.dumps(owned))
        node.sh(f"{kubectl} delete serviceaccount other")
        eventually("the collector", lambda: other not in node.sh(f"{kubectl} get secrets -o json"))
        return bool(node.sh(f"{kubectl} delete secret owned --ignore-not-found"))

    for made in "Pod", "ConfigMap":
        eventually(f"two of {made}", lambda: [kind for kind, _ in objects().values()].count(made) == 2)
    wanted = objects()
    for is_compacted in False, True:
        start = header_of(node)["revision"]
        node.sh(f"{KUBECTL} delete namespace shop shop2 --ignore-not-found --timeout 2m")
        end = header_of(node)["revision"]
        if is_compacted:
            eventually("a compaction", lambda: not node.etcdctl("get", "a", f"--rev={end}", "-w", "json", status=None))
        rows = [line.split() for line in follow("Find where the deletion began").out.splitlines()[1:]]
        began = min(int(row[0]) for row in rows if int(row[0]) > start)
        follow("Stop the controllers")
        said = follow("Put the namespace back", f"BEGAN={began}").err
        follow("Start the controllers")
        assert not is_compacted or backup["to"] in said

        assert node.sh(f"{KUBECTL} get namespace shop -o jsonpath={{.status.phase}}") == "Active"
        assert "shop2" not in node.sh(f"{KUBECTL} get namespaces")
        # The controllers are at work on them again, and have collected none.
        node.sh(f"{kubectl} scale deployment web --replicas 3")
        eventually("a third pod", lambda: len(objects()) == len(wanted) + 1)
        assert wanted.items() <= objects().items()
        for uid, (kind, _) in wanted.items():
            assert kind not in ("Deployment", "ReplicaSet") or counts_as_owner(kind, uid)
        node.sh(f"{kubectl} scale deployment web --replicas 2")
        wanted = eventually("two pods", lambda: len(objects()) == len(wanted) and objects())
