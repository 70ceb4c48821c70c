"""One isolated host that lasts for a test, with real etcd and no kubelet. Needs root."""
import shlex
import signal
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from . import configs
from .authorities import Pair
from .hosts import MANIFEST, PKI, eventually
from .isolation import isolated
from .programs import ETCD_RELEASES, ETCDBOOT, SERIES, Result, Word, etcd_folder, run

ADDRESS = "192.168.0.2"


class Sandbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # For etcdboot alone.
        self.variables: dict[str, str] = {}
        holder = subprocess.Popen([*isolated(f"{ADDRESS}/24"), "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1)
        assert holder.stdout and holder.stdout.readline()
        self.processes = [holder]
        self.entry: list[Word] = ["nsenter", f"--target={holder.pid}", "--net", "--mount", f"--wd={folder}"]
        self.root = Path(f"/proc/{holder.pid}/root")
        self.etcd: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.communicate()

    def run(self, *command: Word, status: int | None = 0) -> Result:
        return run(*self.entry, *command, status=status)

    def etcdboot(self) -> list[Word]:
        return ["env", *(f"{name}={value}" for name, value in self.variables.items()), ETCDBOOT]

    def boot(self, *words: Word, status: int | None = 0) -> Result:
        return self.run(*self.etcdboot(), *words, status=status)

    def kill_when(self, test: Callable[[], object], *words: Word, by: int = signal.SIGKILL) -> None:
        """Runs etcdboot, and sends it a signal once `test` holds."""
        with subprocess.Popen([*self.entry, *self.etcdboot(), *words]) as process:
            eventually("the moment for the signal", lambda: test() or process.poll() is not None)
            process.send_signal(by)
            assert process.wait() != 0

    def serve(self, port: int, *command: Word) -> subprocess.Popen[bytes]:
        """Starts a server, and waits until it listens."""
        log = self.folder / f"{port}.log"
        with open(log, "w") as output:
            process = subprocess.Popen([*self.entry, *command], stdout=output, stderr=output)
        self.processes.append(process)
        eventually(f"port {port}", lambda: process.poll() is not None or self.run("ss", "-Hltn", f"sport = {port}").out)
        assert process.poll() is None, log.read_text()[-2000:]
        return process

    def path(self, inside: str) -> Path:
        return self.root / inside.lstrip("/")

    def put(self, stem: str, pair: Pair) -> None:
        """Writes a certificate below the etcd folder, and its key if it has one."""
        self.path(PKI).mkdir(parents=True, exist_ok=True)
        self.path(f"{PKI}/{stem}.crt").write_text(pair.certificate)
        key = self.path(f"{PKI}/{stem}.key")
        key.write_text(pair.key) if pair.key else key.unlink(missing_ok=True)

    def get(self, stem: str) -> Pair:
        return Pair(self.path(f"{PKI}/{stem}.crt").read_text(), self.path(f"{PKI}/{stem}.key").read_text())

    def config(self, args: Mapping[str, str] | None = None, series: str = SERIES, **local: object) -> Path:
        """For the founder cp1. Its elections are quick."""
        args = {"heartbeat-interval": "10", "election-timeout": "100", **(args or {})}
        local = {"imageTag": ETCD_RELEASES[series] + "-0", **local}
        cluster = configs.cluster(args, local, encryptionAlgorithm="ECDSA-P256")
        path = self.folder / "config.yaml"
        path.write_text(configs.dump(cluster, configs.founder("cp1", ADDRESS)))
        return path

    def found(self, args: Mapping[str, str] | None = None, series: str = SERIES, **local: object) -> None:
        config = self.config(args, series, **local)
        self.boot("init", "phase", "certs", "all", "--config", config)
        self.boot("init", "phase", "etcd", "local", "--config", config)
        self.restart_etcd(series)

    def upload_backup(self, settings: object, *more: Word) -> None:
        """Stores a config that has these as its `etcd.local.backup`, and no others."""
        self.boot("config", "upload", "--replace", "--config", self.config(backup=settings), *more)

    def fill(self, megabytes: int) -> None:
        """With keys whose values are random."""
        put = self.etcdctl_line()
        self.run("sh", "-ec", f"for n in $(seq {megabytes}); do head -c 1M /dev/urandom | {put} put /large/$n; done")

    def stop_etcd(self) -> None:
        if self.etcd:
            self.etcd.kill()
            self.etcd.wait()

    def restart_etcd(self, series: str = SERIES) -> None:
        self.stop_etcd()
        command = configs.container_of(self.path(MANIFEST).read_text())["command"]
        self.etcd = self.serve(2381, etcd_folder(series) / "etcd", *command[1:])
        health = ["curl", "--silent", "--fail", "--noproxy", "*", "http://127.0.0.1:2381/health"]
        eventually("etcd to serve", lambda: self.run(*health, status=None).status == 0)

    def etcdctl(self, stem: str) -> list[Word]:
        files = [f"--cacert={PKI}/ca.crt", f"--cert={PKI}/{stem}.crt", f"--key={PKI}/{stem}.key"]
        return [etcd_folder() / "etcdctl", *files, f"--endpoints=https://{ADDRESS}:2379"]

    def etcdctl_line(self) -> str:
        """For a shell, as a client that the member takes."""
        return shlex.join(map(str, self.etcdctl("healthcheck-client")))

    def ask(self, *words: Word, status: int | None = 0) -> Result:
        """Runs etcdctl as a client that the member takes."""
        return self.run(*self.etcdctl("healthcheck-client"), *words, status=status)

    def takes_client(self, stem: str) -> bool:
        return self.run(*self.etcdctl(stem), "get", "key", status=None).status == 0

    def takes_peer(self) -> bool:
        files = ["--cacert", f"{PKI}/ca.crt", "--cert", f"{PKI}/peer.crt", "--key", f"{PKI}/peer.key"]
        url = f"https://{ADDRESS}:2380/members"
        return self.run("curl", "--http1.1", "--noproxy", "*", *files, url, status=None).status == 0
