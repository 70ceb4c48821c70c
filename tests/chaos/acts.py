"""What an operator or a cloud does to a cluster that is well."""
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from support import configs
from support.hosts import STATE, at_once
from support.layouts import GUARD, OLD_UNIT
from support.programs import SERIES, Word, etcd_folder, release_in
from support.units import UNIT, systemd

from .cluster import Broken, await_that
from .healing import order
from .round import Round


def apply(now: Round) -> None:
    now.cut_short(now.a, "apply", "--force", "--etcd-arg", f"max-wals={now.random.randrange(5, 25)}")


def change_user(now: Round) -> None:
    document = configs.cluster(local={"systemd": {"user": now.random.choice(["root", "nobody"])}})
    now.cut_short(now.a, "apply", "--force", "--config", now.cluster.net.config(document))


def upload(now: Round) -> None:
    now.cluster.boot(now.a, "config", "upload", "--etcd-arg", f"max-snapshots={now.random.randrange(5, 25)}")
    now.cut_short(now.b, "maintain", "--apply")


def fatal_upload(now: Round) -> None:
    """etcd cannot start with it, and no check finds that."""
    document = configs.cluster(local={"extraEnvs": configs.pairs({"GOMEMLIMIT": "junk"})})
    now.cluster.boot(now.a, "config", "upload", "--config", now.cluster.net.config(document))
    now.has_fatal_upload = True
    now.cut_short(now.b, "maintain", "--apply")


def other_minor(now: Round) -> None:
    """Either minor is uploaded, where etcd can go back and up again. Otherwise the cancel has nothing to do."""
    older = f"3.{int(SERIES[2:]) - 1}"
    if older == "3.5" and int(release_in(etcd_folder(older)).split(".")[2]) >= 26:
        config = now.cluster.net.config(configs.cluster(local=systemd(now.choose(SERIES, older))))
        now.cluster.boot(now.a, "config", "upload", "--config", config)
        now.cut_short(now.b, "maintain", "--apply")
    now.cut_short(now.c, "rollout", "cancel-downgrade")


def renew(now: Round) -> None:
    now.cut_short(now.cluster.signer(), "certs", "renew")


def revoke(now: Round) -> None:
    signer, name = now.cluster.signer(), f"client{now.random.randrange(10**6)}"
    now.cluster.boot(signer, "certs", "issue", name, "--dir", f"/var/lib/{name}")
    now.cut_short(signer, "certs", "revoke", "--force", name)


def rotate(now: Round) -> None:
    signer = now.cluster.signer()
    steps = {"issuing": now.random.choice(["finish", "finish", "finish", "abort"]), "trusting": "abort"}
    step = steps.get(now.cluster.rotation_stage(signer))
    now.cut_short(signer, "certs", "rotate-ca", *([step, "--force"] if step else ["start"]))
    now.may_lose_disk = now.c != signer
    time.sleep(now.random.randrange(12))


def defrag(now: Round) -> None:
    now.cut_short(now.a, "defrag", "--compact", "--force")


def wrong_clock(now: Round) -> None:
    offset = now.choose("+10m", "+270d", "-1d")
    now.cluster.boot(
        now.cluster.signer(), *now.random.choice([["maintain"], ["certs", "renew"]]), under=["faketime", "-f", offset]
    )


def new_keys(now: Round) -> None:
    """From an invite, which may end before it is used."""
    path = now.cluster.net.path("invite")
    life = now.choose("1s", "2h")
    now.cluster.boot(now.cluster.signer(), "invite", now.a.name, now.a.ip, "--file", path, "--ttl", life)
    now.cut_short(now.a, "certs", "renew", "--invite", path)


def save(now: Round) -> None:
    now.cut_short(now.a, "snapshot", "save")


def undelete(now: Round) -> None:
    """From etcd's history, or from the store if that is compacted first. A rerun must finish it."""
    cluster, prefix = now.cluster, f"/deleted/{now.random.randrange(10**6)}/"
    written = [cluster.ask(now.a, "put", f"{prefix}{number}", "value") for number in range(5)]
    if not all(written) or not cluster.ask(now.a, "del", "--prefix", prefix):
        return
    if now.choose("history is kept", "history is compacted") != "history is kept":
        order(cluster, now.b, "defrag", "--compact", "--force")
    revision = str(written[-1]["header"]["revision"])
    words: list[Word] = ["keys", "restore", prefix, "--at", revision, "--identity", cluster.identity, "--force"]
    now.cut_short(now.a, *words)
    order(cluster, now.a, *words)

    def count() -> int:
        return int((cluster.ask(now.a, "get", "--prefix", prefix) or {}).get("count", 0))

    await_that(f"the keys in {prefix} to be back", lambda: count() == len(written))


