"""`up` on machines that are replaced, under both supervisors."""
import re

import pytest
import yaml
from support import manual
from support.clusters import Writer, await_peer_port, cluster_document, give_restore_tool, invite
from support.groups import DATA, Group, founded
from support.hosts import PKI, at_once, eventually
from support.programs import ETCDBOOT, TESTED_SERIES, etcd_folder


@pytest.fixture(params=["pod", "systemd"])
def supervisor(request):
    return request.param


def writer_for(group):
    return Writer(group.nodes[0], *map(group.slot, group.nodes))


def test_slots_outlast_their_machines(hosts, supervisor):
    group = founded(hosts, 3, supervisor)
    first, second, third = group.nodes
    ids = group.ids_by_slot(first)
    assert sorted(ids) == [group.slot(node) for node in group.nodes]
    before = first.fingerprint()
    idle = first.boot("up", "--config", group.config)
    assert len((idle.out + idle.err).splitlines()) == 1 and idle.out.startswith("resume: ")
    assert group.up(first).json()["changed"] is False and first.fingerprint() == before
    second.boot("config", "upload", "--etcd-arg", "max-wals=7")

    with writer_for(group) as writer:
        for _ in range(2):
            group.replace(second)
            report = group.up(second).json()
            assert (report["action"], report["name"]) == ("replace", group.host_names[second.name])
            assert report["id"] != ids[group.slot(second)]
            ids[group.slot(second)] = report["id"]
            assert group.ids_by_slot(first) == ids and "--max-wals=7" in second.running_flags()

        group.replace(third, keep_volumes=True)
        report = group.up(third).json()
        assert (report["action"], report["changed"], report["id"]) == ("resume", True, ids[group.slot(third)])
        assert "--max-wals=7" in third.running_flags()
        third.boot("apply").expect(0, "no restart")

        writer.await_write()
        group.replace(*group.nodes, keep_volumes=True)
        assert {each["action"] for each in group.up_at_once(*group.nodes)} == {"resume"}
        assert group.ids_by_slot(first) == ids and first.voters() == sorted(group.host_names.values())
        assert "--max-wals=7" in first.running_flags()

        writer.await_write()
        group.halt(*group.nodes)
        at_once(*[lambda node=node: group.power_on(node) for node in group.nodes])
        assert {(each["action"], each["changed"]) for each in group.up_at_once(*group.nodes)} == {("resume", False)}
        assert group.ids_by_slot(first) == ids
        first.await_healthy()


def test_two_of_five_are_replaced_at_once(hosts, supervisor):
    group = founded(hosts, 5, supervisor, TESTED_SERIES[0])
    first, *_, fourth, fifth = group.nodes
    ids = group.ids_by_slot(first)
    with writer_for(group):
        group.replace(fourth, fifth)
        # The other may only be rebooting, and etcd would take no member without it.
        assert fifth.name in group.refusal(fourth, "ClusterHealth", "--timeout", "8s")["message"]
        assert group.ids_by_slot(first) == ids
        reports = group.up_at_once(fourth, fifth)
        ids |= {group.slot(node): report["id"] for node, report in zip((fourth, fifth), reports)}
        assert group.ids_by_slot(first) == ids and len(set(ids.values())) == 5
        first.await_healthy()


def test_empty_nodes_found_nothing_and_join_the_recovered_survivor(hosts, supervisor):
    group = founded(hosts, 3, supervisor)
    survivor, *others = group.nodes
    with writer_for(group):
        # The survivor's cluster keeps only what the survivor has.
        group.halt(*others)
        eventually("the loss of quorum", lambda: not survivor.status()["quorum"])
        group.halt(survivor)
        group.new_machines(*others)
        for refusal in at_once(*[lambda node=node: group.refusal(node, "RollCall") for node in others]):
            assert group.slot(survivor) in refusal["message"] and "etcdboot recover" in refusal["fix"]
        group.power_on(survivor)
        eventually("the survivor's etcd", survivor.etcd_process)
        for refusal in at_once(*[lambda node=node: group.refusal(node, "NoQuorum") for node in others]):
            assert "etcdboot recover" in refusal["fix"]
        assert not any(node.etcd_process() or node.sh(f"ls {DATA}") for node in others)

        give_restore_tool(survivor)
        survivor.boot("recover", "--force")
        assert [each["action"] for each in group.up_at_once(*others)] == ["join", "join"]
        assert sorted(group.ids_by_slot(survivor)) == [group.slot(node) for node in group.nodes]


