"""What else runs on a node, and what the kubelet does to a member."""
import yaml
from support import configs
from support.clusters import found, grow
from support.hosts import MANIFEST, eventually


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
