"""The operator, who does only what etcdboot advises, and the checks that end a round."""
import base64
import shlex
import time
from collections.abc import Callable
from typing import Any

from support.hosts import JOURNAL, Host
from support.programs import Word

from .cluster import Broken, Cluster, await_that
from .round import Round

# Those that ask before they act.
ASKING = ("apply", "member remove", "defrag", "reset")


def order(cluster: Cluster, node: Host, *words: Word, unless: Callable[[], bool] = lambda: False) -> None:
    """Runs a command that must work. It is given again only if another was changing the node just then."""
    for _ in range(5):
        result = cluster.boot(node, *words)
        if result.status == 0 or unless():
            return
        if "NodeBusy" not in result.out:
            break
        time.sleep(3)
    raise Broken(f"`etcdboot {shlex.join(map(str, words))}` fails on {node.name}: {result.err[-600:]}")


def findings_of(cluster: Cluster, node: Host) -> list[Any]:
    """Doctor's, unless it finds no fault."""
    status, report = cluster.report(node, "doctor")
    return [] if status == 0 else list(report.get("findings") or report["errors"])


def why_unwell(cluster: Cluster) -> str:
    members = (cluster.ask(cluster.nodes[0], "member", "list") or {}).get("members", [])
    voters = [each["name"] for each in members if each.get("name") and not each.get("isLearner")]
    if len(voters) != 3 or len(members) != 3:
        return f"node1 lists {len(members)} members, and these voters: {voters}"
    for node in cluster.nodes:
        if node.has(JOURNAL):
            return f"{node.name} has unfinished work"
        if findings := findings_of(cluster, node):
            return f"doctor on {node.name} says: {findings[0]['message']}"
    rollout = cluster.boot(cluster.nodes[0], "rollout", "wait", timeout="15s")
    return "" if rollout.status == 0 else f"the rollout does not end: {rollout.err[-300:]}"


def end_rival(now: Round, asked: Host) -> None:
    """As the advice for two clusters has it."""
    cluster = now.cluster
    serving = [node for node in cluster.nodes if cluster.served_by(node) == now.rival]
    # A rival that has had a quorum for a moment may be down to one member, which serves nothing.
    nodes = serving or [node for node in [asked] if not cluster.served_by(node)]
    if not nodes:
        return
    cluster.say(f"  the operator ends cluster {now.rival} on {', '.join(node.name for node in nodes)}")
    cluster.ended_rivals.add(now.rival)
    now.is_split = False
    if serving:
        order(cluster, nodes[0], "snapshot", "save", cluster.net.state / f"rival-{now.rival}.db")
    for node in nodes:
        order(cluster, node, "reset", "--local", "--keep-ca", "--force")
    for node in nodes:
        cluster.boot(node, "up", "--config", cluster.config)


def follow_advice(now: Round, node: Host) -> None:
    """Runs the command of doctor's first finding, or `up` if that has none."""
    cluster = now.cluster
    findings = findings_of(cluster, node)
    if not findings:
        return
    for each in findings:
        cluster.log(f"doctor on {node.name}: {each['id']}: {each['message']} -> {each.get('command') or each['fix']}")
    command = findings[0].get("command")
    if findings[0]["id"] == "TwoClusters" and now.rival:
        end_rival(now, node)
    elif not command:
        cluster.boot(node, "up", "--config", cluster.config, timeout="30s")
    elif "recover" in command:
        raise Broken(f"doctor on {node.name} advises `{command}`, though all three hosts are on")
    else:
        cluster.say(f"  advice on {node.name}: {command}")
        force = " --force" * command.removeprefix("etcdboot ").startswith(ASKING)
        cluster.run(node, "sh", "-c", f"{command}{force} --timeout 30s")


def heal(now: Round) -> None:
    """Ends the faults. The timers and the boot units get the first try."""
    cluster = now.cluster
    cluster.mend_network()
    cluster.start(*cluster.nodes)
    for attempt in range(12):
        time.sleep(4)
        if now.has_fatal_upload:
            taken_back = cluster.boot(now.c, "config", "upload", "--replace", "--config", cluster.config)
            now.has_fatal_upload = taken_back.status != 0
        if not (reason := why_unwell(cluster)):
            return
        cluster.log(f"not yet well: {reason}")
        # Nothing but an operator ends a rival.
        if attempt >= 2 or now.is_split:
            for node in cluster.nodes:
                follow_advice(now, node)
    raise Broken(f"the advice does not heal the cluster: {reason}")


def read_all(cluster: Cluster) -> list[Any] | None:
    """Each member's own keys, all at one revision. None if one does not answer, as during a restart."""
    first = cluster.ask(cluster.nodes[0], "get", "none")
    if not first:
        return None
    words = ["get", "", "--from-key", f"--rev={first['header']['revision']}"]
    replies = [cluster.ask(node, *words, timeout="20s") for node in cluster.nodes]
    return replies if all(replies) else None


def check_data(cluster: Cluster) -> int:
    """Returns how many writes were due."""
    due = cluster.ledger.due()
    copies = []
    for node, reply in zip(cluster.nodes, await_that("all members to serve", lambda: read_all(cluster))):
        if (served := f"{reply['header']['cluster_id']:x}") != cluster.id:
            raise Broken(f"{node.name} serves cluster {served}, and not {cluster.id}")
        copies.append({base64.b64decode(each["key"]).decode(): each for each in reply["kvs"]})
        if lost := [write for write in due if write.key not in copies[-1]]:
            raise Broken(f"{node.name} lacks {len(lost)} of {len(due)} writes that are due, from {lost[0]}")
        if differing := [key for key in copies[0] | copies[-1] if copies[0].get(key) != copies[-1].get(key)]:
            raise Broken(f"node1 and {node.name} differ in {len(differing)} keys, such as {differing[0]}")
    # Or a client that has ended would let every later round pass.
    before = cluster.ledger.last_revision(cluster.id)
    await_that("a new write", lambda: cluster.ledger.last_revision(cluster.id) > before)
    return len(due)
