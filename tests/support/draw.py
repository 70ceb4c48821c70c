"""Random layers of flags, variables and patches, good and bad, drawn from the flag table."""
import csv
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from . import configs
from .programs import ROOT

ADDRESS = "192.168.0.2"
SUBNETS = (f"{ADDRESS}/24", "172.20.0.2/24")
PKI = "/etc/kubernetes/pki/etcd"
LAYERS = ("cluster", "second cluster", "node", "command line", "patch")

BY_TYPE = {
    "bool": ["true", "false", "1", "T"],
    "int": ["0", "1", "7", "100", "5000", "100000", "0x10", "-1", "8589934592"],
    "uint": ["0", "1", "7", "100", "5000", "100000", "0x10", "8589934592"],
    "duration": ["0s", "1ms", "500ms", "5s", "10m", "1h30m", "-1s"],
    "string": ["word", "two words", "5"],
    "list": ["a", "a,b", "*"],
    "urls": ["http://127.0.0.1:4001"],
}
# Negative, zero, tiny and huge, in the same order for each type.
EDGES = {
    "int": [str(-(2**63)), "-1", "0", "1", str(10**15), str(2**63 - 1)],
    "uint": [str(2**64 - 1), str(2**63), "0", "1", str(2**32), str(2**63 - 1)],
    "duration": ["-2562047h", "-1ns", "0", "1ns", "1ms", "2562047h"],
}
EDGES_BY_NAME = {
    "auto-compaction-retention": ["-1h", "1ns", "2562047", "2562048", str(2**63 - 1), str(2**63)],
    "cors": ["*", "http://a:1", "http://a:1,*", "*,*", "http://a:1,"],
    "log-level": ["warning", "WARN", "Info"],
    "log-outputs": ["systemd/journal", "stderr,systemd/journal", "stderr,"],
    "auth-token": [f"jwt,pub-key={PKI}/server.crt,sign-method=HS256"],
    "listen-client-urls": [f"https://{ADDRESS}:2379,unix:///srv/sockets/etcd.sock"],
    "listen-metrics-urls": ["unix:///srv/sockets/metrics.sock"],
    "advertise-client-urls": ["unix:///srv/sockets/etcd.sock"],
}
BAD = ["yes", "5", "8Gi", "08", "1d", "-", "a,,b", "1.5", "https://x", "99999999999999999999"]
HOSTS = [
    "127.0.0.1",
    "0.0.0.0",
    "localhost",
    "{node.ip}",
    ADDRESS,
    ADDRESS,
    "192.168.0.77",
    "172.20.0.9",
    "[::1]",
    "name",
]
BY_NAME = {
    "name": ["a", "etcd-{node.name}", "default", "a,b"],
    "data-dir": ["/var/lib/etcd", "/srv/data", "data"],
    "wal-dir": ["/srv/wal/etcd", "/var/lib/etcd/wal", "/wal", "/var/lib/etcd"],
    "initial-cluster": [
        f"cp1=https://{ADDRESS}:2380",
        "{node.name}=https://{node.ip}:2380",
        f"x=https://{ADDRESS}:2380",
    ],
    "heartbeat-interval": ["0", "50", "100", "250"],
    "election-timeout": ["0", "400", "1000", "2000", "60000"],
    "auto-compaction-retention": ["0", "1", "1h", "5m", "1d", "-1"],
    "auth-token": ["simple", "jwt", f"jwt,priv-key={PKI}/server.key,sign-method=ES256", "other"],
    "cipher-suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_NONE"],
    "log-outputs": ["stderr", "stdout", "default", "default,stderr", "stderr,stdout", "/srv/log/etcd.log", "etcd.log"],
    "log-output": ["stderr", "default", "/srv/log/etcd.log"],
    "log-package-levels": ["etcdmain=DEBUG", "nonsense"],
    "log-rotation-config-json": ['{"maxsize": 10}', "{"],
    "feature-gates": ["CompactHashCheck=true", "LeaseCheckpointPersist=true", "InitialCorruptCheck=false", "No=true"],
}
# A member that is to find others cannot become ready alone.
NEEDS_PEERS = {
    "discovery-srv": ["example.test"],
    "discovery": ["https://example.test/token"],
    "discovery-endpoints": ["https://example.test:2379"],
}

with open(ROOT / "lib/flags/flags.tsv") as table:
    ROWS = [row for row in csv.reader(table, delimiter="\t") if row[0] != "flag" and not row[0].startswith("#")]