def test_bad_surroundings_are_named_and_nothing_is_removed_or_moved(hosts):
    group = Group(hosts, 4)
    first, second, third, stranger = group.nodes
    slots = group.nodes[:3]
    group.publish(*slots)
    group.up_at_once(*slots)
    ids = group.ids_by_slot(first)
    assert "no slot" in group.refusal(stranger, "NoSlot")["message"]
    stranger.boot("up", "--config", group.net.config(cluster_document(peerCertSANs=[group.slot(stranger)])))

    group.halt(third)
    old_address = third.ip
    group.new_machines(third, keep_volumes=True, publish=False)

    def refused(error_id, *phrases):
        def files():
            return third.sh(f"find /etc/kubernetes {DATA} -type f -exec sha256sum {{}} + | sort")

        before = files()
        message = group.refusal(third, error_id)["message"]
        assert all(phrase in message for phrase in phrases), message
        assert files() == before and not third.has("/var/lib/etcdboot/node.json") and group.ids_by_slot(first) == ids

    refused("NoSlot", f"{group.slot(third)}:2380 ({old_address})")
    third.sh(f"umount {DATA}")
    group.publish(*slots)
    refused("DataMount", DATA)
    third.sh(f"rm /etc/fstab; rmdir {DATA}; mkdir -p /var/lib/disk/etcd; ln -s disk/etcd {DATA}")
    third.write("/etc/systemd/system/var-lib-disk.mount", "[Mount]\nWhat=/dev/sdb\nWhere = /var/lib/disk\n")
    refused("DataMount", "/var/lib/disk")
    third.sh(f"rm {DATA} /etc/systemd/system/var-lib-disk.mount; mkdir {DATA}")

    third.firewall("output meta l4proto { tcp, udp } th dport 53 drop")
    refused("DiscoverySRV", "does not answer")
    third.firewall()

    third.sh(f"rm {PKI}/ca.*")
    refused("SharedCA", "ca.crt")
    third.boot("init", "phase", "certs", "etcd-ca", "--config", group.config)
    refused("WrongCA", group.slot(first))
    group.attach(third)
    refused("WrongCA", "does not vouch")
    group.give_ca(third)

    group.publish(*group.nodes)
    refused("TwoClusters", group.slot(stranger))
    group.publish(*slots)
    group.halt(stranger)
    third.sh(f"umount {DATA}")
    group.attach(third, group.volume(stranger))
    refused("OtherCluster", DATA)
    third.sh(f"umount {DATA}")

    waiting = third.start("up", "--config", group.config, "-o", "json")
    waiting.await_saying("waiting for the data's mount")
    group.attach(third)
    assert waiting.finish().json()["id"] == ids[group.slot(third)]

    # A member that lives on behind a firewall is not replaced, though its name leads to a new machine.
    group.new_machines(stranger, publish=False)
    records = [f"--srv-host=_etcd-server-ssl._tcp.etcd.test,{group.slot(node)},2380" for node in slots]
    places = {first: first, second: second, third: stranger}
    group.net.rig("dns", *records, *(f"--host-record={group.slot(name)},{node.ip}" for name, node in places.items()))
    third.firewall(f"input ip saddr {stranger.ip} drop")
    assert "still hear from it" in group.refusal(stranger, "MemberAlive")["message"]
    assert group.ids_by_slot(first) == ids


def test_a_volume_of_an_earlier_cluster_under_the_same_names_is_refused(hosts):
    group = founded(hosts, 3, "systemd")
    first, _, third = group.nodes
    ids = group.ids_by_slot(first)
    eventually(
        "the config to reach the disk", lambda: third.sh(f"grep -c founding {DATA}/member/snap/db", None) != "0\n"
    )
    group.halt(*group.nodes)
    earlier = group.volume(third).rename(group.volume(third).with_name("earlier"))
    group.volume(third).mkdir()
    group.new_machines(*group.nodes)
    group.up_at_once(*group.nodes)
    assert group.ids_by_slot(first) == ids
    first.boot("config", "upload", "--replace", "--config", group.config, "--etcd-arg", "max-wals=7")
    group.replace(third)
    third.sh("systemctl stop var-lib-etcd.mount")
    group.attach(third, earlier)
    assert "under the same names" in group.refusal(third, "OtherCluster")["message"] and not third.etcd_process()


