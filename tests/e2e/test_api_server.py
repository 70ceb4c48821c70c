"""Restarts on a control-plane node, where the kubelet waits on the API server, and that on etcd."""
import json

import pytest
import yaml
from support import configs, control_plane
from support.clusters import lose_quorum, save_snapshot
from support.control_plane import KUBECTL
from support.hosts import MANIFEST, eventually
from support.trust import authorities, issuers, rotation

pytestmark = [pytest.mark.needs("kubeadm"), pytest.mark.xdist_group("api-server")]

API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"


@pytest.fixture
def node(hosts):
    net = hosts(1, kubelets=False, control_plane=True)
    control_plane.prepare(net)
    (first,) = net.nodes
    first.run("kubeadm", "init", "--config", control_plane.cluster_config(first, f"{first.ip}:6443", {"max-wals": "6"}))
    return first


def files_of(node):
    return node.sh("ls -A /etc/kubernetes/manifests"), node.read(API_SERVER)


def test_the_api_server_is_held_back_and_always_comes_back(node):
    before = files_of(node)

    def restarts(*words, status=0):
        said = node.boot(*words, status=status).err
        assert said.count("holding the API server back") == 1 and "writing it again" not in said
        assert files_of(node) == before
        assert status != 0 or node.sh(f"{KUBECTL} get --raw /readyz") == "ok"

    node.boot("apply", status=2).expect(2, "etcd is down for about 5 s, and this node's API server", "--force")
    restarts("init", "phase", "seal")
    restarts("apply", "--force", *configs.FORKED, status=1)

    node.cut_short(f"removed {MANIFEST}", "apply", "--force", "--etcd-arg", "max-snapshots=7")
    assert not node.has(API_SERVER)
    assert "API server is held back" in json.dumps(node.status()["warnings"])
    node.boot("apply", status=1).expect(1, "undoing the apply", "the API server is ready", "not confirmed")
    assert files_of(node) == before

    # So a kill leaves it after the journal has gone.
    node.sh(f"mv {API_SERVER} /etc/kubernetes/manifests/.kube-apiserver.yaml.held")
    node.boot("maintain")
    assert files_of(node) == before

    restarts("snapshot", "restore", save_snapshot(node), "--force")
    lose_quorum(node)
    restarts("recover", "--force")


def test_a_kubelet_that_is_restarting_is_waited_for_and_its_api_server_is_seen(node):
    node.sh("systemctl stop kubelet")
    job = node.start("init", "phase", "seal")
    job.await_saying("waiting for the kubelet, which may be restarting")
    node.sh("systemctl start kubelet")
    assert "writing it again" not in job.finish().expect(0, "holding the API server back").err
    assert node.flags()["initial-cluster-state"] == "existing"


def test_kubectl_and_kubeadm_work_after_a_rotation_of_the_ca(node):
    def namespaces():
        return node.sh(f"{KUBECTL} get namespaces -o name")

    before = files_of(node), namespaces()
    node.etcdctl("put", "/registry/masterleases/10.77.0.99", "")
    started = rotation(node, "start")
    assert started["outsideAPIServers"] == ["10.77.0.99"]
    node.etcdctl("del", "/registry/masterleases/10.77.0.99")
    node.boot("apply", "--force").expect(0, "stopping the API server", "the API server is ready")
    node.sh("kubeadm certs renew all")
    rotation(node, "finish", "--force")
    node.boot("apply", "--force").expect(0, "stopping the API server", "the API server is ready")
    assert (files_of(node), namespaces()) == before

    # The API server runs on, and has to connect anew.
    node.sh("kubeadm certs renew all")
    assert issuers(node) == {started["newCA"]["subject"]} == set(authorities(node))
    old_etcd, api_server = node.etcd_process(), node.sh("pgrep -x kube-apiserver")
    node.sh(f"kill {old_etcd}")
    eventually("another etcd", lambda: node.etcd_process() not in ("", old_etcd))
    eventually("a write", lambda: node.run(*KUBECTL.split(), "create", "namespace", "after", status=None).status == 0)
    assert node.sh("pgrep -x kube-apiserver") == api_server


def test_a_change_of_kubeadm_config_is_named_until_it_is_uploaded(node):
    assert "kubeadm-config has changed" not in node.boot("apply", "--force").err
    config_map = json.loads(node.sh(f"{KUBECTL} -n kube-system get configmap kubeadm-config -o json"))
    cluster = yaml.safe_load(config_map["data"]["ClusterConfiguration"])
    cluster["kubernetesVersion"] = "v1.34.4"
    cluster["etcd"]["local"]["extraArgs"] = [{"name": "max-snapshots", "value": "8"}]
    patch = json.dumps({"data": {"ClusterConfiguration": yaml.safe_dump(cluster)}})
    node.run(*KUBECTL.split(), "-n", "kube-system", "patch", "configmap", "kubeadm-config", "-p", patch)

    for words in ["apply"], ["config", "explain"], ["config", "view"]:
        node.boot(*words).expect(0, "kubeadm-config has changed", "follow: max-snapshots, max-wals;")
    assert "kubeadm-config has changed" in json.dumps(node.status()["warnings"])
    node.boot("config", "upload", "--etcd-arg", "max-snapshots=8", "--etcd-arg", "max-wals=")
    assert "kubeadm-config has changed" not in node.boot("apply", "--dry-run").err
