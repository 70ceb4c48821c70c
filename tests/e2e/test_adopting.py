"""Adopting clusters that other tools have set up, and what they can do afterwards."""
import os
import random

import pytest
import yaml

from support import advice, configs, manual
from support.authorities import shown
from support.clusters import invite
from support.hosts import PKI, at_once, eventually
from support.layouts import (
    GUARD,
    OLD_UNIT,
    Autobase,
    ConfigFile,
    Debian,
    Etcdadm,
    Kubespray,
    OldWriter,
    effective_settings,
    install_package,
)
from support.programs import etcd_folder
from support.shares import chosen_shares
from support.units import ONLY_SYSTEMD, UNIT, power_cycle, service_property


def stored_flags(node):
    local = yaml.safe_load(node.boot("config", "view").out)["etcd"]["local"]
    return {each["name"]: each["value"] for each in local["extraArgs"]}


def how_it_runs(node):
    """Its user, its priorities, and the file that it has for its database."""
    process = node.etcd_process()
    return node.sh(f"ps -o user=,ni= {process}; ionice -p {process}; stat -Lc %i $(find /var/lib/etcd -name db)")


def roll_out(layout, upload):
    layout.nodes[0].sh(upload)
    for node in layout.nodes:
        node.boot("apply")


def serial_of_peer(node):
    return shown(node.read(f"{PKI}/peer.crt"), "-serial")


TOOLS = [Kubespray, Etcdadm, Debian, ConfigFile]


@pytest.mark.parametrize(
    "tool", [TOOLS[i] for i in sorted({share % 4 for share in chosen_shares()})], ids=lambda tool: tool.__name__
)
def test_three_members_are_adopted_under_a_writer_and_the_cluster_is_then_ours(hosts, tool):
    net = hosts(4, **ONLY_SYSTEMD)
    layout = tool(net)
    first, second, third, new = net.nodes
    members = layout.members()
    with OldWriter(layout):
        for node in layout.nodes:
            before = how_it_runs(node), node.etcd_process()
            settings = effective_settings(node) if tool is not Debian else None
            if node == first:
                planned = node.boot("adopt", "--dry-run", "-o", "json").json()
                assert node.etcd_process() == before[1] and not node.has("/var/lib/etcdboot")
            elif layout.scheme == "http":
                assert "etcdboot invite" in node.fails("NeedsInvite", "adopt")["fix"]
            report = layout.adopt(node)
            assert node != first or report["changes"] == planned["changes"]
            assert {each["name"].removeprefix("peer-") for each in report["changes"]} <= {
                *("cert-file", "key-file", "trusted-ca-file", "initial-cluster", "initial-cluster-state")
            }
            assert service_property(node, "MainPID") == node.etcd_process() != before[1]
            assert how_it_runs(node) == before[0] and (settings is None or effective_settings(node) == settings)
        assert layout.members() == members and not first.changes("adopt")
        assert [each["config"] for each in first.status()["members"]] == ["current"] * 3
        assert not second.changes("apply")
        assert layout.settings.items() - {("proxy", "off")} <= stored_flags(first).items()

        store = {"backup": {"to": str(net.folder / "store")}}
        first.boot("config", "upload", "--config", net.config(configs.cluster({"max-snapshots": "4"}, store)))
        for node in layout.nodes:
            node.boot("apply")
            assert "--max-snapshots=4" in node.running_flags()
        second.boot("snapshot", "save")
        assert second.boot("snapshot", "status", "latest", "-o", "json").json()["keys"] > 0

        serials = [serial_of_peer(node) for node in layout.nodes]
        renewals = [node.start("certs", "renew") for node in (second, third)]
        first.boot("certs", "renew")
        # Over plain HTTP only the first has the CA's key.
        eventually(
            "the renewals", lambda: first.boot("maintain") and all(r.process.poll() is not None for r in renewals)
        )
        for renewal, node, serial in zip(renewals, (second, third), serials[1:]):
            assert renewal.finish() and serial_of_peer(node) != serial

        if tool is Debian:
            install_package(new)
        new.boot("join", "--invite", invite(first, new))
        layout.await_serving(new)
        assert "--max-snapshots=4" in new.running_flags() and len(layout.members()[1]) == 4
    assert first.status()["healthy"] and not [each for each in advice.findings(third) if each["severity"] == "fault"]


