"""Acts that begin a new history on `a`, and the ways in which the old members come back. They bring their own faults.

The client writes all the while, and the boot units and the timers stay on.
"""
import time
from functools import partial
from pathlib import Path

from support.hosts import JOURNAL, Host, at_once
from support.programs import SERIES, Word, restore_tool, run

from .cluster import Broken, Cluster, await_that
from .healing import order
from .round import Round


def begin_history(now: Round, last_kept: int, *words: Word) -> None:
    """Runs this command until `a` serves a new cluster, which owes the old one's writes up to that revision."""
    cluster, old = now.cluster, now.cluster.id
    cluster.log(f"cluster {old} owes its writes up to revision {last_kept}")
    cluster.ledger.give_up(old, after=last_kept)
    now.cut_short(now.a, *words)
    if now.choose("the power stays on", "then a power cut") == "then a power cut":
        cluster.halt(now.a)
        cluster.start(now.a)
        time.sleep(now.random.randrange(8))

    def has_begun() -> bool:
        return not now.a.has(JOURNAL) and cluster.served_by(now.a) not in ("", old)

    if not has_begun():
        order(cluster, now.a, *words, unless=has_begun)
    cluster.id = await_that("the new cluster", lambda: cluster.served_by(now.a))
    if cluster.id == old:
        raise Broken(f"the new history has the old cluster's id, {old}")
    # Debian's etcdctl 3.4 cannot raise it.
    if SERIES != "3.4" and cluster.applied_revision(now.a) <= cluster.ledger.last_revision(old):
        raise Broken("the new history's revision is not above the old one's")


def data_set_aside(cluster: Cluster, node: Host) -> set[Path]:
    return set(cluster.disk(node).glob("var/lib/etcd/member.aside-*"))


def return_one_by_one(now: Round) -> None:
    """Neither finds a quorum of the old cluster, so `up` needs no operator."""
    cluster = now.cluster
    for node in now.b, now.c:
        before = data_set_aside(cluster, node)
        cluster.start(node)
        await_that(f"`up` to bring the old member on {node.name} in", lambda: cluster.served_by(node) == cluster.id)
        if not data_set_aside(cluster, node) - before:
            raise Broken(f"the old data of {node.name} has not been set aside")


def names_two_clusters(cluster: Cluster, node: Host) -> bool:
    (status, shown), (verdict, found) = cluster.report(node, "status"), cluster.report(node, "doctor")
    cluster.log(f"{node.name}: status {status} {shown.get('findings')}; doctor {verdict} {found.get('findings')}")
    if status == 0 or verdict == 0:
        raise Broken(f"{'doctor' if status else 'status'} on {node.name} finds no fault, and two clusters take writes")
    return "there are two clusters" in str(shown) and found["findings"][0]["id"] == "TwoClusters"


def return_as_rivals(now: Round, old: str) -> None:
    """The two have a quorum and take writes, out of the new cluster's reach. Then the network heals."""
    cluster, ledger = now.cluster, now.cluster.ledger
    cluster.cut_off(now.a)
    cluster.start(now.b, now.c)
    before = {each: ledger.last_revision(each) for each in (old, cluster.id)}
    await_that(
        "both clusters to take writes", lambda: all(ledger.last_revision(each) > before[each] for each in before)
    )
    time.sleep(now.random.randrange(10))
    cluster.mend_network()
    time.sleep(2)

    def await_named_on(node: Host) -> None:
        await_that(f"status and doctor on {node.name} to name the rival", lambda: names_two_clusters(cluster, node), 40)

    at_once(*[partial(await_named_on, node) for node in cluster.nodes])
    now.rival, now.is_split = old, True
    if now.choose("the new cluster is to stay", "the old cluster is to stay") == "the old cluster is to stay":
        now.rival, cluster.id = cluster.id, old
        ledger.keep(old)
        ledger.give_up(now.rival)


def let_old_members_return(now: Round, old: str) -> None:
    way = now.choose("they return one by one", "they return at once", "they return as rivals")
    if way == "they return one by one":
        return_one_by_one(now)
    elif way == "they return as rivals":
        return_as_rivals(now, old)
    else:
        # Either `up` is quicker than their election, or they become a rival.
        now.rival = old
        now.cluster.start(now.b, now.c)


def recover(now: Round) -> None:
    cluster, old = now.cluster, now.cluster.id
    loss = now.choose("two hosts go off", "all go off, and one comes back", "one is cut off, and the others write on")
    if loss == "two hosts go off":
        cluster.halt(now.b, now.c)
    elif loss == "all go off, and one comes back":
        cluster.halt(*cluster.nodes)
        cluster.start(now.a)
    else:
        cluster.cut_off(now.a)
    await_that("the survivor to run", lambda: cluster.applied_revision(now.a) > 1)
    time.sleep(3)
    if any("recover" in (each.get("command") or "") for each in cluster.report(now.a, "doctor")[1]["findings"]):
        raise Broken("doctor gives a command to recover, though the others are merely silent")
    # What it has applied is in its database, or committed in its WAL.
    begin_history(now, cluster.applied_revision(now.a), "recover", "--force")
    if now.b in cluster.running:
        return_as_rivals(now, old)
    else:
        let_old_members_return(now, old)


def revision_of(snapshot: Path) -> int:
    return int(run(restore_tool(), "snapshot", "status", snapshot, "-w", "json").json()["revision"])


def last_saved(cluster: Cluster, node: Host) -> int:
    cluster.boot(node, "maintain")
    spans = cluster.report(node, "snapshot", "list")[1].get("spans", [])
    return max((int(each["to"]["revision"]) for each in spans if each["history"].startswith(cluster.id)), default=0)


def restore(now: Round) -> None:
    cluster, old = now.cluster, now.cluster.id
    file = cluster.net.state / "saved.db"
    file.unlink(missing_ok=True)
    is_latest = now.choose("from a file", "the store's latest") != "from a file"
    order(cluster, now.a, "snapshot", "save", *([] if is_latest else [file]))
    time.sleep(2)
    # The store owes all that is acknowledged before a pass.
    last_kept = cluster.ledger.last_revision(old) if is_latest else revision_of(file)
    if is_latest:
        await_that("a pass to save the changes", lambda: last_saved(cluster, now.a) >= last_kept)

    end = now.choose("all members are reset", "all machines are new", "two hosts go off")
    is_bare = False
    if end == "two hosts go off":
        cluster.halt(now.b, now.c)
    elif end == "all machines are new" and cluster.rotation_stage(now.a) == "none":
        is_bare = is_latest and cluster.has_ca_key(now.a)
        is_bare = is_bare and now.choose("with the CA", "the first has only the identity") != "with the CA"
        cluster.halt(*cluster.nodes)
        for node in cluster.nodes:
            cluster.new_machine(node, is_bare=is_bare and node == now.a)
    else:
        for node in cluster.nodes:
            order(cluster, node, "reset", "--local", "--keep-ca", "--force")

    words: list[Word] = [file]
    more: list[Word] = ["--config", cluster.config, "--identity", cluster.identity]
    if is_latest:
        words = ["latest"]
        # Only beside the backups of a rival may etcdboot leave the choice to the operator.
        if cluster.ended_rivals:
            asked = cluster.boot(now.a, "snapshot", "restore", "latest", *more, "--dry-run")
            words += ["--history", old] * ("WhichHistory" in asked.out)
    begin_history(now, last_kept, "snapshot", "restore", *words, *more, "--force")
    if is_bare:
        cluster.equip(now.a)
    if end == "two hosts go off":
        let_old_members_return(now, old)


DISASTERS = [recover, restore]
