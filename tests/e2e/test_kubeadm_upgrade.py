"""A manifest that kubeadm has written over ours."""
import pytest
from support import configs, control_plane
from support.clusters import cluster_document, grow, make_leader
from support.control_plane import KUBECTL
from support.hosts import MANIFEST, eventually
from support.programs import ETCD_RELEASES, image_tag
from support.trust import Credential, apply_on, listed

pytestmark = pytest.mark.needs("kubeadm")


@pytest.mark.xdist_group("control-planes")
def test_a_real_upgrade_that_undoes_a_revocation_is_a_fault_until_apply(hosts):
    net = hosts(1, kubelets=False, control_plane=True)
    (node,) = net.nodes
    control_plane.prepare(net)
    node.run("kubeadm", "init", "--config", control_plane.cluster_config(node, f"{node.ip}:6443"))
    leaked = Credential.issued(node, "leaked")
    node.boot("certs", "revoke", "leaked", "--force")
    apply_on(node)
    mirror = f"{KUBECTL} --request-timeout 5s -n kube-system get pod etcd-node1 -o yaml"
    eventually("the mirror pod", lambda: "crl-file" in node.sh(mirror, status=None))

    node.run("kubeadm", "upgrade", "node", "phase", "control-plane")
    assert leaked.is_taken_by(node) and listed(node, "leaked")[0]["stillAcceptedBy"] == ["node1"]
    for command in "status", "doctor":
        faults = node.boot(command, "-o", "json", status=1)
        assert faults.error("ConfigOverwritten") and faults.error("StillAccepted")
    apply_on(node)
    assert not leaked.is_taken_by(node) and node.status()["healthy"]


def test_a_pass_puts_our_flags_back_and_keeps_the_newer_image(hosts):
    net = hosts(3, "3.4")
    first, second, third = grow(net, 3, cluster_document("3.4", {"max-wals": "7"}))
    net.load_images("3.5", "", False, second)
    make_leader(first, second, third)
    theirs = net.config(
        configs.founder(second.name, second.ip), {**cluster_document("3.5"), "kubernetesVersion": "v1.34.3"}
    )
    second.run("kubeadm", "init", "phase", "etcd", "local", "--config", theirs)

    def runs_newer():
        return [each.get("version") for each in first.status()["members"] if each["healthy"]].count(
            ETCD_RELEASES["3.5"]
        )

    eventually("kubeadm's etcd", runs_newer)
    assert not second.changes("maintain") and "max-wals" not in second.flags()
    assert "node2" in first.fails("ConfigOverwritten", "status", status=1)["message"]

    eventually("the pass", lambda: second.changes("maintain", "--apply"))
    assert second.flags()["max-wals"] == "7" and image_tag("3.5") in second.read(MANIFEST)
    assert runs_newer() and first.status()["healthy"] and not second.changes("apply")
    first.boot("config", "upload", "--config", net.config(cluster_document("3.4", imageTag="3.5.99-0")))
    assert "3.5.99" in second.boot("apply", "--dry-run").out
