"""One JSON convention: `changed`, and errors with ids."""
import pytest
import yaml
from support import configs
from support.isolation import isolated
from support.programs import ETCDBOOT, run

NODE = ["--node-name=cp1", "--advertise-address=192.0.2.1"]
TOO_SLOW = configs.dump(configs.cluster({"heartbeat-interval": "900"}))


@pytest.fixture
def etcdboot(tmp_path):
    return lambda *words, **options: run(ETCDBOOT, *words, "--rootfs", tmp_path, "-o", "json", **options)


@pytest.mark.parametrize(
    "words, status",
    [
        (["no-such-command"], 3),
        (["member"], 3),
        (["member", "remove"], 3),
        (["init", "--no-such-flag"], 3),
        (["init", "--timeout=soon"], 3),
        (["init", "--config", "/no/such.yaml"], 3),
        (["join", "--control-plane"], 3),
        (["status"], 2),
        (["apply"], 2),
        (["recover"], 2),
        (["snapshot", "status", "/no/such.db"], 1),
    ],
)
def test_each_failure_is_on_stdout_with_an_id_and_on_stderr_as_text(etcdboot, words, status):
    result = etcdboot(*words, status=status)
    errors = result.json()["errors"]
    assert errors and "error: " in result.err
    for error in errors:
        assert error.keys() >= {"id", "message", "fix"} and error["id"].isidentifier()
        assert error["message"] and all(isinstance(error[key], str) for key in ("message", "fix"))


def test_an_error_keeps_a_token_hidden(etcdboot):
    token = "abcdef.0123456789abcdef"
    result = etcdboot("join", "--control-plane", token, token, status=3)
    assert "abcdef.(hidden)" in result.json()["errors"][0]["message"] and token not in result.out


def test_a_rules_id_is_its_number(etcdboot):
    error = etcdboot("init", "--dry-run", "--config", "-", *NODE, stdin=TOO_SLOW, status=3).error("V1")
    assert "election-timeout" in error["message"] and error["fix"]


def test_validate_keeps_its_report_beside_the_errors(etcdboot):
    result = etcdboot("config", "validate", "--config", "-", *NODE, stdin=TOO_SLOW, status=3)
    assert result.error("V1") and result.json()["valid"] is False and len(result.json()["problems"]) == 1


@pytest.mark.needs("root")
def test_a_checks_id_is_its_name():
    result = run(*isolated("192.0.2.1/24"), ETCDBOOT, "init", *NODE, "-o", "json", status=2)
    assert result.expect(2, "error: [Service-Kubelet]").error("Service-Kubelet")["fix"]


@pytest.mark.parametrize("phase", [["certs", "etcd-ca"], ["etcd", "local"]])
def test_changed_is_foretold_by_a_dry_run_and_false_the_second_time(etcdboot, phase):
    reports = [etcdboot("init", "phase", *phase, *NODE, *more).json() for _ in range(2) for more in (["--dry-run"], [])]
    assert [report["changed"] for report in reports] == [True, True, False, False]
    assert [report.get("dryRun", False) for report in reports] == [True, False, True, False]


def test_the_pod_of_a_dry_run_gains_three_keys_in_json_alone(etcdboot, tmp_path):
    words = ["init", "--dry-run", *NODE]
    pods = [yaml.safe_load(run(ETCDBOOT, *words, "--rootfs", tmp_path, *form).out) for form in ([], ["-o", "yaml"])]
    assert pods[0] == pods[1] and not {"changed", "dryRun", "steps"} & pods[0].keys()
    report = etcdboot(*words).json()
    assert "write /etc/kubernetes/manifests/etcd.yaml" in report.pop("steps")
    assert report == {**pods[0], "changed": True, "dryRun": True}
