"""What else runs on a node, and what the kubelet, systemd and etcd's authentication do to a member."""
import yaml
from support import configs
from support.clusters import found, grow, make_leader, share_ca
from support.hosts import MANIFEST, eventually
from support.programs import etcd_folder
from support.units import ONLY_SYSTEMD, systemd, unit_cluster


def test_a_pod_named_etcd_events_is_not_taken_for_the_member(hosts):
    (node,) = hosts(1).nodes
    found(node)
    events = node.read(MANIFEST).replace("initial-cluster-state=existing", "initial-cluster-state=new")
    for old, new in ("2379", "4002"), ("2380", "4003"), ("2381", "4004"), ("/var/lib/etcd", "/var/lib/events"):
        events = events.replace(old, new)
    pod = yaml.safe_load(events)
    pod["metadata"]["name"] = "etcd-events"
    node.write("/etc/kubernetes/manifests/events.yaml", configs.dump(pod))
    other = eventually("the second etcd", lambda: node.sh("pgrep -f 'data-dir=/var/lib/[e]vents'", status=None))

    node.boot("apply", "--force", "--etcd-arg", "max-wals=7")
    node.boot("reset", "--local", "--force")
    assert node.etcd_process() == other.strip()


def test_a_learner_has_a_day_to_start_and_is_not_restarted_for_that_later(hosts):
    first, second = grow(hosts(2), 2)

    def seconds_to_start(node):
        probe = yaml.safe_load(node.read(MANIFEST))["spec"]["containers"][0]["startupProbe"]
        return probe["failureThreshold"] * probe["periodSeconds"]

    assert (seconds_to_start(first), seconds_to_start(second)) == (240, 24 * 3600)
    assert not second.changes("apply")


def test_a_notice_about_the_stored_config_is_given_once(hosts):
    (node,) = grow(hosts(1), 1)
    node.boot("config", "upload", "--etcd-arg", "auto-tls=true")
    assert "auto-tls has no effect" in node.boot("apply", "--force").err
    assert "auto-tls" not in node.boot("apply").err
    assert "auto-tls has no effect" in node.boot("config", "explain").err


def test_a_join_under_authentication_has_the_leader_promote_it(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = grow(net, 2, unit_cluster())
    share_ca(first, third)
    for user in "root", "kube-etcd-healthcheck-client":
        first.etcdctl("user", "add", user, "--no-password")
        first.etcdctl("user", "grant-role", user, "root")
    first.etcdctl("auth", "enable")
    make_leader(second, first)
    third.boot("join", first.ip, "--control-plane")
    assert len(first.voters()) == 3 and "user name is empty" not in second.etcd_log()


def test_a_unit_may_lock_its_database_in_memory(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster({"memory-mlock": "true"}, systemd(user="nobody")))
    node.sh(
        f'eval "$(etcdboot env)"; for n in $(seq 12); do head -c 1M /dev/zero | {etcd_folder()}/etcdctl put k$n; done'
    )
    locked = node.sh(f"awk '/VmLck/ {{print $2}}' /proc/{node.etcd_process()}/status")
    assert int(locked) > 8192
