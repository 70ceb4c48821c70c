"""init, under real kubelets."""
import yaml
from support import configs
from support.clusters import Writer, cluster_document, found, grow, invite, join, leader_of, share_ca
from support.hosts import MANIFEST, PKI, at_once, eventually
from support.programs import image_tag


def srv_records(*nodes):
    return [f"--srv-host=_etcd-server-ssl._tcp.etcd.test,{node.name}.etcd.test,2380" for node in nodes]


def member_list(*nodes):
    return ",".join(f"{node.name}=https://{node.ip}:2380" for node in nodes)


def prepare_founders(net, founders, document):
    config = net.config(document)
    founders[0].boot("init", "phase", "certs", "etcd-ca", "--config", config)
    share_ca(*founders)
    return config


def test_two_phases_give_a_pod_that_the_kubelet_runs(hosts):
    (node,) = hosts(1).nodes
    config = node.net.config(configs.founder(node.name, node.ip), configs.cluster(local={"imageTag": image_tag()}))
    node.boot("init", "phase", "certs", "all", "--config", config)
    node.boot("init", "phase", "etcd", "local", "--config", config)
    eventually("a write over TLS", lambda: "OK" in node.etcdctl("put", "greeting", "hello", status=None))
    assert node.etcdctl("get", "greeting", "--print-value-only") == "hello\n"

    def pod_is_ready():
        pods = yaml.safe_load(node.sh("curl -s http://127.0.0.1:10255/pods"))["items"]
        return any(each["type"] == "Ready" and each["status"] == "True" for each in pods[0]["status"]["conditions"])

    eventually("the kubelet's probes to pass", pod_is_ready)
    node.boot("init", "--config", config)
    assert node.flags()["initial-cluster-state"] == "existing"
    assert node.etcdctl("get", "greeting", "--print-value-only") == "hello\n"


def test_init_again_changes_nothing_and_a_wiped_founder_stays_down(hosts, series):
    first, second, third = hosts(3, series).nodes
    config = found(first, cluster_document(series))
    before = first.read(MANIFEST), first.etcd_process()
    first.boot("init", "--config", config).expect(0, "nothing to do")
    first.boot("init", "phase", "etcd", "local", "--config", config).expect(0, "keeping")
    assert (first.read(MANIFEST), first.etcd_process()) == before
    join(first, second)
    join(first, third)
    with Writer(second):
        first.stop_etcd()
        first.sh("rm -r /var/lib/etcd/member")
        first.start_etcd()
        eventually("etcd to refuse", lambda: first.sh("grep -rs 'cannot fetch cluster' /var/log/pods", status=None))
        assert not first.has("/var/lib/etcd/member/wal")
        first.boot("init", "--config", config, status=2).expect(2, "second, empty cluster", "etcdboot join")
        first.boot("join", second.ip, "--control-plane", "--replace")
        assert second.voters() == ["node1", "node2", "node3"]


def test_three_founders_start_from_srv_records_and_others_join(hosts):
    net = hosts(5)
    founders, (fourth, fifth) = net.nodes[:3], net.nodes[3:]
    net.rig("dns", *srv_records(*founders))
    config = prepare_founders(net, founders, cluster_document(args={"discovery-srv": "etcd.test"}))
    at_once(*[lambda node=node: node.boot("init", "--config", config) for node in founders])
    for node in founders:
        flags = node.flags()
        assert "initial-cluster" not in flags
        assert (flags["discovery-srv"], flags["initial-cluster-state"]) == ("etcd.test", "existing")
        assert flags["discovery-srv-name"] == "etcdboot-sealed"
    founders[1].boot("apply").expect(0, "no restart")
    with Writer(founders[0]):
        net.rig("dns", *srv_records(*founders, fourth))
        join(founders[0], fourth)
        assert "initial-cluster" not in fourth.flags() and fourth.flags()["discovery-srv"] == "etcd.test"
        assert "--discovery-srv-name=etcdboot-sealed" in fourth.running_flags()
        join(founders[0], fifth)
        assert "discovery-srv" not in fifth.flags() and fifth.flags()["initial-cluster"] == member_list(fifth)
        assert len(founders[0].voters()) == 5


