"""What `adopt` refuses, what the other commands say beside another tool's etcd, and adoptions that are cut short."""
import itertools

import pytest

from support import advice
from support.hosts import JOURNAL, KILLED, eventually
from support.layouts import GUARD, OLD_UNIT, ConfigFile, Etcdadm, Kubespray, OldWriter, units_that_start
from support.programs import etcd_folder
from support.shares import SHARES, chosen_shares
from support.units import ONLY_SYSTEMD, SERVICE, UNIT, fatal_flag, power_cycle, unit_cluster

ETCD = etcd_folder() / "etcd"
QUICK = {"election-timeout": "100", "heartbeat-interval": "10"}


def state_of(node):
    files = "find /etc/systemd/system /etc/kubernetes /etc/etcd* /var/lib/etcdboot -type f -exec sha256sum {} +"
    return node.etcd_process(), node.sh(f"{files} | sort; ls -Ai /var/lib/etcd", status=None)


def test_another_tools_etcd_is_asked_with_no_flag_and_left_alone_by_the_other_commands(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    layout = Etcdadm(net, 1)
    (node,) = net.nodes
    layout.etcdctl(node, "put", "/shop/key", "value")
    before = state_of(node)
    config = net.config(unit_cluster())
    assert node.status()["healthy"] and "/shop/" in node.boot("keys", "usage").out
    node.boot("snapshot", "save", "/var/lib/saved.db")
    found = {each["id"]: each for each in advice.findings(node)}
    assert "etcd.service" in found["OtherEtcd"]["message"] and "expires" in found["CertificateEnds"]["message"]

    for words in [
        ["init", "--config", config],
        ["up", "--config", config],
        ["apply"],
        ["reset", "--local", "--force", "--purge"],
        ["recover", "--force"],
        ["snapshot", "restore", "/var/lib/saved.db", "--force", "--config", config],
        ["maintain"],
        ["timer", "enable"],
        ["member", "stop"],
        ["member", "remove", "node1", "--force"],
        ["invite", "node2", "10.77.0.2", "--file", "/var/lib/invite"],
        ["certs", "renew"],
        ["certs", "issue", "client", "--dir", "/var/lib/client"],
        ["config", "upload", "--etcd-arg", "max-wals=9"],
    ]:
        error = node.fails("OtherEtcd", *words, status=1 if words == ["certs", "renew"] else 2)
        assert "etcd.service" in error["message"] and "etcdboot adopt" in error["fix"]
        assert state_of(node) == before, words
    node.boot("defrag", "--force")

    node.sh("systemctl stop etcd")
    assert "etcd.service" in node.fails("OtherEtcd", "status")["message"]
    node.fails("OtherEtcd", "reset", "--local", "--force")
    assert [each["id"] for each in advice.findings(node)] == ["OtherEtcd"]


def test_what_cannot_be_adopted_is_refused_by_its_cause_with_the_old_unit_untouched(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    layout = ConfigFile(net, 1, QUICK)
    (node,) = net.nodes

    def refusal(error_id, *words):
        before = state_of(node)
        message = node.fails(error_id, "adopt", "--force", *words)["message"]
        assert state_of(node) == before
        return message

    def run(command, *lines):
        node.sh("systemctl stop etcd; rm -rf /var/lib/etcd")
        layout.write_unit(node, "Type=exec", f"ExecStart={command}", *lines)
        node.sh("systemctl daemon-reload; systemctl start etcd")
        eventually("etcd to listen", lambda: node.sh("ss -Hltn sport = 2379"))

    for file in layout.file, OLD_UNIT:
        node.sh(f"touch {file}")
        assert file in refusal("NewerFile")
        node.sh("systemctl daemon-reload; sleep 0.1; systemctl restart etcd")
    second = f"{ETCD} --data-dir /var/lib/events --listen-peer-urls http://127.0.0.1:2382"
    second += " --listen-client-urls http://127.0.0.1:2383 --advertise-client-urls http://127.0.0.1:2383"
    node.write("/etc/systemd/system/etcd-events.service", f"[Service]\nType=notify\nExecStart={second}\n")
    node.sh("systemctl start etcd-events")
    assert "etcd-events.service" in refusal("SecondEtcd") and refusal("SecondEtcd", "--unit", "etcd")
    node.boot("adopt", "--dry-run", "--unit", "etcd", "--ignore-preflight-errors=SecondEtcd").expect(0, "would stop")
    node.sh("systemctl stop etcd-events etcd")
    assert "is not running" in refusal("MemberDown")

    plain = f"{ETCD} --data-dir /var/lib/etcd --election-timeout 100 --heartbeat-interval 10"
    secure = "--listen-client-urls https://127.0.0.1:2379 --advertise-client-urls https://127.0.0.1:2379"
    run(f"{plain} --auto-tls {secure}")
    assert "auto-TLS" in refusal("NotAdoptable")
    run(plain, "Environment=ETCD_FORCE_NEW_CLUSTER=true")
    assert "force-new-cluster" in refusal("NotAdoptable")
    run(f"{plain} --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://0.0.0.0:2379")
    assert "wildcard" in refusal("U9")
    node.boot("adopt", "--dry-run", "--etcd-arg", "advertise-client-urls=http://10.77.0.1:2379")

    # These stand in for the real programs by the paths that those use, and by the control group of a container.
    for owner, folder in [("RKE2", "/var/lib/rancher/rke2/server/db/etcd"), ("k0s", "/var/lib/k0s/etcd")]:
        run(f"{plain} --data-dir {folder}")
        assert owner in refusal("NotAdoptable")
    run(f"{plain} --trusted-ca-file /system/secrets/etcd/ca.crt")
    assert "Talos" in refusal("NotAdoptable")
    node.write("/var/lib/rancher/k3s/server/db/etcd/config", "data-dir: /var/lib/etcd\n")
    node.sh(f"install {ETCD} /var/lib/k3s")
    run("/bin/bash -c \"exec -a 'k3s server' /var/lib/k3s --data-dir /var/lib/etcd\"")
    assert "k3s" in refusal("NotAdoptable")
    run(plain, "Slice=docker.slice")
    assert "Docker" in refusal("NotAdoptable")
    node.sh("systemctl stop etcd; systemd-run --unit=jobs bash -c " + f"'{plain}; true' 2>&1")
    eventually("etcd to listen", lambda: node.sh("ss -Hltn sport = 2379"))
    assert "no systemd service of its own" in refusal("NotAdoptable")
    node.sh(f"systemctl stop jobs; install {ETCD} /var/lib/etcd-3.5")
    run(plain.replace(str(ETCD), "/var/lib/etcd-3.5"))
    node.sh(f"install {ETCD} /var/lib/etcd-3.5")
    assert "/var/lib/etcd-3.5 is newer" in refusal("NewerFile", "--ignore-preflight-errors=NewerFile")

    # A package as it is installed, with no setting at all.
    run(plain)
    eventually("etcd to serve", lambda: node.status()["healthy"])
    assert node.changes("adopt", "--force") and node.status()["healthy"] and not node.changes("apply")


def test_an_adoption_waits_for_a_member_that_is_down_and_one_that_fails_is_taken_back(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    layout = Kubespray(net)
    first, second, _ = net.nodes
    second.sh("systemctl stop etcd")
    process = first.etcd_process()
    assert "etcd2" in first.fails("BreaksQuorum", "adopt")["message"] and first.etcd_process() == process
    second.sh("systemctl start etcd")
    layout.await_serving(second)
    with OldWriter(layout):
        first.boot("adopt", *fatal_flag(first), status=1).expect(1, "invalid key", "runs under etcd.service as before")
        layout.await_serving(first)
    assert not first.sh("find /etc/systemd/system -name '*etcdboot*'") and not first.has(JOURNAL)
    assert not layout.etcdctl(first, "get", "/etcdboot/config")


def test_with_authentication_on_a_member_is_adopted_only_if_its_timer_can_get_in(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    layout = ConfigFile(net, 1, QUICK)
    (node,) = net.nodes
    for words in ("user", "add", "root:s3:cret"), ("user", "grant-role", "root", "root"), ("auth", "enable"):
        layout.etcdctl(node, *words)
    assert "/etc/default/etcdboot" in node.fails("EtcdDenied", "adopt", "--force", "--user", "root:s3:cret")["fix"]
    node.write("/etc/default/etcdboot", "ETCDCTL_USER=root:s3:cret\n")
    layout.adopt(node)
    node.boot("config", "upload", "--etcd-arg", "max-wals=9")
    assert node.changes("apply", "--force") and node.status()["healthy"]
    node.boot("maintain")
    # The node's password is not for a cluster that is named.
    node.fails("EtcdDenied", "keys", "usage", "--endpoints", f"http://{node.ip}:2379", status=1)


def steps_to_kill_at():
    return (step for step in itertools.count(1) if step % SHARES + 1 in chosen_shares())


@pytest.mark.parametrize("words", [["adopt"], ["adopt", "--undo"]], ids=" ".join)
def test_a_kill_and_a_power_cut_at_any_step_leave_one_unit_set_to_start(hosts, words):
    net = hosts(1, **ONLY_SYSTEMD)
    layout = Kubespray(net, 1, QUICK)
    (node,) = net.nodes
    layout.etcdctl(node, "put", "key", "kept")
    undoes = "--undo" in words
    for step in steps_to_kill_at():
        for cuts_power in False, True:
            node.boot(*(["adopt"] if undoes else ["adopt", "--undo"]), "--force")
            killed = node.boot_killed(step, *words, "--force")
            if killed.status not in KILLED:
                assert step > 15 and killed.status == 0, killed.err
                return
            if cuts_power:
                power_cycle(node)
                layout.await_serving(node)
                assert units_that_start(node) == [SERVICE if node.has(UNIT) else "etcd.service"]
            node.boot(*words, "--force")
            assert layout.etcdctl(node, "get", "key", "--print-value-only") == "kept\n"
            assert [node.has(path) for path in (UNIT, GUARD, JOURNAL)] == [not undoes, not undoes, False]
            assert node.sh("systemctl is-active etcd", status=None) == ("active\n" if undoes else "inactive\n")
