"""Clusters as other tools set them up, on hosts with real systemd. Only Debian's is made by the real tool."""
import json
import shutil
from collections.abc import Mapping
from typing import Any

import yaml

from . import authorities
from .authorities import CA, LEAF, Pair
from .clusters import Writer
from .hosts import Host, Net, eventually
from .programs import TOOLS, Word, etcd_folder
from .units import add_user

OLD_UNIT = "/etc/systemd/system/etcd.service"
GUARD = "/etc/systemd/system/etcd.service.d/zz-etcdboot.conf"


def as_variables(flags: Mapping[str, str]) -> str:
    return "".join(f"ETCD_{name.upper().replace('-', '_')}={value}\n" for name, value in flags.items())


class Layout:
    """The members are `nodes`. A subclass says where its tool puts things."""

    scheme = "https"
    binary = str(etcd_folder() / "etcd")
    data = "/var/lib/etcd"
    # What the tool sets beside the URLs and the certificates.
    settings: Mapping[str, str] = {}

    def __init__(self, net: Net, size: int = 3, more: Mapping[str, str] | None = None) -> None:
        self.net, self.nodes, self.more = net, net.nodes[:size], more or {}
        self.authority = authorities.make("etcd-ca", *CA)
        self.client = net.path("client").with_suffix(".d")
        self.client.mkdir()
        if self.scheme == "https":
            pair = authorities.make("old-client", "extendedKeyUsage=clientAuth", issuer=self.authority)
            (self.client / "ca.crt").write_text(self.authority.certificate)
            (self.client / "healthcheck-client.crt").write_text(pair.certificate)
            (self.client / "healthcheck-client.key").write_text(pair.key)
        for node in self.nodes:
            self.install(node)
        for node in self.nodes:
            node.sh("systemctl daemon-reload; systemctl enable --now --no-block etcd.service 2>&1")
        for node in self.nodes:
            self.await_serving(node)

    def install(self, node: Host) -> None:
        raise NotImplementedError

    def name_of(self, node: Host) -> str:
        return node.name

    def flags(self, node: Host) -> dict[str, str]:
        own = f"{self.scheme}://{node.ip}"
        return {
            "name": self.name_of(node),
            "data-dir": self.data,
            "initial-cluster": ",".join(f"{self.name_of(each)}={self.scheme}://{each.ip}:2380" for each in self.nodes),
            "initial-cluster-state": "new",
            "initial-cluster-token": "from-another-tool",
            "listen-client-urls": f"{own}:2379,{self.scheme}://127.0.0.1:2379",
            "advertise-client-urls": f"{own}:2379",
            "listen-peer-urls": f"{own}:2380",
            "initial-advertise-peer-urls": f"{own}:2380",
            **self.settings,
            **self.more,
        }

    def leaf(self, name: str, *sans: str, days: int = 3000, began: int = -1) -> Pair:
        names = ",".join(f"IP:{san}" if san[0].isdigit() else f"DNS:{san}" for san in sans)
        return authorities.make(name, *LEAF, f"subjectAltName={names}", issuer=self.authority, days=days, began=began)

    def every_name(self) -> list[str]:
        return ["localhost", "127.0.0.1", *(word for node in self.nodes for word in (node.name, node.ip))]

    @staticmethod
    def tls_flags(authority: str, server: tuple[str, str], peer: tuple[str, str]) -> dict[str, str]:
        flags: dict[str, str] = {}
        for side, (certificate, key) in ("", server), ("peer-", peer):
            flags |= {f"{side}cert-file": certificate, f"{side}key-file": key}
            flags |= {f"{side}trusted-ca-file": authority, f"{side}client-cert-auth": "true"} if authority else {}
        return flags

    @staticmethod
    def write_unit(node: Host, *lines: str) -> None:
        node.write(OLD_UNIT, "\n".join(["[Service]", "Type=notify", *lines, "[Install]\nWantedBy=multi-user.target\n"]))

    def etcdctl(self, node: Host, *words: Word, status: int | None = 0) -> str:
        """As a client from before the adoption."""
        files = {"cacert": "ca.crt", "cert": "healthcheck-client.crt", "key": "healthcheck-client.key"}
        tls = [f"--{flag}={self.client / name}" for flag, name in files.items() if self.scheme == "https"]
        command: list[Word] = [etcd_folder() / "etcdctl", f"--endpoints={self.scheme}://{node.ip}:2379", *tls]
        return node.run(*command, "--command-timeout=30s", *words, status=status).out

    def await_serving(self, node: Host) -> None:
        eventually(f"{node.name} to serve", lambda: self.etcdctl(node, "get", "none", "-w", "json", status=None))

    def members(self) -> Any:
        listed = json.loads(self.etcdctl(self.nodes[0], "member", "list", "-w", "json"))
        return listed["header"]["cluster_id"], sorted(listed["members"], key=lambda member: int(member["ID"]))

    def adopt(self, node: Host, *words: Word) -> Any:
        """Over plain HTTP, each member after the first needs an invite."""
        first = self.nodes[0]
        if self.scheme == "http" and node != first:
            words += ("--invite", self.net.path("invite"))
            first.boot("invite", self.name_of(node), node.ip, "--file", words[-1])
        return node.boot("adopt", "--force", "-o", "json", *words).json()


