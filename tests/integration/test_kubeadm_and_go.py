"""Where etcdboot must agree with kubeadm's probe, and with what Go can load."""
import re

import pytest
from support import configs
from support.authorities import Pair
from support.hosts import MANIFEST
from support.programs import KUBERNETES, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "kubeadm")


@pytest.mark.parametrize("timeout", ["20m", "25s", "1s", "v1beta3 10m"])
def test_the_startup_probe_is_as_long_as_kubeadms(sandbox, tmp_path, timeout):
    cluster, node = configs.cluster(kubernetesVersion="v1.34.3"), configs.founder("cp1", ADDRESS)
    node["nodeRegistration"]["criSocket"] = "unix:///none"
    if timeout.startswith("v1beta3"):
        cluster["apiVersion"] = node["apiVersion"] = "kubeadm.k8s.io/v1beta3"
        cluster["apiServer"] = {"timeoutForControlPlane": timeout.split()[1]}
    else:
        node["timeouts"] = {"controlPlaneComponentHealthCheck": timeout}
    (tmp_path / "c.yaml").write_text(configs.dump(cluster, node))
    ours = sandbox.boot("init", "phase", "etcd", "local", "--config", "c.yaml", "--dry-run").out
    sandbox.run(KUBERNETES / "kubeadm", "init", "phase", "etcd", "local", "--config", "c.yaml")
    probes = [configs.container_of(each)["startupProbe"] for each in (ours, sandbox.path(MANIFEST).read_text())]
    assert probes[0]["failureThreshold"] == probes[1]["failureThreshold"] != 24


@pytest.mark.parametrize(
    "key, serial, tag, fault",
    [
        ("ec -pkeyopt ec_paramgen_curve:secp256k1", 5, "3.5.16-0", "etcd cannot use .* on the curve secp256k1"),
        (
            "ec -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:explicit",
            5,
            "3.5.16-0",
            "explicit ECC parameters; the real run would refuse",
        ),
        ("rsa-pss", 5, "3.5.16-0", "etcd cannot use .* of the type RSASSA-PSS"),
        (
            "ec -pkeyopt ec_paramgen_curve:P-256",
            -5,
            "3.6.5-0",
            "] etcd cannot use .* negative serial number; the real run would refuse",
        ),
        ("ec -pkeyopt ec_paramgen_curve:P-256", -5, "3.5.16-0", "a newer etcd cannot use .* negative serial number$"),
        ("ec -pkeyopt ec_paramgen_curve:P-384", 5, "3.6.5-0", None),
    ],
)
def test_a_ca_that_go_cannot_load_is_refused(sandbox, tmp_path, key, serial, tag, fault):
    words = ["-newkey", *key.split(), "-nodes", "-keyout", "ca.key", "-subj", "/CN=etcd-ca", "-set_serial", str(serial)]
    certificate = run("openssl", "req", "-x509", "-days", "999", *words, cwd=tmp_path).out
    sandbox.put("ca", Pair(certificate, (tmp_path / "ca.key").read_text()))
    said = sandbox.boot("init", "--dry-run", "--config", sandbox.config(imageTag=tag)).err
    assert re.search(fault, said, re.M) if fault else "cannot use" not in said, said
