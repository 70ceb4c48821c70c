"""apply and certs, under real kubelets."""
import signal

import yaml
from support import configs
from support.clusters import Writer, cluster_document, found, grow, invite, join
from support.hosts import MANIFEST, PKI, at_once, eventually
from support.programs import ETCD_RELEASES, SERIES, image_tag


def certificate(node, name, *what):
    return node.run("openssl", "x509", "-noout", *what, "-in", f"{PKI}/{name}.crt").out


def served_serial(node):
    return node.sh(f"openssl s_client -connect {node.ip}:2380 </dev/null 2>/dev/null | openssl x509 -noout -serial")


def test_a_flag_changes_on_three_nodes_at_once(hosts):
    nodes = grow(hosts(3), 3)
    with Writer(nodes[0]):
        nodes[1].boot("config", "upload", "--etcd-arg", "quota-backend-bytes=4000000000")
        process = nodes[0].etcd_process()
        assert "+ --quota-backend-bytes=4000000000  (stored config:" in nodes[0].boot("apply", "--dry-run").out
        assert nodes[0].etcd_process() == process
        jobs = [node.start("apply") for node in nodes]

        def all_are_done():
            down = [node for node in nodes if not node.etcd_process()]
            assert len(down) < 2 or down[0].etcd_process(), "two members are down at once"
            return all(job.process.poll() is not None for job in jobs)

        eventually("the three applies", all_are_done, 400)
        assert "moved leadership" in "".join(job.finish().err for job in jobs)
    for node in nodes:
        assert "--quota-backend-bytes=4000000000" in node.running_flags()


def test_the_node_layer_is_remembered_and_forgotten(hosts, tmp_path):
    (node,) = grow(hosts(1), 1)
    own = node.net.config(configs.joiner({"max-wals": "7"}), configs.cluster({"max-snapshots": "8"}))
    patches = tmp_path / "patches"
    patches.mkdir()
    (patches / "etcd.yaml").write_text("metadata: {labels: {team: storage}}")
    with Writer(node):
        node.boot("apply", "--config", own, status=2).expect(2, "down for about 5 s", "--force")
        node.boot("apply", "--config", own, "--patches", patches, "--force").expect(0, "config upload")
        own.unlink()
        node.boot("apply", "--etcd-arg", "max-txn-ops=300", stdin="y\n")
        assert {"--max-wals=7", "--max-snapshots=8", "--max-txn-ops=300"} <= set(node.running_flags())
        process = node.etcd_process()
        assert node.boot("apply").out == "No change.\n"
        node.boot("apply", "--forget", "nothing", status=3)
        node.boot("apply", "--etcd-arg", "max-wals=many", "--force", status=3).expect(3, "max-wals")
        for flag in "data-dir=/var/lib/other", "wal-dir=/var/lib/other/wal":
            node.boot("apply", "--etcd-arg", flag, "--force", status=2).expect(2, "would start it empty")
        assert node.etcd_process() == process and "team: storage" in node.read(MANIFEST)
        node.boot("apply", "--forget", own.name, "--forget", "max-txn-ops", "--forget", "etcd.yaml", "--force")
        assert not [word for word in node.running_flags() if word.startswith("--max-")]
        assert "team" not in node.read(MANIFEST)

        node.stop_etcd()
        node.sh("mv /var/lib/etcd /var/lib/other")
        node.boot("apply", "--etcd-arg", "data-dir=/var/lib/other", "--force")


def test_a_failed_apply_is_rolled_back(hosts):
    first, second, _ = grow(hosts(3), 3)
    before = second.read(MANIFEST)
    with Writer(first):
        missing = second.net.config(configs.joiner(local={"imageTag": f"{SERIES}.99-0"}))
        second.boot("apply", "--config", missing, status=1).expect(1, ".99-0 is missing", "runs as before")
        assert second.read(MANIFEST) == before and second.sh("ls -A /etc/kubernetes/manifests") == "etcd.yaml\n"
        second.boot("apply", *configs.FORKED, status=1).expect(1, "not defined: -fork-only", "rolled back")
        assert second.read(MANIFEST) == before
        second.await_healthy()
        job = second.start("apply", "--etcd-arg", "max-wals=9")
        job.await_saying("waiting for the kubelet")
        job.signal(signal.SIGINT)
        job.finish(1).expect(1, "rolled back")
        second.await_healthy()
        assert second.read(MANIFEST) == before and second.boot("apply").out == "No change.\n"


