"""Founding and growing clusters, and a client that writes all the while."""
import json
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

from . import configs
from .hosts import PKI, Host, Job, Net, eventually
from .programs import SERIES, Result, Word, image_tag, restore_tool


def cluster_document(series: str = SERIES, args: Mapping[str, str] | None = None, **local: Any) -> configs.Document:
    return configs.cluster(args, {"imageTag": image_tag(series), **local}, encryptionAlgorithm="ECDSA-P256")


def found(host: Host, document: configs.Document | None = None) -> Path:
    config = host.net.config(configs.founder(host.name, host.ip), document or cluster_document())
    host.boot("init", "--config", config)
    return config


def invite(inviter: Host, host: Host, *more: Word) -> Path:
    path = host.net.path("invite")
    inviter.boot("invite", host.name, host.ip, *more, "--file", path)
    return path


def join_words(inviter: Host, host: Host) -> list[Word]:
    return ["join", "--invite", invite(inviter, host)]


def join(inviter: Host, host: Host, *more: Word, status: int | None = 0) -> Result:
    return host.boot(*join_words(inviter, host), *more, status=status)


def grow(net: Net, size: int, document: configs.Document | None = None) -> list[Host]:
    """Makes the first `size` nodes a cluster, and returns all nodes."""
    found(net.nodes[0], document)
    for host in net.nodes[1:size]:
        join(net.nodes[0], host)
    return net.nodes


def share_ca(source: Host, *hosts: Host) -> None:
    for host in hosts:
        host.copy_from(source, f"{PKI}/ca.crt", f"{PKI}/ca.key")


def leader_of(*hosts: Host) -> Host:
    name = eventually("a leader", lambda: [each["name"] for each in hosts[0].status()["members"] if each["leader"]])[0]
    return next(host for host in hosts if host.name == name)


def make_leader(member: Host, *others: Host) -> None:
    def leads() -> bool:
        status = json.loads(member.etcdctl("endpoint", "status", "-w", "json"))[0]["Status"]
        own = status["header"]["member_id"]
        if status.get("leader") == own:
            return True
        for other in others:
            other.etcdctl("move-leader", f"{own:x}", status=None)
        return False

    eventually(f"{member.name} to lead", leads)


def header_of(member: Host) -> dict[str, int]:
    """Its `cluster_id`, `member_id` and `revision`."""
    header: dict[str, int] = json.loads(member.etcdctl("get", "none", "-w", "json"))["header"]
    return header


def contents_of(member: Host) -> Any:
    """Every key and value with its revisions, for a comparison with another member's."""
    return json.loads(member.etcdctl("get", "--prefix", "", "-w", "json"))["kvs"]


def await_peer_port(member: Host) -> None:
    """That answers also without quorum."""
    curl = f"curl -sf --http1.1 --cacert {PKI}/ca.crt --cert {PKI}/peer.crt --key {PKI}/peer.key"
    eventually(f"{member.name}'s peer port", lambda: member.sh(f"{curl} https://{member.ip}:2380/members", None))


def lose_quorum(member: Host, dead_voters: int = 1) -> None:
    """Adds voters that never start. For more than one, etcd needs `strict-reconfig-check=false`."""
    for number in range(dead_voters):
        member.etcdctl("member", "add", f"dead{number}", f"--peer-urls=https://10.77.0.254:{2380 + number}")
    eventually("the loss of quorum", lambda: not member.status()["quorum"])


def enable_downgrade(member: Host) -> None:
    """Behind etcdboot's back. On 3.5 the call is never answered, and takes effect all the same."""
    curl = f"curl -s --max-time 1 --http1.1 --cacert {PKI}/ca.crt --cert {PKI}/peer.crt --key {PKI}/peer.key"
    request = json.dumps({"action": "ENABLE", "version": f"3.{int(SERIES[2:]) - 1}"})

    def is_enabled() -> bool:
        member.sh(f"{curl} https://{member.ip}:2379/v3/maintenance/downgrade -d '{request}'", None)
        return member.sh(f"{curl} https://{member.ip}:2380/downgrade/enabled", None) == "true"

    eventually("the downgrade", is_enabled)


def tear_wal(member: Host, folder: str = "/var/lib/etcd/member/wal") -> None:
    """A stray byte behind the log's end, as a power cut may leave. A recovery then has etcd read it, in the helper."""
    member.sh(
        f"""last=$(ls {folder}/*.wal | tail -n 1)
        printf x | dd of=$last bs=1 seek=$(($(stat -c %s $last) - 1)) conv=notrunc"""
    )


def give_restore_tool(*members: Host, series: str = SERIES) -> None:
    """Puts it on their PATH, for a restore or a recovery. The test hosts' images have it only on request."""
    for member in members:
        member.sh(f"ln -sf {restore_tool(series)} /run/testnet/")


def save_snapshot(member: Host) -> Path:
    """Also puts the tool that restores it on the host's PATH."""
    give_restore_tool(member)
    path = member.net.path("snapshot")
    member.boot("snapshot", "save", path)
    return path


@contextmanager
def lock_held(member: Host) -> Iterator[None]:
    """Holds the cluster's lock, as a command on another node would."""
    lease = member.etcdctl("lease", "grant", "9000").split()[1]
    member.etcdctl("put", "/etcdboot/lock", '{"format":1,"node":"other","work":"a long apply"}', "--lease", lease)
    yield
    member.etcdctl("lease", "revoke", lease)


class Writer:
    """Writes from the hub for as long as it is entered. On leaving, every acknowledged write is read back."""

    def __init__(self, member: Host, *more_hosts: str) -> None:
        net = member.net
        self.reader = member
        self.log = net.path("acknowledged")
        self.link = f"{self.log}.pki"
        self.take_certificates()
        hosts = [node.ip for node in net.nodes] + list(more_hosts)
        self.job = Job(net.hub, ["python3", Path(__file__).with_name("write_forever.py"), self.log, self.link, *hosts])

    def take_certificates(self) -> None:
        """Those that the member has now."""
        self.reader.sh(
            f"new=$(mktemp -d {self.link}.XXXX); cp {PKI}/ca.crt {PKI}/healthcheck-client.* $new; "
            f"ln -s $new $new.link; mv -T $new.link {self.link}"
        )

    def acknowledged(self) -> set[str]:
        return set(self.log.read_text().split("\n")[:-1])

    def await_write(self) -> None:
        before = len(self.acknowledged())
        eventually("an acknowledged write", lambda: len(self.acknowledged()) > before)

    def stored(self) -> set[str]:
        return set(self.reader.etcdctl("get", "--prefix", "--keys-only", "/written/").split())

    def __enter__(self) -> "Writer":
        self.await_write()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None:
            self.await_write()
        self.job.signal(signal.SIGTERM)
        self.job.finish(None)
        if kind is None:
            lost = self.acknowledged() - self.stored()
            assert not lost, f"{len(lost)} acknowledged writes are lost, such as {min(lost)}"
