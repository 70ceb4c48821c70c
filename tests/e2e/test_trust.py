"""Revocations, renewals and rotations on three nodes, of which one has the CA key."""
import json
import shlex

import pytest
from support import manual
from support.clusters import Writer, grow, invite, join, save_snapshot
from support.hosts import PKI, Job, at_once, eventually
from support.programs import ETCDBOOT
from support.trust import SPARE_KEYS, TRUST_KEY, Credential, apply_on, authorities, issuers, listed, rotation
from support.units import ONLY_SYSTEMD, WITH_PASSES, SERVICE, unit_cluster

OLD = "CN=etcd-ca"
NAMES = ["node1", "node2", "node3"]


def days_left(node):
    report = node.run(ETCDBOOT, "certs", "check-expiration", "-o", "json").json()
    return min(each["secondsLeft"] for each in report["certificates"]) // 86400


@pytest.mark.needs("faketime")
def test_timers_revoke_renew_abort_and_rotate_while_a_client_writes(hosts):
    net = hosts(3, **WITH_PASSES)
    nodes = first, second, third = grow(net, 3, unit_cluster())
    for node in nodes:
        node.boot("timer", "disable")
    leaked = invite(first, net.hub, "--offline")
    client, peer = Credential.in_invite(first, leaked), Credential.in_invite(first, leaked, "etcd-peer")
    assert client.taken_by(nodes) == peer.taken_by(nodes, 2380) == NAMES
    watches = [Job(net.hub, client.etcdctl(node, "watch", "/secret")) for node in nodes]

    def have_heard(word):
        first.etcdctl("put", "/secret", word)
        return [word in watch.stem.with_name(watch.stem.name + ".out").read_text() for watch in watches]

    eventually("the open connections", lambda: all(have_heard("before")))

    for node in nodes:
        old = net.path("invite")
        first.run("faketime", "-f", "-360d", ETCDBOOT, "invite", node.name, node.ip, "--file", old, "--offline")
        node.boot("certs", "renew", "--invite", old)
        assert days_left(node) < 6

    with Writer(first) as writer:
        for node in nodes:
            node.boot("timer", "enable", "--apply", "--every", "1s")
        eventually("renewals", lambda: all(days_left(node) > 360 for node in nodes))
        assert not second.has(f"{PKI}/ca.key") and not third.has(f"{PKI}/ca.key")

        first.boot("certs", "revoke", "hub", "--force")
        second.boot("rollout", "wait")
        assert client.taken_by(nodes) == peer.taken_by(nodes, 2380) == []
        have_heard("after")
        writer.await_write()
        assert not any(have_heard("after"))

        given_up = rotation(first, "start")["newCA"]["subject"]
        third.boot("rollout", "wait")
        assert rotation(second)["stage"] == "issuing" and all(issuers(node) == {given_up} for node in nodes)
        of_given_up = Credential.issued(first, "early")
        assert [each["name"] for each in rotation(first, "abort", "--force")["cutOff"]] == ["early"]
        third.boot("rollout", "wait")
        assert rotation(second)["stage"] == "aborted" and of_given_up.taken_by(nodes) == []
        assert all(authorities(node) == [OLD] and issuers(node) == {OLD} for node in nodes)

        old_client, old_peer = Credential.issued(first, "prometheus"), Credential.of(second, "peer")
        new = rotation(first, "start")["newCA"]["subject"]
        third.boot("rollout", "wait")
        # It has only the old CA.
        writer.await_write()
        writer.take_certificates()
        assert old_client.taken_by(nodes) == old_peer.taken_by(nodes, 2380, second) == NAMES
        first.boot("certs", "rotate-ca", "finish", status=2).expect(2, "cuts off prometheus", "not confirmed")
        first.boot("certs", "rotate-ca", "finish", stdin="y\n")
        third.boot("rollout", "wait")
        assert old_client.taken_by(nodes) == old_peer.taken_by(nodes, 2380, second) == []
        assert Credential.of(second, "peer").taken_by(nodes, 2380, second) == NAMES
        assert all(authorities(node) == [new] and issuers(node) == {new} for node in nodes)

    keys = [(each["hasNewKey"], each["oldKeySetAside"]) for each in sorted_members(rotation(third))]
    assert keys == [(True, True), (False, False), (False, False)]
    assert [each["status"] for each in listed(second, "prometheus")] == ["dropped"]
    assert "systemd" in third.boot("config", "view").out
    assert "PRIVATE KEY" not in first.etcdctl("get", "--prefix", "/etcdboot/")
    for report in at_once(*[lambda node=node: node.boot("doctor", "-o", "json").json() for node in nodes]):
        assert not {each["id"] for each in report["findings"]} & {"TrustBehind", "Rotation", "TrustNotLoaded"}


