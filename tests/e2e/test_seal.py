"""A member without its data cannot start."""
import pytest
from support import configs
from support.clusters import await_peer_port, found, join_words, make_leader
from support.groups import DATA, founded, slot_list
from support.hosts import MANIFEST, eventually
from support.programs import SERIES
from support.units import ONLY_SYSTEMD, UNIT, service_property, unit_cluster


@pytest.mark.parametrize("supervisor, inventory", [("systemd", "list"), ("systemd", "srv"), ("pod", "list")])
def test_a_write_outlives_a_voter_that_has_lost_its_disk(hosts, supervisor, inventory):
    group = founded(hosts, 3, supervisor, args=slot_list(3) if inventory == "list" else None)
    keeper, behind, wiped = group.nodes
    # `up` replaces the founder, so the second to lose its disk is a joiner.
    for victim in "founder", "joiner":
        old = group.ids_by_slot(keeper)[group.slot(wiped)]
        make_leader(keeper, behind, wiped)
        group.halt(behind)
        keeper.etcdctl("put", victim, "acknowledged")
        group.halt(keeper, wiped)
        group.net.hub.sh(f"rm -r {group.volume(wiped)}/member; rm -rf {group.net.state}/net/{wiped.name}/var/log/pods")

        # If it learnt its id from the one that is behind, the two would be a majority that never had the write.
        group.power_on(behind)
        await_peer_port(behind)
        group.power_on(wiped)
        eventually("etcd to give up", lambda: '"level":"fatal"' in wiped.etcd_log())
        assert not wiped.has(f"{DATA}/member/wal") and not behind.status()["quorum"]
        group.refusal(wiped, "NoQuorum")

        group.power_on(keeper)
        assert behind.value(victim) == "acknowledged"
        report = group.up(wiped).json()
        assert report["action"] == "replace" and report["id"] != old
        assert wiped.value(victim) == "acknowledged" and sorted(group.ids_by_slot(keeper)) == group.slots()


def test_a_joiner_is_sealed_before_it_votes_and_only_a_pod_restarts_for_that(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, unit, pod = net.nodes
    net.load_images(SERIES, "", False, pod)
    net.start_kubelets(pod)
    found(first, unit_cluster())
    first_entry, unit_entry, pod_entry = [f"{node.name}=https://{node.ip}:2380" for node in net.nodes]

    def listed_by_process(node):
        (flag,) = [each for each in node.running_flags() if each.startswith("--initial-cluster=")]
        return sorted(flag.partition("=")[2].split(","))

    def stop_before_the_promotion(node, words):
        assert first_entry in node.boot(*words, "--dry-run").out
        node.cut_short("stage promoting", *words)
        assert first.members()[node.name]["isLearner"]
        return node.etcd_process()

    words = join_words(first, unit)
    process = stop_before_the_promotion(unit, words)
    assert f'"--initial-cluster={unit_entry}"' in unit.read(UNIT)
    unit.boot(*words)
    assert listed_by_process(unit) == [first_entry, unit_entry] and unit.etcd_process() == process
    assert service_property(unit, "NeedDaemonReload") == "no"

    words = [*join_words(first, pod), "--config", net.config(configs.joiner(local={"systemd": False}))]
    process = stop_before_the_promotion(pod, words)
    assert listed_by_process(pod) == [pod_entry] and first_entry not in pod.read(MANIFEST)
    pod.boot(*words)
    assert pod.etcd_process() == process and first.voters() == ["node1", "node2", "node3"]
    assert not unit.changes("apply") and not pod.changes("apply")
