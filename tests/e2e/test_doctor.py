"""Broken states, each of which `doctor` must name, and mend by the command that it prints."""
import json
import re
import signal

import pytest
from support.advice import findings, is_sound, mend, worst
from support.authorities import CA, make
from support.clusters import cluster_document, found, grow, join_words, lose_quorum, save_snapshot, share_ca
from support.hosts import MANIFEST, PKI, Job, at_once, eventually
from support.programs import SERIES
from support.units import ONLY_SYSTEMD, SERVICE, UNIT, unit_cluster

DATABASE = "/var/lib/etcd/member/snap/db"


def recover_by_own_choice(node):
    """Voters that are silent may be alive, so doctor names the way out and prints no command for it."""
    finding = worst(node, "NoQuorum")
    assert "command" not in finding and "`etcdboot recover`" in finding["fix"]
    node.boot("recover", stdin="y\n")


def while_stopped(node, script):
    node.sh(f"systemctl stop {SERVICE}; {script}; systemctl start {SERVICE}")


def damage_wal(node):
    wal = "$(echo /var/lib/etcd/member/wal/*.wal)"
    while_stopped(node, f"head -c 24 /dev/zero | tr '\\0' '\\377' | dd of={wal} bs=1 seek=32 conv=notrunc status=none")


def damage_database(node):
    while_stopped(
        node, f"head -c 128k /dev/zero | tr '\\0' '\\377' | dd of={DATABASE} bs=4k seek=2 conv=notrunc status=none"
    )


def test_an_only_member(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster({"snapshot-count": "10"}, {"backup": {"to": "/var/lib/backups"}}))
    node.etcdctl("put", "key", "kept")
    mend(node, "BackupOld", "no snapshot", severity="warning")
    before = node.fingerprint(), node.etcdctl("get", "none", "-w", "json")
    assert node.boot("doctor").out.endswith("No fault was found.\n")
    assert (node.fingerprint(), node.etcdctl("get", "none", "-w", "json")) == before

    node.sh("cd /var/lib/backups; for f in *; do mv $f etcd-2020${f#etcd-????}; done")
    mend(node, "BackupOld", "one is due every 6h")

    node.sh(f"systemctl stop {SERVICE}")
    assert "  run: etcdboot apply\n" in node.boot("doctor", status=1).out
    mend(node, "MemberDown")

    node.sh(
        f"sed -i 's/--snapshot-count=10/--no-such-flag/' {UNIT}; systemctl daemon-reload; systemctl restart {SERVICE}"
    )
    mend(node, "CrashLoop", "refuses one of its flags", "no-such-flag")
    assert is_sound(node)

    damage_wal(node)
    eventually("etcd's fatal line", lambda: "it last said" in node.boot("status", status=1).out)
    mend(node, "DamagedData", "write-ahead log")
    assert node.value("key") == "kept"
    mend(node, "BackupOld", "no snapshot of this cluster", severity="warning")

    damage_database(node)
    mend(node, "DamagedData", "the database")
    assert node.value("key") == "kept"
    node.boot("snapshot", "save")

    node.etcdctl("member", "add", "stale", "--learner", "--peer-urls=https://10.77.0.254:2390")
    mend(node, "StaleLearner")
    lose_quorum(node)
    recover_by_own_choice(node)

    node.cut_short("stage clearing", "snapshot", "restore", "latest", "--force")
    mend(node, "Unfinished", "snapshot restore")
    # The recovery has begun a history of its own.
    mend(node, "BackupOld", "no snapshot of this cluster", severity="warning")
    assert is_sound(node)

    for words in (["user", "add", "root:pw"], ["user", "grant-role", "root", "root"], ["auth", "enable"]):
        node.etcdctl(*words)
    assert "recover" not in node.boot("doctor", status=1).out
    mend(node, "QuorumUnknown", "permission denied", variables="ETCDCTL_PASSWORD=pw")
    assert is_sound(node) and node.value("key") == "kept"


