"""Nothing empty takes the data's place."""
import pytest
from support import configs
from support.advice import is_sound, worst
from support.clusters import cluster_document, save_snapshot
from support.groups import DATA, Group, founded, is_in_database, set_aside_on, slot_list
from support.hosts import MANIFEST, eventually
from support.programs import etcd_folder
from support.units import ONLY_SYSTEMD, UNIT, systemd, unit_cluster, write_packaged_unit

ALL = "--ignore-preflight-errors=all"


def is_untouched(node):
    return not node.etcd_process() and not node.has(UNIT) and not node.has(f"{DATA}/member")


def test_up_founds_nothing_from_a_lone_srv_record(hosts):
    group = Group(hosts, 2, "systemd")
    # Each machine registers itself as it boots, and looks before the other's record shows.
    for node in group.nodes:
        group.publish(node)
        assert "etcdboot init" in group.refusal(node, "LoneRecord", ALL)["fix"] and is_untouched(node)
    first, second = group.nodes
    waiting = group.start_up(second)
    waiting.await_saying("waiting for a cluster to join")
    group.publish()
    assert group.up(first).json()["action"] == waiting.finish().json()["action"] == "found"
    assert sorted(group.ids_by_slot(first)) == group.slots()


def test_up_founds_nothing_between_a_reset_and_a_restore(hosts):
    group = founded(hosts, 2, "systemd", args=slot_list(2))
    first, second = group.nodes
    first.etcdctl("put", "key", "kept")
    snapshot = save_snapshot(first)
    group.replace(second)
    waiting = group.start_up(second)
    first.boot("reset", "--local", "--keep-ca", "--force")

    (aside,) = set_aside_on(first)
    assert aside in group.refusal(first, "DataSetAside", ALL)["message"]
    first.fails("DataSetAside", "up", "--config", group.net.config(group.document({})), "--timeout", "3s")
    assert is_untouched(first) and is_untouched(second)

    first.boot("snapshot", "restore", snapshot, "--config", group.config)
    assert waiting.finish().json()["action"] == "join" and second.value("key") == "kept"


def test_a_volume_that_is_mounted_over_a_running_member_is_a_fault(hosts):
    group = founded(hosts, 1, "systemd", args={"max-wals": "6"})
    (node,) = group.nodes
    node.etcdctl("put", "before", "yes")
    # A new machine, on which nothing says that a volume is to come.
    group.halt(node)
    late = group.volume(node).rename(group.volume(node).with_name("late"))
    group.volume(node).mkdir()
    group.new_machines(node)
    assert group.up(node).json()["action"] == "found"
    node.sh(f"mount --bind {late} {DATA}")
    node.etcdctl("put", "during", "only this process has it")

    process = node.etcd_process()
    assert "the mount away" in worst(node, "DataCovered")["fix"]
    node.fails("DataCovered", "status", status=1)
    node.fails("DataCovered", "maintain", "--apply", status=1)
    node.fails("DataCovered", "apply", "--force", "--etcd-arg", "max-wals=7", ALL)
    node.fails("DataCovered", "recover", "--force")
    group.refusal(node, "DataCovered")
    # For a snapshot etcd opens the path again, and would send the pages of the volume's file.
    node.fails("DataCovered", "snapshot", "save", "/var/lib/covered.db")
    assert node.etcd_process() == process and not node.has("/var/lib/covered.db")

    node.sh(f"umount {DATA}")
    assert is_sound(node) and node.value("during") == "only this process has it"
    assert b"only this process has it" in save_snapshot(node).read_bytes()