TYPES = {row[0]: row[1] for row in ROWS}
URL_FLAGS = [name for name in TYPES if name.startswith("listen-") or "advertise-" in name]


def draw_urls(dice: random.Random, name: str) -> str:
    usual = 2380 if "peer" in name else 2381 if "metrics" in name else 2382 if "http" in name else 2379
    schemes = ["http"] * 4 + ["https"] if "metrics" in name else ["https"] * 4 + ["http"]
    hosts = [host for host in HOSTS if host != "name" or name.startswith("listen-")]
    return ",".join(
        f"{dice.choice(schemes)}://{dice.choice(hosts)}:{dice.choice([usual] * 4 + [usual + 1000, 2379])}"
        for _ in range(dice.choice([1, 1, 2]))
    )


def flags_in(tag: str) -> list[str]:
    """The flags of that release's series."""
    return [row[0] for row in ROWS if row[int(tag.split(".")[1])] != "absent"]


def draw_value(dice: random.Random, name: str, with_edges: bool) -> str:
    kind = TYPES[name]
    if with_edges and (edges := EDGES_BY_NAME.get(name) or EDGES.get(kind)) and dice.random() < 0.3:
        return dice.choice(edges)
    if dice.random() < 0.05:
        return ""
    if name in URL_FLAGS:
        return dice.choice(BAD) if dice.random() < 0.05 else draw_urls(dice, name)
    # Whether a file is there shows only on the host, and is preflight's to check.
    if name.endswith("-file") and "crl" not in name:
        return f"{PKI}/ca.crt" if "ca-file" in name else f"{PKI}/peer.{'key' if 'key-' in name else 'crt'}"
    if dice.random() < 0.08 and kind not in ("string", "list"):
        return dice.choice(BAD)
    choices = NEEDS_PEERS.get(name) or BY_NAME.get(name) or BY_TYPE.get(kind) or kind.removeprefix("enum:").split("|")
    return dice.choice(choices)


@dataclass
class Setting:
    layer: str
    name: str
    value: str
    is_variable: bool

    def variable(self) -> str:
        return "ETCD_" + self.name.upper().replace("-", "_")


@dataclass
class Draw:
    tag: str
    settings: list[Setting] = field(default_factory=list)

    def section(self, layer: str) -> configs.Document:
        own = [each for each in self.settings if each.layer == layer]
        return {
            "extraArgs": [{"name": each.name, "value": each.value} for each in own if not each.is_variable],
            "extraEnvs": [{"name": each.variable(), "value": each.value} for each in own if each.is_variable],
        }

    def documents(self) -> list[configs.Document]:
        return [
            configs.cluster(local={"imageTag": self.tag, **self.section("cluster")}, encryptionAlgorithm="ECDSA-P256"),
            configs.cluster(local=self.section("second cluster")),
            configs.founder("cp1", ADDRESS, local=self.section("node")),
        ]

    def write(self, folder: Path) -> list[str]:
        """Writes the files, and returns etcdboot's arguments."""
        (folder / "patches").mkdir(exist_ok=True)
        (folder / "config.yaml").write_text(configs.dump(*self.documents()))
        operations = [
            {"op": "add", "path": "/spec/containers/0/command/-", "value": f"--{each.name}={each.value}"}
            for each in self.settings
            if each.layer == "patch"
        ]
        (folder / "patches/etcd+json.json").write_text(json.dumps(operations))
        typed = [f"--etcd-arg={each.name}={each.value}" for each in self.settings if each.layer == "command line"]
        return [f"--config={folder}/config.yaml", f"--patches={folder}/patches", *typed]


def draw(seed: int, tag: str, with_peers: bool = False, with_edges: bool = True) -> Draw:
    dice = random.Random(seed)
    names = [row[0] for row in ROWS if "crl" not in row[0] and (with_peers or row[0] not in NEEDS_PEERS)]
    present = [name for name in flags_in(tag) if name in names]
    favoured = [name for name in [*URL_FLAGS, *BY_NAME, *NEEDS_PEERS] if name in present]
    result = Draw(tag)
    for _ in range(dice.randint(1, 6)):
        name = dice.choice(dice.choices([present, favoured, names], [10, 6, 1])[0])
        for _ in range(dice.choice([1, 1, 1, 2])):
            layer = dice.choice(LAYERS)
            is_variable = layer in LAYERS[:3] and "." not in name and dice.random() < 0.2
            result.settings.append(Setting(layer, name, draw_value(dice, name, with_edges), is_variable))
    return result
