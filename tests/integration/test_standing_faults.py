"""What `status` must not call healthy, and what no command may print."""
import time

import pytest
from support import configs
from support.hosts import PKI
from support.programs import ETCDBOOT, run

pytestmark = pytest.mark.needs("root", "etcd", "faketime")


def test_a_revoked_certificate_is_a_fault_with_a_gauge_until_the_member_refuses_it(sandbox, tmp_path):
    sandbox.found()

    def state_of(name):
        sandbox.boot("maintain", "--metrics-file", tmp_path / "m.prom")
        (line,) = [each for each in sandbox.boot("certs", "list").out.splitlines() if each.startswith(name)]
        return line.partition("revoked")[2], 'finding{id="StillAccepted"} 1' in (tmp_path / "m.prom").read_text()

    def revoke(name):
        sandbox.boot("certs", "issue", name, "--dir", name)
        sandbox.boot("certs", "revoke", name, "--force")

    revoke("early")
    assert state_of("early") == (", still accepted by cp1", True)
    for command in "status", "doctor":
        sandbox.boot(command, "-o", "json", status=1).error("StillAccepted")

    # As `apply` would, where a kubelet runs.
    manifest = sandbox.path("/etc/kubernetes/manifests/etcd.yaml")
    flags = "".join(f"    - --{side}-crl-file={PKI}/revoked.crl\n" for side in ("client", "peer"))
    manifest.write_text(manifest.read_text().replace("    - etcd\n", "    - etcd\n" + flags, 1))
    sandbox.restart_etcd()
    sandbox.path("/var/lib/etcdboot/restart-due.json").unlink()
    assert state_of("early") == ("", False)
    revoke("late")
    assert (state_of("early")[0], state_of("late")) == ("", (", still accepted by cp1", True))


def test_a_failed_task_stays_failed_and_is_tried_ever_more_slowly(sandbox, tmp_path):
    sandbox.found()
    sandbox.path("/srv").mkdir(exist_ok=True)
    sandbox.path("/srv/file").write_text("")
    sandbox.upload_backup({"to": "/srv/file/b"})

    def tries(seconds, *more, status=1):
        words = ["maintain", "--metrics-file", tmp_path / "m.prom", *more]
        # This clock stands still.
        date = time.strftime("%F %T", time.localtime(began + seconds))
        frozen = ["env", "DONT_FAKE_MONOTONIC=1", "faketime", "-f", date]
        said = sandbox.run(*frozen, ETCDBOOT, *words, status=status).err
        assert f'task_failed{{task="backup"}} {status}' in (tmp_path / "m.prom").read_text()
        return "the next try is at" not in said

    began = time.time()
    assert [seconds for seconds in range(0, 80, 5) if tries(seconds)] == [0, 5, 15, 35, 75]
    sandbox.path("/srv/file").unlink()
    assert not tries(80) and any("backup" in each for each in sandbox.boot("status", "-o", "json").json()["warnings"])
    assert tries(80, "--force", status=0)


def test_data_that_lies_aside_is_reported(sandbox):
    sandbox.found()
    aside = sandbox.path("/var/lib/etcd/member.aside-1")
    aside.mkdir()
    (aside / "db").write_bytes(bytes(2 * 10**6))
    sandbox.boot("status").expect(0, "/var/lib/etcd/member.aside-1 holds 2.0 MB")


def test_the_stored_config_is_shown_without_its_secrets(sandbox, tmp_path):
    sandbox.found()
    variables = {"DB_PASSWORD": "made-up-1", "HTTPS_PROXY": "http://user:made-up-2@proxy", "GOGC": "77"}
    config = sandbox.config({"initial-cluster-token": "made-up-3"}, extraEnvs=configs.pairs(variables))
    for words in ["upload", "--config", config, "--dry-run"], ["upload", "--config", config, "-o", "json"], ["view"]:
        shown = sandbox.boot("config", *words)
        assert "made-up" not in shown.out + shown.err and "77" in shown.out
    (tmp_path / "seen.yaml").write_text(shown.out)
    sandbox.boot("config", "upload", "--config", tmp_path / "seen.yaml", status=3).expect(3, "--show-secrets")
    assert "made-up-1" in sandbox.boot("config", "view", "--show-secrets").out


@pytest.mark.parametrize(
    "words",
    [
        "status --usr root:made-up",
        "status --passwd=made-up",
        "status --password=made-up",
        "status --user root made-up",
        "status --endpoints https://root:made-up@host/path",
        "apply initial-cluster-token=made-up",
        "apply DB_PASSWORD=made-up",
    ],
)
def test_a_usage_error_shows_no_secret(words):
    assert "made-up" not in run(ETCDBOOT, *words.split(), status=3).err
