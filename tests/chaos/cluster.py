"""The three hosts, and what can be done to them and learnt of them."""
import json
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, TextIO, TypeVar

from support import configs
from support.hosts import FRUGAL_GO, PKI, Host, Job, Net, at_once
from support.programs import ETCDBOOT, SERIES, Result, Word, run
from support.s3 import make_identity
from support.units import SERVICE, systemd, unit_cluster

from .ledger import Ledger

T = TypeVar("T")
# Below /var/lib: the data, and the WAL if it lies apart.
VOLUME = ["etcd", "etcd-wal"]
# That of docs/autoscaling.md, but quicker.
BOOT_UNIT = """[Unit]
StartLimitIntervalSec=0
[Service]
Type=exec
ExecStart={etcdboot} up --config {config} --timeout 30s
Restart=on-failure
RestartSec=5
[Install]
WantedBy=multi-user.target
"""


class Broken(Exception):
    """etcdboot has not kept a promise."""


def await_that(what: str, test: Callable[[], T | None], limit: float = 180) -> T:
    deadline = time.monotonic() + limit
    while not (outcome := test()):
        if time.monotonic() > deadline:
            raise Broken(f"gave up waiting for {what}")
        time.sleep(1)
    return outcome


@dataclass
class DiskSnapshot:
    folder: Path
    cluster_id: str
    # The CA that the machines had at the time.
    authority: str


