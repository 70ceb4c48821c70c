"""Patched and hand-edited pods, under a real kubelet."""
import json

import pytest
import yaml
from support import configs
from support.clusters import cluster_document
from support.hosts import MANIFEST, STATE, eventually
from support.pod_patches import DROPPED


@pytest.mark.needs("kubeadm")
def test_the_kubelet_drops_each_pod_that_is_refused(hosts, tmp_path):
    (node,) = hosts(1).nodes
    for number, patch in enumerate(DROPPED):
        (tmp_path / f"bad{number}").mkdir()
        (tmp_path / f"bad{number}/etcd.yaml").write_text(f"{patch}\n---\nmetadata: {{name: bad{number}}}")
    config = node.net.config(
        configs.founder(node.name, node.ip), {**cluster_document(), "kubernetesVersion": "v1.34.3"}
    )
    node.sh(
        f"""mkdir -p /var/lib/drafts; cd {tmp_path}
        unshare -m sh -ec 'mount -t tmpfs tmpfs /etc/kubernetes
          for case in bad*; do
            sed "1i patches: {{directory: $case}}" {config} >$case/config
            kubeadm init phase etcd local --config $case/config; mv {MANIFEST} /var/lib/drafts/$case.yaml
          done'
        mkdir -p /etc/kubernetes/manifests; mv /var/lib/drafts/* /etc/kubernetes/manifests"""
    )

    def ignored():
        log = (node.net.state / "net/node1/var/log/kubelet.log").read_text(errors="replace")
        lines = [line for line in log.splitlines() if "Could not process manifest file" in line]
        return all(any(f"/bad{number}.yaml" in line for line in lines) for number in range(len(DROPPED)))

    eventually("the kubelet to drop every pod", ignored, 60)


@pytest.mark.needs("kubeadm")
def test_a_member_with_a_path_and_the_kubelets_variables_is_adopted_changed_and_restored(hosts, tmp_path):
    (node,) = hosts(1, tools="etcdutl").nodes
    config = node.net.config(
        configs.founder(node.name, node.ip), {**cluster_document(), "kubernetesVersion": "v1.34.3"}
    )
    node.run("kubeadm", "init", "phase", "certs", "all", "--config", config)
    node.sh(f"kubeadm init phase etcd local --config {config} --dry-run")
    pod = yaml.safe_load(node.sh("cat /etc/kubernetes/tmp/*/etcd.yaml"))
    etcd = pod["spec"]["containers"][0]
    flags = [flag.replace(node.ip, "$(IP)").replace(node.name, "$(NODE)") for flag in etcd["command"][1:]]
    etcd["command"] = ["/bin/etcd", *flags, "--max-wals", "7"]
    etcd["env"] = [
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
    ]
    etcd["livenessProbe"] = {"tcpSocket": {"host": "127.0.0.1", "port": 2381}}
    node.write(MANIFEST, yaml.safe_dump(pod))
    node.await_healthy()
    node.etcdctl("put", "kept", "yes")

    changes = node.boot("apply", "--force", "-o", "json").json()["changes"]
    assert [(change["name"], change["new"]) for change in changes] == [
        ("initial-cluster-state", "existing"),
        ("enableServiceLinks", "false"),
    ]
    adopted = yaml.safe_load(node.read(MANIFEST))
    adopted["spec"]["containers"][0]["command"].remove("--initial-cluster-state=existing")
    assert adopted["spec"].pop("enableServiceLinks") is False and adopted == pod
    assert node.boot("apply").out == "No change.\n"

    node.boot("snapshot", "save", tmp_path / "backup.db")
    node.boot("snapshot", "restore", tmp_path / "backup.db", "--force").expect(0, "etcdutl from registry")
    assert node.value("kept") == "yes" and node.voters() == ["node1"]
    assert configs.container_of(node.read(MANIFEST))["command"][0] == "/bin/etcd"


def test_nodes_named_after_their_addresses_remember_patches_in_subfolders(hosts, tmp_path):
    first, second = hosts(2).nodes
    for name in "a", "b":
        (tmp_path / "patches" / name).mkdir(parents=True)
        (tmp_path / "patches" / name / "etcd.yaml").write_text(f"metadata: {{labels: {{{name}: x}}}}")
    first.boot(
        "init",
        "--config",
        first.net.config(cluster_document()),
        "--node-name",
        first.ip,
        "--patches",
        tmp_path / "patches",
    )
    assert len({patch["path"] for patch in json.loads(first.read(STATE))["layer"]["patches"]}) == 2
    first.boot("invite", second.ip, second.ip, "--file", tmp_path / "invite")
    second.boot("join", "--control-plane", "--invite", tmp_path / "invite")
    assert first.voters() == [first.ip, second.ip]
    assert first.boot("apply", "--patches", tmp_path / "patches").out == second.boot("apply").out == "No change.\n"
    shown = first.boot("apply", "--dry-run", "--forget", tmp_path / "patches").out
    assert "- labels {a: x, b: x}\n+ labels {}\n" in shown
