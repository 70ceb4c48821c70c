"""A pass on a tight disk, under a wrong clock, and beside a binary that was replaced."""
import json

import pytest
from support import configs
from support.clusters import grow, leader_of, make_leader
from support.hosts import PKI, eventually
from support.programs import ETCDBOOT, etcd_folder
from support.trust import Credential
from support.units import ONLY_SYSTEMD, systemd, unit_cluster


def test_no_defragmentation_begins_without_room_and_leadership_moves_first(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = nodes = net.nodes
    second.sh("mkdir /var/lib/etcd; mount -t tmpfs -o size=500m,mode=700 tmpfs /var/lib/etcd")
    grow(net, 3, unit_cluster())
    first.sh(
        'eval "$(etcdboot env)"; for n in $(seq 72); do head -c 1500000 /dev/zero | '
        f"{etcd_folder()}/etcdctl put key$((n < 24 ? n : 0)); done"
    )
    revision = json.loads(first.etcdctl("put", "key0", "small", "-w", "json"))["header"]["revision"]
    first.etcdctl("compact", "--physical", str(revision))

    def sizes(field):
        first.etcdctl("put", "key0", "small")  # Pages count as free only after a later write.
        return [each[field] for each in first.status()["members"]]

    eventually("the free pages", lambda: max(sizes("databaseBytesInUse")) < 4 * 10**7)
    second.sh("fallocate -l $(($(df --output=avail -k /var/lib/etcd | tail -n 1) - 20000))K /var/lib/etcd/other")
    process = second.etcd_process()
    second.fails("DiskSpace", "defrag")
    second.fails("DiskSpace", "maintain", status=1)
    assert "node2" in first.fails("DiskSpace", "defrag")["message"] and min(sizes("databaseBytes")) > 10**8
    assert any("defrag" in each for each in second.status()["warnings"])

    second.sh("rm /var/lib/etcd/other")
    make_leader(second, first, third)
    steps = second.boot("maintain", "-o", "json").json()["steps"]
    assert steps == ["move leadership to another member", "defragment node2"] and leader_of(*nodes) != second
    assert sizes("databaseBytes")[1] < 10**8 and second.etcd_process() == process and not second.status()["warnings"]


@pytest.mark.needs("faketime")
def test_a_wrong_clock_dates_no_certificate_and_the_next_pass_repairs_one(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 2, unit_cluster())

    def at(offset, *words, status):
        return first.run("faketime", "-f", offset, ETCDBOOT, *words, "-o", "json", status=status)

    before = first.read(f"{PKI}/peer.crt")
    for offset in "+10m", "-10m", "+400d":
        at(offset, "certs", "renew", status=2).error("ClockDisagrees")
    at("+270d", "maintain", status=1).error("ClockDisagrees")
    at("+270d", "certs", "issue", "client", "--dir", "/var/lib/client", status=2).error("ClockDisagrees")
    at("+1h", "certs", "renew", "--ignore-preflight-errors=ClockDisagrees", status=2).error("RenewalRefused")
    assert first.read(f"{PKI}/peer.crt") == before

    at("+270d", "certs", "renew", "--ignore-preflight-errors=ClockDisagrees,RenewalRefused", status=0)
    assert not Credential.of(first, "peer").is_taken_by(second, 2380, first)
    checked = first.boot("certs", "check-expiration", "-o", "json", status=1).json()["certificates"]
    assert [each["status"] for each in checked] == ["ok"] + ["notYetValid"] * 4
    first.fails("Clock", "status", status=1)
    first.boot("maintain")
    assert Credential.of(first, "peer").is_taken_by(second, 2380, first) and first.status()["healthy"]


@pytest.mark.needs("faketime")
def test_a_wrong_clock_shows_also_on_a_host_that_has_lost_its_address(hosts):
    first, _ = grow(hosts(2, **ONLY_SYSTEMD), 2, unit_cluster())
    first.sh("ip addr flush dev eth0; ip addr add 10.77.0.100/24 dev eth0")
    before = first.read(f"{PKI}/peer.crt")
    for offset in "+270d", "+400d", "-10m":
        renewal = first.run("faketime", "-f", offset, ETCDBOOT, "certs", "renew", "-o", "json", status=2)
        renewal.error("ClockDisagrees")
    assert first.read(f"{PKI}/peer.crt") == before
    first.boot("certs", "renew")
    assert first.read(f"{PKI}/peer.crt") != before


def test_a_replaced_binary_shows_and_gets_its_snapshot_and_two_of_those_stay(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    binary = "/var/lib/bin/etcd"
    node.sh(f"install -D {etcd_folder('3.4')}/etcd {binary}")
    grow(node.net, 1, configs.cluster(local=systemd(binary=binary), encryptionAlgorithm="ECDSA-P256"))
    older = [f"/var/lib/etcdboot/backups/snapshot-2020010{day}T000000Z-abcd.db" for day in (1, 2)]
    for path in older:
        node.write(path, "old")

    node.sh(f"install {etcd_folder('3.5')}/etcd {binary}")
    assert any("from its next start" in each for each in node.status()["warnings"])
    assert "BinaryReplaced" in node.boot("doctor").out
    assert node.changes("maintain") and not node.changes("maintain")
    kept, saved = [each["file"] for each in node.boot("snapshot", "list", "-o", "json").json()["upgradeSnapshots"]]
    assert kept == older[1] and saved in node.boot("snapshot", "list", "/var/lib/etcdboot/backups").out
    assert node.boot("snapshot", "status", saved, "-o", "json").json()["clusterVersion"].startswith("3.4")

    node.boot("apply", "--force")
    assert not node.has(kept) and node.has(saved) and not node.status()["warnings"]
