"""Alarms, and what else an old cluster leaves in its data."""
import json
import re

from support.clusters import Writer, cluster_document, grow, invite, join, join_words, save_snapshot
from support.hosts import PKI, eventually
from support.programs import restore_tool


def raise_alarm(node, member_id, kind="CORRUPT", port=2379):
    """Sends the request that etcd's own checks make."""
    request = json.dumps({"action": "ACTIVATE", "alarm": kind, "memberID": str(member_id)})
    tls = f"--cacert {PKI}/ca.crt --cert {PKI}/peer.crt --key {PKI}/peer.key"
    node.sh(f"curl -sf {tls} https://127.0.0.1:{port}/v3/maintenance/alarm -d '{request}'")
    assert kind in node.etcdctl("alarm", "list")


def advised(node):
    """The first command in what status says of the alarm."""
    (fix,) = [each["fix"] for each in node.status()["errors"] if each["id"] == "Alarm"]
    return re.findall(r"`etcdboot (.*?)`", fix)[0].split()


def test_a_corrupt_member_is_replaced_by_our_commands_alone(hosts):
    first, second, third = grow(hosts(3), 3)
    with Writer(first):
        raise_alarm(first, first.members()["node3"]["ID"])
        first.boot(*advised(first)).expect(0, "cleared the CORRUPT alarm")
        third.boot("reset", "--local", "--force")
        join(first, third)

        raise_alarm(first, first.members()["node2"]["ID"])
        third.boot("reset", "--local", "--force")
        offline = invite(first, third, "--offline")
        refusal = third.fails("ClusterHealth", "join", "--control-plane", "--replace", "--invite", offline)
        assert "node2" in refusal["message"] and len(first.members()) == 3
        first.etcdctl("alarm", "disarm")
        raise_alarm(first, first.members()["node3"]["ID"])
        third.boot("join", "--control-plane", "--replace", "--invite", offline).expect(0, "cleared the CORRUPT alarm")

        raise_alarm(first, 0xDEAD)
        assert advised(first) == ["member", "remove", "dead"]
        first.boot("member", "remove", "dead")
        raise_alarm(first, 0xDEAD)
        second.boot("defrag").expect(0, "cleared the CORRUPT alarm of a member that is gone")
    assert first.voters() == ["node1", "node2", "node3"]


def test_a_restore_and_a_recovery_leave_no_alarm_and_no_learner(hosts):
    (node,) = grow(hosts(1), 1, cluster_document(args={"snapshot-count": "10"}))
    for kind in "NOSPACE", "CORRUPT":
        raise_alarm(node, node.members()["node1"]["ID"], kind)
    node.boot("snapshot", "restore", save_snapshot(node), "--force").expect(0, "carries a CORRUPT alarm")
    assert not node.etcdctl("alarm", "list")

    node.etcdctl("member", "add", "stale", "--learner", "--peer-urls=https://10.77.0.254:2390")
    for number in range(25):
        node.etcdctl("put", "kept", str(number))
    raise_alarm(node, 0)
    assert re.search("whose data is wrong\n  fix: .*snapshot restore FILE", node.boot("status", status=1).out)
    node.etcdctl("member", "add", "dead", "--peer-urls=https://10.77.0.254:2380")
    eventually("the loss of quorum", lambda: not node.status()["quorum"])
    node.boot("recover", "--force").expect(0, "carries a CORRUPT alarm")
    assert node.voters() == ["node1"] and node.value("kept") == "24"
    node.etcdctl("put", "kept", "on")


def test_defrag_clears_nospace_where_the_client_port_speaks_only_grpc(hosts):
    args = {"listen-client-http-urls": "https://127.0.0.1:2382"}
    first, second = grow(hosts(2), 2, cluster_document(args=args))
    raise_alarm(first, first.members()["node2"]["ID"], "NOSPACE", 2382)
    assert first.boot("defrag", "-o", "json").json()["alarmCleared"]
    second.etcdctl("put", "again", "yes")


def test_a_learner_that_is_the_only_survivor_is_recovered_from_its_database(hosts):
    first, second = grow(hosts(2), 1)
    first.etcdctl("put", "kept", "yes")
    second.sh(f"ln -s {restore_tool()} /run/testnet/")
    second.cut_short("stage promoting", *join_words(first, second))
    first.stop_etcd()
    second.boot("recover", "--force").expect(0, "this member is a learner")
    assert second.voters() == ["node2"] and second.value("kept") == "yes"
