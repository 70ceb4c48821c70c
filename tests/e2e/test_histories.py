"""Where two copies of the data meet, none wins by accident."""
import json

import pytest
from support.advice import findings, is_sound, mend, worst
from support.clusters import await_peer_port, contents_of, grow, header_of, make_leader, save_snapshot
from support.groups import DATA, Group, founded, is_in_database, set_aside_on, slot_list
from support.hosts import eventually
from support.programs import ETCDBOOT, SERIES, etcd_folder
from support.stores import snapshots_in
from support.units import ONLY_SYSTEMD, SERVICE, systemd, unit_cluster


def have_same_contents(*nodes):
    return eventually("the same data", lambda: all(contents_of(node) == contents_of(nodes[0]) for node in nodes[1:]))


def is_named_by_every_look(node, finding_id):
    finding = worst(node, finding_id)
    status = node.boot("status", "-o", "json", "--timeout", "3s", status=1)
    assert "etcdboot reset --local --keep-ca" in finding["fix"] and status.json()["healthy"] is False
    return status.error(finding_id) and node.fails(finding_id, "maintain", "--apply", "--timeout", "3s", status=1)


def take_disk_snapshot(group, node):
    copy = group.volume(node).with_name("disk-snapshot")
    node.sh(f"systemctl stop {SERVICE}; cp -a {DATA} {copy}; systemctl start {SERVICE}")
    node.await_healthy()
    return copy


def new_machine_with(group, node, volume):
    group.halt(node)
    group.volume(node).rename(volume.with_name("lost"))
    volume.rename(group.volume(node))
    group.new_machines(node, keep_volumes=True)


def test_after_a_power_cut_and_a_recovery_every_member_has_the_survivors_last_write(hosts):
    group = founded(hosts, 3, "systemd", args=slot_list(3))
    survivor, leader, third = group.nodes
    make_leader(leader, survivor, third)
    # A follower's WAL learns only with the next write that this one is committed.
    leader.etcdctl("put", "last", "acknowledged")
    eventually("the write to reach the database", lambda: is_in_database(survivor, "acknowledged"))
    old = header_of(survivor)
    group.halt(*group.nodes)
    group.power_on(survivor)
    await_peer_port(survivor)

    # Those that are silent may serve behind a firewall. Those whose nodes say that they are empty do not.
    worst(survivor, "NoQuorum")
    assert "run:" not in survivor.boot("doctor", status=1).out
    group.new_machines(leader, third)
    jobs = [group.start_up(node) for node in (leader, third)]
    eventually("advice to recover", lambda: findings(survivor)[0].get("command") == "etcdboot recover")
    mend(survivor, "NoQuorum")

    assert [job.finish().json()["action"] for job in jobs] == ["join", "join"]
    new = header_of(survivor)
    assert new["cluster_id"] != old["cluster_id"] and (new["revision"] > old["revision"] + 10**8) == (SERIES != "3.4")
    assert [node.value("last") for node in group.nodes] == ["acknowledged"] * 3 and have_same_contents(*group.nodes)
    assert sorted(group.ids_by_slot(survivor)) == group.slots()


