"""status, member remove and reset, under real kubelets."""
from support.clusters import Writer, cluster_document, found, grow, leader_of
from support.hosts import MANIFEST, PKI, eventually


def test_the_leader_leaves_by_reset_with_its_data_on_a_mount_point(hosts, series):
    net = hosts(3, series)
    for node in net.nodes:
        node.sh("mkdir -p /var/lib/etcd; mount -t tmpfs tmpfs /var/lib/etcd; mkdir /var/lib/etcd/lost+found")
    grow(net, 3, cluster_document(series, {"wal-dir": "/var/lib/wal/etcd"}))
    leader = leader_of(*net.nodes)
    rest = [node for node in net.nodes if node is not leader]
    with Writer(rest[0]):
        leader.boot("reset", stdin="n\n", status=2).expect(2, "nothing was changed")
        leader.boot("reset", "--dry-run")
        assert len(rest[0].voters()) == 3
        leader.boot("reset", "--keep-ca", stdin="yes\n").expect(0, "moved leadership")
        assert rest[0].voters() == [node.name for node in rest]
        assert not leader.has(MANIFEST) and not leader.etcd_process()
        assert leader.sh("ls /var/lib/etcd/member.aside-*/snap/db /var/lib/wal/etcd.aside-*/*.wal")
        assert leader.has(f"{PKI}/ca.crt") and not leader.has(f"{PKI}/peer.key")
        assert leader.sh("ls /var/lib/etcdboot/backups/*/pki/etcd/peer.key")
    leader.boot("reset", "--force", "--purge")
    assert (
        leader.sh("find /var/lib/etcd /var/lib/wal /var/lib/etcdboot/backups -mindepth 1")
        == "/var/lib/etcd/lost+found\n"
    )


def test_no_removal_breaks_quorum(hosts, series):
    first, second, third = grow(hosts(3, series), 3, cluster_document(series))
    with Writer(first):
        third.stop_etcd()
        eventually("a leader", lambda: first.status()["healthyVoters"] == 2)
        status = first.boot("status", "-o", "json", status=1).json()
        assert (status["quorum"], status["failuresTolerated"]) == (True, 0)
        first.boot("member", "remove", "node2", status=2).expect(2, "would break quorum")
        second.boot("reset", "--force", status=2).expect(2, "would break quorum")
        second.boot("apply", "--etcd-arg", "max-wals=9", "--force", status=2).expect(2, "would break quorum")
        first.boot("member", "remove", "node9", status=1).expect(1, "no member has the name")
        third.boot("reset", "--force")
        assert [each["name"] for each in first.boot("member", "list", "-o", "json").json()["members"]] == [
            "node1",
            "node2",
        ]

        second.stop_etcd()
        eventually("the loss of quorum", lambda: not first.status()["quorum"])
        first.boot("member", "remove", "node2", status=2).expect(2, "etcdboot recover")
        first.boot("reset", "--force", status=2).expect(2, "no quorum", "--local")
        second.start_etcd()
        first.await_healthy()
        first.boot("member", "remove", "node2").expect(0, "revokes nothing")
        first.boot("reset", "--force", status=2).expect(2, "last voter", "--local")
        second.boot("reset", "--force").expect(0, "not in the member list")
    first.boot("reset", "--force", "--local")
    assert not first.etcd_process()
    found(first, cluster_document(series))
    assert first.etcdctl("get", "--prefix", "/written/") == ""
