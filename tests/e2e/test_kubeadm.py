"""etcdboot inside real kubeadm clusters. The commands come from docs/kubeadm.md and docs/external.md."""
import dataclasses
import json
import re

import pytest
import yaml
from support import configs, control_plane, manual
from support.clusters import Writer, invite, share_ca
from support.control_plane import BALANCER, KUBECTL, Ticket, control_plane_nodes
from support.groups import Group
from support.hosts import MANIFEST, eventually
from support.programs import ETCDBOOT

pytestmark = [pytest.mark.needs("kubeadm", "haproxy"), pytest.mark.xdist_group("control-planes")]


def follow(node, heading, variables="", page="docs/kubeadm.md"):
    (script,) = manual.commands(page, heading)
    return node.sh(f"cd {node.net.folder}\n{variables}{script}")


@pytest.fixture
def bare_nodes(hosts):
    net = hosts(3, kubelets=False, control_plane=True)
    control_plane.prepare(net)
    return net.nodes


def test_a_token_join_succeeds_where_kubeadms_own_fails(bare_nodes):
    first, second, third = bare_nodes
    metrics = {"listen-metrics-urls": f"http://{first.ip}:2381", "max-wals": "6", "max-snapshots": "6"}
    first.run("kubeadm", "init", "--config", control_plane.cluster_config(first, f"{first.ip}:6443", metrics))
    assert "max-wals=6  (kubeadm-config)" in follow(first, "Take over a cluster that kubeadm made")
    assert "max-wals" in first.boot("config", "view").out
    first.boot("config", "upload", "--etcd-arg", "max-snapshots=7")
    with Writer(first):
        follow(second, "Add a control-plane node", Ticket.issue(first).variables(second))
        assert eventually("the second node", lambda: control_plane_nodes(second)[1:]) == ["node2"]
        assert second.flags()["listen-metrics-urls"] == f"http://{second.ip}:2381"
        sources = {
            flag["name"]: flag["source"] for flag in second.boot("config", "explain", "-o", "json").json()["flags"]
        }
        assert (sources["max-wals"], sources["max-snapshots"]) == ("kubeadm-config", "stored config")
        second.boot("apply").expect(0, "no restart")

        third.net.start_kubelets(third)
        third.boot("join", "--control-plane", "--invite", invite(first, third))
        assert third.flags()["max-wals"] == "6" and first.voters() == ["node1", "node2", "node3"]
    with Writer(second):
        first.boot("reset", "--force")
        assert second.voters() == ["node2", "node3"]


def test_etcdboot_first_then_kubeadm_behind_a_load_balancer(bare_nodes):
    first, second, third = bare_nodes
    control_plane.start_balancer(first.net, first)
    control_plane.cluster_config(first, BALANCER)
    follow(first, "Found a cluster: etcdboot first, then kubeadm")
    assert first.flags()["initial-cluster-state"] == "existing"
    eventually("the API server", lambda: control_plane_nodes(first))
    assert re.search(r"etcd-peer +.* etcd-ca", first.sh("kubeadm certs check-expiration"))
    with Writer(first):
        ticket = Ticket.issue(first)
        follow(second, "Add a control-plane node", ticket.variables(second))
        eventually("the second etcd pod", lambda: "etcd-node2" in first.sh(f"{KUBECTL} -n kube-system get pods"))
        third.run("kubeadm", "join", *ticket.words())
        assert first.voters() == ["node1", "node2", "node3"] == control_plane_nodes(third)
        second.run("kubeadm", "reset", "--force")
        assert first.voters() == ["node1", "node3"]


