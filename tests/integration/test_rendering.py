"""The pod and the certificates, beside real etcd and real kubeadm."""
import re

import pytest
import yaml
from support import configs
from support.isolation import isolated
from support.programs import ETCDBOOT, KUBERNETES, ROOT, TESTDATA, TESTED_SERIES, etcd_folder, run

MANIFEST = "etc/kubernetes/manifests/etcd.yaml"
STEMS = ["etcd/ca", "etcd/server", "etcd/peer", "etcd/healthcheck-client", "apiserver-etcd-client"]
SETTINGS = {
    "defaults": {},
    "dataDir": {"dataDir": "/srv/etcd"},
    "image": {"imageRepository": "mirror.test:5000/k8s", "imageTag": "3.5.21-0"},
    "extraArgs": {"extraArgs": configs.pairs({"snapshot-count": "5000", "quota-backend-bytes": "8589934592"})},
    "extraEnvs": {"extraEnvs": configs.pairs({"TZ": "UTC", "GOGC": "50", "ETCD_MAX_WALS": "7", "FLAG": "true"})},
}
PATCHES = {
    "etcd0+strategic.yaml": "spec:\n  containers:\n  - name: etcd\n    resources: {limits: {memory: 2Gi}}\n"
    "    volumeMounts: [{name: extra, mountPath: /extra}]\n    startupProbe: null\n"
    "  volumes: [{name: extra, hostPath: {path: /srv/extra}}]\n",
    "etcd1+merge.json": '{"metadata": {"labels": {"team": "storage"}}}',
    "etcd2+json.yaml": "- {op: replace, path: /spec/containers/0/livenessProbe/periodSeconds, value: 30}",
    "kube-apiserver.yaml": "metadata: {name: other}",
}


def pods_of_both(tmp_path, address, *documents):
    config = tmp_path / "config.yaml"
    config.write_text(configs.dump(*documents))
    script = f'"$1" init phase etcd local --config {config} >&2; cat /{MANIFEST}'
    host = isolated(address + ("/64" if ":" in address else "/24"))
    ours, theirs = [
        yaml.safe_load(run(*host, "sh", "-ec", script, "sh", tool).out) for tool in (ETCDBOOT, KUBERNETES / "kubeadm")
    ]
    assert ours["spec"].pop("enableServiceLinks") is False
    return ours, theirs


@pytest.mark.needs("root", "etcd")
def test_every_config_case_holds():
    cases = sorted((TESTDATA / "cases").glob("*.yaml"))
    etcds = [f"--etcd={etcd_folder(series)}/etcd" for series in TESTED_SERIES]
    assert f"{len(cases)} of {len(cases)} cases hold" in run(ROOT / "tests/check-cases", *etcds, ETCDBOOT, *cases).out


@pytest.mark.needs("root", "kubeadm")
@pytest.mark.parametrize("address", ["192.0.2.1", "fd00:1::2"])
@pytest.mark.parametrize("version", ["v1.33.4", "v1.34.3"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_pod_equals_kubeadms(tmp_path, address, version, setting):
    ours, theirs = pods_of_both(
        tmp_path,
        address,
        configs.founder("cp1", address),
        configs.cluster(local=SETTINGS[setting], kubernetesVersion=version),
    )
    assert ours == theirs


@pytest.mark.needs("root", "kubeadm")
def test_patches_do_what_kubeadms_do(tmp_path):
    (tmp_path / "patches").mkdir()
    for name, content in PATCHES.items():
        (tmp_path / "patches" / name).write_text(content)
    ours, theirs = pods_of_both(
        tmp_path,
        "192.0.2.1",
        configs.founder(patches={"directory": f"{tmp_path}/patches"}),
        configs.cluster(kubernetesVersion="v1.34.3"),
    )
    assert ours == theirs and ours["metadata"]["labels"]["team"] == "storage"


@pytest.mark.needs("root", "kubeadm")
def test_certificates_say_what_kubeadms_say_and_each_tool_keeps_the_others(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(configs.dump(configs.founder(), configs.cluster(kubernetesVersion="v1.34.3")))
    script = f"""cd /etc/kubernetes; "$1" init phase certs all --config {config} >&2
        sha256sum pki/etcd/* pki/*etcd-client* >sums
        "$2" init phase certs all --config {config} >&2; sha256sum -c sums >&2
        for stem in {' '.join(STEMS)}; do
          stat -c '%n %a' pki/$stem.*; head -n 1 pki/$stem.key
          openssl x509 -in pki/$stem.crt -noout -subject -issuer \
            -ext keyUsage,extendedKeyUsage,basicConstraints,subjectAltName
        done"""
    tools = [ETCDBOOT, KUBERNETES / "kubeadm"]
    ours, theirs = [
        sorted(re.split(r",\s*|\n\s*", run(*isolated("192.0.2.1/24"), "sh", "-ec", script, "sh", *order).out))
        for order in (tools, tools[::-1])
    ]
    assert ours == theirs


def test_the_example_renders_as_its_golden_file(tmp_path):
    rendered = run(
        ETCDBOOT, "init", "--dry-run", "--rootfs", tmp_path, "--config", TESTDATA / "example/cluster.yaml"
    ).out
    assert rendered == (TESTDATA / "example/etcd.golden").read_text()
    assert not list(tmp_path.iterdir())


def test_a_second_run_leaves_every_file_untouched(tmp_path):
    def run_phases():
        for phase in ["certs", "all"], ["etcd", "local"]:
            run(ETCDBOOT, "init", "phase", *phase, "--rootfs", tmp_path, "--config", TESTDATA / "example/cluster.yaml")
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in tmp_path.rglob("*") if path.is_file()}

    first = run_phases()
    assert run_phases() == first and len(first) == 11
    assert str(tmp_path) not in (tmp_path / MANIFEST).read_text()
    assert (tmp_path / MANIFEST).stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "var/lib/etcd").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    "algorithm, sign",
    [
        ("RSA-2048", "(2048 bit)"),
        ("RSA-3072", "(3072 bit)"),
        ("RSA-4096", "(4096 bit)"),
        ("ECDSA-P256", "P-256"),
        ("ECDSA-P384", "P-384"),
    ],
)
def test_each_algorithm_and_validity_period_is_honoured(tmp_path, algorithm, sign):
    config = configs.dump(
        configs.founder(),
        configs.cluster(
            encryptionAlgorithm=algorithm, certificateValidityPeriod="48h", caCertificateValidityPeriod="96h"
        ),
    )
    for name in "etcd-ca", "etcd-peer":
        run(ETCDBOOT, "init", "phase", "certs", name, "--rootfs", tmp_path, "--config", "-", stdin=config)
    folder = tmp_path / "etc/kubernetes/pki/etcd"
    assert sorted(path.name for path in folder.iterdir()) == ["ca.crt", "ca.key", "peer.crt", "peer.key"]
    run("openssl", "verify", "-x509_strict", "-CAfile", folder / "ca.crt", folder / "peer.crt")
    for name, hours in ("ca", 96), ("peer", 48):
        show = ["openssl", "x509", "-noout", "-in", folder / f"{name}.crt"]
        assert sign in run(*show, "-text").out
        run(*show, "-checkend", str((hours - 1) * 3600))
        run(*show, "-checkend", str((hours + 1) * 3600), status=1)