class Kubespray(Layout):
    folder = "/etc/ssl/etcd/ssl"
    settings = {
        "election-timeout": "2000",
        "heartbeat-interval": "250",
        "auto-compaction-retention": "8",
        "quota-backend-bytes": "2147483648",
        "snapshot-count": "100000",
        "proxy": "off",
    }

    def name_of(self, node: Host) -> str:
        return f"etcd{node.number}"

    def install(self, node: Host) -> None:
        pairs = {"ca": self.authority}
        for kind in "member", "admin":
            pairs[f"{kind}-{node.name}"] = self.leaf(f"etcd-{kind}-{node.name}", "etcd.lb.test", *self.every_name())
        for stem, pair in pairs.items():
            node.write(f"{self.folder}/{stem}.pem", pair.certificate)
            node.write(f"{self.folder}/{stem}-key.pem", pair.key)
        member = f"{self.folder}/member-{node.name}.pem", f"{self.folder}/member-{node.name}-key.pem"
        admin = f"{self.folder}/admin-{node.name}"
        flags = self.flags(node) | self.tls_flags(f"{self.folder}/ca.pem", member, member)
        node.write("/etc/etcd.env", as_variables(flags) + f"ETCDCTL_CERT={admin}.pem\nETCDCTL_KEY={admin}-key.pem\n")
        self.write_unit(node, "EnvironmentFile=-/etc/etcd.env", f"ExecStart={self.binary}", "Restart=always")


class Etcdadm(Layout):
    """Its certificates have a month left."""

    folder = "/etc/etcd/pki"
    settings = {"strict-reconfig-check": "true", "snapshot-count": "20000"}

    def install(self, node: Host) -> None:
        pairs = {"ca": self.authority}
        pairs["server"] = self.leaf(node.name, node.name, node.ip, "127.0.0.1", days=365, began=-345)
        pairs["peer"] = self.leaf(node.name, node.name, node.ip, days=365, began=-345)
        for stem, pair in pairs.items():
            node.write(f"{self.folder}/{stem}.crt", pair.certificate)
            node.write(f"{self.folder}/{stem}.key", pair.key)
        server, peer = [(f"{self.folder}/{stem}.crt", f"{self.folder}/{stem}.key") for stem in ("server", "peer")]
        flags = self.flags(node) | self.tls_flags(f"{self.folder}/ca.crt", server, peer)
        node.write("/etc/etcd/etcd.env", as_variables(flags) + "GOMAXPROCS=2\n")
        priorities = "Nice=-10\nIOSchedulingClass=best-effort\nIOSchedulingPriority=2\nMemoryLow=200M"
        self.write_unit(node, "EnvironmentFile=/etc/etcd/etcd.env", f"ExecStart={self.binary}", priorities)