def test_a_cluster_moves_from_http_to_tls_as_the_manual_says(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    layout = ConfigFile(net)
    *steps, last = manual.commands("docs/tls.md", "Move")
    with OldWriter(layout):
        for node in layout.nodes:
            layout.adopt(node)
        for script in steps:
            roll_out(layout, script)
    roll_out(layout, last)
    first = net.nodes[0]
    urls = [url for member in first.members().values() for url in member["peerURLs"] + member["clientURLs"]]
    assert len(urls) == 6 and all(url.startswith("https://") for url in urls) and first.status()["healthy"]
    assert "etcdserver" not in net.hub.sh(
        f"curl -sk http://{first.ip}:2379/version https://{first.ip}:2379/version", None
    )


def test_members_without_the_ca_key_are_adopted_at_once_and_keep_what_they_do_not_share(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    layout = Autobase(net, more={"peer-cert-allowed-cn": "etcd"})
    first, second, third = net.nodes
    for node, line in (second, "ETCD_MAX_WALS=8"), (third, "ETCD_AUTO_COMPACTION_RETENTION=2"):
        node.sh(f"echo {line} >>/etc/etcd/etcd.conf; systemctl restart etcd")
        layout.await_serving(node)
    settings = [effective_settings(node) for node in net.nodes]
    with OldWriter(layout):
        at_once(*[lambda node=node: layout.adopt(node) for node in net.nodes])
    assert [node.has(f"{PKI}/ca.key") for node in net.nodes] == [True, False, False]
    assert not {"max-wals", "auto-compaction-retention"} & stored_flags(first).keys()
    for node, before in zip(net.nodes, settings):
        assert not node.boot("apply", "-o", "json").json()["restart"] and effective_settings(node) == before
    assert "true" in net.hub.sh(f"curl -s --cacert {layout.client}/ca.crt https://{second.ip}:2379/health")

    # What a member was adopted with gives way to an upload.
    first.boot("config", "upload", "--etcd-arg", "auto-compaction-retention=3")
    third.boot("apply")
    assert "--auto-compaction-retention=3" in third.running_flags()
    serial = serial_of_peer(third)
    renewal = third.start("certs", "renew")
    eventually("the renewal", lambda: first.boot("maintain") and renewal.process.poll() is not None)
    assert renewal.finish() and serial_of_peer(third) != serial
    assert shown(third.read(f"{PKI}/peer.crt"), "-subject") == "subject=CN = etcd"


def test_the_old_unit_stays_down_whatever_its_tool_does_until_the_member_is_given_back(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    layout = Kubespray(net, 1)
    (node,) = net.nodes
    node.write("/etc/systemd/system/client.service", "[Unit]\nRequires=etcd.service\n[Service]\nExecStart=sleep 999\n")
    node.sh("systemctl daemon-reload; systemctl start client")
    layout.etcdctl(node, "put", "key", "kept")
    theirs = node.sh(f"sha256sum {OLD_UNIT} /etc/etcd.env {layout.folder}/*")
    assert any("reset.yml" in each for each in layout.adopt(node)["hazards"])
    assert node.sh("systemctl is-active client") == "active\n"
    assert "DNS:etcd.lb.test" in shown(node.read(f"{PKI}/server.crt"), "-ext", "subjectAltName")

    process = node.etcd_process()
    node.write(OLD_UNIT, node.read(OLD_UNIT))
    node.sh("systemctl daemon-reload; systemctl enable --now etcd; systemctl restart etcd")
    assert node.etcd_process() == process and advice.is_sound(node)
    node.sh(f"rm {GUARD}")
    advice.mend(node, "Unguarded")
    power_cycle(node)
    assert node.value("key") == "kept" and service_property(node, "MainPID") == node.etcd_process()

    node.boot("apply", "--force", "--etcd-arg", "max-wals=9")
    back = node.boot("adopt", "--undo", "--force", "-o", "json").json()
    assert {"kind": "flag", "name": "max-wals", "old": "9", "new": None, "source": ""} in back["changes"]
    assert node.sh("systemctl show etcd --value -p MainPID").strip() == node.etcd_process()
    assert not node.sh("find /etc/systemd/system -name '*etcdboot*'") and not node.changes("adopt", "--undo")
    assert node.sh(f"sha256sum {OLD_UNIT} /etc/etcd.env {layout.folder}/*") == theirs

    layout.adopt(node)
    node.boot("certs", "issue", "client", "--dir", "/var/lib/client")
    node.boot("certs", "revoke", "--force", "client")
    assert "revoked" in node.fails("NotReturnable", "adopt", "--undo", "--force")["message"]
    node.boot("reset", "--local", "--force")
    node.sh("systemctl start etcd")
    assert not node.etcd_process() and not node.has(UNIT)


# Each has a value that is not etcd's default, and etcd logs what it makes of most.
TUNABLE = {
    "snapshot-count": ["500", "20000"],
    "max-wals": ["3", "0"],
    "max-snapshots": ["2"],
    "election-timeout": ["500", "700"],
    "quota-backend-bytes": ["100000000"],
    "max-request-bytes": ["2000000"],
    "max-concurrent-streams": ["500"],
    "initial-election-tick-advance": ["false"],
    "pre-vote": ["false", "true"],
    "auto-compaction-retention": ["2", "30m"],
    "auto-compaction-mode": ["periodic"],
    "experimental-initial-corrupt-check": ["true", "false"],
    "experimental-corrupt-check-time": ["1h"],
    "experimental-compact-hash-check-enabled": ["true"],
    "experimental-downgrade-check-time": ["7s"],
    "listen-metrics-urls": ["http://127.0.0.1:2381", "http://0.0.0.0:9379"],
    "listen-client-urls": ["http://0.0.0.0:2379", "http://10.77.0.1:2379,http://localhost:4001"],
    "cors": ["http://a.test:1"],
    "host-whitelist": ["10.77.0.1,localhost"],
    "wal-dir": ["wal/own", "/var/lib/drawn/far/wal"],
    "data-dir": ["relative.etcd", "/var/lib/drawn/100% $HOME"],
}
NANOSECONDS = {"1h": 3600 * 10**9, "7s": 7 * 10**9}


def draw_unit(draws, layout, node):
    """Flags in every spelling, and variables; or a config file."""
    flags = layout.flags(node)
    del flags["data-dir"]
    flags |= {name: draws.choice(values) for name, values in TUNABLE.items() if draws.random() < 0.5}
    words, lines = [], []
    if draws.random() < 0.35:
        typed = {name: yaml.safe_load(value) if value[0] != "/" else value for name, value in flags.items()}
        typed |= {name: NANOSECONDS[value] for name, value in flags.items() if value in NANOSECONDS}
        typed |= {name: value for name, value in flags.items() if name == "auto-compaction-retention"}
        node.write("/var/lib/drawn/etcd.yaml", yaml.safe_dump(typed | {"raft-read-timeout": 1, "no-such-key": 1}))
        words, flags = ["--config-file=etcd.yaml"], {"max-txn-ops": "9"}
    for name, value in flags.items():
        spellings = [[f"--{name}={value}"], [f"-{name}={value}"], [], [f"--{name}", value]]
        spelling = draws.choice(spellings[:3] if value in ("true", "false") else spellings)
        words += [word.replace("$", "$$") for word in spelling]
        lines += [] if spelling else [f'Environment="ETCD_{name.upper().replace("-", "_")}={value}"']
    lines.append(f"ExecStart={layout.binary} " + " ".join(f'"{word}"' for word in words))
    layout.write_unit(node, "WorkingDirectory=/var/lib/drawn", *(line.replace("%", "%%") for line in lines))


# Numbers as only YAML has them, and keys that are set twice.
HAND_WRITTEN = """quota-backend-bytes: 3e9
max-request-bytes: 2_000_000.0
max-wals: +010
experimental-corrupt-check-time: 3.6e+12
snapshot-count: 500
snapshot-count:
election-timeout: 700
Election-Timeout: 900
auto-compaction-mode: periodic
auto-compaction-retention: "8"
auto-compaction-retention: ""
max-snapshots: 4
<<: {max-snapshots: 2, heartbeat-interval: 50}
heartbeat-interval: 70
"""


def test_etcds_effective_settings_are_the_same_after_an_adoption_of_drawn_flags(hosts):
    net = hosts(1, **ONLY_SYSTEMD)
    (node,) = net.nodes
    layout = ConfigFile(net, 1)
    node.write(layout.file, yaml.safe_dump(layout.flags(node)) + HAND_WRITTEN)
    node.sh("systemctl restart etcd")
    before = effective_settings(node)
    layout.adopt(node, "--skip-phases=timer")
    assert effective_settings(node) == before and before["quota-backend-bytes"] == 3 * 10**9
    node.boot("adopt", "--undo", "--force")

    for seed in range(int(os.environ.get("ADOPT_DRAWS", 8))):
        node.sh("systemctl stop etcd; rm -rf /var/lib/drawn; mkdir -p /var/lib/drawn/{wal,far}")
        draw_unit(random.Random(seed), layout, node)
        print(f"seed {seed}:\n{node.read(OLD_UNIT)}")
        node.sh("systemctl daemon-reload; systemctl start etcd")
        before = effective_settings(node)
        layout.adopt(node, "--skip-phases=timer")
        after = effective_settings(node)
        for key in "data-dir", "wal-dir", "wal-dir-dedicated", "member-dir":
            before[key] = before[key] and os.path.join("/var/lib/drawn", before[key])
        assert after == before and not node.changes("apply")
        node.boot("adopt", "--undo", "--force")


PATRONI = """scope: pg
name: {node.name}
restapi: {{listen: "{node.ip}:8008", connect_address: "{node.ip}:8008"}}
{dcs}
bootstrap:
  dcs: {{ttl: 30, loop_wait: 1, retry_timeout: 10}}
  initdb: [no-sync]
  pg_hba: [local all all trust]
postgresql:
  listen: "{node.ip}:5432"
  data_dir: /var/lib/pg/data
  bin_dir: {binaries}
  pgpass: /var/lib/pg/pgpass
  use_unix_socket: true
  parameters: {{unix_socket_directories: /var/lib/pg, shared_buffers: 16MB, dynamic_shared_memory_type: mmap}}
  authentication: {{superuser: {{username: postgres}}, replication: {{username: replicator}}}}
"""


def await_primary(node):
    eventually("Patroni to lead", lambda: node.sh(f"curl -sf {node.ip}:8008/primary", status=None))


def run_patroni(node, dcs):
    """Debian's program and unit. Returns once it holds the leader's key."""
    binaries = node.sh("ls -d /usr/lib/postgresql/*/bin | tail -n 1").strip()
    node.write("/etc/patroni/config.yml", PATRONI.format(node=node, dcs=dcs, binaries=binaries))
    node.sh(
        """chown -R postgres /etc/patroni; install -d -o postgres /var/lib/pg
        cp /lib/systemd/system/patroni.service /run/units/; systemctl daemon-reload; systemctl restart patroni"""
    )
    await_primary(node)


@pytest.mark.needs("patroni")
def test_patroni_keeps_its_leader_through_an_adoption_and_a_move_to_tls_and_works_with_authentication(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    layout = Debian(net)
    first, second, third = net.nodes
    run_patroni(first, "etcd3: {hosts: [" + ", ".join(f'"{node.ip}:2379"' for node in net.nodes) + "]}")

    def leadership():
        (key,) = yaml.safe_load(layout.etcdctl(second, "get", "/service/pg/leader", "-w", "json"))["kvs"]
        return key["create_revision"], key["lease"]

    def postmaster():
        return first.read("/var/lib/pg/data/postmaster.pid").split()[0]

    before = leadership()
    for node in net.nodes:
        layout.adopt(node)
    # It was not paused, so any etcd that stops may have made it restart PostgreSQL.
    await_primary(first)
    assert leadership() == before and "DCS is not accessible" not in first.sh("journalctl -o cat -u patroni")

    pause, resume = manual.commands("docs/adopt.md", "Pause Patroni")
    first.sh(pause)
    process = postmaster()
    *steps, both, alone = manual.commands("docs/tls.md", "Move")
    for script in *steps, both.replace("https://{node.ip}:2379", "https://{node.ip}:2479"):
        roll_out(layout, script)
    first.sh(resume)
    assert leadership() == before and postmaster() == process

    roll_out(layout, alone)
    first.sh(f"PATH=$PATH:{etcd_folder()}; " + manual.commands("docs/authentication.md", "Patroni")[0])
    dcs = manual.commands("docs/authentication.md", "Patroni", "yaml")[0].replace("192.0.2.", "10.77.0.")
    first.sh(f"PATH=$PATH:{etcd_folder()}; " + manual.commands("docs/authentication.md", "Turn it on")[0])
    first.sh("systemctl stop patroni")
    second.etcdctl("del", "/service/pg/leader")
    run_patroni(first, dcs)
    assert "node1" in second.etcdctl("get", "/service/pg/leader") and third.status()["healthy"]
    third.boot("maintain")
    client = ["--endpoints", first.ip, "--cert-dir", "/etc/patroni/etcd"]
    first.fails("EtcdDenied", "keys", "usage", *client, status=1)
