"""What stands in the way of a member under systemd, and commands that are killed there."""
import itertools

import pytest

from support import configs
from support.clusters import Writer, found, lose_quorum, tear_wal
from support.hosts import JOURNAL, KILLED, eventually
from support.programs import etcd_folder
from support.units import (
    ONLY_SYSTEMD,
    SERVICE,
    UNIT,
    fatal_flag,
    own_files,
    power_cycle,
    service_property,
    systemd,
    unit_cluster,
    write_packaged_unit,
)


def test_preflight_names_what_the_host_lacks(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    (node,) = net.nodes

    def refusal(error_id, host=node, **fields):
        config = net.config(configs.founder(host.name, host.ip), unit_cluster(local=systemd(**fields)))
        return host.fails(error_id, "init", "--config", config)["message"]

    assert "/opt/none/etcd is not there" in refusal("EtcdBinary", binary="/opt/none/etcd")
    assert "is no etcd" in refusal("EtcdBinary", binary="/bin/true")
    assert "no user nobody-here" in refusal("EtcdUser", user="nobody-here")
    assert "not booted with systemd" in refusal("Service-Systemd", net.hub)
    node.sh(f"systemctl mask {SERVICE}")
    assert "masked" in refusal("Service-Systemd")
    node.sh(f"systemctl unmask {SERVICE}")

    write_packaged_unit(node, f"{etcd_folder()}/etcd --data-dir=/var/lib/other")
    node.sh("systemctl enable --now etcd.service")
    assert "etcd.service runs, and 127.0.0.1:2379 is taken" in refusal("Service-Etcd")
    node.sh("systemctl stop etcd.service")
    assert "etcd.service is set to start" in refusal("Service-Etcd")
    assert not node.has(UNIT) and not node.has("/etc/kubernetes/pki")


def test_systemds_own_failures_are_quoted_and_the_member_waits_for_its_mount(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    mount = "/etc/systemd/system/var-lib-etcd.mount"
    node.write(mount, "[Mount]\nWhat=/var/lib/volume\nWhere=/var/lib/etcd\nType=none\nOptions=bind\n")
    node.sh("mkdir /var/lib/volume; systemctl start var-lib-etcd.mount")
    found(node, unit_cluster())
    node.etcdctl("put", "key", "on the volume")
    power_cycle(node)
    assert node.value("key") == "on the volume"

    unknown = node.net.config(configs.founder(node.name, node.ip, local=systemd(user="nobody-here")))
    words = ["apply", "--force", "--config", unknown, "--ignore-preflight-errors=EtcdUser"]
    assert "Failed to determine user credentials" in node.fails("EtcdExited", *words, status=1)["message"]
    assert node.value("key") == "on the volume"
    node.sh(f"systemctl stop {SERVICE}")
    assert any("is not running; it last said" in each["message"] for each in node.status()["findings"])

    node.sh(f"sed -i s/Type=none/Type=unheard-of/ {mount}; sed -i /Options/d {mount}")
    power_cycle(node)
    eventually(
        "the mount to fail", lambda: node.sh("systemctl is-failed var-lib-etcd.mount", status=None) == "failed\n"
    )
    config = node.net.config(configs.founder(node.name, node.ip), unit_cluster())
    node.boot("init", "--config", config, status=2)
    assert not node.etcd_process() and not node.sh("ls /var/lib/etcd")


def test_a_member_that_systemd_cannot_start_is_told_from_one_that_exits(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    config = node.net.config(configs.founder(node.name, node.ip), unit_cluster())
    node.write("/etc/systemd/system/disk.service", "[Service]\nType=oneshot\nExecStart=/bin/false\n")
    node.write(f"{UNIT}.d/disk.conf", "[Unit]\nRequires=disk.service\nAfter=disk.service\n")
    assert "dependency" in node.fails("NotStarted", "init", "--config", config, status=1)["message"].lower()
    node.sh(f"rm -r {UNIT}.d")
    error = node.fails("EtcdExited", "init", "--config", config, *fatal_flag(node), status=1)
    assert "invalid key" in error["message"]
    node.boot("reset", "--local", "--force")
    node.boot("init", "--config", config)


def kills(node, words):
    """Kills the command at each of its steps in turn, and yields after each."""
    for step in itertools.count(1):
        killed = node.boot_killed(step, *words(step))
        if killed.status not in KILLED:
            assert step > 5, killed.err
            return
        yield step


@pytest.mark.parametrize("is_fatal", [False, True], ids=["good change", "bad change"])
def test_apply_is_killed(hosts, is_fatal):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster({"election-timeout": "100", "heartbeat-interval": "10"}))
    more = fatal_flag(node) if is_fatal else []
    with Writer(node):
        for _ in kills(node, lambda step: ["apply", "--force", "--etcd-arg", f"max-wals={step + 10}", *more]):
            assert service_property(node, "UnitFileState") == "enabled" and node.has(UNIT)
            assert service_property(node, "ActiveState") != "inactive"
            node.boot("apply", "--force", status=None)
            node.await_healthy()
            in_unit = [word.strip('"') for word in node.read(UNIT).split() if word.startswith('"--max-wals')]
            assert in_unit == [word for word in node.running_flags() if word.startswith("--max-wals")]
            assert "jwt" not in node.read(UNIT) and not node.has(JOURNAL)
            assert len(own_files(node)) == 2


def test_a_change_that_systemd_was_never_told_of_restarts_nothing_later(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    found(node, unit_cluster())
    before = node.read(UNIT), node.etcd_process()
    node.cut_short(f"wrote {UNIT}", "apply", "--force", "--etcd-arg", "max-wals=9")
    node.boot("apply").expect(0, "no restart")
    assert (node.read(UNIT), node.etcd_process()) == before
    node.cut_short(f"wrote /etc/systemd/system/.{SERVICE}.stopped", "reset", "--local", "--force")
    node.boot("apply").expect(0, "no restart")
    assert (node.read(UNIT), node.etcd_process()) == before


def test_a_killed_recovery_leaves_no_helper_and_a_replaced_binary_stops_none(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    node.sh(f"install -Dt /var/lib/bin {etcd_folder('3.4')}/etcd{{,ctl}}")
    found(node, unit_cluster(local=systemd(binary="/var/lib/bin/etcd")))
    node.etcdctl("put", "key", "kept")
    lose_quorum(node)
    tear_wal(node)
    node.cut_short("wrote /run/etcdboot-helper.service.replaced", "recover", "--force")
    node.sh(f"install {etcd_folder('3.5')}/etcd{{,utl}} /var/lib/bin/")
    node.boot("recover", "--force")
    assert node.value("key") == "kept" and len(node.etcd_process().split()) == 1
    assert len(own_files(node)) == 2