def test_an_upgrade_from_3_4_goes_node_by_node(hosts):
    net = hosts(3, "3.4")
    nodes = grow(net, 3, cluster_document("3.4", {"watch-progress-notify-interval": "7s"}))
    net.load_images("3.5")

    def tagged(tag):
        return net.config(configs.cluster(local={"imageTag": tag}))

    with Writer(nodes[0]):
        nodes[0].boot("apply", "--config", tagged("3.6.5-0"), status=2).expect(2, "would skip a minor")
        nodes[0].boot("config", "upload", "--config", tagged(image_tag("3.5")))
        for node in nodes[:2]:
            node.boot("apply").expect(0, "saved a snapshot")
            node.sh("etcdboot snapshot status /var/lib/etcdboot/backups/snapshot-*.db")
        go_back = ["apply", "--config", tagged(image_tag("3.4"))]
        assert nodes[0].boot(*go_back, "--dry-run").would("restart node1")
        # On the last member, the old binary may no longer take the data.
        nodes[2].boot("apply", *configs.FORKED, status=1).expect(1, "the new image stays", "snapshot-")
        nodes[2].await_healthy()
        nodes[2].boot("apply").expect(0, "no restart")
        nodes[0].boot(*go_back, status=2).expect(2, "cannot go back to 3.4")
    assert {member["version"] for member in nodes[0].status()["members"]} == {ETCD_RELEASES["3.5"]}
    if int(ETCD_RELEASES["3.5"].split(".")[2]) < 26:
        # The cluster takes up its members' version some seconds later.
        eventually("3.5", lambda: "3.5.26" in nodes[0].boot("apply", "--config", tagged("3.6.5-0"), status=2).err)


def test_a_member_moves_to_a_new_address(hosts):
    first, second, third = grow(hosts(3), 3)
    with Writer(third, "10.77.0.101", "10.77.0.102"):
        first.sh("ip addr add 10.77.0.101/24 dev eth0")
        first.firewall("input ip daddr 10.77.0.101 tcp dport 2380 drop")
        move = ["apply", "--advertise-address", "10.77.0.101"]
        before = certificate(first, "peer", "-serial")
        first.boot(*move, "--timeout", "30s", status=1).expect(1, "rolled back")
        assert third.members()["node1"]["peerURLs"] == ["https://10.77.0.1:2380"]
        assert certificate(first, "peer", "-serial") == before
        first.firewall()
        third.await_healthy()
        first.boot(*move)
        assert third.members()["node1"]["peerURLs"] == ["https://10.77.0.101:2380"]

        # This one's old address is gone already, and it has no CA key.
        second.sh("ip addr flush dev eth0; ip addr add 10.77.0.102/24 dev eth0; echo 10.77.0.102 >/run/testnet/ip")
        second.ip = "10.77.0.102"
        second.boot("apply", "--advertise-address", second.ip, "--force", status=2).expect(2, "etcdboot invite")
        second.boot("apply", "--advertise-address", second.ip, "--invite", invite(first, second), "--force")
        assert third.members()["node2"]["peerURLs"] == ["https://10.77.0.102:2380"]
        third.await_healthy()


def test_apply_mends_a_stale_peer_url_and_moves_a_peer_port(hosts, series):
    first, second = grow(hosts(2, series), 2, cluster_document(series))
    with Writer(first):
        process = second.etcd_process()
        first.etcdctl("member", "update", f"{first.members()['node2']['ID']:x}", "--peer-urls=https://10.77.0.2:9")
        second.boot("apply")
        assert first.members()["node2"]["peerURLs"] == ["https://10.77.0.2:2380"] and second.etcd_process() == process
        second.boot("apply", "--etcd-arg", "listen-peer-urls=https://{node.ip}:3380", "--force")
        assert first.members()["node2"]["peerURLs"] == ["https://10.77.0.2:3380"]