def test_listed_founders_wait_for_each_other_and_a_blank_one_is_refused(hosts, series):
    net = hosts(3, series)
    first, second, third = net.nodes
    document = cluster_document(series, {"initial-cluster": member_list(*net.nodes)})
    first.boot("init", "--config", net.config(document), status=2).expect(2, "[SharedCA]")
    config = prepare_founders(net, net.nodes, document)
    first.boot("init", "--config", config, "--timeout", "5s", status=1).expect(1, "timed out")
    assert not first.has(MANIFEST) and not first.etcd_process()
    at_once(*[lambda node=node: node.boot("init", "--config", config) for node in net.nodes])
    assert "initial-cluster" not in first.boot("config", "view").out
    with Writer(first):
        third.stop_etcd()
        third.sh("rm -r /var/lib/etcd /var/lib/etcdboot")
        third.boot("init", "--config", config, status=2).expect(2, "has started before", "--replace")
        assert not third.has(MANIFEST)
        third.boot("join", second.ip, "--control-plane", "--replace")
        assert first.voters() == ["node1", "node2", "node3"]


def test_two_wiped_founders_found_nothing_while_the_third_is_out_of_reach(hosts):
    net = hosts(3)
    *wiped, third = net.nodes
    config = prepare_founders(net, net.nodes, cluster_document(args={"initial-cluster": member_list(*net.nodes)}))
    at_once(*[lambda node=node: node.boot("init", "--config", config) for node in net.nodes])
    third.firewall("input iifname eth0 meta l4proto tcp reject with tcp reset", "output tcp dport 2380 drop")
    at_once(*[node.stop_etcd for node in wiped])
    for node in wiped:
        node.sh("rm -r /var/lib/etcd /var/lib/etcdboot /etc/kubernetes/pki")
    share_ca(third, *wiped)
    init = ["init", "--config", config]
    at_once(*[lambda node=node: node.fails("RollCall", *init, "--timeout", "5s", status=1) for node in wiped])
    third.firewall()
    for node in wiped:
        assert not node.has(MANIFEST) and not node.has("/var/lib/etcd/member")
        assert "--replace" in node.fails("WipedMember", *init)["fix"]
        assert not node.has(MANIFEST) and not node.etcd_process()


def test_a_waiting_founder_answers_only_clients_of_the_ca(hosts):
    net = hosts(3)
    first, second, stranger = net.nodes
    config = prepare_founders(
        net, [first, second], cluster_document(args={"initial-cluster": member_list(first, second)})
    )
    second.boot("init", "phase", "certs", "all", "--config", config)
    stranger.boot("init", "phase", "certs", "all", "--config", net.config(cluster_document()))
    job = first.start("init", "--config", config)
    ask = ["curl", "-s", "--max-time", "20", f"https://{first.ip}:2380/members"]
    as_peer = ["--cert", f"{PKI}/peer.crt", "--key", f"{PKI}/peer.key"]

    def answers(node, *options):
        return node.run(*ask, *options, status=None).status == 0

    eventually("the founder to answer", lambda: answers(second, "--cacert", f"{PKI}/ca.crt", *as_peer))
    assert not answers(second, "--insecure") and not answers(stranger, "--insecure", *as_peer)
    assert not first.has(MANIFEST)
    second.boot("init", "--config", config)
    job.finish()
    assert first.voters() == ["node1", "node2"]


def test_a_wiped_member_with_a_blank_wal_is_refused_and_replaced_with_its_own_flags(hosts):
    first, second, node = grow(hosts(3), 2)
    join(first, node, "--etcd-arg", "max-wals=7")
    # Only a leader that knew the member's log makes it panic. A new one would fill it up again.
    if leader_of(first, second, node) is node:
        node.etcdctl("move-leader", first.member_id("node1"))
    with Writer(first):
        node.stop_etcd()
        node.sh("rm -r /var/lib/etcd/member")
        # Only one that finds its peers gets as far as a WAL, as a joiner of an earlier release does.
        unsealed = f"initial-cluster={member_list(first, second, node)}"
        node.sh(f"sed -i 's|initial-cluster=.*|{unsealed}|' /etc/kubernetes/stopped.yaml")
        node.start_etcd()
        eventually("etcd to panic", lambda: node.sh("grep -rs 'is out of range' /var/log/pods", status=None))
        assert node.has("/var/lib/etcd/member/wal")
        for words in ["init", "--config", node.net.config(cluster_document())], ["apply", "--force"]:
            fix = node.fails("WipedMember", *words)["fix"]
            assert "etcdboot join" in fix and "--replace" in fix
        join(first, node, "--replace")
        assert first.voters() == ["node1", "node2", "node3"]
    assert "--max-wals=7" in node.running_flags() and not node.changes("apply")


