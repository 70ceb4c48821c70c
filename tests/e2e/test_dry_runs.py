"""Dry runs and --rootfs beside a live cluster, and what `changed` says of each command."""
from support import configs
from support.clusters import cluster_document, grow, invite, join_words, save_snapshot
from support.hosts import JOURNAL, MANIFEST, eventually
from support.units import ONLY_SYSTEMD, SERVICE, unit_cluster

CHANGE = ["--etcd-arg", "max-wals=9"]


def dry_run(node, *words):
    """Runs a dry run whose real run would change something."""
    before = node.fingerprint()
    result = node.boot(*words, "-o", "json")
    assert node.fingerprint() == before
    assert result.json()["dryRun"] is True and result.json()["changed"] is True
    return result


def steps_as_foretold(node, *words):
    """Runs a command as a dry run and then for real, and returns the steps, which both must name alike."""
    dry, real = (node.boot(*words, *more, "-o", "json").json() for more in (["--dry-run"], []))
    assert dry["steps"] == real["steps"] and dry["changed"] is real["changed"] is bool(real["steps"])
    return real["steps"]


def test_any_document_can_ask_for_a_dry_run_which_leaves_a_journal_alone(hosts):
    (node,) = grow(hosts(1), 1)
    for_reset, for_upgrade = [node.net.config(configs.dry_run(kind + "Configuration")) for kind in ("Reset", "Upgrade")]
    assert dry_run(node, "reset", "--local", "--force", "--purge", "--config", for_reset).would("/var/lib/etcd/member")
    dry_run(node, "apply", "--force", *CHANGE, "--config", for_upgrade)
    restore = ["snapshot", "restore", save_snapshot(node), "--force"]
    assert dry_run(node, *restore, "--config", for_reset).would("aside", "/var/lib/etcd")

    node.cut_short(f"removing {MANIFEST}", *restore)
    dry_run(node, "reset", "--local", "--force", "--config", for_reset)
    dry_run(node, "apply", "--force", *CHANGE, "--config", for_upgrade)
    assert node.has(JOURNAL)


def test_a_dry_run_names_each_removal_and_each_check_that_would_fail(hosts):
    first, second, third = grow(hosts(3), 3)
    restore = dry_run(first, "snapshot", "restore", save_snapshot(first), "--dry-run")
    assert restore.expect(0, "warning: [OldMembers]").would("aside", "/var/lib/etcd")
    assert dry_run(second, "reset", "--dry-run").would("remove", "node2")
    assert dry_run(first, "member", "remove", "node2", "--dry-run").would("remove", "node2")
    first.fails("HasQuorum", "recover", "--dry-run")

    words = join_words(first, third)
    third.stop_etcd()
    eventually("a leader", lambda: first.status()["healthyVoters"] == 2)
    replace = dry_run(third, *words, "--replace", "--dry-run")
    assert replace.would("remove", "node3") and replace.would("aside", "/var/lib/etcd")
    third.sh("rm -r /var/lib/etcd /var/lib/etcdboot")
    assert not dry_run(third, *words, "--dry-run").expect(0, "warning: [MemberName]").would("remove")
    assert first.voters() == ["node1", "node2", "node3"]


def test_nothing_under_rootfs_changes_a_live_cluster(hosts):
    first, second, third = grow(hosts(3), 2)
    copy = "/var/lib/copy"
    second.sh(f"cd /; mkdir {copy}; cp -a --parents etc/kubernetes var/lib/etcd var/lib/etcdboot {copy}")
    third.write(f"{copy}/invite", invite(first, third).read_text())
    before = second.fingerprint(), first.etcdctl("get", "--prefix", "/etcdboot/", "-w", "fields")
    for words in (
        ["reset", "--force"],
        ["member", "remove", "node1"],
        ["apply", "--force", *CHANGE],
        ["config", "upload", *CHANGE],
        ["defrag", "--force", "--compact"],
        ["certs", "revoke", "node3", "--force"],
        ["certs", "rotate-ca", "start", "--by-pin"],
    ):
        second.fails("Rootfs", *words, "--rootfs", copy, "--timeout", "5s")
    third.fails("Rootfs", "join", "--control-plane", "--invite", f"{copy}/invite", "--rootfs", copy, "--timeout", "5s")
    assert second.changes("reset", "--local", "--force", "--rootfs", copy)
    assert not second.has(copy + MANIFEST) and not second.has(f"{copy}/var/lib/etcd/member")
    assert (second.fingerprint(), first.etcdctl("get", "--prefix", "/etcdboot/", "-w", "fields")) == before
    assert first.voters() == ["node1", "node2"]


def test_the_steps_are_foretold_by_a_dry_run_and_there_are_none_the_second_time(hosts):
    first, second = hosts(2).nodes

    def changes_once(node, *words):
        assert steps_as_foretold(node, *words) and not steps_as_foretold(node, *words), words

    changes_once(first, "init", "--config", first.net.config(cluster_document()))
    changes_once(first, "config", "upload", *CHANGE)
    changes_once(first, "apply", "--force")
    changes_once(second, *join_words(first, second))
    assert first.changes("certs", "renew", "all") and first.changes("snapshot", "save", first.net.path("snapshot"))
    assert first.changes("invite", "node3", "10.77.0.3", "--file", first.net.path("invite"))
    assert not first.boot("status", "-o", "json").json().get("errors")
    assert first.changes("member", "remove", "node2")
    second.fails("NotAMember", "apply", "--force")
    changes_once(second, "reset", "--local", "--force")


def test_a_dry_run_of_apply_foretells_each_stage_of_a_rotation(hosts):
    first, second = hosts(2, **ONLY_SYSTEMD).nodes
    assert "seal the member, with no restart" in steps_as_foretold(
        first, "init", "--config", first.net.config(unit_cluster())
    )
    steps_as_foretold(second, *join_words(first, second))
    steps_as_foretold(first, "certs", "rotate-ca", "start")
    steps = [step for node in (second, first) * 2 for step in steps_as_foretold(node, "apply", "--force")]
    assert "move the rotation on to the stage issuing" in steps and "set the CA key aside" in steps
    assert "sign certificates for node2" in steps


def test_a_rerun_that_starts_a_stopped_member_names_that_step(hosts):
    first, second = hosts(2, **ONLY_SYSTEMD).nodes
    founding = ["init", "--config", first.net.config(unit_cluster())]
    first.boot(*founding)
    joining = join_words(first, second)
    second.boot(*joining)
    for node, words in (first, founding), (second, joining):
        node.run("systemctl", "stop", SERVICE)
        assert steps_as_foretold(node, *words) == [f"start {node.name}"]
        node.await_healthy()