class Cluster:
    def __init__(self, log: TextIO) -> None:
        self.log_file = log
        self.net = Net(3, Path(), FRUGAL_GO)
        self.nodes = self.net.nodes
        self.running = set(self.nodes)
        self.config = self.net.state / "cluster.yaml"
        self.store = self.net.state / "store"
        self.identity = self.net.state / "identity"
        self.ledger = Ledger(self.net.state / "acknowledged")
        # The cluster that is meant to serve, and those that have taken writes beside such a one and were ended.
        self.id = ""
        self.ended_rivals: set[str] = set()
        # What a new machine gets from the secret store, by path.
        self.secrets: dict[str, str] = {}
        self.disk_snapshots: dict[Host, list[DiskSnapshot]] = {node: [] for node in self.nodes}

    def log(self, text: str) -> None:
        print(time.strftime("%T"), text.rstrip(), file=self.log_file, flush=True)

    def say(self, text: str) -> None:
        self.log(text)
        print(time.strftime("%T"), text, flush=True)

    def found(self, random: Random) -> str:
        """Returns the settings that it has drawn."""
        slots = ",".join(f"{node.name}=https://{node.name}.etcd.test:2380" for node in self.nodes)
        args = random.choice([{"initial-cluster": slots}, {"discovery-srv": "etcd.test"}])
        args |= random.choice([{}, {"wal-dir": "/var/lib/etcd-wal/wal"}])
        args["snapshot-count"] = random.choice(["100", "10000"])
        user = random.choice(["root", "nobody"])
        backup = {"to": str(self.store), "every": "30s", "keep": 3, "keepDaily": 2}
        backup["recipients"] = [make_identity(self.identity)]
        self.config.write_text(configs.dump(unit_cluster(args, {**systemd(user=user), "backup": backup})))

        self.net.up(SERIES, kubelets=False, systemd=True, passes=True)
        self.net.rig(
            "dns", *(f"--srv-host=_etcd-server-ssl._tcp.etcd.test,{n.name}.etcd.test,2380" for n in self.nodes)
        )
        self.must(self.nodes[0], "init", "phase", "certs", "etcd-ca", "--config", self.net.config(unit_cluster()))
        self.keep_secrets()
        at_once(*[partial(self.must, node, "up", "--config", self.config) for node in self.nodes])
        self.id = await_that("the new cluster", lambda: self.served_by(self.nodes[0]))
        for node in self.nodes:
            self.equip(node)
        self.ledger.path.touch()
        members = [f"{node.ip}={self.disk(node)}{PKI}" for node in self.nodes]
        Job(self.net.hub, ["python3", Path(__file__).with_name("writer.py"), self.ledger.path, *members])
        return f"etcd {SERIES} as {user}, " + ", ".join(
            name if "/" in args[name] else f"{name} {args[name]}" for name in args
        )

    # Commands

    def run(self, node: Host, *command: Word) -> Result:
        self.log(f"{node.name}$ {shlex.join(map(str, command))}")
        result = node.run("timeout", "200", *command, status=None)
        self.log(f"{node.name}: status {result.status}\n{result.err}")
        return result

    def boot(self, node: Host, *words: Word, under: Sequence[str] = (), timeout: str = "40s") -> Result:
        """Runs etcdboot, which may fail."""
        return self.run(node, *under, "etcdboot", *words, "--timeout", timeout, "-o", "json")

    def must(self, node: Host, *words: Word) -> None:
        result = self.run(node, "etcdboot", *words)
        if result.status != 0:
            raise Broken(f"`etcdboot {shlex.join(map(str, words))}` fails on {node.name}: {result.err[-600:]}")

    def report(self, node: Host, *words: str) -> tuple[int, Any]:
        """The exit status and the JSON of a command that only looks."""
        result = node.run("etcdboot", *words, "-o", "json", status=None)
        return result.status, json.loads(result.out or "{}")

    # What etcd itself says

    def ask(self, node: Host, *words: str, timeout: str = "3s") -> Any:
        """etcdctl's answer, or None."""
        if node not in self.running:
            return None
        return json.loads(node.etcdctl(*words, f"--command-timeout={timeout}", "-w", "json", status=None) or "null")

    def served_by(self, node: Host) -> str:
        """The id of the cluster that has a quorum and this member, or ""."""
        reply = self.ask(node, "get", "none")
        return f"{reply['header']['cluster_id']:x}" if reply else ""

    def leader(self) -> Host:
        for node in self.nodes:
            for each in self.ask(node, "endpoint", "status") or []:
                if each["Status"].get("leader") == each["Status"]["header"]["member_id"]:
                    return node
        return self.nodes[0]

    def applied_revision(self, node: Host) -> int:
        """A member that has started without a quorum tells this only in its metrics. 0 if it does not run."""
        metrics = node.run("curl", "-sm5", "http://127.0.0.1:2381/metrics", status=None).out.splitlines()
        values = [line.split()[1] for line in metrics if line.startswith("etcd_debugging_mvcc_current_revision ")]
        return int(float(values[0])) if values else 0

    # Power, disks and the network

    def halt(self, *nodes: Host) -> None:
        self.switch("halt", [node for node in nodes if node in self.running])
        self.running -= set(nodes)

    def start(self, *nodes: Host) -> None:
        self.switch("boot", [node for node in nodes if node not in self.running])
        self.running |= set(nodes)

    def switch(self, verb: str, nodes: list[Host]) -> None:
        if nodes:
            self.log(f"{verb} {' '.join(node.name for node in nodes)}")
            if verb == "halt":
                self.save_journals(*nodes)
            at_once(*[partial(self.net.rig, verb, node.name) for node in nodes])

    def save_journals(self, *nodes: Host) -> None:
        """They do not outlast a power cut."""
        for node in nodes:
            said = node.sh("journalctl -qo short-precise -t etcdboot --cursor-file /run/logged-until", status=None)
            self.log_file.write(said)

    def disk(self, node: Host) -> Path:
        return self.net.state / "net" / node.name

    def copy_volume(self, source: Path, target: Path) -> None:
        folders = [source / name for name in VOLUME if (source / name).exists()]
        if folders:
            run("cp", "--archive", "--sparse=always", *folders, target)

    def take_disk_snapshot(self, node: Host) -> None:
        """Of one moment, as a cloud takes it. The node's first stays, and its last two."""
        folder = self.net.path("volume")
        folder.unlink()
        folder.mkdir()
        node.run("systemctl", "kill", "--signal=STOP", SERVICE, status=None)
        self.copy_volume(self.disk(node) / "var/lib", folder)
        node.run("systemctl", "kill", "--signal=CONT", SERVICE, status=None)
        kept = self.disk_snapshots[node]
        kept.append(DiskSnapshot(folder, self.id, self.secrets[f"{PKI}/ca.crt"]))
        if len(kept) > 3:
            shutil.rmtree(kept.pop(1).folder)

    def new_machine(self, node: Host, volume: Path | None = None, is_bare: bool = False) -> None:
        """In this node's slot, with a copy of that volume; and unless it is bare, with the secrets and the units."""
        self.halt(node)
        self.log(f"{node.name} is a new machine, with {volume or 'an empty disk'}")
        self.net.rig("wipe", node.name)
        self.start(node)
        if volume:
            self.copy_volume(volume, self.disk(node) / "var/lib")
        if not is_bare:
            self.give_secrets(node)
            self.equip(node)

    def equip(self, node: Host) -> None:
        node.write("/etc/systemd/system/etcdboot-up.service", BOOT_UNIT.format(etcdboot=ETCDBOOT, config=self.config))
        self.enable_timer(node)
        node.sh("systemctl daemon-reload; systemctl -q enable --now etcdboot-up.service")

    def enable_timer(self, node: Host) -> None:
        self.must(node, "timer", "enable", "--apply", "--every", "8s")

    def drop(self, node: Host, *matches: str) -> None:
        """The node drops the packets that come in and match one of these, and no others."""
        if node in self.running:
            if matches:
                self.log(f"{node.name} drops {'; '.join(matches)}")
            node.firewall(*(f"input {match} drop" for match in matches))

    def cut_off(self, alone: Host) -> None:
        """From the other nodes, and not from the client. It holds while either side keeps its power."""
        others = [node for node in self.nodes if node != alone]
        self.drop(alone, *(f"ip saddr {node.ip}" for node in others))
        for node in others:
            self.drop(node, f"ip saddr {alone.ip}")

    def mend_network(self) -> None:
        for node in self.nodes:
            self.drop(node)

    # The CA

    def has_ca_key(self, node: Host) -> bool:
        return (self.disk(node) / f"{PKI[1:]}/ca.key").exists()

    def signer(self) -> Host:
        """The first node that has the CA's key."""
        return next(filter(self.has_ca_key, self.nodes), self.nodes[0])

    def rotation_stage(self, node: Host) -> str:
        return str(self.report(node, "certs", "rotate-ca", "status")[1].get("stage") or "none")

    def give_secrets(self, node: Host) -> None:
        for path, content in self.secrets.items():
            node.write(path, content)

    def keep_secrets(self) -> None:
        """The manual's duty after a rotation: the new CA goes to the secret store, and to the other nodes."""
        signer = self.signer()
        if not self.has_ca_key(signer) or self.rotation_stage(signer) in ("trusting", "returning"):
            return
        paths = [f"{PKI}/{name}" for name in ("ca.crt", "ca.key", "trust.json")]
        is_first = not self.secrets
        self.secrets = {path: signer.read(path) for path in paths if signer.has(path)}
        for node in self.nodes:
            if is_first:
                self.give_secrets(node)
            elif not self.has_ca_key(node):
                node.copy_from(signer, f"{PKI}/ca.key")
