"""The timer that comes with a member, and what it keeps safe with no further command."""
import signal
import time

from support import configs
from support.clusters import cluster_document, found, grow, join
from support.hosts import JOURNAL, MANIFEST, PKI, Job, eventually
from support.programs import ETCDBOOT, etcd_folder
from support.units import ONLY_SYSTEMD, WITH_PASSES, unit_cluster

SERVICE = "/etc/systemd/system/etcdboot-maintain.service"
TIMER = "etcdboot-maintain.timer"
STAY_LOCK = "/run/etcdboot-stay.lock"


def has_timer(node):
    return node.run("/bin/systemctl", "is-active", TIMER, status=None).status == 0


def rewrite(node, megabytes):
    """Writes over four keys as fast as it can. It tries a refused write again, and gives up after four minutes."""
    put = f"head -c 1000000 /dev/urandom | {etcd_folder()}/etcdctl put key$((n % 4)) &>/dev/null"
    again = f"SECONDS=0; until {put}; do ((SECONDS < 240)) || exit 1; sleep 0.5; done"
    return Job(node, ["bash", "-c", f'eval "$(etcdboot env)"; for ((n = 0; n < {megabytes}; n++)); do {again}; done'])


def test_three_nodes_outlive_their_certificates_and_write_ten_times_their_quota(hosts):
    quota, life = 48, 300
    document = unit_cluster({"quota-backend-bytes": str(quota * 10**6)})
    nodes = grow(hosts(3, **WITH_PASSES), 3, {**document, "certificateValidityPeriod": f"{life}s"})
    first = nodes[0]
    ends = time.monotonic() + life
    processes = [node.etcd_process() for node in nodes]

    rewrite(first, 10 * quota).finish()
    time.sleep(max(ends - time.monotonic(), 0))

    for node in nodes:
        node.boot("certs", "check-expiration")
        node.await_healthy()
        node.etcdctl("put", "last", node.name)
        assert "--apply" not in node.read(SERVICE)
    assert [node.etcd_process() for node in nodes] == processes and not nodes[1].has(f"{PKI}/ca.key")


def test_passes_follow_a_heavy_writer_until_it_ends_or_the_timer_is_off(hosts):
    (node,) = hosts(1, **WITH_PASSES).nodes
    found(node, unit_cluster({"quota-backend-bytes": "30000000"}))
    node.boot("timer", "enable", "--every", "1s")

    def is_staying():
        return STAY_LOCK in node.sh("for each in /proc/[0-9]*/fd/*; do readlink $each || true; done")

    writer = rewrite(node, 10**6)
    eventually("a pass to stay", is_staying)
    # Neither a person nor cron is kept waiting by it.
    assert "still at work" not in node.boot("maintain", "--stay").err
    node.boot("timer", "disable")
    eventually("the passes to end", lambda: not is_staying())
    writer.signal(signal.SIGTERM)
    writer.finish(None)

    node.boot("defrag", "--compact", "--force")
    node.boot("maintain")
    rewrite(node, 10).finish()
    passes = node.start("maintain", "--stay")
    eventually("the pass to stay", is_staying)
    rewrite(node, 150).finish()
    passes.finish()
    node.await_healthy()


def test_the_timer_keeps_its_options_and_the_users_choice(hosts):
    first, second = hosts(2, **WITH_PASSES).nodes
    config = found(first, unit_cluster())
    assert has_timer(first) and str(ETCDBOOT) in first.read(SERVICE) and "--apply" not in first.read(SERVICE)
    assert not first.changes("init", "--config", config)

    first.boot("timer", "enable", "--apply", "--metrics-file", "/var/lib/m.prom")
    kept = first.boot("timer", "enable", "--every", "1s", "-o", "json").json()
    assert (kept["apply"], kept["metricsFile"]) == (True, "/var/lib/m.prom")
    assert not first.changes("up", "--config", config) and "--apply" in first.read(SERVICE)
    first.boot("timer", "enable", "--no-apply")
    assert "--apply" not in first.read(SERVICE) and "m.prom" in first.read(SERVICE)

    join(first, second, "--skip-phases", "timer")
    second.boot("reset", "--force")
    join(first, second)
    assert not has_timer(second)
    second.boot("timer", "enable", "--apply", "--every", "1s")
    second.boot("reset", "--force")
    time.sleep(3)
    assert not has_timer(second) and "etcdboot" not in second.run("/bin/systemctl", "--failed").out
    assert second.boot("maintain").err == ""
    join(first, second)
    assert has_timer(second) and "--apply" in second.read(SERVICE)

    first.boot("timer", "disable")
    first.boot("up", "--config", config)
    assert not has_timer(first)