def test_each_bad_ticket_gets_its_own_message_and_other_ways_in_work(bare_nodes):
    first, second, third = bare_nodes
    net = first.net
    first.run("kubeadm", "init", "--config", control_plane.cluster_config(first, f"{first.ip}:6443"))
    net.start_kubelets(second, third)
    ticket = Ticket.issue(first)

    def refused(status, *phrases, **changes):
        wrong = dataclasses.replace(ticket, **changes)
        result = second.boot("join", *wrong.words(), "--timeout", "3s", "-v", "9", status=status).expect(
            status, *phrases
        )
        assert not [secret for secret in (wrong.token[7:], wrong.key) if secret in result.out + result.err]
        assert (
            not second.has("/etc/kubernetes/pki") and not second.has(MANIFEST) and not second.has("/var/lib/etcdboot")
        )

    refused(3, "token is malformed", "kubeadm token create", token="not-a-real-token")
    refused(3, "key is malformed", "upload-certs", key="abc123abc123")
    refused(2, "unknown, or has expired", "kubeadm token create", token="abcdef.0123456789abcdef")
    refused(2, "signature does not match", token=ticket.token[:7] + "0123456789abcdef")
    refused(2, "does not match --discovery-token-ca-cert-hash", ticket.pin, pin="sha256:" + "0" * 64)
    refused(2, "certificate key is wrong", "upload-certs", key="1" * 64)
    refused(2, "cannot reach the API server", endpoint=f"{third.ip}:6443")
    brief = first.sh("kubeadm token create --ttl 1s").strip()
    eventually("the token to expire", lambda: brief[:6] not in first.sh("kubeadm token list"))
    refused(2, "expired", "kubeadm token create", token=brief)

    dry_run = [ETCDBOOT, "join", *ticket.words(), "--dry-run", "--timeout", "1s"]
    proxy = f"HTTPS_PROXY=http://{net.hub.ip}:3128"
    second.run("env", proxy, *dry_run, status=2).expect(2, "through HTTPS_PROXY")
    # With the API server exempt by port, the run shows that etcd never goes through the proxy.
    second.run("env", proxy, f"NO_PROXY=example.org,{first.ip}:6443", *dry_run)
    unpinned = [
        ticket.endpoint,
        "--control-plane",
        "--token",
        ticket.token,
        "--certificate-key",
        ticket.key,
        "--dry-run",
    ]
    second.boot("join", *unpinned, status=3).expect(3, "--discovery-token-ca-cert-hash")
    second.boot("join", *unpinned, "--discovery-token-unsafe-skip-ca-verification").expect(
        0, "warning: the cluster's CA"
    )

    config_map = json.loads(first.sh(f"{KUBECTL} -n kube-system get configmap kubeadm-config -o json"))

    def set_kubeadm_config(text):
        patch = json.dumps({"data": {"ClusterConfiguration": text}})
        first.run(*KUBECTL.split(), "-n", "kube-system", "patch", "configmap", "kubeadm-config", "-p", patch)

    original = config_map["data"]["ClusterConfiguration"]
    set_kubeadm_config(
        yaml.safe_dump({**yaml.safe_load(original), "etcd": {"external": {"endpoints": ["https://x:1"]}}})
    )
    refused(3, "external etcd", "kubeadm join")
    set_kubeadm_config(original)
    assert first.voters() == ["node1"]

    document = ticket.document()
    third.boot("join", "--config", net.config(document))
    assert not third.sh(f"grep -rl -e {ticket.token[7:]} -e {ticket.key} /var/lib/etcdboot", status=None)

    first.sh(f"{KUBECTL} -n kube-system delete secret kubeadm-certs")
    refused(2, "expires after two hours", "upload-certs")
    third.boot("join", "--config", net.config(document)).expect(0, "nothing to do")
    discovery_file = net.path("discovery")
    discovery_file.write_text(
        first.sh(f"{KUBECTL} -n kube-public get cm cluster-info -o jsonpath={{.data.kubeconfig}}")
    )
    by_file = ["join", "--control-plane", "--discovery-file", discovery_file, "--token", ticket.token]
    second.boot(*by_file, status=2).expect(2, "--certificate-key")
    share_ca(first, second)
    second.boot(*by_file)
    assert first.voters() == ["node1", "node2", "node3"]


@pytest.mark.parametrize("supervisor", ["pod", "systemd"])
def test_it_serves_as_kubeadms_external_etcd(hosts, supervisor):
    group = Group(hosts, 3, supervisor, control_plane=True)
    control_plane.prepare(group.net)
    member, *_, plane = group.net.nodes
    group.up_at_once(*group.nodes)
    config = control_plane.cluster_config(plane, f"{plane.ip}:6443")
    documents = list(yaml.safe_load_all(config.read_text()))
    del documents[-1]["etcd"]
    # Debian's etcd is older than kubeadm asks for.
    documents[0]["nodeRegistration"]["ignorePreflightErrors"] = ["ExternalEtcdVersion"]
    config.write_text(configs.dump(*documents))
    follow(member, "Pack the client's files", page="docs/external.md")
    follow(plane, "Found the control plane", page="docs/external.md")
    assert not plane.has(MANIFEST) and "/registry/minions/node4" in member.etcdctl("get", "/registry/minions/node4")
    assert all(
        f"https://{node.ip}:2379" in plane.read("/etc/kubernetes/manifests/kube-apiserver.yaml") for node in group.nodes
    )