def sorted_members(report):
    return sorted(report["members"], key=lambda member: member["name"])


def test_the_page_on_a_leaked_credential(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    nodes = first, second, third = grow(net, 3, unit_cluster())

    def follow(node, heading, block=0, **variables):
        settings = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())
        script = f"cd {net.folder}\n{settings}{manual.commands('docs/leaked.md', heading)[block]}"
        result = node.run("bash", "-ec", script, stdin="y\n")
        print(script, result.err)
        return result

    def put_into_effect(*members):
        for member in members:
            follow(member, "Put it into effect")
        for block in 1, 2:
            follow(members[0], "Put it into effect", block)

    client, seconds, thirds = Credential.issued(first, "cilium"), Credential.of(second), Credential.of(third)
    second.boot("config", "upload", "--etcd-arg", "max-wals=7")
    follow(first, "Revoke it", LEAKED="cilium")

    for named in "node2", seconds.folder / "tls.crt":
        first.fails("CutsOffMember", "certs", "revoke", named, "--force")
    follow(first, "Give a member new keys", NAME="node2", ADDRESS=second.ip)
    follow(second, "Give a member new keys", 1)
    # What that key has uploaded may not be the operator's.
    first.fails("ConfigSigner", "certs", "revoke", net.folder / "old.crt", "--force")
    apply_on(first)
    assert "signed the stored config again" in follow(first, "Give a member new keys", 2).err

    second.fails("NoCAKey", "member", "remove", "--revoke", "node3")
    assert first.voters() == NAMES
    removed, unused = first.member_id("node3"), invite(first, third)
    follow(first, "Remove a node for good", NAME="node3")
    assert not first.changes("member", "remove", "--revoke", "node3")
    put_into_effect(first, second)
    assert [each.taken_by(nodes[:2]) for each in (client, seconds, thirds)] == [[], [], []]

    for asker in Credential.issued(first, "client"), Credential.of(third, "peer"):
        as_member, as_removed = (asker.asks_for_renewal(first, each) for each in (first.member_id("node2"), removed))
        first.boot("maintain").expect(0, "refused certificates to node2", "which is no member")
        assert json.loads(first.value(as_member))["answers"] == {} and not first.value(as_removed)

    third.boot("reset", "--local", "--force")
    assert "is revoked" in third.boot("join", "--control-plane", "--invite", unused, "--timeout", "5s", status=2).err
    join(first, third)
    assert not client.is_taken_by(third) and Credential.of(third).taken_by(nodes) == NAMES

    # The thief has the key, and this node has lost it.
    old_key, old_trust = first.read(f"{PKI}/ca.key"), first.value(TRUST_KEY)
    old_client = Credential.issued(first, "thief")
    first.sh(f"rm {PKI}/ca.key")
    second.fails("NoCAKey", "certs", "rotate-ca", "start")
    started = follow(second, "Replace the CA by pin").expect(0, "cannot vouch")
    pin = started.out.split("--ca-pin ")[1].split()[0]
    assert pin not in first.boot("apply").expect(0, "takes only by its pin").err and authorities(first) == [OLD]
    first.fails("TrustOffered", "maintain", status=1)
    first.fails("CAPin", "apply", "--ca-pin", "sha256:" + "0" * 64)
    for node in second, first, third:
        follow(node, "Replace the CA by pin", 1, PIN=pin)

    third.write(f"{PKI}/ca.key", old_key)
    third.fails("NoCAKey", "certs", "rotate-ca", "abort", "--force")
    first.etcdctl("put", TRUST_KEY, old_trust)
    first.fails("TrustForged", "maintain", status=1)
    follow(second, "Replace the CA by pin", 2)
    put_into_effect(second, first, third)
    follow(second, "Replace the CA by pin", 3)
    put_into_effect(second, first, third)
    assert old_client.taken_by(nodes) == [] and Credential.of(first).taken_by(nodes) == NAMES
    assert [each["oldKeySetAside"] for each in sorted_members(rotation(first))] == [False, False, True]
    assert third.sh(f"cat {SPARE_KEYS}/*") == old_key and not third.has(f"{PKI}/ca.key")


