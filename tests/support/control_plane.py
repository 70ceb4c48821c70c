"""A real kubeadm control plane on test hosts."""
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import configs
from .hosts import Host, Net, eventually
from .programs import KUBERNETES, image_tag

BALANCER = "10.77.0.254:6443"
KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf"
# The test hosts have no pod network, and share this machine's kernel and its few cores.
TOLERATED = [
    "NumCPU",
    "Mem",
    "SystemVerification",
    "FileExisting-conntrack",
    "FileExisting-iptables",
    "ImagePull",
    "FileContent--proc-sys-net-bridge-bridge-nf-call-iptables",
    "Swap",
]


def prepare(net: Net) -> None:
    """Gives each node what kubeadm expects of a host: a default route, and a kubeadm that bears the rig's quirks."""
    wrapper = f"""#!/bin/bash
[[ $1 == @(init|join) && $2 != phase ]] && set -- "$@" --ignore-preflight-errors={",".join(TOLERATED)}
exec {KUBERNETES}/kubeadm "$@"
"""
    for node in net.nodes:
        node.sh(f"ip route add default via {net.hub.ip}")
        node.run("install", "-m755", "/dev/stdin", "/run/testnet/kubeadm", stdin=wrapper)


def start_balancer(net: Net, backend: Host) -> None:
    net.hub.write(
        "/etc/balancer.cfg",
        f"""defaults
  mode tcp
  timeout connect 2s
  timeout client 10m
  timeout server 10m
listen api
  bind {BALANCER}
  server first {backend.ip}:6443
""",
    )
    net.hub.sh("haproxy -D -f /etc/balancer.cfg")


def cluster_config(first: Host, endpoint: str, args: Mapping[str, str] | None = None, **fields: object) -> Path:
    cluster = configs.cluster(
        args,
        {"imageTag": image_tag()},
        kubernetesVersion="v1.34.3",
        controlPlaneEndpoint=endpoint,
        encryptionAlgorithm="ECDSA-P256",
        dns={"disabled": True},
        proxy={"disabled": True},
        **fields,
    )
    path = first.net.folder / "cluster.yaml"
    path.write_text(configs.dump(configs.founder(first.name, first.ip), cluster))
    return path


@dataclass
class Ticket:
    """What kubeadm's join line holds."""

    endpoint: str
    token: str
    pin: str
    key: str

    @staticmethod
    def issue(first: Host) -> "Ticket":
        line = first.sh("kubeadm token create --print-join-command").split()
        uploaded = first.sh(f"kubeadm init phase upload-certs --upload-certs --config {first.net.folder}/cluster.yaml")
        ticket = Ticket(line[2], line[4], line[6], re.findall(r"\b[0-9a-f]{64}\b", uploaded)[-1])
        eventually(
            "the token's signature",
            lambda: f"jws-kubeconfig-{ticket.token[:6]}"
            in first.sh(f"{KUBECTL} -n kube-public get configmap cluster-info -o json", status=None),
        )
        return ticket

    def words(self) -> list[str]:
        return [
            self.endpoint,
            "--control-plane",
            "--token",
            self.token,
            "--discovery-token-ca-cert-hash",
            self.pin,
            "--certificate-key",
            self.key,
        ]

    def document(self) -> configs.Document:
        token = {"apiServerEndpoint": self.endpoint, "token": self.token, "caCertHashes": [self.pin]}
        return configs.joiner(discovery={"bootstrapToken": token}) | {"controlPlane": {"certificateKey": self.key}}

    def variables(self, node: Host) -> str:
        return f"ENDPOINT={self.endpoint} TOKEN={self.token} HASH={self.pin} KEY={self.key} ADDRESS={node.ip}\n"


def control_plane_nodes(node: Host) -> list[str]:
    """As this node's own API server has them."""
    return (
        node.sh(
            f"{KUBECTL} --server https://{node.ip}:6443 get nodes -o name " "-l node-role.kubernetes.io/control-plane",
            status=None,
        )
        .replace("node/", "")
        .split()
    )
