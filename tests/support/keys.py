"""Many writes and exact reads, in etcd's own JSON; and what etcd makes of a snapshot file."""
import json
import sys
import tempfile
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from .hosts import PKI
from .programs import SERIES, etcd_folder, restore_tool, run
from .s3 import Machine

GATEWAY = Path(__file__).with_name("gateway.py")
Call = tuple[str, dict[str, Any]]


def coded(text: str | bytes) -> str:
    return b64encode(text.encode() if isinstance(text, str) else text).decode()


def put(key: str | bytes, value: str | bytes = "", lease: int = 0) -> Call:
    return "kv/put", {"key": coded(key), "value": coded(value), "lease": lease}


def delete(prefix: str) -> Call:
    return "kv/deleterange", {"key": coded(prefix), "range_end": coded(prefix + "\xff")}


def transaction(*calls: Call) -> Call:
    names = {"kv/put": "request_put", "kv/deleterange": "request_delete_range", "kv/txn": "request_txn"}
    return "kv/txn", {"success": [{names[path]: body} for path, body in calls]}


def grant(lease: int, seconds: int) -> Call:
    return "lease/grant", {"ID": lease, "TTL": seconds}


def compact(revision: int) -> Call:
    return "kv/compaction", {"revision": revision, "physical": True}


def read_all(revision: int = 0) -> Call:
    return "kv/range", {"key": coded("\0"), "range_end": coded("\0"), "revision": revision}


def checked(replies: str) -> list[Any]:
    parsed: list[Any] = json.loads(replies)
    assert not [each for each in parsed if "error" in each or "code" in each], replies[-2000:]
    return parsed


class Gateway:
    """A member, from its own host. `folder` is one that the host can see."""

    def __init__(self, machine: Machine, address: str, folder: Path) -> None:
        self.machine, self.url, self.folder = machine, f"https://{address}:2379", folder

    def call(self, *calls: Call) -> list[Any]:
        with tempfile.NamedTemporaryFile("w", dir=self.folder) as file:
            json.dump(calls, file)
            file.flush()
            return checked(self.machine.run(sys.executable, GATEWAY, self.url, PKI, file.name).out)

    def write(self, *calls: Call) -> int:
        """Returns the revision after the last."""
        return int(self.call(*calls)[-1]["header"]["revision"])

    def revision(self) -> int:
        return self.write(("kv/range", {"key": coded("none")}))

    def keys(self, revision: int = 0) -> Any:
        """With their values, revisions, versions and leases."""
        return self.call(read_all(revision))[0].get("kvs", [])


def serve_snapshot(file: Path, calls: Sequence[Call], series: str = SERIES) -> list[Any]:
    """The replies of an etcd that its own tool has restored from the file, in a network of its own."""
    script = f"""ip link set lo up
        ETCDCTL_API=3 {restore_tool(series)} snapshot restore "$1" --data-dir data >&2
        {etcd_folder(series)}/etcd --data-dir data --heartbeat-interval 2 --election-timeout 20 \
            --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 >&2 &
        trap 'kill -KILL $!' EXIT
        until curl -sf --noproxy '*' http://127.0.0.1:2379/health >&2; do kill -0 $!; sleep 0.03; done
        {sys.executable} {GATEWAY} http://127.0.0.1:2379 none calls"""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Path(folder, "calls").write_text(json.dumps(calls))
        return checked(run("unshare", "-n", "bash", "-ec", script, "bash", file, cwd=Path(folder), timeout=120).out)


def keys_in(file: Path, revision: int, series: str = SERIES) -> Any:
    """The file must be of just that revision."""
    (reply,) = serve_snapshot(file, [read_all()], series)
    assert int(reply["header"]["revision"]) == revision
    return reply.get("kvs", [])


class Scribbler:
    """Draws writes of every kind."""

    def __init__(self, random: Random) -> None:
        self.random = random
        # The seconds of each that has been granted, and those that have not been revoked.
        self.lives: dict[int, int] = {}
        self.leases: list[int] = []

    def key(self) -> str:
        return f"/{self.random.choice('abcd')}/{self.random.randrange(6)}/{self.random.randrange(8)}"

    def put(self, key: str) -> Call:
        size = self.random.choice([0, 1, 30, 30, 300, 2000, 2000, 9000])
        lease = self.random.choice(self.leases) if self.leases and self.random.random() < 0.3 else 0
        return put(key, self.random.randbytes(size), lease)

    def draw(self) -> Call:
        kind = self.random.randrange(20)
        if kind == 0:
            self.leases.append(self.random.randrange(1, 2**63))
            self.lives[self.leases[-1]] = self.random.randrange(3000, 9000)
            return grant(self.leases[-1], self.lives[self.leases[-1]])
        if kind == 1 and len(self.leases) > 2:
            return "lease/revoke", {"ID": self.leases.pop(self.random.randrange(len(self.leases)))}
        if kind < 4:
            return delete(self.key()[: self.random.choice([4, 6, 6])])
        if kind < 8:
            return transaction(*map(self.put, sorted({self.key() for _ in range(self.random.randrange(1, 9))})))
        if kind == 8:
            # A put and a delete of one key in one revision, which no flat transaction can have.
            key = self.key()
            return transaction(transaction(self.put(key)), transaction(delete(key)))
        return self.put(self.key())
