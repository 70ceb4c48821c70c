"""invite and join, under real kubelets."""
import json
import signal

import yaml
from support import configs
from support.clusters import Writer, cluster_document, found, grow, invite, join, join_words, share_ca
from support.hosts import MANIFEST, PKI, at_once, eventually
from support.programs import SERIES


def assert_undone(member, joiner, voters):
    assert member.voters() == voters
    assert not joiner.has(MANIFEST) and not joiner.has("/var/lib/etcd/member") and not joiner.etcd_process()


def test_one_config_with_the_first_nodes_address_grows_to_three(hosts, series):
    first, second, third = hosts(3, series).nodes
    found(first, cluster_document(series, {"listen-metrics-urls": f"http://{first.ip}:2381"}))
    with Writer(first):
        overrides = first.net.config(configs.joiner({"snapshot-count": "777"}, {"serverCertSANs": ["two.example"]}))
        path = invite(first, second, "--config", overrides)
        assert path.stat().st_mode & 0o777 == 0o600
        assert first.read(f"{PKI}/ca.key").splitlines()[1] not in path.read_text()
        words = ["join", "--control-plane", "--invite", path]
        preview = second.boot(*words, "--dry-run").out
        assert not second.has("/var/lib/etcdboot") and first.voters() == ["node1"]
        second.boot(*words).expect(0, "delete")
        # The seal takes the others out of the list again.
        listed = configs.flags_of(preview)["initial-cluster"]
        others, own = sorted(listed.split(","))
        assert others == f"node1=https://{first.ip}:2380"
        assert second.read(MANIFEST) == preview.replace(listed, own) and second.flags()["snapshot-count"] == "777"
        assert "two.example" in second.sh(f"openssl x509 -noout -text -in {PKI}/server.crt")
        assert not second.has(f"{PKI}/ca.key")
        share_ca(first, third)
        third.boot("join", f"{second.ip}:2379", "--control-plane")
    for node in first, second, third:
        assert node.flags()["listen-metrics-urls"] == f"http://{node.ip}:2381"
        assert "etcd_server_has_leader 1" in first.net.hub.sh(f"curl -s http://{node.ip}:2381/metrics")
        node.boot("apply").expect(0, "no restart")
    status = third.boot("status", "-o", "json").json()
    assert (status["voters"], status["failuresTolerated"], status["warnings"]) == (3, 1, [])
    process = second.etcd_process()
    path.unlink()
    assert second.boot(*words, "-o", "json").json()["changed"] is False
    assert second.etcd_process() == process