def test_a_dns_time_out_is_not_taken_for_no_records(hosts):
    net = hosts(1)
    (node,) = net.nodes
    net.rig("dns", *srv_records(node))
    net.hub.firewall("input meta l4proto { tcp, udp } th dport 53 drop")
    config = net.config(cluster_document(args={"discovery-srv": "etcd.test"}))
    result = node.boot("init", "--config", config, "-o", "json", status=2)
    assert "no SRV record" not in result.err and result.error("DiscoverySRV") and not node.has(MANIFEST)


def test_preflight_names_each_fault_and_writes_nothing(hosts):
    net = hosts(2)
    node, other = net.nodes
    plain = net.config(cluster_document())

    def refused(config, *phrases):
        node.boot("init", "--config", config, status=2).expect(2, *phrases)
        assert not node.has(MANIFEST) and not node.has("/etc/kubernetes/pki")

    by_srv = net.config(cluster_document(args={"discovery-srv": "etcd.test"}))
    refused(by_srv, "[DiscoverySRV]", "no SRV record")
    net.rig("dns", *srv_records(other), "--srv-host=_etcd-server-ssl._tcp.etcd.test,gone.etcd.test,2380")
    refused(by_srv, "cannot resolve gone.etcd.test", "0 of the targets")
    wrong_name = {"initial-advertise-peer-urls": "https://node2.etcd.test:2380"}
    refused(net.config(cluster_document(args=wrong_name)), "[DNS]", "another machine: 10.77.0.2")
    refused(net.config(cluster_document(args={"peer-crl-file": "/etc/crl/none.crl"})), "[CertificateFiles]")

    # The kubelet goes first, or it would take up the copy and create the folders that it mounts.
    node.sh("systemctl stop kubelet; mkdir -p /var/lib/etcd; mount -t tmpfs -o size=1m tmpfs /var/lib/etcd")
    eventually("the kubelet to end", lambda: not node.sh("ss -Hltn sport = 10248"))
    node.write(MANIFEST + ".bak", node.boot("init", "--config", plain, "--dry-run").out.replace(image_tag(), "3.5.0-0"))
    node.write("/var/lib/etcd/member/snap/db", "old")
    node.sh("setsid -f busybox httpd -f -p 2380 >/dev/null 2>&1")
    eventually("the port to be taken", lambda: node.sh("ss -Hltn sport = 2380"))
    names = ["DuplicateManifest", "Service-Kubelet", "DirAvailable--var-lib-etcd", "DiskSpace", "Port-2380"]
    refused(plain, *[f"error: [{name}]" for name in names])
    node.boot("init", "phase", "preflight", "--config", plain, "--ignore-preflight-errors", ",".join(names).lower())
    node.sh("mount -o remount,ro /var/lib/etcd")
    refused(plain, "[DiskWritable]", "read-only")


def test_init_quotes_the_fatal_line_and_a_rerun_goes_on(hosts):
    (node,) = hosts(1).nodes
    forked = node.net.config(cluster_document(args={"fork-only": "1"}))
    failure = node.boot("init", "--config", forked, "--ignore-preflight-errors=UnknownFlag", status=1)
    failure.expect(1, "flag provided but not defined: -fork-only")
    found(node)
    assert node.status()["healthy"]


def test_status_warns_of_an_unsealed_member_with_peers(hosts):
    first, second = hosts(2).nodes
    first.boot("init", "--config", first.net.config(cluster_document()), "--skip-phases=seal")
    assert not first.status()["warnings"]
    second.boot("join", "--control-plane", "--invite", invite(first, second))
    first.boot("status").expect(0, "not sealed")
    # A learner that is gone has no part in the restart. etcd adds none for 5 s after a member has connected.
    add = ["member", "add", "stale", "--learner", "--peer-urls=https://10.77.0.254:2390"]
    learner = eventually("the learner", lambda: first.etcdctl(*add, status=None)).split()[1]
    with Writer(first):
        first.boot("init", "phase", "seal")
    first.boot("member", "remove", learner)
    assert not first.status()["warnings"]