def test_a_list_is_an_inventory_and_others_come_by_invite(hosts):
    listed = ",".join(f"etcd-{number}=https://10.77.0.{number}:2380" for number in (1, 2, 3))
    group = Group(hosts, 4, args={"initial-cluster": listed})
    first, second, third, guest = group.nodes
    group.up_at_once(first, second, third)
    assert first.voters() == ["etcd-1", "etcd-2", "etcd-3"]
    with Writer(first):
        guest.sh(f"rm {PKI}/ca.*")
        file = invite(first, guest)
        assert group.up(guest, "--invite", file, "--dry-run").would("add node4 as a learner")
        assert group.up(guest, "--invite", file).json()["action"] == "join"
        file.unlink()
        assert group.up(guest, "--invite", file).json()["changed"] is False

        # Its name keeps it in its slot, and its peer URL follows it.
        old = first.member_id("etcd-3")
        group.replace(third, keep_volumes=True)
        assert group.up(third, "--node-name", "etcd-3").json()["id"] == old
        assert group.ids_by_slot(first)[third.ip] == old

        first.boot("member", "remove", "etcd-2")
        group.halt(guest)
        eventually("the removed member to stop", lambda: not second.status()["healthy"])
        report = group.up(second).json()
        assert report["action"] == "replace" and "has been removed" in report["reason"]
        assert "node4 does not answer, and is gone from initial-cluster" in report["reason"]
        assert first.voters() == ["etcd-1", "etcd-2", "etcd-3"] and second.sh(f"ls -d {DATA}/member.aside-*")


def test_a_member_that_has_lost_every_slot_moves_through_a_guest(hosts):
    group = Group(hosts, 3, "systemd", args={"initial-cluster": "node1=https://10.77.0.1:2380"})
    first, guest, away = group.nodes
    group.up(first)
    for node in guest, away:
        group.up(node, "--invite", invite(first, node))
    old = first.member_id(away.name)
    group.replace(away, keep_volumes=True)
    group.replace(first, keep_volumes=True)
    leader = group.up(first, "--node-name", "node1").json()["id"]
    # The leader and the member that was away each know only the other's old address.
    guest.etcdctl("move-leader", leader, status=None)
    # The guest answers only once the volume has been taken up.
    guest.firewall(f"input ip saddr {away.ip} drop")
    job = away.start("up", "--config", group.config, "-o", "json", "--timeout", "90s")
    job.await_saying("starting")
    guest.firewall()
    assert job.finish().json()["id"] == old
    assert group.ids_by_slot(first)[away.ip] == old


def test_status_finds_the_members_that_moved_while_this_one_was_away(hosts):
    group = founded(hosts, 3, "systemd")
    first, second, away = group.nodes
    away.sh("systemctl stop etcdboot-etcd")
    group.replace(first, second, keep_volumes=True)
    leader, _ = group.up_at_once(first, second)
    second.etcdctl("move-leader", leader["id"], status=None)
    # Without its leader it keeps the old list, whose names still lead to the peer ports.
    away.firewall(f"input ip saddr {first.ip} tcp dport 2380 drop", f"output ip daddr {first.ip} tcp dport 2380 drop")
    away.sh("systemctl start --no-block etcdboot-etcd")
    await_peer_port(away)
    healthy = {member["name"] for member in away.status()["members"] if member["healthy"]}
    assert healthy >= {group.host_names[first.name], group.host_names[second.name]}


def test_a_lone_member_follows_its_host_to_a_new_address(hosts, supervisor):
    group = Group(hosts, 1, supervisor, args={"max-wals": "6"})
    (node,) = group.nodes
    founder = group.up(node).json()
    node.etcdctl("put", "greeting", "hello")
    node.stop_etcd() if group.has_kubelets else node.sh("systemctl stop etcdboot-etcd")
    assert group.up(node).json()["changed"] is True
    for is_new_machine in False, True:
        group.halt(node)
        node.ip = "10.77.0.99"
        group.new_machines(node, keep_volumes=True) if is_new_machine else group.power_on(node)
        assert group.up(node).json()["action"] == "resume"
        assert group.ids_by_slot(node) == {node.ip: founder["id"]} and node.value("greeting") == "hello"