def test_bad_input_is_refused_before_any_change(hosts):
    net = hosts(3)
    first, second, stranger = net.nodes
    found(first)
    path = invite(first, second)
    good = path.read_text()

    def refused(status, phrase, *words):
        second.boot("join", "--control-plane", *words, status=status).expect(status, phrase)
        assert first.voters() == ["node1"] and not second.has(MANIFEST)

    refused(3, "another node's invite", "--invite", invite(first, stranger))
    path.write_text(good[: len(good) // 2])
    refused(3, "cut short", "--invite", path)
    brief = invite(first, second, "--config", net.config(configs.cluster(certificateValidityPeriod="1s")))
    eventually(
        "the invite to expire",
        lambda: "has expired"
        in second.boot("join", "--control-plane", "--dry-run", "--invite", brief, status=None).err,
    )
    refused(3, "has expired", "--invite", brief)
    path.write_text(good)
    named = invite(first, second, "nowhere.etcd.test")
    refused(
        2,
        "cannot resolve nowhere.etcd.test",
        "--invite",
        named,
        "--etcd-arg",
        "initial-advertise-peer-urls=https://nowhere.etcd.test:2380",
    )
    behind = ["faketime", "-f", "-1d", "etcdboot", "join", "--control-plane", "--invite", path]
    second.run(*behind, status=2).expect(2, "[Clock]")
    refused(2, "[MemberName]", "--invite", path, "--node-name", "node1")
    minor = int(SERIES.split(".")[1])
    for tag, phrase in (f"3.{minor - 1}.10-0", "go back a minor"), (f"3.{minor + 2}.0-0", "skip a minor"):
        refused(2, phrase, "--invite", path, "--config", net.config(configs.joiner(local={"imageTag": tag})))
    refused(2, "connection refused", "--invite", path, stranger.ip)
    refused(2, "does not resolve", "--invite", path, "nowhere.etcd.test")
    second.firewall("output tcp dport 2380 drop")
    refused(2, "[PeerReachable]", "--invite", path)
    second.firewall()
    second.sh(f"ip addr add 10.77.0.102/24 dev eth0; ip route add {first.ip} dev eth0 src 10.77.0.102")
    # The member's resolver decides what the name in the certificate means, and not the joiner's.
    second.sh(f"echo 10.77.0.102 {second.name} >>/etc/hosts")
    refused(2, "from 10.77.0.102, which is not in its peer certificate", "--invite", path)
    second.sh(f"ip route del {first.ip}")
    assert not second.has("/etc/kubernetes/pki") and not second.has("/var/lib/etcdboot")

    stored = json.loads(first.etcdctl("get", "/etcdboot/config", "--print-value-only"))
    first.etcdctl(
        "put", "/etcdboot/config", json.dumps({**stored, "config": stored["config"] + "imageRepository: x\n"})
    )
    refused(2, "no valid signature", "--invite", path)
    first.boot("config", "upload", "--replace", "--config", net.config(cluster_document()))
    second.boot("init", "phase", "certs", "etcd-ca")
    refused(2, "not trusted", first.ip)
    refused(2, "another CA", "--invite", path)
    second.boot("reset", "--local", "--force")
    second.boot("join", "--control-plane", "--invite", path)


def test_a_failed_join_is_undone_and_the_retry_works(hosts, series):
    first, second = hosts(2, series).nodes
    # So the learner needs a snapshot, as in any cluster that has run for a while.
    found(first, cluster_document(series, {"snapshot-count": "1"}))
    words = join_words(first, second)
    with Writer(first):
        second.firewall("input tcp dport 2380 drop")
        second.boot(*words, "--timeout", "10s", status=1).expect(1, "no member has reached", "the join is undone")
        assert_undone(first, second, ["node1"])
        assert second.sh("ls -d /var/lib/etcd/member.aside-*")
        for number in signal.SIGINT, signal.SIGTERM:
            job = second.start(*words)
            job.await_saying("added the learner")
            job.signal(number)
            job.finish(1).expect(1, "interrupted", "the join is undone")
            assert_undone(first, second, ["node1"])
        second.firewall()
        second.boot(*words, "--image-repository", "missing.etcd.test", status=1).expect(1, "cannot be pulled")
        assert_undone(first, second, ["node1"])
        second.boot(*words, *configs.FORKED, status=1).expect(1, "flag provided but not defined: -fork-only")
        assert_undone(first, second, ["node1"])
        second.boot(*words)
        assert first.voters() == ["node1", "node2"]


def test_joins_at_once_succeed_in_turn(hosts, series):
    first, *others = hosts(4, series).nodes
    found(first, cluster_document(series))
    with Writer(first):
        commands = [(node, join_words(first, node)) for node in others]
        at_once(*[lambda node=node, words=words: node.boot(*words) for node, words in commands])
        assert first.voters() == ["node1", "node2", "node3", "node4"]


def test_a_dead_joiners_learner_is_named_and_a_killed_join_goes_on(hosts):
    first, second, third = hosts(3).nodes
    found(first)
    words = join_words(first, second)

    def kill_a_join():
        second.firewall("input tcp dport 2380 drop")
        job = second.start(*words)
        job.await_saying("a voter to connect")
        job.signal(signal.SIGKILL)
        job.finish(None)
        # A learner that waits for a snapshot has no name yet.
        (listed,) = [member for member in first.members().values() if member.get("isLearner")]
        return f"{listed['ID']:x}"

    with Writer(first):
        learner = kill_a_join()
        join(first, third, status=2).expect(2, "[StaleLearner]", f"etcdboot member remove {learner}")
        first.boot("member", "remove", learner)
        learner = kill_a_join()
        second.firewall()
        assert second.boot(*words, "-o", "json").json()["id"] == learner
        assert first.voters() == ["node1", "node2"]


def test_a_join_over_ipv6(hosts, series):
    net = hosts(2, series)
    for host in net.hub, *net.nodes:
        host.ip = f"fd00:77::{host.number}"
        host.sh(f"ip addr add {host.ip}/64 dev {'br0' if host is net.hub else 'eth0'} nodad")
    first, second = net.nodes
    found(first, cluster_document(series, {"listen-metrics-urls": "http://{node.ip}:2381"}))
    with Writer(first):
        join(first, second)
    assert first.members()["node2"]["peerURLs"] == ["https://[fd00:77::2]:2380"]
    assert second.flags()["listen-metrics-urls"] == "http://[fd00:77::2]:2381"


def test_replace_takes_a_dead_members_place_and_refuses_a_live_one(hosts, series):
    first, second, third, spare = grow(hosts(4, series), 3, cluster_document(series))
    path = spare.net.path("invite")
    first.boot("invite", "node3", spare.ip, "--file", path)
    words = ["join", "--control-plane", "--invite", path]
    with Writer(first):
        spare.boot(*words, "--replace", status=2).expect(2, "is alive")
        third.stop_etcd()
        spare.boot(*words, status=2).expect(2, "[MemberName]", "--replace")
        spare.boot(*words, "--replace")
        assert first.voters() == ["node1", "node2", "node3"]
        assert first.members()["node3"]["peerURLs"] == [f"https://{spare.ip}:2380"]


def test_uploads_merge_and_reach_joiners(hosts):
    first, second = hosts(2).nodes
    found(first, cluster_document(args={"snapshot-count": "500"}))

    def upload(args, *more, status=0):
        return first.boot("config", "upload", "--config", first.net.config(configs.cluster(args)), *more, status=status)

    def stored():
        local = yaml.safe_load(first.boot("config", "view").out)["etcd"]["local"]
        return {arg["name"]: arg["value"] for arg in local["extraArgs"]}

    more = {"max-wals": "7", "max-snapshots": "8", "max-txn-ops": "300", "bcrypt-cost": "11"}
    at_once(*[lambda pair=pair: upload(dict([pair])) for pair in more.items()])
    upload({"heartbeat-interval": "900"}, status=3).expect(3, "for node1", "election-timeout")
    upload({"log-level": "warn"}, "--dry-run")
    assert stored() == {"snapshot-count": "500", **more}
    join(first, second)
    assert more.items() <= second.flags().items()
    assert "(stored config:" in second.boot("config", "explain").out
    upload({"max-wals": "9"}, "--replace")
    assert stored() == {"max-wals": "9"}


def test_a_join_can_be_run_phase_by_phase(hosts):
    first, second = grow(hosts(2), 1)
    path = invite(first, second)
    second.boot("join", "phase", "preflight", "--invite", path)
    assert not second.has(PKI)
    second.boot("join", "phase", "control-plane-prepare", "all", "--invite", path)
    assert second.has(f"{PKI}/peer.crt") and first.voters() == ["node1"]
    second.boot("join", "phase", "control-plane-join", "etcd", first.ip)
    assert first.voters() == ["node1", "node2"]


def test_a_member_on_loopback_blocks_joins_until_it_moves(hosts):
    first, second = hosts(2).nodes
    first.boot(
        "init",
        "--config",
        first.net.config(cluster_document()),
        "--etcd-arg",
        "listen-peer-urls=https://127.0.0.1:2380",
        "--etcd-arg",
        "initial-advertise-peer-urls=https://127.0.0.1:2380",
    )
    join(first, second, status=2).expect(2, "[LoopbackPeer]")
    first.boot("apply", "--forget", "command line", "--force")
    join(first, second)
