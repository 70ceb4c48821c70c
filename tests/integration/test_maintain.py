"""One member's passes of `maintain`, its metrics, and the alert rules for those."""
import fcntl
import json
import re

import pytest
import yaml
from support import s3, stores
from support.authorities import end_of
from support.hosts import PKI, at_once
from support.programs import ETCDBOOT, ROOT, TOOLS, run

PROMTOOL = TOOLS / "prometheus/promtool"
RULES = ROOT / "docs/alerts.yaml"
pytestmark = pytest.mark.needs("root", "etcd", "faketime", PROMTOOL)


def revision(host):
    return json.loads(host.ask("get", "none", "-w", "json").out)["header"]["revision"]


def samples(file):
    return dict(line.rsplit(" ", 1) for line in file.read_text().splitlines() if not line.startswith("#"))


def test_a_pass_with_nothing_due_says_and_writes_nothing(sandbox):
    sandbox.found()
    sandbox.upload_backup({"to": "/srv/b"})
    assert sandbox.boot("maintain", "--dry-run").would("save a snapshot") and not sandbox.path("/srv/b").exists()
    at_once(*[lambda: sandbox.boot("maintain")] * 3)
    assert len(stores.snapshots_in(sandbox.path("/srv/b"))) == 1

    def files():
        return sandbox.run("find", "/var/lib/etcdboot", "/srv/b", "-printf", "%p %C@\\n").out

    before = revision(sandbox), files()
    # As under cron.
    idle = sandbox.run("env", "-i", "PATH=/usr/bin:/bin", ETCDBOOT, "maintain")
    assert idle.out + idle.err == "" and (revision(sandbox), files()) == before
    assert not sandbox.boot("maintain", "-o", "json").json()["changed"]
    assert "The newest backup is" in sandbox.boot("status").out


def test_a_pass_neither_waits_for_another_command_nor_keeps_one_out(sandbox):
    sandbox.found()
    sandbox.upload_backup({"to": "/srv/b"})
    sandbox.boot("certs", "renew")
    with open(sandbox.path("/var/lib/etcdboot/lock")) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert sandbox.boot("maintain", "--apply", "-o", "json").json()["done"] == ["backup"]
    with open(sandbox.path("/var/lib/etcdboot/upkeep.lock")) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        sandbox.boot("maintain", "--timeout", "1s").expect(0, "still at work")
        sandbox.boot("certs", "renew")


def test_certificates_are_renewed_in_their_last_third_also_when_the_backup_fails(sandbox, tmp_path):
    # The CA must have begun by the time that the certificates are made.
    sandbox.run("faketime", "-f", "-400d", ETCDBOOT, "init", "phase", "certs", "etcd-ca", "--config", sandbox.config())
    sandbox.found()
    sandbox.upload_backup({"to": "/proc/none"})
    roles = ("server", "peer", "healthcheck-client")

    def renew_as_of(offset, name):
        sandbox.run("faketime", "-f", offset, *sandbox.etcdboot(), "certs", "renew", name)

    assert sandbox.boot("certs", "renew", "--within", "30d").out == "No certificate is due.\n"
    renew_as_of("-240d", "etcd-server")
    renew_as_of("-250d", "etcd-peer")
    renew_as_of("-350d", "etcd-healthcheck-client")

    before = [sandbox.get(role) for role in roles]
    assert sandbox.boot("certs", "renew", "--within", "30d", "-o", "json").json()["changed"]
    assert [old == sandbox.get(role) for role, old in zip(roles, before)] == [True, True, False]

    key = sandbox.path(f"{PKI}/ca.key")
    key.rename(key.with_suffix(".away"))
    sandbox.boot("maintain", status=1).expect(1, "no member reports their CA's key: etcd-peer;")
    key.with_suffix(".away").rename(key)
    failed = sandbox.boot("maintain", "--metrics-file", tmp_path / "m.prom", "-o", "json", status=1).json()
    assert failed["done"] == ["certificates"] and failed["errors"]
    assert [old == sandbox.get(role) for role, old in zip(roles, before)] == [True, False, False]
    ends = samples(tmp_path / "m.prom")['etcdboot_certificate_end_timestamp_seconds{name="etcd-peer"}']
    assert run("date", "+%s", "-d", end_of(sandbox.get("peer")).rpartition("=")[2]).out.strip() == ends


def test_a_config_that_is_forged_deleted_or_put_back_is_not_acted_on(sandbox):
    sandbox.found()
    sandbox.upload_backup({"to": "/srv/b", "keep": 1})
    older = json.loads(sandbox.ask("get", "/etcdboot/config", "--print-value-only").out)
    sandbox.upload_backup({"to": "/srv/b", "keep": 5})
    newer = json.loads(sandbox.ask("get", "/etcdboot/config", "--print-value-only").out)
    sandbox.boot("maintain")
    (saved,) = stores.snapshots_in(sandbox.path("/srv/b"))
    kept = saved.rename(saved.with_name(s3.dated(saved.name, "20200101T000000Z")))

    def error_with(value):
        sandbox.ask(*(["put", "/etcdboot/config", json.dumps(value)] if value else ["del", "/etcdboot/config"]))
        return sandbox.boot("maintain", "--apply", "-o", "json", status=1).json()["errors"][0]

    for value in ({**newer, "founding": "other"}, None, older, {**older, "order": 10**9}):
        assert error_with(value)["id"] == "ConfigReplayed"
    assert "no valid signature" in error_with({**older, "config": older["config"] + "\n"})["message"]
    assert stores.snapshots_in(sandbox.path("/srv/b")) == [kept]
    sandbox.upload_backup({"to": "/srv/b"})
    assert sandbox.boot("maintain", "-o", "json").json()["done"] == ["backup"]