def test_a_dry_run_warns_of_a_member_that_keeps_exiting(hosts, supervisor):
    group = Group(hosts, 1, supervisor, args={"max-wals": "6"})
    (node,) = group.nodes
    group.up(node)
    node.stop_etcd() if group.has_kubelets else node.sh("systemctl stop etcdboot-etcd")
    assert "has exited" not in group.up(node, "--dry-run").err
    node.sh(f"head -c 128k /dev/zero | tr '\\0' '\\377' | dd of={DATA}/member/snap/db bs=4k seek=2 conv=notrunc")
    node.start_etcd() if group.has_kubelets else node.sh("systemctl start --no-block etcdboot-etcd")
    eventually("the warning", lambda: "has exited before" in group.up(node, "--dry-run").err)


def test_the_manuals_cloud_config_runs_a_cluster_with_nobody_logged_in(hosts):
    group = Group(hosts, 3, "systemd")
    first, _, third = group.nodes
    (text,) = manual.commands("docs/autoscaling.md", "With cloud-init", "yaml")
    ours = {
        "/usr/bin/etcdboot": ETCDBOOT,
        "/opt/etcd": etcd_folder(),
        "example.com": "test",
        "claim-etcd-slot": "'true'",
    }
    for example, real in ours.items():
        text = text.replace(example, str(real))
    cloud_config = yaml.safe_load(text)

    def first_boot(node):
        for file in cloud_config["write_files"]:
            node.write(file["path"], file["content"])
        node.sh("\n".join(cloud_config["runcmd"]))

    def await_up(node, action):
        log = "journalctl -o cat -u etcdboot-up"
        eventually(f"up to {action}", lambda: re.search(f"^{action}: .* is member", node.sh(log), re.M))

    for node in group.nodes:
        first_boot(node)
    for node in group.nodes:
        await_up(node, "found")
    with writer_for(group):
        group.replace(third)
        first_boot(third)
        await_up(third, "replace")
        group.halt(first)
        first.ip = "10.77.0.99"
        group.power_on(first)
        group.publish()
        await_up(first, "resume")
        first.await_healthy()


def test_join_finds_its_cluster_by_srv_and_is_listed_under_its_target(hosts):
    group = Group(hosts, 2)
    first, second = group.nodes
    group.publish(first)
    refusal = second.fails("DiscoverySRV", "join", "--control-plane", "--config", group.config)
    assert "no member that answers" in refusal["message"]
    first.boot("init", "--config", group.config)
    group.publish()
    second.boot("join", "--control-plane", "--config", group.config)
    assert sorted(group.ids_by_slot(first)) == [group.slot(first), group.slot(second)]
    assert not second.changes("join", "--control-plane", "--config", group.config)
    second.boot("apply").expect(0, "no restart")

    # As a restore leaves it, or a join by a release that knew no slots.
    first.etcdctl("member", "update", first.member_id(second.name), f"--peer-urls=https://{second.ip}:2380")
    process = second.etcd_process()
    assert group.up(second).json()["changed"] and second.etcd_process() == process
    assert sorted(group.ids_by_slot(first)) == [group.slot(first), group.slot(second)]


def test_the_roll_call_answers_only_certificates_from_the_ca(hosts):
    group = Group(hosts, 2)
    waiting, asking = group.nodes
    job = waiting.start("up", "--config", group.config)
    job.await_saying("waiting for the other slots")
    asking.boot("init", "phase", "certs", "all", "--config", group.config)
    asking.boot("init", "phase", "certs", "all", "--config", group.config, "--cert-dir", "/var/lib/other")

    def answer(folder):
        shown = f"--cert {folder}/peer.crt --key {folder}/peer.key" if folder else ""
        return asking.sh(f"curl -si --cacert {PKI}/ca.crt {shown} https://{group.slot(waiting)}:2380/members", None)

    assert "x-etcdboot: empty" in answer(PKI) and not answer("/var/lib/other/etcd") and not answer("")
    assert not waiting.has(f"{PKI}/peer.crt")
    assert group.up(asking).json()["action"] == "found" and job.finish().out.startswith("found: ")
