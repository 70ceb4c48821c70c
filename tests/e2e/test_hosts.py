"""Members on loopback, floating addresses, quotas and full disks, under real kubelets."""
import json
import re

from support import configs
from support.clusters import cluster_document, found, invite, join, save_snapshot, share_ca
from support.hosts import MANIFEST, PKI
from support.programs import SERIES, etcd_folder

LOOPBACK = {
    "listen-peer-urls": "https://127.0.0.1:2380",
    "initial-advertise-peer-urls": "https://127.0.0.1:2380",
    "listen-client-urls": "https://127.0.0.1:2379",
    "advertise-client-urls": "https://127.0.0.1:2379",
}


def test_the_advice_moves_a_cluster_off_loopback(hosts):
    first, second = hosts(2).nodes
    found(first, cluster_document(args=LOOPBACK))
    path = first.net.path("invite")
    inviting = ["invite", second.name, second.ip, "--file", path]
    advice = first.fails("LoopbackPeer", *inviting)["fix"]
    first.boot("invite", first.name, first.ip, "--file", path)
    first.boot(*inviting, "--ignore-preflight-errors=LoopbackPeer")
    second.boot("join", "--control-plane", "--invite", path, status=2).expect(2, "loopback addresses alone")

    first.sh(re.search("`(.*)`", advice)[1].replace("ADDRESS", first.ip) + " --force")
    assert first.members()[first.name]["peerURLs"] == [f"https://{first.ip}:2380"]
    assert "https://127.0.0.1:2379" in first.flags()["listen-client-urls"] and not first.changes("apply")
    # The stored config still has loopback for every node.
    joining = f"join --control-plane --invite {invite(first, second)}"
    advice = second.fails("LoopbackPeer", *joining.split())["fix"]
    second.sh(f"etcdboot {joining} " + advice.removeprefix("pass ").replace("ADDRESS", second.ip))
    assert first.voters() == ["node1", "node2"]


def test_a_joiner_passes_over_a_floating_address_and_a_database_must_fit(hosts):
    first, second = hosts(2).nodes
    found(first)
    first.sh(
        f"""for key in a b c; do head -c 1000000 /dev/zero | {etcd_folder()}/etcdctl put $key \
        --endpoints=https://127.0.0.1:2379 --cacert={PKI}/ca.crt --cert={PKI}/peer.crt --key={PKI}/peer.key; done"""
    )
    small = "--etcd-arg=quota-backend-bytes=2000000"
    before = first.fingerprint()
    first.fails("Quota", "apply", "--force", small)
    assert first.fingerprint() == before
    first.boot("config", "upload", small, "--dry-run").expect(0, "apply on node1 may refuse")
    first.boot("snapshot", "restore", save_snapshot(first), small, "--dry-run").expect(0, "raise the NOSPACE alarm")
    first.sh("mkdir -p /var/lib/etcdboot/backups; mount -t tmpfs -o size=2m tmpfs /var/lib/etcdboot/backups")
    upgrade = first.net.config(configs.joiner(local={"imageTag": f"{SERIES}.99-0"}))
    assert "snapshot" in first.fails("DiskSpace", "apply", "--force", "--config", upgrade)["message"]
    join(first, second, small, status=2).expect(2, "[Quota]")
    assert first.voters() == ["node1"] and not second.has(MANIFEST)

    share_ca(first, second)
    second.sh(f"ip addr add 10.77.0.100/32 dev eth0; ip route add {first.ip} dev eth0 src 10.77.0.100")
    refusal = second.fails("PeerSourceAddress", "join", first.ip, "--control-plane")
    assert "10.77.0.100 to peerCertSANs" in refusal["fix"]
    covered = first.net.config(configs.joiner(local={"peerCertSANs": ["10.77.0.100"]}))
    second.boot("join", first.ip, "--control-plane", "--config", covered)
    assert first.members()[second.name]["peerURLs"] == [f"https://{second.ip}:2380"]


def test_a_drop_in_tells_where_the_kubelet_looks(hosts):
    (node,) = hosts(1).nodes
    header = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    node.write("/run/kubelet.d/zz/pods.conf", json.dumps({**header, "staticPodPath": "/var/lib/elsewhere"}))
    node.net.start_kubelets(node)
    config = node.net.config(configs.founder(node.name, node.ip), cluster_document())
    assert "/var/lib/elsewhere" in node.fails("Service-Kubelet", "init", "--config", config)["message"]