@pytest.mark.needs("strace", "faketime")
def test_a_member_of_three(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = nodes = grow(net, 3, unit_cluster())
    first.etcdctl("put", "key", "the true value")
    assert is_sound(*nodes)
    skewed = [each for each in findings(first, "faketime", "-f", "+30s") if each["id"] == "ClockSkew"]
    assert [each["subject"] for each in skewed] == [second.ip, third.ip] and "behind" in skewed[0]["message"]

    # Its peer port answers, so there is a quorum, and recover would split it.
    first.sh(f"systemctl stop {SERVICE}")
    first.firewall("output ip daddr { 10.77.0.2, 10.77.0.3 } tcp dport 2379 reject with tcp reset")
    assert "  fix: run `etcdboot doctor` on node1" in second.boot("status", status=1).out
    assert "recover" not in first.boot("doctor", status=1).out
    mend(first, "MemberDown")
    first.firewall()

    # The other two have quorum, which the third cannot see.
    third.sh("ip link set eth0 down")
    cut_off = worst(third, "NoQuorum")
    assert "command" not in cut_off and cut_off["fix"].startswith("repair this host's network")
    assert "etcdboot doctor" not in third.boot("doctor", status=1).out
    third.sh("ip link set eth0 up")
    assert is_sound(*nodes)

    first.etcdctl("member", "update", first.member_id("node2"), "--peer-urls=https://10.77.0.2:2390")
    mend(second, "StalePeerURL", ":2390")

    # The third has no CA key.
    damage_wal(third)
    mend(third, "DamagedData", "write-ahead log")
    assert is_sound(*nodes)

    while_stopped(third, f"sed -i 's/the true value/a false value!/' {DATABASE}")
    if SERIES >= "3.6":
        # It compares its data with its peers' as it starts, and ends.
        mend(third, "DamagedData", "differs from the other members'")
    else:
        mend(first, "DataDiffers", "of node3")
        mend(third, "NotAMember")
    assert third.value("key") == "the true value"

    alarm = {"action": "ACTIVATE", "alarm": "CORRUPT", "memberID": str(int(first.member_id("node3"), 16))}
    files = ["--cacert", f"{PKI}/ca.crt", "--cert", f"{PKI}/peer.crt", "--key", f"{PKI}/peer.key"]
    first.run("curl", "-sf", *files, "https://127.0.0.1:2379/v3/maintenance/alarm", "-d", json.dumps(alarm))
    mend(first, "Alarm", "CORRUPT")
    mend(third, "NotAMember")

    third.cut_short(f"wrote /etc/systemd/system/.{SERVICE}.stopped", "reset", "--local", "--force")
    mend(third, "Unfinished", "reset")
    assert is_sound(*nodes)

    # The members have not loaded the CA that is to issue from now on.
    new = make("etcd-ca-2", *CA)
    for node in nodes:
        node.write(f"{PKI}/ca.crt", new.certificate + node.read(f"{PKI}/ca.crt"))
    first.write(f"{PKI}/ca.key", new.key)
    assert {each["subject"] for each in findings(first) if each["id"] == "UntrustedIssuer"} == {
        "node1",
        "node2",
        "node3",
    }
    for node in (second, third):
        mend(node, "TrustNotLoaded", severity="warning")
    mend(first, "UntrustedIssuer", "node1")
    assert is_sound(*nodes)

    slowly = [
        "timeout",
        "100",
        "strace",
        "-f",
        "-o",
        "/dev/null",
        "-e",
        "trace=fdatasync",
        "-e",
        "inject=fdatasync:delay_enter=150ms",
    ]
    tracer = Job(third, [*slowly, "-p", third.etcd_process()])
    eventually("slow syncs", lambda: [first.etcdctl("put", "n", str(n)) for n in range(5)] and findings(first))
    tracer.signal(signal.SIGTERM)
    worst(first, "SlowDisk", "node3", severity="warning")


def test_a_pod(hosts):
    net = hosts(2)
    node, other = net.nodes
    found(node, cluster_document(args={"quota-backend-bytes": "4000000"}))
    assert is_sound(node)
    assert [each["id"] for each in findings(other)] == ["NoMember"]

    def fill():
        node.etcdctl("put", "key", "x" * 100_000)
        return node.status()["members"][0]["quotaPercent"] >= 80

    eventually("a nearly full database", fill)
    mend(node, "QuotaNearlyFull", severity="warning")

    # The kubelet ends the member's pod when the copy goes.
    before = node.etcd_process()
    node.sh(f"cp {MANIFEST} '{MANIFEST} (copy)'")
    mend(node, "DuplicateManifest", "(copy)")
    assert node.etcd_process() not in ("", before)

    # The pod keeps the folder that it has mounted.
    node.sh(f"mv {PKI} {PKI}.old; cp -a {PKI}.old {PKI}")
    node.boot("certs", "renew")
    mend(node, "CertificateNotLoaded")

    node.sh("systemctl stop kubelet; pkill -KILL -x etcd")
    mend(node, "Service-Kubelet")
    assert is_sound(node)

    node.cut_short(f"removed {MANIFEST}", "apply", "--force", "--etcd-arg", "max-wals=7")
    mend(node, "Unfinished", "apply")
    other.cut_short("stage promoting", *join_words(node, other))
    mend(other, "Unfinished", "join")
    assert is_sound(node, other) and node.voters() == ["node1", "node2"]


def test_a_member_on_loopback_and_founders_that_are_wiped(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = net.nodes
    first.sh("ip route add default dev eth0")
    first.boot("init", "--config", net.config(unit_cluster()), "--advertise-address", "127.0.0.1")
    mend(first, "LoopbackPeer", severity="warning")
    assert is_sound(first)
    first.boot("reset", "--local", "--keep-ca", "--force")

    peers = ",".join(f"{node.name}=https://{node.ip}:2380" for node in net.nodes)
    config = net.config(unit_cluster({"initial-cluster": peers}))
    share_ca(first, second, third)
    at_once(*[lambda node=node: node.boot("init", "--config", config) for node in net.nodes])
    third.etcdctl("put", "key", "kept")
    wipe = f"systemctl stop {SERVICE}; rm -r /var/lib/etcd/member"
    first.sh(wipe)
    mend(first, "WipedMember")

    for node in (first, second):
        node.sh(wipe)
    assert "command" not in worst(first, "WipedMember")
    recover_by_own_choice(third)
    for node in (first, second):
        mend(node, "Superseded")
        node.boot("up", "--config", config)
    assert is_sound(*net.nodes) and first.value("key") == "kept"


def test_the_latest_snapshot_is_advised_only_if_it_can_be_restored(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster(local={"backup": {"to": "/var/lib/backups"}}))
    wipe = f"systemctl stop {SERVICE}; rm -r /var/lib/etcd/member"
    earlier = save_snapshot(node)

    def advice_after_going_back():
        node.boot("snapshot", "restore", earlier, "--force")
        node.sh(wipe)
        finding = worst(node, "WipedMember")
        assert "command" not in finding
        node.fails("WhichHistory", "snapshot", "restore", "latest", "--force")
        return finding["fix"]

    node.etcdctl("put", "key", "undone")
    node.boot("snapshot", "save")
    assert "opens a snapshot" in advice_after_going_back()

    # The store is left with only a history that the node has given up.
    node.sh("rm -r /var/lib/backups/*")
    node.boot("snapshot", "restore", earlier, "--force")
    node.boot("snapshot", "save")
    assert "none is of this node's history" in advice_after_going_back()

    node.boot("snapshot", "restore", earlier, "--force")
    node.etcdctl("put", "key", "kept")
    node.boot("snapshot", "save")
    node.sh(wipe)
    mend(node, "WipedMember")
    assert node.value("key") == "kept"


def test_a_members_name_stays_one_word_in_advice(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    name = "n1|id>ran"
    node.boot("init", "--config", node.net.config(unit_cluster()), "--etcd-arg", f"name={name}")
    node.sh("systemctl stop etcdboot-etcd; rm -r /var/lib/etcd/member")
    said = node.boot("status", status=1).out + node.boot("doctor", status=1).out
    commands = [each for each in re.findall(r"(?:`|run: )(etcdboot [^`\n]*)", said) if name in each]
    assert commands and all(f"'{name}'" in each for each in commands)
