"""etcd as a user of its own."""
from support import configs
from support.clusters import (
    Writer,
    cluster_document,
    give_restore_tool,
    grow,
    join_words,
    lose_quorum,
    save_snapshot,
    tear_wal,
)
from support.hosts import MANIFEST, PKI, eventually
from support.programs import ETCDBOOT
from support.units import systemd


def patches_for(net, user, at_container=False):
    context = {"securityContext": {"runAsUser": user, "runAsGroup": user}}
    folder = net.folder / "patches"
    folder.mkdir(exist_ok=True)
    spec = {"containers": [{"name": "etcd", **context}]} if at_container else context
    (folder / "etcd.yaml").write_text(configs.dump({"spec": spec}))
    return folder


def user_of(node):
    return int(node.sh(f"stat -c %u /proc/{node.etcd_process()}"))


def with_strict_umask(node, *words):
    return node.run("sh", "-c", 'umask 077; exec "$@"', "sh", ETCDBOOT, *words)


def test_it_can_read_all_that_is_written_for_it(hosts):
    net = hosts(2)
    first, second = net.nodes
    patches = patches_for(net, 1234)
    config = net.config(configs.founder(first.name, first.ip), cluster_document(args={"wal-dir": "/var/lib/wal/etcd"}))
    with_strict_umask(first, "init", "--config", config, "--patches", patches)
    with Writer(first):
        with_strict_umask(second, *join_words(first, second), "--patches", patches)
        assert user_of(first) == user_of(second) == 1234
        # Each of these makes new connections, for which etcd reads its files.
        first.boot("certs", "renew")
        second.boot("certs", "renew", "--invite", join_words(first, second)[-1])
        first.boot("status")
        first.sh(f"rm {PKI}/peer.*")
        first.boot("init", "phase", "certs", "all", "--config", config)
        second.boot("reset", "--force")
        give_restore_tool(first)
        lose_quorum(first)
        tear_wal(first, "/var/lib/wal/etcd")
        first.boot("recover", "--force").expect(0, "to the copy")
    first.etcdctl("put", "kept", "yes")
    first.boot("snapshot", "restore", save_snapshot(first), "--force")
    assert first.value("kept") == "yes" and user_of(first) == 1234
    assert first.sh(f"stat -c %u:%a {PKI}/ca.key {PKI}/healthcheck-client.key {PKI}/peer.key").split() == [
        "0:600",
        "0:600",
        "1234:600",
    ]


def test_apply_changes_the_user_and_follows_no_link(hosts):
    net = hosts(1)
    (node,) = grow(net, 1)
    node.sh("mkdir /var/lib/other; touch /var/lib/other/file; ln -s /var/lib/other /var/lib/etcd/member/link")
    with Writer(node):
        node.boot("apply", "--force", "--patches", patches_for(net, 1234, at_container=True))
        assert user_of(node) == 1234
        assert not node.sh("find /var/lib/other ! -user 0")
        node.boot("apply", "--force", "--forget", net.folder / "patches")
        assert user_of(node) == 0
        assert not node.sh(f"find /var/lib/etcd {PKI} ! -user 0")


def test_undoing_a_change_to_a_unit_gives_the_data_back(hosts):
    net = hosts(1, systemd=True)
    (node,) = grow(net, 1)
    words = ["apply", "--force", "--config", net.config(configs.cluster(local=systemd(user="nobody")))]
    node.cut_short(f"removed {MANIFEST}", *words)
    # As the killed command would have gone on to.
    eventually("the pod to stop", lambda: not node.etcd_process())
    node.sh(f"chown -R nobody /var/lib/etcd {PKI}/peer.key")
    node.boot("apply", "--force")
    assert not node.sh(f"find /var/lib/etcd {PKI} ! -user 0")
    node.boot(*words)
    assert user_of(node) == 65534
