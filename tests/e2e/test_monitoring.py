"""The manual's page on alerts, under a real Prometheus with node-exporter."""
import json
import re

import pytest
import yaml
from support import configs, manual
from support.clusters import cluster_document, enable_downgrade, give_restore_tool, grow, join
from support.hosts import PKI, Job, at_once, eventually
from support.programs import ETCDBOOT, ROOT, TOOLS, etcd_folder
from support.trust import apply_on
from support.units import SERVICE, unit_cluster

PAGE = "docs/monitoring.md"
PROGRAMS = TOOLS / "prometheus"
GAUGES = "/var/lib/prometheus/node-exporter/etcdboot.prom"


class Watch:
    """As the page has it, but each alert fires at once. The test makes the passes, so that a fault stays."""

    def __init__(self, net):
        self.hub, self.nodes = net.hub, net.nodes
        folder = net.state / "prometheus"
        folder.mkdir()
        (text,) = manual.commands(PAGE, "On the monitoring host", "yaml")
        config = yaml.safe_load(text.replace("192.0.2.", "10.77.0.").replace("localhost", "127.0.0.1"))
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "500ms"}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        (folder / "alerts.yaml").write_text(re.sub(r" +for: .*\n", "", (ROOT / "docs/alerts.yaml").read_text()))
        files = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        Job(self.hub, [PROGRAMS / "prometheus", *files, "--web.listen-address=127.0.0.1:9090"])
        for node in self.nodes:
            node.sh(f"mkdir -p $(dirname {GAUGES})")
            only_files = ["--collector.disable-defaults", "--collector.textfile"]
            directory = f"--collector.textfile.directory={GAUGES.rpartition('/')[0]}"
            Job(node, [PROGRAMS / "prometheus-node-exporter", *only_files, directory])
            node.sh(*manual.commands(PAGE, "On each node"))

    def ask(self, query):
        url = "http://127.0.0.1:9090/api/v1/query"
        reply = self.hub.run("curl", "-sf", url, "--data-urlencode", f"query={query}", status=None).out
        return [each["metric"] for each in json.loads(reply)["data"]["result"]] if reply else []

    def firing(self, node):
        """Each by its name; a finding or an alarm by its own."""
        alerts = self.ask(f'ALERTS{{alertstate="firing",instance=~"{node.ip}:.*"}}')
        return {each.get("id") or each.get("name") or each["alertname"] for each in alerts}

    def look(self, node, *under):
        node.run(*under, ETCDBOOT, "maintain", "--metrics-file", GAUGES, "--timeout", "2s", status=None)

    def fires(self, node, *alerts, under=()):
        eventually(f"{alerts} on {node.name}", lambda: self.look(node, *under) or self.firing(node) >= set(alerts))

    def is_quiet(self):
        def on(node):
            return eventually(f"no alert on {node.name}", lambda: self.look(node) or not self.firing(node))

        return all(at_once(*[lambda node=node: on(node) for node in self.nodes]))


@pytest.mark.needs("kubeadm", "faketime", str(PROGRAMS / "prometheus-node-exporter"))
def test_each_fault_fires_its_alert(hosts):
    net = hosts(3, systemd=True)
    first, second, third = net.nodes
    binary = net.folder / "etcd"
    binary.symlink_to(etcd_folder() / "etcd")
    flags = {"quota-backend-bytes": "3000000", "auto-compaction-retention": "0"}
    grow(net, 2, unit_cluster(flags, {"systemd": {"binary": str(binary)}}))
    upload, apply = manual.commands(PAGE, "Open the metrics of etcd")[0].splitlines()
    first.sh(upload)
    for node in first, second:
        node.sh(f"echo y | {apply}")
    join(first, third, "--config", net.config(configs.joiner(local={"systemd": False})))
    watch = Watch(net)
    assert watch.is_quiet()
    eventually("all gauges", lambda: len(watch.ask("etcdboot_member_up == 1 or etcd_server_has_leader == 1")) == 6)

    # These stand side by side.
    first.boot("certs", "issue", "leaked", "--dir", "/var/lib/leaked")
    first.boot("certs", "revoke", "leaked", "--force")
    first.sh(f"chmod 644 {PKI}/peer.key; mount --bind -o ro {PKI}/peer.key {PKI}/peer.key")
    binary.unlink()
    binary.symlink_to(etcd_folder("3.4") / "etcd")
    enable_downgrade(first)
    watch.fires(first, "StillAccepted", "OpenKey", "BinaryReplaced", "Downgrade")
    first.sh(f"umount {PKI}/peer.key; mv {PKI}/ca.key /var/lib/ca.key")
    watch.fires(first, "NoKeyHolder")
    watch.fires(second, "Clock", "EtcdbootNotRunning", under=["faketime", "-f", "-1d"])
    first.sh(f"mv /var/lib/ca.key {PKI}/ca.key")
    binary.unlink()
    binary.symlink_to(etcd_folder() / "etcd")
    first.boot("rollout", "cancel-downgrade")

    theirs = net.config(configs.founder(third.name, third.ip), {**cluster_document(), "kubernetesVersion": "v1.34.3"})
    third.run("kubeadm", "init", "phase", "etcd", "local", "--config", theirs)
    watch.fires(third, "ConfigOverwritten")
    eventually(
        "kubeadm's etcd", lambda: "quota" not in third.sh("ps -o args= -C etcd", None) and third.value("x") == ""
    )
    apply_on(third, first, second)
    second.sh("mount -t tmpfs tmpfs /var/lib/etcd")
    watch.fires(second, "DataCovered")
    second.sh("umount /var/lib/etcd")
    config = first.etcdctl("get", "/etcdboot/config", "--print-value-only").strip()
    first.etcdctl("del", "/etcdboot/config")
    watch.fires(second, "ConfigReplayed")
    first.etcdctl("put", "/etcdboot/config", config)
    assert watch.is_quiet()

    eventually("a nearly full database", lambda: "OK" not in first.etcdctl("put", "key", "x" * 120_000, status=None))

    def is_full():
        """Any member may be the first to fill, and its pass clears its alarm while a defragmentation makes room."""
        first.etcdctl("put", "key", "x" * 50_000, status=None)
        for node in net.nodes:
            watch.look(node)
        return any(watch.firing(node) >= {"NOSPACE", "EtcdbootQuotaFilling"} for node in net.nodes)

    eventually("the alerts", is_full)
    first.boot("defrag", "--compact", "--force")

    third.stop_etcd()
    watch.fires(third, "EtcdbootMemberDown", "EtcdNotScraped")
    watch.fires(first, "EtcdbootVoterDown")
    assert "EtcdbootNoQuorum" not in watch.firing(first)
    first.boot("member", "remove", third.name, "--force")
    watch.fires(third, "NotAMember")
    second.sh(f"systemctl stop {SERVICE}")
    watch.fires(first, "EtcdbootNoQuorum", "EtcdNoLeader")

    give_restore_tool(first, second)
    first.boot("recover", "--force")
    second.sh(f"systemctl start {SERVICE}")
    watch.fires(first, "OldMember")
    watch.fires(second, "Superseded")
    first.firewall(f"input ip saddr {second.ip} reject", f"output ip daddr {second.ip} reject")
    second.boot("recover", "--force")
    first.firewall()
    watch.fires(first, "TwoClusters")
