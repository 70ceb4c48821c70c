"""What apply leaves behind when it fails, is killed, or loses the container runtime."""
import json

from support import configs
from support.clusters import Writer, cluster_document, grow
from support.hosts import JOURNAL, MANIFEST, PKI, STATE, Job, eventually
from support.programs import ETCD_RELEASES, image_tag

# While it starts, containerd answers with errors. Several restarts make it likely that apply meets one.
RESTART_CONTAINERD = f"""echo watching >&2
    while [ -e {MANIFEST} ]; do sleep .005; done
    for _ in 1 2 3; do
      kill $old; tail --pid=$old -s.05 -f /dev/null
      setsid containerd </dev/null &>/dev/null & old=$!
      until ctr version &>/dev/null; do sleep .05; done
    done"""


def test_apply_waits_for_a_container_runtime_that_restarts(hosts):
    (node,) = grow(hosts(1), 1)
    with Writer(node):
        saboteur = Job(node, ["bash", "-c", "old=$(pgrep -x containerd); " + RESTART_CONTAINERD])
        saboteur.await_saying("watching")
        node.boot("apply", "--force", "--etcd-arg", "max-wals=9")
        saboteur.finish()
    assert "--max-wals=9" in node.running_flags() and not node.has(JOURNAL)


def test_a_killed_apply_without_quorum_stays_applied(hosts):
    first, second = grow(hosts(2), 2)
    with Writer(first):
        second.stop_etcd()
        eventually("the loss of quorum", lambda: not first.status()["quorum"])
        words = ["apply", "--local", "--force", "--etcd-arg", "max-wals=9", "--timeout", "10s"]
        first.cut_short(f"wrote {MANIFEST}", *words)
        # The member runs and cannot serve, which is status 1 once nothing is left to change.
        resumed = first.boot(*words, status=None)
        assert resumed.status in (0, 1) and "rolled back" not in resumed.err
        assert first.flags()["max-wals"] == "9" and not first.has(JOURNAL)
        second.start_etcd()
    assert "--max-wals=9" in first.running_flags() and not first.changes("apply")


def test_a_rollback_never_goes_back_to_the_old_data_dir(hosts):
    (node,) = grow(hosts(1), 1)
    node.stop_etcd()
    node.sh("cp -a /var/lib/etcd /var/lib/copied")
    node.cut_short(f"removing {JOURNAL}", "apply", "--force", "--etcd-arg", "data-dir=/var/lib/copied")
    node.etcdctl("put", "acknowledged", "yes")
    node.firewall("input tcp dport 2379 reject with tcp reset")
    node.boot("apply", "--force", "--timeout", "3s", status=1)
    node.firewall()
    assert node.flags()["data-dir"] == "/var/lib/copied" and node.value("acknowledged") == "yes"
    node.boot("apply", "--force")

    node.stop_etcd()
    node.sh("mv /var/lib/copied /var/lib/moved")
    failure = node.boot("apply", "--force", "--etcd-arg", "data-dir=/var/lib/moved", *configs.FORKED, status=1)
    failure.expect(1, "not defined: -fork-only")
    assert node.flags()["data-dir"] == "/var/lib/moved" and node.value("acknowledged") == "yes"
    assert "has moved to /var/lib/moved" in node.read("/var/lib/copied/member")


def test_a_rollback_keeps_certificates_that_were_renewed_since(hosts):
    (node,) = grow(hosts(1), 1)
    old = node.read(f"{PKI}/peer.crt")
    node.cut_short(f"wrote {MANIFEST}", "apply", "--force", *configs.FORKED)
    # Hidden from `certs renew`, the journal outlives a renewal, as it does one by kubeadm.
    node.sh(f"mv {JOURNAL} /var/lib/hidden.json; etcdboot certs renew all; mv /var/lib/hidden.json {JOURNAL}")
    renewed = node.read(f"{PKI}/peer.crt")
    node.boot("apply", "--force", status=None).expect(None, "not defined: -fork-only")
    node.await_healthy()
    assert node.read(f"{PKI}/peer.crt") == renewed != old
    assert "fork-only" not in node.flags() and not node.has(JOURNAL)


def test_a_failed_upgrade_falls_back_to_flags_that_the_new_minor_has(hosts):
    net = hosts(1, "3.4")
    (node,) = grow(net, 1, cluster_document("3.4", {"log-package-levels": "etcdserver=INFO", "max-wals": "7"}))
    net.load_images("3.5")
    upgrade = net.config(configs.joiner({"log-package-levels": ""}, {"imageTag": image_tag("3.5")}))
    with Writer(node):
        node.boot("apply", "--force", "--config", upgrade, *configs.FORKED, status=1).expect(1, "the new image stays")
    assert [member["version"] for member in node.status()["members"]] == [ETCD_RELEASES["3.5"]]
    assert node.flags()["max-wals"] == "7" and not {"log-package-levels", "fork-only"} & node.flags().keys()
    assert json.loads(node.read(STATE))["manifest"] == node.read(MANIFEST)
    assert "changed outside" not in node.boot("apply", "--force", "--config", upgrade).err
