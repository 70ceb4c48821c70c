"""Credentials as someone outside the cluster holds them, and rotations of the CA."""
import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .hosts import PKI, Host
from .programs import Word, etcd_folder

TRUST_KEY = "/etcdboot/trust"
SPARE_KEYS = "/var/lib/etcdboot/ca-keys"


@dataclass
class Credential:
    """A folder with tls.crt and tls.key, which every host can see."""

    folder: Path

    @staticmethod
    def empty(host: Host) -> "Credential":
        return Credential(Path(tempfile.mkdtemp(dir=host.net.folder)))

    @staticmethod
    def issued(host: Host, name: str, *more: Word) -> "Credential":
        made = Credential.empty(host)
        host.boot("certs", "issue", name, "--dir", made.folder, *more)
        return made

    @staticmethod
    def of(host: Host, stem: str = "healthcheck-client") -> "Credential":
        made = Credential.empty(host)
        host.sh(f"cp {PKI}/{stem}.crt {made.folder}/tls.crt; cp {PKI}/{stem}.key {made.folder}/tls.key")
        return made

    @staticmethod
    def in_invite(host: Host, invite: Path, role: str = "etcd-healthcheck-client") -> "Credential":
        made = Credential.empty(host)
        content = json.loads(invite.read_text())
        pair = content.get("ticket") or content["certificates"][role]
        (made.folder / "tls.crt").write_text(pair["certificate"])
        (made.folder / "tls.key").write_text(pair["key"])
        return made

    def asks_for_renewal(self, member: Host, member_id: str) -> str:
        """Puts a request with a valid signature into etcd, in that member's name, and returns its key."""
        pin = member.sh(f"openssl x509 -pubkey -noout -in {PKI}/ca.crt | openssl pkey -pubin -outform DER | sha256sum")
        certificates = {"etcd-peer": (self.folder / "tls.crt").read_text()}
        body = json.dumps({"issuer": f"sha256:{pin.split()[0]}", "certificates": certificates, "wanted": ["etcd-peer"]})
        signed = f"etcdboot renewal, format 1\n{member.status()['clusterId']} {member_id}\n{body}"
        sign = f"openssl dgst -sha256 -sign {self.folder}/tls.key | base64 -w0"
        signatures = {"etcd-peer": member.run("sh", "-c", sign, stdin=signed).out}
        key = f"/etcdboot/renewals/{member_id}"
        member.etcdctl("put", key, json.dumps({"format": 1, "request": body, "signatures": signatures}))
        return key

    def curl(self, url: str) -> list[Word]:
        files = ["--cert", f"{self.folder}/tls.crt", "--key", f"{self.folder}/tls.key"]
        return ["curl", "--silent", "--fail", "--insecure", "--http1.1", "--max-time", "20", *files, url]

    def etcdctl(self, member: Host, *words: Word) -> list[Word]:
        files = [f"--cert={self.folder}/tls.crt", f"--key={self.folder}/tls.key", "--insecure-skip-tls-verify"]
        return [etcd_folder() / "etcdctl", *files, f"--endpoints=https://{member.ip}:2379", *words]

    def is_taken_by(self, member: Host, port: int = 2379, source: Host | None = None) -> bool:
        """Over a fresh connection. Only the member's word counts, so its own certificate is not checked."""
        command = self.curl(f"https://{member.ip}:{port}/version")
        return (source or member.net.hub).run(*command, status=None).status == 0

    def taken_by(self, members: Iterable[Host], port: int = 2379, source: Host | None = None) -> list[str]:
        return [member.name for member in members if self.is_taken_by(member, port, source)]


def rotation(host: Host, verb: str = "status", *more: Word) -> Any:
    return host.boot("certs", "rotate-ca", verb, *more, "-o", "json").json()


def apply_on(*hosts: Host) -> None:
    for host in hosts:
        host.boot("apply", "--force")


def listed(host: Host, name: str) -> list[Any]:
    certificates = host.boot("certs", "list", "-o", "json").json()["certificates"]
    return [each for each in certificates if each.get("name") == name]


def authorities(host: Host) -> list[str]:
    """The subjects in ca.crt, in their order."""
    shown = host.sh(f"openssl storeutl -noout -text -certs {PKI}/ca.crt | grep ' Subject: '")
    return [line.partition("Subject: ")[2].replace(" = ", "=") for line in shown.splitlines()]


def issuers(host: Host) -> set[str]:
    """Of the node's four certificates."""
    files = f"{PKI}/{{server,peer,healthcheck-client,../apiserver-etcd-client}}.crt"
    shown = host.sh(f"for file in {files}; do openssl x509 -noout -issuer -nameopt RFC2253 -in $file; done")
    return {line.removeprefix("issuer=") for line in shown.splitlines()}
