"""`member stop` and `member start`."""
from support import advice, configs, manual
from support.clusters import Writer, found, grow, leader_of
from support.hosts import MANIFEST, at_once, eventually
from support.units import ONLY_SYSTEMD, power_cycle, unit_cluster


def test_a_stop_on_all_nodes_at_once_stops_one_and_nothing_starts_it_unasked(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    nodes = grow(net, 3, unit_cluster())
    with Writer(nodes[0]) as writer:
        leader = leader_of(*nodes)
        leader.boot("member", "stop").expect(0, "moved leadership")
        assert not leader.etcd_process() and leader.changes("member", "start") and not leader.changes("member", "start")

        results = at_once(*[lambda node=node: node.boot("member", "stop", "-o", "json", status=None) for node in nodes])
        (stopped,) = [node for node, result in zip(nodes, results) if result.status == 0]
        assert all(result.expect(2).error("BreaksQuorum") for result in results if result.status != 0)
        assert [bool(node.etcd_process()) for node in nodes] == [node != stopped for node in nodes]
        writer.await_write()

        next(node for node in nodes if node != stopped).boot("config", "upload", "--etcd-arg", "max-wals=9")
        power_cycle(stopped)
        config = net.config(configs.founder(stopped.name, stopped.ip), unit_cluster())
        for words in ["maintain", "--apply"], ["up", "--config", config], ["member", "stop"]:
            assert not stopped.changes(*words) or words[0] == "maintain"
        assert not stopped.etcd_process()
        advice.mend(stopped, "MemberDown", "member stop")
        assert stopped.status()["healthy"] and "--max-wals=9" not in stopped.running_flags()


def test_the_only_voters_data_is_moved_as_the_manual_says(hosts):
    (node,) = hosts(1).nodes
    found(node)
    node.etcdctl("put", "key", "kept")
    node.fails("Outage", "member", "stop", "--ignore-preflight-errors=all")
    node.boot("member", "stop", "--ignore-preflight-errors=Outage")
    assert not node.etcd_process() and not node.has(MANIFEST)
    node.boot("member", "start")
    (script,) = manual.commands("docs/change.md", "Move the data")
    stop, rest = script.replace("/srv/", "/var/lib/srv/").split("\n", 1)
    node.sh(f"{stop.partition('#')[0]} --ignore-preflight-errors=Outage; mv /var/lib/etcd/member /var/lib/away")
    assert "if it has moved" in node.fails("WipedMember", "member", "start")["fix"]
    node.run("bash", "-ec", f"mv /var/lib/away /var/lib/etcd/member; {rest}", stdin="y\n")
    assert node.value("key") == "kept" and "--data-dir=/var/lib/srv/etcd" in node.running_flags()
    eventually("a healthy member", lambda: node.status()["healthy"])
