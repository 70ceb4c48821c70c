"""An answer that cannot be had is not a "no": what status, recover and apply make of members that they cannot see."""
import json

from support.clusters import Writer, cluster_document, give_restore_tool, grow, lose_quorum
from support.hosts import MANIFEST, at_once, eventually


def status_without_a_verdict(node):
    """The report of a status that has no firm "no", and so must advise nothing that destroys."""
    text, report = [node.boot("status", "--timeout", "3s", *form, status=1) for form in ([], ["-o", "json"])]
    for claim in "no quorum", "has been removed":
        assert claim not in text.out + text.err + json.dumps(report.json())
    assert report.json()["errors"]
    return report.json()


def test_recover_refuses_beside_a_majority_that_answers_only_on_the_peer_port(hosts):
    first, second, third = grow(hosts(3), 3)
    first.fails("HasQuorum", "recover", "--force")
    with Writer(third) as writer:
        first.stop_etcd()
        writer.await_write()
        before = first.fingerprint()
        first.firewall("output oifname eth0 tcp dport 2379 reject with tcp reset")
        first.fails("HasQuorum", "recover", "--force")
        assert status_without_a_verdict(first)["quorum"] is True

        # The two have no quorum while they are apart, yet they are a majority.
        third.firewall(f"input ip saddr {second.ip} drop", f"output ip daddr {second.ip} drop")
        eventually("the loss of quorum", lambda: not second.status()["quorum"])
        first.fails("MajorityAlive", "recover", "--force", "--timeout", "3s")
        third.firewall()

        first.firewall("output oifname eth0 tcp dport { 2379, 2380 } reject with tcp reset")
        report = status_without_a_verdict(first)
        assert report["quorumKnown"] is False and {member["name"] for member in report["members"]} <= {"node1"}
        first.fails("QuorumUnknown", "member", "remove", "node3", "--timeout", "3s")
        first.fails("QuorumUnknown", "reset", "--force", "--timeout", "3s")
        assert first.fingerprint() == before and second.voters() == ["node1", "node2", "node3"]


def test_a_voter_that_serves_no_client_still_counts(hosts):
    first, second, third = grow(hosts(3), 3)
    with Writer(first) as writer:
        second.firewall("input tcp dport 2379 reject with tcp reset")
        second.fails("MemberDown", "apply", "--timeout", "3s", status=1)
        third.stop_etcd()
        writer.await_write()
        before = second.read(MANIFEST), second.etcd_process()
        second.fails("BreaksQuorum", "apply", "--etcd-arg", "max-wals=9", "--force", "--timeout", "3s")
        first.fails("BreaksQuorum", "member", "remove", "node2", "--timeout", "3s")
        assert (second.read(MANIFEST), second.etcd_process()) == before
        second.firewall()
        assert third.changes("apply") and first.status()["healthyVoters"] == 3


def test_of_two_survivors_only_one_recovers(hosts):
    nodes = grow(hosts(2), 2, cluster_document(args={"strict-reconfig-check": "false"}))
    nodes[0].etcdctl("put", "kept", "yes")
    give_restore_tool(*nodes)
    lose_quorum(nodes[0], dead_voters=2)
    assert nodes[0].status()["quorumKnown"] is True
    nodes[0].fails("NoQuorum", "member", "remove", "node2", "--timeout", "3s")
    recover = ["recover", "--force", "-o", "json"]
    results = at_once(*[lambda node=node: node.boot(*recover, status=None) for node in nodes])
    # One that gives way after it has stopped its etcd has changed something, and so exits with 1.
    assert [result.status for result in results] != [0, 0]
    for result in results:
        assert result.json()["changed"] if result.status == 0 else result.error("OtherRecovery")
    winner, loser = nodes[::-1] if results[1].status == 0 else nodes
    if all(result.status != 0 for result in results):
        winner.boot(*recover)
    loser.boot(*recover, status=2)
    assert winner.value("kept") == "yes" and winner.voters() == [winner.name]


def test_a_denied_read_is_not_lost_quorum(hosts):
    (node,) = grow(hosts(1), 1)
    for words in "user add root:secret", "role add root", "user grant-role root root", "auth enable":
        node.etcdctl(*words.split())
    before = node.fingerprint()
    node.fails("HasQuorum", "recover", "--force")
    status_without_a_verdict(node)
    # Now the peer port cannot tell either.
    node.firewall("input tcp dport 2380 reject with tcp reset")
    node.fails("MajorityAlive", "recover", "--force", "--timeout", "3s")
    node.fails("QuorumUnknown", "defrag", "--force", "--timeout", "3s")
    assert status_without_a_verdict(node)["quorumKnown"] is False
    assert node.fingerprint() == before


def test_a_member_with_a_damaged_database_is_not_called_removed(hosts):
    (node,) = grow(hosts(1), 1)
    node.stop_etcd()
    node.sh("tr '\\0' '\\377' </dev/zero | dd of=/var/lib/etcd/member/snap/db bs=4k seek=2 count=6 conv=notrunc")
    node.start_etcd()
    eventually("etcd to fail", lambda: node.sh("grep -rsiE 'panic|fatal' /var/log/pods", status=None))
    assert "reset" not in json.dumps(status_without_a_verdict(node))
    node.boot("apply", status=1).expect(1, "etcd exited")
    assert node.has(MANIFEST)