def test_a_pass_reads_its_variables_itself_and_logs_none(hosts):
    (node,) = hosts(1, **WITH_PASSES).nodes
    process = "sh -c 'echo $GREETING >/var/lib/seen; exit 1'"
    node.write("/var/lib/aws", f"[default]\ncredential_process = {process}\n")
    lines = ["export AWS_CONFIG_FILE=/var/lib/aws", "export GREETING='made-up secret'", "made-up junk"]
    node.write("/etc/default/etcdboot", "\r\n".join(lines))
    found(node, unit_cluster())
    backup = {"to": "s3://bucket/etcd", "endpoint": "http://127.0.0.1:9"}
    node.boot("config", "upload", "--config", node.net.config(configs.cluster(local={"backup": backup})))
    node.boot("timer", "enable", "--every", "1s")
    eventually("the timer's pass", lambda: node.has("/var/lib/seen"))
    node.boot("timer", "disable")
    journal = node.sh("journalctl --sync; journalctl -o cat")
    assert "/etc/default/etcdboot:3" in journal and "made-up" not in journal

    node.sh("rm /var/lib/seen")
    node.run("env", "AWS_ACCESS_KEY_ID=other", "AWS_SECRET_ACCESS_KEY=x", ETCDBOOT, "maintain", "--force", status=1)
    assert node.read("/var/lib/seen") == "made-up secret\n"


def test_a_command_waits_for_a_pass_here_and_on_another_node(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 2, unit_cluster())
    hold = "import fcntl, sys, time\nfiles = [open(each, 'w') for each in sys.argv[1:]]\n"
    hold += "for each in files: fcntl.flock(each, fcntl.LOCK_EX)\nprint('held', file=sys.stderr)\ntime.sleep(600)"
    for locks, is_pass in (["lock", "upkeep.lock"], True), (["lock"], False):
        holder = Job(first, ["python3", "-c", hold, *(f"/var/lib/etcdboot/{each}" for each in locks)])
        holder.await_saying("held")
        command = first.start("certs", "renew")
        command.await_saying("waiting for the timer's pass" if is_pass else "another etcdboot command")
        holder.signal(signal.SIGTERM)
        holder.finish(None)
        command.finish(0 if is_pass else 2)

    lease = first.etcdctl("lease", "grant", "9000").split()[1]
    first.etcdctl("put", "/etcdboot/lock", '{"format":1,"node":"n","work":"a defrag","pass":true}', "--lease", lease)
    brief = second.net.config({**configs.joiner(), "timeouts": {"etcdAPICall": "1s"}})
    second.fails("LockTimeout", "apply", "--restart", "--force", "--config", brief)
    command = second.start("defrag")
    command.await_saying("which a defrag holds")
    first.etcdctl("lease", "revoke", lease)
    command.finish()


def test_without_systemd_init_names_the_line_for_cron_whose_pass_starts_a_member_left_down(hosts):
    (node,) = hosts(1).nodes
    config = node.net.config(configs.founder(node.name, node.ip), cluster_document())
    line = (
        node.boot("init", "--config", config).err.partition("/etc/cron.d/etcdboot: * * * * * root ")[2].splitlines()[0]
    )
    assert line == f"{ETCDBOOT} maintain --stay"
    node.etcdctl("put", "key", "value")

    node.cut_short(f"removed {MANIFEST}", "apply", "--force", "--etcd-arg", "max-wals=7")
    eventually("etcd to stop", lambda: not node.etcd_process())
    node.run("env", "-i", "PATH=/usr/bin:/bin", "sh", "-c", line)
    assert node.value("key") == "value" and not node.has(JOURNAL)
