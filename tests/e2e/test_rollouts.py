"""`current` means that the stored config runs, and a config that shuts the peers out does not stay."""
import json

from support import configs
from support.clusters import grow, make_leader
from support.hosts import PKI, STATE
from support.units import ONLY_SYSTEMD, SERVICE, UNIT, fatal_flag, unit_cluster


def states(node):
    return [member["config"] for member in node.status()["members"]]


def test_up_keeps_no_cluster_wide_file_as_a_layer(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    first, second = net.nodes
    config = net.config(unit_cluster({"max-wals": "6", "initial-cluster": f"node1=https://{first.ip}:2380"}))
    first.boot("init", "--config", config, "--skip-phases", "upload-config")
    first.sh(f"systemctl disable --now {SERVICE}; rm -r {UNIT} /var/lib/etcdboot; systemctl daemon-reload")
    first.boot("up", "--config", config)
    assert "max-wals" in first.boot("config", "view").out and not first.changes("up", "--config", config)

    # A joiner finds none either.
    invite = net.path("invite")
    first.boot("invite", second.name, second.ip, "--file", invite)
    first.etcdctl("del", "/etcdboot/config")
    assert not first.changes("apply")
    second.boot("up", "--config", net.config(unit_cluster({"max-wals": "6"})), "--invite", invite)
    second.boot("config", "upload", "--etcd-arg", "max-wals=9")
    for node in first, second:
        node.boot("apply", "--force")
        assert "--max-wals=9" in node.running_flags() and "max-wals" not in str(json.loads(node.read(STATE))["layer"])
    assert states(first) == ["current"] * 2


def test_a_layer_that_overrides_an_upload_is_named_and_the_same_upload_is_no_change(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    nodes = first, second = grow(net, 2, unit_cluster())
    own = net.config(configs.joiner({"max-wals": "6"}))
    second.boot("apply", "--force", "--config", own)
    told = f'the own layer of node2 overrides the stored config: max-wals is "6" (from {own}), and not "9"'
    first.boot("config", "upload", "--etcd-arg", "max-wals=9").expect(0, told)
    for node in nodes:
        node.boot("apply", "--force")
    assert states(first) == ["current", "overridden"]
    for words in ["status"], ["rollout", "wait"]:
        first.boot(*words).expect(0, told, "etcdboot apply --forget max-wals")

    first.boot("apply", "--force", "--etcd-arg", "max-wals=7")
    assert "max-wals" in first.fails("ConfigOverridden", "rollout", "wait", status=1)["message"]
    first.boot("rollout", "wait", "--ignore-preflight-errors=ConfigOverridden")
    second.boot("apply", "--force", "--forget", "max-wals")
    first.boot("rollout", "wait")

    whole = net.config(unit_cluster({"max-wals": "9"}))
    assert not first.changes("config", "upload", "--etcd-arg", "max-wals=9")
    assert not first.changes("config", "upload", "--replace", "--config", whole)
    fatal = ["config", "upload", *fatal_flag(second)]
    assert first.changes(*fatal) and not first.changes(*fatal)
    second.boot("apply", "--force", status=1)
    assert states(first)[1] == "failed" and first.changes(*fatal) and states(first)[1] == "behind"


def test_a_restart_that_shuts_the_peers_out_is_rolled_back_and_its_repair_waits_for_nobody(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    nodes = first, second, third = grow(net, 3, unit_cluster())
    make_leader(second, first, third)
    deaf = f"peer-crl-file={PKI}/ca.crt"
    first.boot("config", "upload", "--etcd-arg", deaf)
    first.boot("maintain", "--apply", "--timeout", "6s", status=1).expect(
        1, "no other member can connect", "rolled back"
    )
    assert states(second) == ["failed", "behind", "behind"] and not third.changes("maintain", "--apply")

    # As an earlier release has left it.
    old_unit = first.read(UNIT)
    unit = old_unit.replace('"--data-dir', f'"--{deaf}" "--data-dir')
    first.write(UNIT, unit)
    first.write(STATE, json.dumps({k: unit if v == old_unit else v for k, v in json.loads(first.read(STATE)).items()}))
    first.sh(f"systemctl daemon-reload; systemctl restart {SERVICE}")
    first.await_healthy()
    make_leader(first, second, third)
    second.boot("config", "upload", "--replace", "--config", net.config(unit_cluster({"max-wals": "7"})))
    third.boot("maintain", "--apply", status=1).expect(1, "PeerReachable")
    for node in (*nodes, second):
        node.boot("maintain", "--apply", status=None)
    first.boot("rollout", "wait", "--timeout", "10s")