def test_the_metrics_are_valid_and_cover_a_cluster_that_is_down(sandbox, tmp_path):
    sandbox.found()
    sandbox.upload_backup({"to": "/srv/b", "every": "1d"})
    file = tmp_path / "etcdboot.prom"
    sandbox.boot("maintain", "--metrics-file", file)
    good = samples(file)
    assert good["etcdboot_backup_period_seconds"] == "86400" and int(good["etcdboot_backup_timestamp_seconds"]) > 0
    assert good['etcdboot_config_state{state="behind"}'] == "1" and file.stat().st_mode & 0o777 == 0o644

    sandbox.stop_etcd()
    sandbox.boot("maintain", "--metrics-file", file, status=1)
    down = samples(file)
    assert down['etcdboot_task_failed{task="cluster"}'] == down['etcdboot_config_state{state="unknown"}'] == "1"
    assert down["etcdboot_backup_timestamp_seconds"] == good["etcdboot_backup_timestamp_seconds"]
    run(PROMTOOL, "check", "metrics", stdin=file.read_text())
    assert (good["etcdboot_member_up"], down["etcdboot_member_up"], down["etcdboot_quorum"]) == ("1", "0", "0")
    written = {name.partition("{")[0] for name in {**good, **down}}
    assert set(re.findall(r"etcdboot_\w+", RULES.read_text())) <= written
    assert set(re.findall(r"etcdboot_\w+", (ROOT / "docs/monitoring.md").read_text())) == written


def test_each_alert_fires_when_it_should_and_not_before(tmp_path):
    hour, day = 3600, 86400
    cases = [
        ("NotRunning", {"last_run_timestamp_seconds": 0}, 0.9 * hour, 1.1 * hour),
        ("TaskFailing", {"task_failed": 1}, 600, 1200),
        ("BackupOld", {"backup_timestamp_seconds": 0, "backup_period_seconds": hour}, 2 * hour, 2.5 * hour),
        ("BackupBehind", {"backup_behind_seconds": 1}, 240, 420),
        ("CertificateEnding", {"certificate_end_timestamp_seconds": 30 * day + hour}, 0.9 * hour, 1.1 * hour),
        ("RolloutFailed", {'config_state{state="failed"}': 1}, 120, 600),
        ("ConfigDrift", {'config_state{state="edited"}': 1}, 1.9 * hour, 2.1 * hour),
        ("FindingStands", {'finding{id="StillAccepted"}': 1}, 1500, 2100),
        ("NoQuorum", {"quorum": 0}, 60, 240),
        ("Alarm", {'alarm{name="NOSPACE"}': 1}, 60, 240),
        ("MemberDown", {"member_up": 0}, 120, 300),
        ("VoterDown", {"voters_down": 1}, 240, 420),
        ("QuotaFilling", {"database_bytes": 81, "quota_bytes": 100}, 600, 1200),
    ]
    assert {"Etcdboot" + case[0] for case in cases} == set(re.findall(r"alert: (Etcdboot\w+)", RULES.read_text()))

    def firing(name, seconds, count):
        query = f'count(ALERTS{{alertname="Etcdboot{name}",alertstate="firing"}}) or vector(0)'
        return {"expr": query, "eval_time": f"{int(seconds)}s", "exp_samples": [{"labels": "{}", "value": count}]}

    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": f"etcdboot_{each}", "values": f"{value}+0x200"} for each, value in series.items()
            ],
            "promql_expr_test": [firing(name, quiet, 0), firing(name, loud, 1)],
        }
        for name, series, quiet, loud in cases
    ]
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    run(PROMTOOL, "check", "rules", RULES)
    run(PROMTOOL, "test", "rules", tmp_path / "test.yaml")


def test_the_timer_is_written_for_an_image_and_users_text_stays_text(tmp_path):
    def timer(*words):
        return run(ETCDBOOT, "timer", *words, "--rootfs", tmp_path, "-o", "json").json()["changed"]

    words = ["enable", "--apply", "--every", "5m", "--metrics-file", '/m/%h $HOME "a";\nb.prom']
    assert timer(*words, "--dry-run") and not list(tmp_path.iterdir())
    assert timer(*words) and not timer(*words)
    units = tmp_path / "etc/systemd/system"
    assert r'"--metrics-file=/m/%%h $$HOME \"a\";\x0ab.prom"' in (units / "etcdboot-maintain.service").read_text()
    assert "OnUnitInactiveSec=300s" in (units / "etcdboot-maintain.timer").read_text()
    assert timer("disable") and not timer("disable") and not list(units.rglob("etcdboot*"))
    run(ETCDBOOT, "timer", "enable", "--every", "1500ms", "--rootfs", tmp_path, status=None).expect(3, "a fraction")