def test_a_rotation_by_pin_is_not_aborted_while_a_member_could_not_go_back(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 1, unit_cluster())
    first.sh(f"rm {PKI}/ca.key")
    rotation(first, "start", "--by-pin")
    first.boot("apply", "--force")
    first.boot("apply", "--force")
    assert rotation(first)["stage"] == "issuing"
    join(first, second)

    assert "have node2 leave" in first.fails("NoWayBack", "certs", "rotate-ca", "abort", "--force")["fix"]
    assert rotation(first)["stage"] == "issuing"
    second.boot("reset", "--force")
    rotation(first, "abort", "--force")
    first.boot("apply", "--force")
    assert rotation(first)["stage"] == "aborted" and issuers(first) == {OLD}


def test_members_join_renew_and_fail_at_each_stage_of_a_rotation(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = grow(net, 1, unit_cluster())
    early = [invite(first, node) for node in (second, third)]

    def renew_without_key(node):
        before = node.read(f"{PKI}/peer.crt")
        job = node.start("certs", "renew")
        job.await_saying("node1 to sign")
        first.boot("maintain")
        job.finish()
        assert node.read(f"{PKI}/peer.crt") != before

    def rejoin(node):
        node.boot("reset", "--force")
        join(first, node)

    new = rotation(first, "start")["newCA"]["subject"]
    second.boot("join", "--control-plane", "--invite", early[0])
    assert authorities(second) == [OLD, new]
    renew_without_key(second)
    assert issuers(second) == {OLD}

    # Its files say that it is ready, and its etcd has not read them.
    first.sh("rm /var/lib/etcdboot/restart-due.json")
    first.fails("StageUnproven", "maintain", status=1)
    assert rotation(second)["stage"] == "trusting"
    first.boot("apply", "--restart", "--force")
    assert rotation(second)["stage"] == "issuing" and authorities(first) == [new, OLD]

    third.boot("join", "--control-plane", "--invite", early[1])
    assert "node2" in first.fails("TrustBehind", "certs", "rotate-ca", "finish", "--force")["message"]
    for node in second, third, first, second, third:
        node.boot("maintain")
    renew_without_key(second)
    for words in ["certs", "renew"], ["apply"]:
        second.fails("Revoked", *words, "--invite", early[0])
    assert issuers(second) == issuers(third) == {new}
    in_rotation = save_snapshot(first)

    third.sh(f"systemctl stop {SERVICE}")
    assert "member remove node3" in first.fails("MemberDown", "certs", "rotate-ca", "finish", "--force")["fix"]
    third.boot("apply")
    rotation(first, "abort", "--force")
    rejoin(third)
    apply_on(second, first)
    assert rotation(second)["stage"] == "aborted" and issuers(second) == issuers(third) == {OLD}
    assert rotation(first, "abort")["changed"] is False

    # The nodes' own copies are newer than the snapshot's record.
    for node in third, second:
        node.boot("reset", "--local", "--force")
    first.boot("snapshot", "restore", in_rotation, "--force")
    assert json.loads(json.loads(first.value(TRUST_KEY))["trust"])["stage"] == "aborted"
    assert authorities(first) == [OLD] and "systemd" in first.boot("config", "view").out
