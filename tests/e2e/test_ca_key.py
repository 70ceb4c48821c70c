"""The CA key is not lost, or left open, without a word."""
from support.clusters import grow, join, share_ca
from support.hosts import PKI
from support.units import ONLY_SYSTEMD, systemd, unit_cluster

KEPT = "/var/lib/etcdboot/kept-ca-keys"


def keys_on(node):
    return node.sh("find /etc/kubernetes /var/lib/etcdboot -name ca.key -exec cat {} +")


def test_the_last_key_outlasts_every_purge_and_no_other_does(hosts):
    first, second, third = grow(hosts(3, **ONLY_SYSTEMD), 3, unit_cluster())
    key = first.read(f"{PKI}/ca.key")
    assert "The CA key is on node1." in third.boot("status").out
    second.boot("member", "remove", "node1", status=2).expect(2, "Remove the last holder of the CA key?")
    first.boot("reset", "--purge", status=2).expect(2, "This node is the last holder of the CA key")

    share_ca(first, second)
    second.boot("maintain")
    assert third.status()["caKeyHolders"] == ["node1", "node2"]
    assert "last holder" not in first.boot("reset", "--purge", stdin="y\n").err and keys_on(first) == ""

    join(second, first)
    second.boot("reset", "--force")
    (left,) = second.boot("reset", "--purge", "--force", "-o", "json").json()["left"]
    assert left.startswith(KEPT) and keys_on(second) == key
    for command in "status", "doctor":
        assert KEPT in third.fails("NoKeyHolder", command, status=1)["fix"]

    third.write(f"{PKI}/ca.key", second.read(f"{left}/ca.key"))
    third.boot("maintain")
    assert first.status()["healthy"]
    # It cannot ask whether the cluster lives on.
    third.firewall("output ip daddr 10.77.0.1 reject", "input ip saddr 10.77.0.1 reject")
    third.boot("reset", "--local", "--purge", "--force")
    assert keys_on(third) == key


def test_a_key_that_was_set_aside_is_purged_only_while_a_member_has_it(hosts):
    first, second, third = grow(hosts(3, **ONLY_SYSTEMD), 3, unit_cluster())
    key = first.read(f"{PKI}/ca.key")
    share_ca(first, second, third)
    for node in second, third:
        node.boot("maintain")
    first.boot("reset", "--force")
    first.boot("reset", "--purge", "--force")
    assert keys_on(first) == ""

    second.boot("reset", "--force")
    third.sh(f"rm {PKI}/ca.key")
    third.boot("maintain")
    second.boot("reset", "--purge", "--force").expect(0, "kept the CA key")
    assert keys_on(second) == key


def test_the_loss_of_the_only_holder_is_named_by_its_removal_and_is_a_fault(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = grow(net, 3, unit_cluster())
    net.rig("halt", first.name)
    second.value("none")
    second.boot("member", "remove", "node1").expect(0, "node1 is the only member with the CA key")
    third.fails("NoKeyHolder", "doctor", status=1)
    third.boot("maintain", "--metrics-file", "/var/lib/m.prom")
    assert 'etcdboot_finding{id="NoKeyHolder"} 1' in third.read("/var/lib/m.prom")


def test_keys_that_others_can_read_are_closed(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    node.run("useradd", "--system", "etcd")
    config = node.net.config(unit_cluster(local=systemd(user="etcd")))
    node.boot("init", "phase", "certs", "etcd-ca", "--config", config)

    def is_open(name):
        as_nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
        return node.run(*as_nobody, "cat", f"{PKI}/{name}.key", status=None).status == 0

    node.sh(f"chmod 755 {PKI}; chmod 644 {PKI}/ca.key")
    assert is_open("ca")
    node.boot("up", "--config", config, "--advertise-address", node.ip)
    assert not is_open("ca")

    # etcd's own user reads these only as one of the others.
    node.sh(f"chown root: {PKI}/*.key; chmod 644 {PKI}/*.key")
    node.fails("OpenKey", "doctor", status=1)
    node.boot("maintain")
    assert not is_open("ca") and not is_open("server") and node.status()["healthy"]
