"""States in which the obvious advice would not work, or would do harm; and doctor's hints."""
import signal

import pytest
from support import configs
from support.advice import findings, is_sound, mend, worst
from support.clusters import found, grow, join, join_words, save_snapshot
from support.hosts import PKI, Job, eventually
from support.programs import ETCDBOOT, etcd_folder
from support.s3 import make_identity
from support.units import ONLY_SYSTEMD, SERVICE, unit_cluster


def hints(node):
    return {each["id"]: each for each in node.boot("doctor", "-o", "json").json()["hints"]}


def fill(node, megabytes):
    put = f"head -c 1M /dev/urandom | {etcd_folder()}/etcdctl put large$n"
    node.sh(f'eval "$(etcdboot env)"; for n in $(seq {megabytes}); do {put} || break; done')


@pytest.mark.needs("age")
def test_hints_tell_what_a_working_cluster_lacks(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    first, second = net.nodes
    told = first.boot("init", "--config", net.config(configs.founder(first.name, first.ip), unit_cluster())).out
    assert list(hints(first)) == ["NoBackups"]
    assert "checking the stored config" in first.boot("doctor", "-v").err

    # As `init` has said.
    lines = [line.strip() for line in told.partition("To connect")[2].splitlines() if line.startswith("  ")]
    first.write("/var/lib/backup.yaml", "\n".join(lines[2:4]).replace("/var/backups", "/var/lib/backups"))
    assert "node1" in first.sh(f"cd /var/lib; PATH=$PATH:{etcd_folder()}; " + "; ".join([*lines[:2], lines[4]]))
    first.boot("snapshot", "save")
    assert list(hints(first)) == ["NoRecipients"]
    backup = {"recipients": [make_identity(net.path("identity"))]}
    first.boot("config", "upload", "--config", net.config(configs.cluster(local={"backup": backup})))
    assert not hints(first)

    join(first, second, "--etcd-arg", "listen-client-urls=https://{node.ip}:2379,http://{node.ip}:2378")
    second.boot("timer", "disable")
    assert set(hints(second)) == {"EvenVoters", "NoTimer", "NoCompaction", "PlainHTTP"}
    second.sh(hints(second)["NoTimer"]["command"])
    assert set(hints(second)) == {"EvenVoters", "PlainHTTP"}
    second.boot("reset", "--force")
    assert "`etcdboot certs revoke node2`" in hints(first)["FormerMembers"]["fix"]
    first.boot("certs", "revoke", "node2", "--force")
    first.boot("apply", "--force", "--etcd-arg", "auto-compaction-retention=0")
    assert list(hints(first)) == ["NoCompaction"]


@pytest.mark.needs("strace")
def test_a_learner_that_is_promoted_while_doctor_looks_is_left_alone(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 1, unit_cluster())
    words = join_words(first, second)
    second.cut_short("stage promoting", *words)
    # Doctor stops itself at its first call to systemctl, which comes after its survey.
    stop = ["strace", "-o", "/dev/null", "-e", "trace=wait4,waitid", "-e", "inject=wait4,waitid:signal=STOP:when=1"]
    doctor = Job(first, [*stop, ETCDBOOT, "doctor"])
    process = eventually("doctor to stop", lambda: first.sh("pgrep -r t,T -x etcdboot", None).strip())
    second.boot(*words)
    first.sh(f"kill -CONT {process}")
    assert "StaleLearner" not in doctor.finish().expect(0, "looking again").out


def test_live_data_above_the_quota_gets_a_larger_one_node_by_node(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    nodes = grow(net, 3, unit_cluster())
    fill(nodes[0], 4)
    for node in nodes:
        node.boot(
            "apply", "--local", "--force", "--etcd-arg=quota-backend-bytes=3000000", "--ignore-preflight-errors=Quota"
        )
    assert "OK" not in nodes[0].etcdctl("put", "key", "value", status=None)
    for node in nodes:
        mend(node, "Alarm", "NOSPACE")
    assert "OK" in nodes[0].etcdctl("put", "key", "value")


def test_a_restore_above_the_quota_gets_a_larger_one(hosts):
    (node,) = grow(hosts(1, **ONLY_SYSTEMD), 1, unit_cluster())
    fill(node, 4)
    node.boot("snapshot", "restore", save_snapshot(node), "--force", "--etcd-arg", "quota-backend-bytes=3000000")
    mend(node, "Alarm", "NOSPACE")
    assert "OK" in node.etcdctl("put", "key", "value")


@pytest.mark.needs("faketime")
def test_a_crash_a_lost_address_and_a_clock_that_is_right_again(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster())
    # Go prints every thread's stack after the line that names the cause.
    node.sh(f"mkdir /run/systemd/system/{SERVICE}.d")
    node.write(f"/run/systemd/system/{SERVICE}.d/once.conf", "[Service]\nRestartPreventExitStatus=2\n")
    node.sh(f"systemctl daemon-reload; kill -{signal.SIGABRT.value} {node.etcd_process()}")
    mend(node, "MemberDown", "it last said: SIGABRT: abort")

    node.run("faketime", "-f", "+2d", ETCDBOOT, "certs", "renew", "--ignore-preflight-errors=RenewalRefused")
    assert {each.get("command") for each in findings(node)} <= {None, "etcdboot certs renew"}
    mend(node, "Clock")
    assert is_sound(node)

    node.sh(f"ip addr del {node.ip}/24 dev eth0; ip addr add 10.77.0.9/24 dev eth0; systemctl restart {SERVICE}")
    worst(node, "MissingAddress", node.ip)
    assert [each["id"] for each in findings(node) if "command" in each or "Port" in each["id"]] == ["MissingAddress"]
    mend(node, "MissingAddress")
    assert is_sound(node) and "10.77.0.9" in node.boot("member", "list").out


def test_from_another_host(hosts):
    first, bastion = grow(hosts(2, **ONLY_SYSTEMD), 1, unit_cluster())
    folder = first.net.folder / "pki"
    first.sh(f"install -D -o nobody -t {folder}/etcd {PKI}/ca.crt {PKI}/healthcheck-client.*")
    first.run("chmod", "755", folder.parent, folder.parent.parent)
    remote = ["--endpoints", first.ip, "--cert-dir", folder]
    first.etcdctl("member", "add", "stale", "--learner", "--peer-urls=https://10.77.0.254:2390")
    bastion.sh("echo y | " + bastion.boot("doctor", *remote, "-o", "json", status=1).json()["findings"][0]["command"])
    # Root has left its id for the lock there.
    bastion.sh(f"install -m 755 {ETCDBOOT} /tmp/etcdboot")
    for command in "status", "doctor":
        bastion.run("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "/tmp/etcdboot", command, *remote)

    for words in (["user", "add", "root:pw"], ["user", "grant-role", "root", "root"], ["auth", "enable"]):
        first.etcdctl(*words)
    assert "1 of 1 voter up; this node may not read from 1" in first.boot("status", status=1).out
    bastion.firewall(f"output ip daddr {first.ip} drop")
    bastion.boot("doctor", *remote, status=1).expect(1, "waiting for the check of the cluster")
