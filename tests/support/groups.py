"""An autoscaling group: slots in DNS, and machines that come and go in them."""
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import configs
from .clusters import cluster_document
from .hosts import PKI, Host, Job, Net, at_once
from .programs import SERIES, Result, Word
from .units import systemd, unit_cluster

DATA = "/var/lib/etcd"


def slot_list(size: int) -> dict[str, str]:
    """The flag that lists the slots by their names, in the place of SRV records."""
    slots = [f"etcd-{number}=https://slot{number}.etcd.test:2380" for number in range(1, size + 1)]
    return {"initial-cluster": ",".join(slots)}


class Group:
    """Node N of the network is always the machine in slot N, whatever its address and host name are by then."""

    def __init__(
        self,
        hosts: Callable[..., Net],
        size: int,
        supervisor: str = "pod",
        series: str = SERIES,
        args: Mapping[str, str] | None = None,
        control_plane: bool = False,
        local: Mapping[str, Any] | None = None,
        passes: bool = False,
    ) -> None:
        """With `control_plane` the network has one more node, for kubeadm."""
        self.has_kubelets = supervisor == "pod"
        self.series = series
        self.local = local or {}
        self.net = hosts(
            size + control_plane,
            series,
            kubelets=False,
            systemd=not self.has_kubelets,
            control_plane=control_plane,
            passes=passes,
        )
        self.nodes = self.net.nodes[:size]
        self.numbers = itertools.count(11)
        self.host_names = {node.name: node.name for node in self.nodes}
        self.config = self.net.config(self.document(args or {"discovery-srv": "etcd.test"}))
        self.nodes[0].boot("init", "phase", "certs", "etcd-ca", "--config", self.net.config(self.document({})))
        self.authority = {path: self.nodes[0].read(path) for path in (f"{PKI}/ca.crt", f"{PKI}/ca.key")}
        for node in self.nodes:
            self.give_ca(node)
            self.attach(node)
        if self.has_kubelets:
            self.net.start_kubelets(*self.nodes)
        self.publish()

    def document(self, args: Mapping[str, str]) -> configs.Document:
        if self.has_kubelets:
            return cluster_document(self.series, args, **self.local)
        return unit_cluster(args, {**systemd(self.series), **self.local})

    @staticmethod
    def slot(node: Host) -> str:
        return f"slot{node.number}.etcd.test"

    def publish(self, *nodes: Host) -> None:
        """The SRV records for these slots, or for all; and where each name leads now."""
        records = [f"--srv-host=_etcd-server-ssl._tcp.etcd.test,{self.slot(node)},2380" for node in nodes or self.nodes]
        self.net.rig("dns", *records, *(f"--host-record={self.slot(node)},{node.ip}" for node in self.nodes))

    def give_ca(self, node: Host) -> None:
        for path, content in self.authority.items():
            node.write(path, content)

    def volume(self, node: Host) -> Path:
        return self.net.state / "net/volumes" / node.name

    def attach(self, node: Host, volume: Path | None = None) -> None:
        self.volume(node).mkdir(0o700, parents=True, exist_ok=True)
        source = volume or self.volume(node)
        if self.has_kubelets:
            node.write("/etc/fstab", f"LABEL=etcd {DATA} ext4 defaults,nofail 0 2\n")
            node.sh(f"mkdir -p {DATA}; mount --bind {source} {DATA}")
        else:
            node.write(
                "/etc/systemd/system/var-lib-etcd.mount", f"[Mount]\nWhat={source}\nWhere={DATA}\nOptions=bind\n"
            )
            node.sh("systemctl daemon-reload; systemctl start var-lib-etcd.mount")

    def halt(self, *nodes: Host) -> None:
        for node in nodes:
            self.net.rig("halt", node.name)

    def power_on(self, node: Host) -> None:
        self.net.rig("boot", node.name, node.ip.rpartition(".")[2])
        node.run("hostname", self.host_names[node.name])
        self.attach(node)
        if self.has_kubelets:
            self.net.load_images(self.series, "", False, node)
            self.net.start_kubelets(node)

    def new_machines(self, *nodes: Host, keep_volumes: bool = False, publish: bool = True) -> None:
        """In the place of these halted ones: each with a new root disk, address and host name, and with the CA."""
        for node in nodes:
            self.net.rig("wipe", node.name)
            number = next(self.numbers)
            node.ip, self.host_names[node.name] = f"10.77.0.{number}", f"machine-{number}"
            if not keep_volumes:
                self.volume(node).rename(self.volume(node).with_name(f"before-{number}"))
        at_once(*[lambda node=node: self.power_on(node) for node in nodes])
        for node in nodes:
            self.give_ca(node)
        if publish:
            self.publish()

    def replace(self, *nodes: Host, keep_volumes: bool = False) -> None:
        self.halt(*nodes)
        self.new_machines(*nodes, keep_volumes=keep_volumes)

    def up(self, node: Host, *more: Word, status: int | None = 0) -> Result:
        return node.boot("up", "--config", self.config, "-o", "json", *more, status=status)

    def up_at_once(self, *nodes: Host) -> list[Any]:
        return at_once(*[lambda node=node: self.up(node).json() for node in nodes])

    def refusal(self, node: Host, error_id: str, *more: Word) -> dict[str, str]:
        return self.up(node, "--timeout", "3s", *more, status=2).error(error_id)

    def ids_by_slot(self, asked: Host) -> dict[str, str]:
        """Of the members, which must all be voters, by the hosts of their peer URLs."""
        assert asked.voters()
        members = asked.members().values()
        return {each["peerURLs"][0].split("//")[1].split(":")[0]: f"{each['ID']:x}" for each in members}

    def slots(self) -> list[str]:
        return [self.slot(node) for node in self.nodes]

    def start_up(self, node: Host) -> Job:
        """An `up` that outwaits the test, as one does that a unit runs again and again."""
        return node.start("up", "--config", self.config, "-o", "json", "--timeout", "9m")


def founded(hosts: Callable[..., Net], size: int, *choices: Any, **options: Any) -> Group:
    group = Group(hosts, size, *choices, **options)
    assert {each["action"] for each in group.up_at_once(*group.nodes)} == {"found"}
    return group


def set_aside_on(node: Host) -> list[str]:
    return node.sh(f"find {DATA}/ -maxdepth 1 -name 'member.aside-*'").split()


def is_in_database(node: Host, text: str, member: str = f"{DATA}/member") -> bool:
    """Whether the file itself holds it, as against the WAL or etcd's memory."""
    return node.run("grep", "-qF", text, f"{member}/snap/db", status=None).status == 0