class Autobase(Layout):
    """All members have one pair, nobody needs a client certificate, and only the first host has the CA's key."""

    folder = "/etc/etcd/tls"
    settings = {"auto-compaction-retention": "1"}
    pair: Pair | None = None

    def install(self, node: Host) -> None:
        self.pair = self.pair or self.leaf("etcd", *self.every_name())
        files = {"ca.crt": self.authority.certificate, "server.crt": self.pair.certificate, "server.key": self.pair.key}
        for name, content in (files | ({"ca.key": self.authority.key} if node == self.nodes[0] else {})).items():
            node.write(f"{self.folder}/{name}", content)
        pair = f"{self.folder}/server.crt", f"{self.folder}/server.key"
        flags = self.flags(node) | self.tls_flags("", pair, pair) | {"peer-trusted-ca-file": f"{self.folder}/ca.crt"}
        node.write("/etc/etcd/etcd.conf", as_variables({name: f'"{value}"' for name, value in flags.items()}))
        add_user(node)
        node.sh(f"install -d -o etcd -m700 {self.data}; chown -R etcd {self.folder}")
        start = f'ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) {self.binary}"'
        self.write_unit(node, "User=etcd", "EnvironmentFile=-/etc/etcd/etcd.conf", start)


def install_package(node: Host) -> None:
    """Debian's etcd-server, by dpkg, into a /usr of this host's own that lasts until its power is cut."""
    node.sh(
        f"""mkdir -p /var/lib/usr/{{upper,work}} /var/lib/dpkg/{{info,updates}}; touch /var/lib/dpkg/status
        mount -t overlay -o lowerdir=/usr,upperdir=/var/lib/usr/upper,workdir=/var/lib/usr/work overlay /usr
        printf '#!/bin/sh\\nexit 101\\n' | install /dev/stdin /usr/sbin/policy-rc.d
        dpkg --force-depends --install {TOOLS}/packages/etcd-server.deb 2>&1
        find /etc/systemd/system -name 'etcd*' -delete
        cp /lib/systemd/system/etcd.service /run/units/"""
    )


class Debian(Layout):
    scheme = "http"
    binary = "/usr/bin/etcd"
    data = "/var/lib/etcd/default"

    def install(self, node: Host) -> None:
        install_package(node)
        flags = {name: value for name, value in self.flags(node).items() if name not in ("name", "data-dir")}
        node.write("/etc/default/etcd", as_variables(flags) + 'DAEMON_ARGS="--max-wals 7"\n')


class ConfigFile(Layout):
    """As in guides for Patroni: plain HTTP, and no listener on loopback."""

    scheme = "http"
    file = "/etc/etcd/etcd.conf.yaml"

    def install(self, node: Host) -> None:
        flags = self.flags(node) | {"listen-client-urls": f"http://{node.ip}:2379"}
        typed = {
            "grpc-keepalive-timeout": 30 * 10**9,
            "log-outputs": ["stderr"],
            "max-snapshots": 3,
            "pre-vote": True,
        }
        numbers = {name: int(value) for name, value in flags.items() if value.isdigit()}
        node.write(
            self.file, yaml.safe_dump(flags | numbers | typed | {"client-transport-security": {"auto-tls": False}})
        )
        # With a config file, etcd reads neither the flag nor the variable.
        start = f"ExecStart={self.binary} --config-file {self.file} --max-wals 9"
        self.write_unit(node, "Environment=ETCD_MAX_TXN_OPS=9", start, "Restart=always")


class OldWriter(Writer):
    """A client that was set up before the adoption, and is never changed."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(layout.nodes[0])

    def take_certificates(self) -> None:
        shutil.copytree(self.layout.client, self.link)

    def stored(self) -> set[str]:
        return set(self.layout.etcdctl(self.reader, "get", "--prefix", "--keys-only", "/written/").split())


def effective_settings(node: Host) -> dict[str, Any]:
    """What the running etcd 3.5 has logged of its settings, less those that the seal changes."""
    lines = node.run("journalctl", "-o", "cat", f"_PID={node.etcd_process()}").out.splitlines()
    (start,) = [json.loads(line) for line in lines if '"starting an etcd server"' in line]
    return {key: value for key, value in start.items() if key != "ts" and "initial-cluster" not in key} | {
        "member-initialized": True,
        # Under a config file it is empty unless it is set, which means the flag's default.
        "auto-compaction-mode": start["auto-compaction-mode"] or "periodic",
    }


def units_that_start(node: Host) -> list[str]:
    """After a power cut: which of the two services systemd has started, or tried to."""
    services = ["etcd.service", "etcdboot-etcd.service"]
    eventually("the boot", lambda: node.sh("systemctl is-active multi-user.target", status=None).strip() == "active")
    return [each for each in services if node.sh(f"systemctl show {each} --value -p ExecMainStartTimestamp").strip()]