def test_up_removes_nobody_until_it_could_start(hosts):
    binary = "/var/lib/bin/etcd"
    group = Group(hosts, 3, "systemd", local=systemd(binary=binary))
    first, _, third = group.nodes

    def install_etcd(node):
        node.sh(f"mkdir -p /var/lib/bin; ln -sf {etcd_folder()}/etcd {binary}")

    for node in group.nodes:
        install_etcd(node)
    group.up_at_once(*group.nodes)
    ids = group.ids_by_slot(first)
    group.replace(third, keep_volumes=True)
    third.sh("systemctl stop var-lib-etcd.mount; rm /etc/systemd/system/var-lib-etcd.mount; systemctl daemon-reload")

    def fails_on(phrase, *more):
        result = group.up(third, "--timeout", "8s", *more, status=None)
        assert result.status != 0 and phrase in result.json()["errors"][0]["message"]
        assert group.ids_by_slot(first) == ids and is_untouched(third)

    eventually("the member to be missed", lambda: first.status()["healthyVoters"] == 2)
    fails_on(binary, ALL)
    install_etcd(third)
    third.sh(f"mount -t tmpfs -o ro tmpfs {DATA}")
    fails_on(DATA)
    third.sh(f"umount {DATA}; rmdir {DATA}; touch {DATA}")
    fails_on(DATA)

    # A link into a volume that is late leads nowhere yet.
    third.sh(f"rm {DATA}; mkdir /var/lib/volume; ln -s /var/lib/volume/{third.name} {DATA}")
    third.write("/etc/fstab", "LABEL=data /var/lib/volume auto defaults,nofail 0 2\n")
    assert "/var/lib/volume" in group.refusal(third, "DataMount", ALL)["message"]
    third.fails("DataMount", "init", "--config", group.config)
    assert group.ids_by_slot(first) == ids and not third.sh("ls -A /var/lib/volume")
    third.sh(f"mount --bind {group.volume(third).parent} /var/lib/volume")
    assert group.up(third).json()["action"] == "resume" and group.ids_by_slot(first) == ids


def test_nothing_is_founded_beside_the_data_of_debians_member(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    theirs = f"{DATA}/default"
    write_packaged_unit(node, f"{etcd_folder()}/etcd --data-dir={theirs}")
    node.sh(f"systemctl enable --now etcd; {etcd_folder()}/etcdctl put key theirs; systemctl disable --now etcd")
    config = node.net.config(configs.founder(node.name, node.ip), unit_cluster())
    for command in "init", "up":
        assert theirs in node.fails("DataBelow", command, "--config", config, ALL)["message"] and is_untouched(node)

    node.boot("init", "--config", config, "--ignore-preflight-errors=DataBelow")
    assert node.value("key") == ""
    node.boot("reset", "--local", "--purge", "--force")
    assert is_in_database(node, "theirs", f"{theirs}/member")


@pytest.mark.needs("kubeadm")
@pytest.mark.parametrize(
    "move, flag",
    [
        (f"mv {DATA}/member /var/lib/fast/", "data-dir=/var/lib/fast"),
        (f"cp -a {DATA}/member /var/lib/fast/", "data-dir=/var/lib/fast"),
        (f"mv {DATA}/member/wal /var/lib/fast/", "wal-dir=/var/lib/fast/wal"),
    ],
    ids=["the data", "a copy", "the WAL"],
)
def test_kubeadms_manifest_cannot_start_where_the_data_was(hosts, move, flag):
    (node,) = hosts(1).nodes
    document = cluster_document() | {"kubernetesVersion": "v1.34.3"}
    config = node.net.config(configs.founder(node.name, node.ip), document)
    # `kubeadm upgrade` writes the same manifest, and then waits for five minutes.
    write_manifest = f"kubeadm init phase etcd local --config {config}"
    node.sh(f"kubeadm init phase certs all --config {config}; {write_manifest}")
    assert node.value("key") == ""
    node.boot("apply", "--force")
    node.stop_etcd()
    node.sh(f"mkdir -m700 /var/lib/fast; {move}")
    node.boot("apply", "--force", "--etcd-arg", flag)
    node.etcdctl("put", "key", "since the move")
    ours = node.read(MANIFEST)

    node.sh(write_manifest)
    assert "/var/lib/fast" not in node.read(MANIFEST)
    eventually("etcd to give up", lambda: any(f'"level":"{each}"' in node.etcd_log() for each in ("fatal", "panic")))
    assert not node.status()["healthy"] and not node.sh(f"find {DATA} -name '0*.wal' -not -path '*.aside-*'")
    assert len(set_aside_on(node)) == move.startswith("cp")

    node.boot("apply", "--force")
    assert node.value("key") == "since the move" and node.read(MANIFEST) == ours
