"""Going back a minor, and what etcd's versions forbid."""
import pytest
from support import configs
from support.advice import findings, is_sound, mend, worst
from support.clusters import Writer, contents_of, enable_downgrade, grow, join, save_snapshot
from support.hosts import eventually
from support.programs import ETCD_RELEASES, SERIES
from support.units import ONLY_SYSTEMD, SERVICE, UNIT, WITH_PASSES, fatal_flag, systemd, unit_cluster


def versions(node):
    return [member.get("version") for member in node.status()["members"]]


def upload(node, series):
    return node.boot("config", "upload", "--config", node.net.config(configs.cluster(local=systemd(series))))


def test_an_upgraded_member_goes_back_until_the_last_one_has_followed(hosts):
    nodes = first, second = grow(hosts(2, **ONLY_SYSTEMD), 2, unit_cluster(local=systemd("3.4")))
    first.etcdctl("put", "key", "kept")
    for is_down in False, True:
        upload(first, "3.5")
        second.boot("apply", "--force")
        assert "The cluster works at version 3.4." in first.boot("status").out
        assert "refuse" not in upload(first, "3.4").err
        if is_down:
            second.sh(f"systemctl stop {SERVICE}")
        # Without a quorum the node has not heard of the upload.
        more = ["--config", second.net.config(configs.joiner(local=systemd("3.4")))] if is_down else []
        second.boot("apply", "--force", *more)
        assert versions(first) == [ETCD_RELEASES["3.4"]] * 2 and second.value("key") == "kept"

    second.boot("apply", "--forget", "systemd")
    upload(first, "3.5")
    for node in nodes:
        node.boot("apply", "--force")
    assert "will refuse" in upload(first, "3.4").err
    assert "only from 3.6 on" in second.fails("VersionSkew", "apply", "--force")["message"]
    assert not first.status()["downgradeEnabled"]
    behind = [each for each in findings(second) if each["id"] == "ConfigBehind"]
    assert behind and not any("command" in each for each in behind)


def test_an_enabled_downgrade_is_told_of_and_stops_a_replacement_until_it_is_cancelled(hosts):
    first, second, third = grow(hosts(3, **ONLY_SYSTEMD), 3, unit_cluster())
    third.sh(f"systemctl stop {SERVICE}; rm -r /var/lib/etcd/member")
    enable_downgrade(first)
    members = first.members()
    assert (
        first.status()["downgradeEnabled"]
        and "downgrade" in first.boot("status", status=1).out + first.boot("doctor", status=1).out
    )
    third.fails("Downgrade", "join", first.ip, "--control-plane", "--replace")
    assert first.members() == members
    assert not any("join" in each.get("command", "") for each in findings(third))
    if SERIES == "3.5":
        second.fails("Downgrade", "apply", "--restart", "--local", "--force")
        mend(first, "Downgrade")
    assert first.changes("rollout", "cancel-downgrade") == (SERIES != "3.5")
    mend(third, "WipedMember")
    second.boot("apply", "--restart")
    assert is_sound(first, second, third)


def test_a_learner_is_not_moved_where_it_would_be_listed_as_a_voter(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 2, unit_cluster(local=systemd("3.5")))
    second.boot("reset", "--force", "--keep-ca")
    words = ["join", "--control-plane", "--invite", first.net.path("invite")]
    first.boot("invite", second.name, second.ip, "--file", words[-1])
    second.cut_short("stage promoting", *words)
    second.sh("rm /var/lib/etcdboot/journal.json")
    moved = [f"--etcd-arg={flag}-peer-urls=https://{{node.ip}}:2390" for flag in ("listen", "initial-advertise")]
    second.fails("LearnerMove", "apply", "--force", *moved)
    assert first.members()["node2"]["isLearner"]


@pytest.mark.from_series("3.6")
def test_three_members_go_up_a_minor_and_back_under_a_writer(hosts):
    older = f"3.{int(SERIES[2:]) - 1}"
    nodes = first, second, third = grow(hosts(3, **WITH_PASSES), 3, unit_cluster(local=systemd(older)))

    def upgrade():
        upload(first, SERIES)
        for node in nodes:
            node.boot("apply")
        eventually("the new cluster version", lambda: first.status()["clusterVersion"] == SERIES)

    with Writer(first):
        upgrade()
        upload(first, older)
        # A first member that fails takes the downgrade back with it.
        second.boot("apply", *fatal_flag(second), status=1).expect(1, "enabling etcd's downgrade", "rolled back")
        assert versions(first) == [ETCD_RELEASES[SERIES]] * 3 and not first.status()["downgradeEnabled"]
        third.cut_short(f"wrote {UNIT}", "apply")
        for node in third, first, second:
            node.boot("apply")
            assert first.status()["downgradeEnabled"] == (node != second)
        assert versions(first) == [ETCD_RELEASES[older]] * 3

        upgrade()
        upload(first, older)
        first.boot("apply")
        # Going up again ends the downgrade.
        upgrade()
        upload(first, older)
        for node in nodes:
            node.boot("timer", "enable", "--apply", "--every", "1s")
        first.boot("rollout", "wait")
        assert versions(first) == [ETCD_RELEASES[older]] * 3
        # A member that went back too early would die here.
        for node in nodes:
            node.boot("apply", "--restart")
    assert is_sound(*nodes) and contents_of(first) == contents_of(second) == contents_of(third)


@pytest.mark.from_series("3.6")
def test_a_snapshot_from_within_a_downgrade_gives_a_cluster_that_can_grow(hosts):
    first, second = grow(hosts(2, **ONLY_SYSTEMD), 1, unit_cluster())
    enable_downgrade(first)
    worst(first, "Downgrade", severity="warning")
    first.boot("snapshot", "restore", save_snapshot(first), "--force")
    assert not first.status()["downgradeEnabled"]
    join(first, second)
