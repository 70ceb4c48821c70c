"""A member's unit, where no systemd runs it: on a workstation, and under --rootfs."""
import os

import jsonschema
import pytest
from support import configs
from support.programs import ETCDBOOT, etcd_folder, run
from support.units import SERVICE, UNIT


def config(**local):
    return configs.dump(configs.founder(), configs.cluster(local={"systemd": {"binary": "/opt/none/etcd"}, **local}))


def test_a_dry_run_prints_the_unit_without_the_binary(tmp_path):
    words = [ETCDBOOT, "init", "--dry-run", "--rootfs", tmp_path, "--config", "-"]
    unknown = run(*words, stdin=config()).expect(0, "set etcd.local.version")
    assert 'ExecStart="/opt/none/etcd"' in unknown.out and unknown.would("write", UNIT) and not unknown.would("once")
    report = run(*words, "-o", "json", stdin=config(version="3.6.5")).json()
    assert report["file"] == UNIT and "--feature-gates=InitialCorruptCheck=true" in report["text"]
    assert not list(tmp_path.iterdir())


def test_under_rootfs_the_unit_is_enabled_and_reset_removes_it(tmp_path):
    text = config(version="3.5.16", extraEnvs=configs.pairs({"GOGC": "90"}))
    run(ETCDBOOT, "init", "phase", "etcd", "local", "--rootfs", tmp_path, "--config", "-", stdin=text)
    folder = tmp_path / "etc/systemd/system"
    assert os.readlink(folder / "multi-user.target.wants" / SERVICE) == UNIT
    assert [path.read_text() for path in folder.glob("*.env")] == ['GOGC="90"\n']
    run(ETCDBOOT, "reset", "--local", "--force", "--rootfs", tmp_path)
    assert not list(folder.rglob("*etcdboot*"))
    assert [path for path in tmp_path.rglob(SERVICE) if 'GOGC="90"' in path.read_text()]


@pytest.mark.needs("root", "etcd")
def test_flags_are_judged_by_the_version_of_the_binary(sandbox):
    def validate(series, status):
        local = {"systemd": {"binary": str(etcd_folder(series) / "etcd")}, "version": "3.6.5"}
        (sandbox.folder / "c.yaml").write_text(configs.dump(configs.cluster({"log-package-levels": "a=INFO"}, local)))
        return sandbox.boot("config", "validate", "--config", "c.yaml", status=status)

    validate("3.4", 0)
    validate("3.5", 3).expect(3, "log-package-levels")


@pytest.mark.parametrize("section", [False, True, None, {}, "x", {"binary": "/e", "user": "u"}, {"path": "/e"}])
def test_the_schema_agrees_with_etcdboot(section):
    document = configs.cluster(local={"systemd": section})
    validator = jsonschema.Draft7Validator(run(ETCDBOOT, "config", "print", "schema").json())
    text = configs.dump(configs.founder(), document)
    result = run(ETCDBOOT, "config", "validate", "--config", "-", stdin=text, status=None)
    assert validator.is_valid(document) == (result.status == 0)