def test_renewal_needs_no_restart_and_works_after_expiry(hosts):
    first, second = hosts(2).nodes
    found(first, cluster_document(peerCertSANs=["peers.example"]))
    join(first, second)
    processes = first.etcd_process(), second.etcd_process()
    sans, key = certificate(first, "peer", "-ext", "subjectAltName"), first.read(f"{PKI}/peer.key")
    with Writer(first):
        first.boot("certs", "check-expiration", "--warn-within", "30d")
        # The renewal tries the new certificate on the members, so that must outlast it.
        first.boot("certs", "renew", "--config", first.net.config(configs.cluster(certificateValidityPeriod="8s")))
        eventually("expiry", lambda: "expired" in first.boot("certs", "check-expiration", status=None).out)
        # Over its old connections the cluster still looks well.
        second.boot("apply", "--etcd-arg", "max-wals=9", "--force", status=2).expect(2, "expired")
        second.boot("certs", "renew", status=2).expect(2, "--invite")
        fresh = invite(first, second)
        first.boot("certs", "renew", "all")
        before = served_serial(second)
        second.boot("certs", "renew", "--invite", fresh)
        assert served_serial(second) == certificate(second, "peer", "-serial") != before
        first.boot("certs", "renew", "--invite", fresh, status=2).expect(2, "lacks this node's SAN")
    assert (certificate(first, "peer", "-ext", "subjectAltName"), first.read(f"{PKI}/peer.key")) == (sans, key)
    assert (first.etcd_process(), second.etcd_process()) == processes
    at_once(first.await_healthy, second.await_healthy)


def test_a_node_that_kubeadm_made_is_adopted_with_its_hand_edits(hosts):
    node, other = hosts(2).nodes
    document = cluster_document(args={"max-wals": "7"})
    config = node.net.config(configs.founder(node.name, node.ip), {**document, "kubernetesVersion": "v1.34.3"})
    node.run("kubeadm", "init", "phase", "certs", "all", "--config", config)
    node.run("kubeadm", "init", "phase", "etcd", "local", "--config", config, "--dry-run=false")
    pod = yaml.safe_load(node.read(MANIFEST))
    container = pod["spec"]["containers"][0]
    container["command"].append("--max-snapshots=8")
    container["env"] = [{"name": "GOGC", "value": "50"}]
    container["resources"]["requests"]["memory"] = "300Mi"
    pod["spec"]["volumes"][1]["hostPath"]["path"] = "/var/lib/etcd-from-backup"
    node.write(MANIFEST, yaml.safe_dump(pod))
    eventually("the edited pod", lambda: node.has("/var/lib/etcd-from-backup/member/wal"))
    node.await_healthy()
    with Writer(node):
        join(node, other)
        node.boot("config", "upload", "--etcd-arg", "max-txn-ops=300")
        node.boot("apply", "--force").expect(0, "hand edits are kept", "max-snapshots=8")
        assert node.boot("apply").out == "No change.\n"
    wanted = {"--max-wals=7", "--max-snapshots=8", "--max-txn-ops=300", "--initial-cluster-state=existing"}
    assert wanted <= set(node.running_flags())
    manifest = node.read(MANIFEST)
    assert configs.container_of(manifest)["env"] == container["env"]
    assert "memory: 300Mi" in manifest and "path: /var/lib/etcd-from-backup" in manifest


def test_members_that_are_all_down_are_mended_one_by_one(hosts):
    nodes = grow(hosts(2), 2)
    nodes[0].etcdctl("put", "kept", "yes")
    for node in nodes:
        node.sh(f"sed -i 's/--snapshot-count=10000/--snapshot-count=many/' {MANIFEST}")
    eventually("both to be down", lambda: not any(node.etcd_process() for node in nodes))
    nodes[0].boot("apply", "--local", "--force", "--timeout", "10s").expect(0, "changed outside", "no quorum before")
    nodes[1].boot("apply", "--local", "--force")
    assert nodes[0].etcdctl("get", "kept", "--print-value-only") == "yes\n"