def stop_all(now: Round) -> None:
    """As a patching tool would. The operator starts the member again, by doctor's advice."""
    stops = [partial(now.cluster.boot, node, "member", "stop") for node in (now.b, now.c)]
    at_once(partial(now.cut_short, now.a, "member", "stop"), *stops)
    if sum(not node.has(UNIT) for node in now.cluster.nodes) > 1:
        raise Broken("`member stop` has stopped two members of three")
    now.may_lose_disk = False


def adopt(now: Round) -> None:
    """The member is first given to a unit such as another tool writes. A rerun must finish the adoption."""
    cluster, node = now.cluster, now.a
    command = [
        line for line in node.read(UNIT).replace("\\\n", " ").splitlines() if line.startswith(("ExecStart", "User"))
    ]
    order(cluster, node, "member", "stop")
    node.write(OLD_UNIT, "\n".join(["[Service]", *command, "Restart=always\n[Install]\nWantedBy=multi-user.target\n"]))
    node.sh(f"rm -f {GUARD} {STATE}; systemctl daemon-reload; systemctl enable --now etcd 2>&1")
    await_that(f"{node.name} to serve under the other unit", lambda: cluster.served_by(node))
    now.cut_short(node, "adopt")
    if now.choose("the power stays on", "the power is cut") == "the power is cut":
        cluster.halt(node)
        cluster.start(node)
        await_that(f"{node.name} to serve after the cut", lambda: cluster.served_by(node))
    order(cluster, node, "adopt")


def reset(now: Round) -> None:
    now.cut_short(now.b if now.a == now.cluster.signer() else now.a, "reset", "--force", "--keep-ca")
    now.may_lose_disk = False


def remove(now: Round) -> None:
    now.cluster.boot(now.b, "member", "remove", "--force", now.a.name)
    now.cut_short(now.a, "up", "--config", now.cluster.config)
    now.may_lose_disk = False


@contextmanager
def losing_a_disk(now: Round) -> Iterator[None]:
    """That of `a`, which is off as this is entered. At the worst moment only it and the leader have the last writes.

    If it then votes with what it has left, the follower that lags is elected, and those writes are gone.
    """
    cluster = now.cluster
    now.may_lose_disk = False
    if now.choose("at any moment", "at the worst moment") == "at any moment":
        cluster.halt(now.a)
        yield
        time.sleep(now.random.randrange(5))
        return
    now.a, now.b = [node for node in (now.a, now.b, now.c) if node != now.leader]
    now.c = now.leader
    cluster.cut_off(now.b)
    time.sleep(3)
    cluster.halt(now.a, now.leader)
    cluster.mend_network()
    yield
    time.sleep(12)


def empty_machine(now: Round) -> None:
    with losing_a_disk(now):
        now.cluster.new_machine(now.a)


def wipe(now: Round) -> None:
    """The member's unit stays, and systemd starts it on no data."""
    with losing_a_disk(now):
        for folder in "etcd/member", "etcd-wal/wal":
            shutil.rmtree(now.cluster.disk(now.a) / "var/lib" / folder, ignore_errors=True)
        now.cluster.start(now.a)


def old_volume(now: Round) -> None:
    """A new machine gets a disk snapshot of its slot, from any number of rounds ago."""
    with losing_a_disk(now):
        kept = now.cluster.disk_snapshots[now.a]
        now.old_volume = kept[int(now.random.random() * len(kept))]
        now.cluster.new_machine(now.a, now.old_volume.folder)


def moved_volume(now: Round) -> None:
    """A new machine gets the volume as the old one left it."""
    cluster = now.cluster
    cluster.halt(now.a)
    volume = cluster.net.state / "moved"
    volume.mkdir()
    cluster.copy_volume(cluster.disk(now.a) / "var/lib", volume)
    cluster.new_machine(now.a, volume)
    shutil.rmtree(volume)
    time.sleep(now.random.randrange(3))


ACTS = [apply, change_user, upload, fatal_upload, renew, revoke, rotate, defrag, save, reset, remove]
ACTS += [stop_all, adopt, undelete, other_minor, wrong_clock, new_keys, empty_machine, wipe, old_volume, moved_volume]
