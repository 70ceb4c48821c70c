"""Throw-away hosts with a real kubelet, on a network of their own; see tests/rig/testnet."""
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from . import configs
from .programs import BUILD, ETCDBOOT, KUBERNETES, ROOT, Result, Word, etcd_folder, run

TESTNET = ROOT / "tests/rig/testnet"
MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
PKI = "/etc/kubernetes/pki/etcd"
JOURNAL = "/var/lib/etcdboot/journal.json"
STATE = "/var/lib/etcdboot/node.json"
KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
# The tests' many Go programs share two cores. So each gets by with one thread, and seldom collects garbage.
FRUGAL_GO = "GOMAXPROCS=1 GOGC=400"
T = TypeVar("T")


def eventually(what: str, test: Callable[[], T], limit: float = 120) -> T:
    deadline = time.monotonic() + limit
    while not (outcome := test()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return outcome


def at_once(*jobs: Callable[[], T]) -> list[T]:
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def image_cache(series: str, go: str) -> Path:
    """Beside the hosts' disks, which get hard links. A program that is replaced gives another folder."""
    programs = (etcd_folder(series) / "etcd", KUBERNETES / "kubeadm", Path("/usr/bin/containerd"))
    stamps = [(str(program), program.stat().st_mtime_ns) for program in programs]
    return Path(f"/var/tmp/etcdboot-images-{hashlib.sha256(repr((stamps, go)).encode()).hexdigest()[:16]}")


class Job:
    """A command that runs on a host while the test goes on."""

    def __init__(self, host: "Host", command: list[Word]) -> None:
        self.host = host
        self.stem = host.net.path("job")
        with open(f"{self.stem}.out", "w") as out, open(f"{self.stem}.err", "w") as err:
            script = f'echo $$ >{self.stem}.pid; exec "$@"'
            self.process = subprocess.Popen(
                [TESTNET, "exec", host.name, "sh", "-c", script, "sh", *command],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=host.net.env,
            )

    def said(self) -> str:
        return Path(f"{self.stem}.err").read_text()

    def await_saying(self, phrase: str) -> None:
        eventually(repr(phrase), lambda: phrase in self.said() or self.process.poll() is not None)
        assert phrase in self.said(), self.said()

    def signal(self, number: signal.Signals) -> None:
        self.host.sh(f"kill -{number.value} $(cat {self.stem}.pid)")

    def finish(self, status: int | None = 0) -> Result:
        code = self.process.wait(600)
        return Result(code, Path(f"{self.stem}.out").read_text(), self.said()).expect(status)


class Host:
    def __init__(self, net: "Net", name: str, number: int) -> None:
        self.net, self.name, self.number = net, name, number
        self.ip = f"10.77.0.{number}"

    def run(self, *command: Word, status: int | None = 0, stdin: str = "") -> Result:
        return run(TESTNET, "exec", self.name, *command, status=status, stdin=stdin, env=self.net.env)

    def sh(self, script: str, status: int | None = 0) -> str:
        return self.run("bash", "-ec", script, status=status).out

    def boot(self, *words: Word, status: int | None = 0, stdin: str = "", program: Path = ETCDBOOT) -> Result:
        """Runs etcdboot."""
        result = self.run(program, *words, status=None, stdin=stdin)
        print(f"{self.name}$ etcdboot {shlex.join(map(str, words))} -> {result.status}\n{result.err}")
        return result.expect(status)

    def fails(self, error_id: str, *words: Word, status: int = 2) -> dict[str, str]:
        """Runs etcdboot, which must fail with that error."""
        return self.boot(*words, "-o", "json", status=status).error(error_id)

    def changes(self, *words: Word) -> bool:
        """Runs etcdboot, and returns its word on whether it changed anything."""
        changed = self.boot(*words, "-o", "json").json()["changed"]
        assert isinstance(changed, bool)
        return changed

    def start(self, *words: Word) -> Job:
        return Job(self, [ETCDBOOT, *words])

    def boot_preloaded(self, settings: list[str], program: Path, *words: Word) -> Result:
        """The settings are those of tests/e2e/kill_at_step.cpp."""
        preload = f"LD_PRELOAD={BUILD / 'tests/libkill_at_step.so'}"
        result = self.run("env", preload, *settings, program, *words, status=None)
        print(f"{self.name}$ {shlex.join(map(str, [*settings, program, *words]))} -> {result.status}\n{result.err}")
        return result

    def boot_killed(self, step: int, *words: Word) -> Result:
        """Runs etcdboot, and has it killed just before that step."""
        return self.boot_preloaded([f"KILL_AT_STEP={step}"], ETCDBOOT, *words)

    def cut_short(self, point: str, *words: Word, program: Path = ETCDBOOT, by: int = signal.SIGKILL) -> None:
        """Runs etcdboot, and has it sent a signal at a point such as "stage starting". It must leave a journal."""
        result = self.boot_preloaded([f"KILL_AT={point}", f"KILL_SIGNAL={int(by)}"], program, *words)
        assert result.status in (KILLED if by == signal.SIGKILL else (1,)), f"it did not end at: {point}"
        assert json.loads(self.read(JOURNAL))["format"] == 1

    def etcdctl(self, *words: Word, status: int | None = 0) -> str:
        return self.run(
            etcd_folder() / "etcdctl",
            f"--endpoints=https://{self.url_host()}:2379",
            f"--cacert={PKI}/ca.crt",
            f"--cert={PKI}/healthcheck-client.crt",
            f"--key={PKI}/healthcheck-client.key",
            "--command-timeout=30s",
            *words,
            status=status,
        ).out

    def value(self, key: str) -> str:
        """The key's value, once this member serves."""
        eventually(f"{self.name} to serve", lambda: self.etcdctl("get", "none", "-w", "json", status=None))
        return self.etcdctl("get", key, "--print-value-only").strip()

    def url_host(self) -> str:
        return f"[{self.ip}]" if ":" in self.ip else self.ip

    def read(self, path: str) -> str:
        return self.run("cat", path).out

    def write(self, path: str, content: str) -> None:
        self.run("install", "-Dm600", "/dev/stdin", path, stdin=content)

    def has(self, path: str) -> bool:
        return self.run("test", "-e", path, status=None).status == 0

    def flags(self) -> dict[str, str]:
        return configs.flags_of(self.read(MANIFEST))

    def etcd_process(self) -> str:
        """The id of the running etcd, or "". One that etcdboot runs itself, as to ask for its version, is no member."""
        processes = [line.split(None, 2) for line in self.run("ps", "-eo", "pid=,ppid=,ucomm=").out.splitlines()]
        commands = {process for process, _, name in processes if name.startswith("etcdboot")}
        return "\n".join(process for process, parent, name in processes if name == "etcd" and parent not in commands)

    def etcd_log(self) -> str:
        """Of its pods, and of its unit since the host booted."""
        return self.sh("cat /var/log/pods/*etcd*/etcd/*.log || journalctl -o cat -u etcdboot-etcd", status=None)

    def running_flags(self) -> list[str]:
        return self.sh(f"tr '\\0' ' ' </proc/{self.etcd_process()}/cmdline").split()

    def fingerprint(self) -> str:
        """Differs once etcd has restarted, its data has moved, or a file of etcdboot's has changed."""
        return self.etcd_process() + self.sh(
            "find /etc/kubernetes /var/lib/etcdboot -type f -exec sha256sum {} + | sort; ls -Ai /var/lib/etcd",
            status=None,
        )

    def status(self) -> Any:
        return self.run(ETCDBOOT, "status", "-o", "json", status=None).json()

    def await_healthy(self) -> None:
        eventually(f"a healthy cluster at {self.name}", lambda: bool(self.status()["healthy"]))

    def members(self) -> dict[str, Any]:
        """By name, as etcdctl has them."""
        listed = Result(0, self.etcdctl("member", "list", "-w", "json"), "").json()["members"]
        return {member.get("name", ""): member for member in listed}

    def member_id(self, name: str) -> str:
        return f"{self.members()[name]['ID']:x}"

    def voters(self) -> list[str]:
        members = self.members()
        assert not any(member.get("isLearner") for member in members.values()), members
        return sorted(members)

    def stop_etcd(self) -> None:
        self.sh(f"mv {MANIFEST} /etc/kubernetes/stopped.yaml")
        eventually("etcd to stop", lambda: not self.etcd_process() and not self.sh("ls /var/lib/kubelet/pods"))

    def start_etcd(self) -> None:
        self.sh(f"mv /etc/kubernetes/stopped.yaml {MANIFEST}")

    def firewall(self, *rules: str) -> None:
        """Replaces this host's rules; each starts with its hook, `input` or `output`."""
        chains = "".join(f"chain {hook} {{ type filter hook {hook} priority 0; }}\n" for hook in ("input", "output"))
        lines = "".join(f"add rule inet test {rule}\n" for rule in rules)
        self.run("nft", "-f", "-", stdin=f"flush ruleset\ntable inet test {{\n{chains}}}\n{lines}")

    def copy_from(self, other: "Host", *paths: str) -> None:
        for path in paths:
            self.write(path, other.read(path))


def destroy(*nodes: Host) -> None:
    """Puts empty machines in their places."""

    def replace(node: Host) -> None:
        for verb in "halt", "wipe", "boot":
            node.net.rig(verb, node.name)

    at_once(*[partial(replace, node) for node in nodes])


class Net:
    """The hub and the nodes. It has no route out."""

    def __init__(self, size: int, folder: Path, go: str = "") -> None:
        self.folder = folder
        self.state = Path(tempfile.mkdtemp(prefix="etcdboot-", dir="/var/tmp"))
        self.env = {
            "TESTNET_DIR": str(self.state / "net"),
            "TESTNET_GO": go,
            "PATH": f"{BUILD}:{KUBERNETES}:/usr/sbin:/usr/bin:/sbin:/bin",
        }
        self.hub = Host(self, "hub", 254)
        self.nodes = [Host(self, f"node{number}", number) for number in range(1, size + 1)]

    def rig(self, *words: str, env: Mapping[str, str] | None = None) -> None:
        run(TESTNET, *words, env={**self.env, **(env or {})})

    def up(
        self,
        series: str,
        kubelets: bool = True,
        tools: str = "",
        control_plane: bool = False,
        systemd: bool = False,
        passes: bool = False,
    ) -> None:
        """With `systemd` that is each node's process 1, and a node has a container runtime only if it needs one.

        Without `passes` the timer is there and does nothing, so that a fault stays until the test has looked at it.
        """
        if systemd:
            # Such a node has a /tmp of its own.
            self.folder = Path(tempfile.mkdtemp(dir=self.state))
        self.rig(
            "up",
            str(len(self.nodes)),
            env={"TESTNET_SYSTEMD": "yes" if systemd else "", "TESTNET_NO_PASSES": "" if passes else "yes"},
        )
        if kubelets or control_plane or not systemd:
            self.load_images(series, tools, control_plane)
        if kubelets:
            self.start_kubelets(*self.nodes)

    def start_kubelets(self, *nodes: Host) -> None:
        at_once(*[partial(self.rig, "kubelet", node.name) for node in nodes])

    def load_images(self, series: str, tools: str = "", control_plane: bool = False, *nodes: Host) -> None:
        """On these nodes, or on all."""
        kube = "kube" if control_plane else ""
        self.rig(
            "images",
            *(node.name for node in nodes),
            env={
                "TESTNET_IMAGES": str(image_cache(series, self.env["TESTNET_GO"]) / f"{series}-{tools}-{kube}"),
                "TESTNET_ETCD": str(etcd_folder(series) / "etcd"),
                "TESTNET_TOOLS": tools,
                "TESTNET_KUBE": kube,
            },
        )

    def down(self) -> None:
        self.rig("down")
        shutil.rmtree(self.state)

    def path(self, stem: str) -> Path:
        """A new file that every host can see."""
        handle, name = tempfile.mkstemp(prefix=stem + "-", dir=self.folder)
        os.close(handle)
        return Path(name)

    def config(self, *documents: configs.Document) -> Path:
        path = self.path("config")
        path.write_text(configs.dump(*documents))
        return path

    def logs(self) -> str:
        """The end of each etcd log, for a test that failed."""
        files = sorted(self.state.glob("net/node?/var/log/pods/*etcd*/etcd/*.log"))
        return "".join(f"--- {file}\n{file.read_text(errors='replace')[-2500:]}\n" for file in files)