def test_recover_checks_for_room_and_keeps_the_writes_that_only_the_wal_has(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    survivor, lost = grow(net, 2, unit_cluster({"backend-batch-interval": "1h"}))
    # An etcd that started at boot would put them into its database.
    survivor.sh(f"systemctl disable {SERVICE}")
    survivor.etcdctl("put", "key", "only in the WAL")
    survivor.etcdctl("put", "next", "this entry carries the commit index")
    for node in net.nodes:
        net.rig("halt", node.name)
    net.rig("boot", survivor.name)
    assert not is_in_database(survivor, "only in the WAL")

    survivor.sh(
        f"""cp -a {DATA} /var/lib/whole; mount -t tmpfs -o size=160m,mode=700 tmpfs {DATA}
        cp -a /var/lib/whole/member {DATA}/"""
    )
    before = survivor.fingerprint()
    assert DATA in survivor.fails("DiskSpace", "recover", "--force")["message"]
    assert survivor.fingerprint() == before
    survivor.sh(f"umount {DATA}")

    survivor.boot("recover", "--force").expect(0, "to the copy")
    assert survivor.value("key") == "only in the WAL" and survivor.voters() == [survivor.name]
    assert sorted(survivor.sh(f"find {DATA}/ -mindepth 1 -maxdepth 1").split()) == [
        f"{DATA}/member",
        *set_aside_on(survivor),
    ]


def test_recover_and_restore_look_for_their_tool_before_they_stop_etcd(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    for node in net.nodes:
        node.sh(f"mkdir /var/lib/bin; cp {etcd_folder()}/etcd /var/lib/bin/")
    survivor, lost = grow(net, 2, unit_cluster(local=systemd(binary="/var/lib/bin/etcd")))
    snapshot = save_snapshot(survivor)
    net.rig("halt", lost.name)
    eventually("the loss of quorum", lambda: not survivor.status()["quorum"])
    survivor.sh("ln -s $(command -v systemctl) $(command -v journalctl) /var/lib/bin/")

    before = survivor.fingerprint()
    for words in ["recover"], ["snapshot", "restore", snapshot]:
        result = survivor.run("env", "PATH=/var/lib/bin", ETCDBOOT, *words, "--force", "-o", "json", status=2)
        assert "on PATH" in result.error("RestoreTool")["fix"] and survivor.fingerprint() == before


def test_a_restore_whose_member_crashes_still_knows_its_parent_and_tells_the_cluster(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    etcd = etcd_folder() / "etcd"
    # It writes to its log, serves on a port that nobody asks, and dies.
    crash = f'timeout 3 {etcd} "$@" --listen-client-urls=http://127.0.0.1:12379; exit 2'
    for node in net.nodes:
        node.sh(
            f"""cat > /var/lib/etcd.sh <<'END'
#!/bin/sh
if [ -e /var/lib/crash ] && [ "$1" != --version ]; then {crash}; fi
exec {etcd} "$@"
END
            chmod 755 /var/lib/etcd.sh"""
        )
    first, second = grow(net, 2, unit_cluster(local=systemd(binary="/var/lib/etcd.sh")))
    snapshot, old = save_snapshot(first), header_of(first)["cluster_id"]
    net.rig("halt", second.name)
    first.sh("touch /var/lib/crash")
    first.boot("snapshot", "restore", snapshot, "--force", status=1).expect(1, "the new data stays")

    first.sh("rm /var/lib/crash")
    first.boot("apply", "--local", "--restart", "--force")
    (fork,) = json.loads(first.value("/etcdboot/history"))["forks"]
    assert int(fork["parent"]["clusterId"], 16) == old
    net.rig("boot", second.name)
    await_peer_port(second)
    assert is_named_by_every_look(first, "OldMember")


@pytest.mark.parametrize("way", ["recover", "restore"])
def test_an_old_member_that_returns_is_a_fault_on_both_sides_until_it_joins(hosts, way):
    group = founded(hosts, 3, "systemd", args=slot_list(3))
    first, second, third = group.nodes
    first.etcdctl("put", "key", "of the old cluster")
    eventually("the write to reach the database", lambda: is_in_database(second, "of the old cluster"))
    words = ["recover"] if way == "recover" else ["snapshot", "restore", save_snapshot(first)]
    group.halt(second, third)
    eventually("the loss of quorum", lambda: not first.status()["quorum"])
    first.boot(*words, "--force")
    first.etcdctl("put", "key", "of the new cluster")
    assert is_sound(first)

    group.power_on(second)
    await_peer_port(second)
    assert is_named_by_every_look(first, "OldMember") and is_named_by_every_look(second, "Superseded")
    report = group.up(second).json()
    assert report["action"] == "join" and "has taken over" in report["reason"]
    (aside,) = set_aside_on(second)
    assert is_in_database(second, "of the old cluster", aside) and second.value("key") == "of the new cluster"

    group.power_on(third)
    await_peer_port(third)
    mend(third, "Superseded")
    assert group.up(third).json()["action"] == "join"
    assert sorted(group.ids_by_slot(first)) == group.slots() and have_same_contents(*group.nodes) and is_sound(first)


def test_an_old_member_that_answers_under_a_name_and_an_address_is_no_majority(hosts):
    group = Group(hosts, 3, "systemd")
    first, second, third = grow(group.net, 3, unit_cluster(local={"peerCertSANs": group.slots()}))
    group.halt(second, third)
    eventually("the loss of quorum", lambda: not first.status()["quorum"])
    first.boot("recover", "--force")
    # The former members are known by their addresses, and the records name them too.
    first.boot("config", "upload", "--config", group.config)
    first.boot("apply", "--force")

    group.net.rig("boot", second.name)
    await_peer_port(second)
    assert is_named_by_every_look(first, "OldMember")


def test_a_second_restore_of_one_snapshot_takes_over_from_the_first(hosts):
    group = founded(hosts, 2, "systemd", args=slot_list(2))
    first, second = group.nodes
    restore = ["snapshot", "restore", save_snapshot(first), "--force"]
    group.replace(second)
    first.boot(*restore)
    assert group.up(second).json()["action"] == "join"
    group.halt(second)
    first.boot(*restore)
    first.etcdctl("put", "key", "of the second restore")

    group.power_on(second)
    await_peer_port(second)
    assert worst(first, "OldMember") and worst(second, "Superseded")
    assert group.up(second).json()["action"] == "join" and len(set_aside_on(second)) == 1
    assert second.value("key") == "of the second restore"


def test_a_majority_that_wrote_on_beside_a_recovery_is_a_rival_and_stays(hosts):
    store = "/var/lib/store"
    group = founded(hosts, 3, "systemd", args=slot_list(3), local={"backup": {"to": store, "keep": 1}})
    first, second, third = group.nodes
    shared = group.net.folder / "store"
    shared.mkdir()
    for node in group.nodes:
        node.sh(f"mkdir -p {store}; mount --bind {shared} {store}")
    second.boot("snapshot", "save")
    (majoritys,) = snapshots_in(shared)

    make_leader(second, first, third)
    first.firewall(*(f"input ip saddr {node.ip} drop" for node in (second, third)))
    eventually("the loss of quorum", lambda: not first.status()["quorum"])
    first.boot("recover", "--force")
    first.etcdctl("put", "side", "minority")
    second.etcdctl("put", "side", "majority")
    first.boot("snapshot", "save")
    assert majoritys.exists() and len(snapshots_in(shared)) == 2

    first.firewall()
    assert is_named_by_every_look(first, "TwoClusters") and is_named_by_every_look(second, "TwoClusters")
    for node in first, second:
        # Only a person can choose between them.
        assert "command" not in worst(node, "TwoClusters")
        before = node.etcd_process(), set_aside_on(node)
        group.refusal(node, "TwoClusters", "--ignore-preflight-errors=all")
        assert (node.etcd_process(), set_aside_on(node)) == before
    assert (first.value("side"), second.value("side")) == ("minority", "majority") and majoritys.exists()

    first.boot("reset", "--local", "--keep-ca", "--force")
    assert group.up(first).json()["action"] == "replace" and first.value("side") == "majority"
    first.await_healthy()
    second.await_healthy()


def test_a_volume_from_when_the_cluster_had_one_member_never_serves(hosts):
    group = Group(hosts, 3, "systemd", args=slot_list(3))
    first, *others = group.nodes
    first.boot("up", "--config", group.net.config(group.document(slot_list(1))))
    old = take_disk_snapshot(group, first)
    assert [each["action"] for each in group.up_at_once(*others)] == ["join", "join"]
    first.etcdctl("put", "key", "since it grew")
    new_machine_with(group, first, old)

    first.firewall(*(f"input ip saddr {node.ip} drop" for node in others))
    assert "would serve alone" in group.refusal(first, "OldVolume", "--ignore-preflight-errors=all")["message"]
    assert not first.etcd_process() and not set_aside_on(first)

    first.firewall()
    report = group.up(first).json()
    assert report["action"] == "replace" and "older copy" in report["reason"] and len(set_aside_on(first)) == 1
    assert first.value("key") == "since it grew" and sorted(group.ids_by_slot(first)) == group.slots()
    assert have_same_contents(*group.nodes)


def test_a_volume_that_lacks_writes_which_its_member_acknowledged_is_set_aside(hosts):
    # Only the leader that got the acknowledgements can tell, so a busy machine must not cause an election.
    group = founded(hosts, 3, "systemd", args={**slot_list(3), "election-timeout": "4000"})
    leader, second, third = group.nodes
    make_leader(leader, second, third)
    ids = group.ids_by_slot(leader)
    old = take_disk_snapshot(group, third)
    for number in range(5):
        third.etcdctl("put", "key", f"write {number}")
    new_machine_with(group, third, old)

    report = group.up(third).json()
    assert report["action"] == "replace" and "lacks writes" in report["reason"] and len(set_aside_on(third)) == 1
    assert report["id"] != ids[group.slot(third)] and group.ids_by_slot(leader) == ids | {
        group.slot(third): report["id"]
    }
    assert third.value("key") == "write 4" and have_same_contents(*group.nodes)
