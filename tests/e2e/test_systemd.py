"""Every command on members that real systemd runs."""
from support import configs, manual
from support.clusters import Writer, found, grow, join, lose_quorum, save_snapshot, share_ca
from support.groups import DATA
from support.hosts import MANIFEST, PKI, STATE, at_once, eventually
from support.programs import ETCD_RELEASES, SERIES, etcd_folder, image_tag
from support.units import (
    ONLY_SYSTEMD,
    SERVICE,
    UNIT,
    add_user,
    fatal_flag,
    own_files,
    power_cycle,
    process_strings,
    service_property,
    systemd,
    unit_cluster,
    write_packaged_unit,
)


def complaints_about_unit(node):
    verified = node.run("env", "SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/units", "systemd-analyze", "verify", UNIT)
    return verified.err + verified.out


def test_a_founder_is_sealed_with_no_restart_and_returns_after_a_crash_and_a_power_cut(hosts, series):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    config = node.net.config(configs.founder(node.name, node.ip), unit_cluster(local=systemd(series)))
    unit = node.boot("init", "--config", config, "--dry-run").out
    assert not node.has(UNIT)
    said = node.boot("init", "--config", config).err
    assert "manifest" not in said and "kubelet" not in said
    seal = '  "--initial-cluster-state=existing" \\\n'
    assert seal in node.read(UNIT) and node.read(UNIT).replace(seal, "") == unit
    assert "--initial-cluster-state=existing" not in node.running_flags()
    assert service_property(node, "UnitFileState") == "enabled"
    assert not complaints_about_unit(node)
    assert "CapEff:\t0000000000000000" in node.read(f"/proc/{node.etcd_process()}/status")

    node.etcdctl("put", "key", "kept")
    before = node.etcd_process()
    assert not node.changes("init", "--config", config) and not node.changes("apply")
    assert node.etcd_process() == before
    node.run("kill", before)
    eventually("a new etcd", lambda: node.etcd_process() not in ("", before))
    assert "--initial-cluster-state=existing" in node.running_flags()
    power_cycle(node)
    assert node.value("key") == "kept"

    node.boot("reset", "--local", "--force")
    assert not node.etcd_process() and not own_files(node)
    assert service_property(node, "LoadState") == "not-found"
    node.boot("init", "--config", config)
    assert node.value("key") == ""


def test_founders_meet_and_all_return_after_a_power_cut(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, *others = net.nodes
    first.boot("init", "phase", "certs", "etcd-ca")
    share_ca(first, *others)
    founders = ",".join(f"{node.name}=https://{node.ip}:2380" for node in net.nodes)
    config = net.config(unit_cluster({"initial-cluster": founders}))
    at_once(*[lambda node=node: node.boot("init", "--config", config) for node in net.nodes])
    with Writer(first):
        at_once(*[lambda node=node: power_cycle(node) for node in net.nodes])
    assert all("--initial-cluster-state=existing" in node.running_flags() for node in net.nodes)


def test_values_stay_text_and_variables_stay_private(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    add_user(node)
    odd = "100% %n $HOME ${X} \"a\" 'b' \\n `c` ;#é"
    secret = f" hunter2 {odd}\n\t[Service]\nUser=x\\\n"
    data = f"/var/lib/{odd}\\"
    variables = configs.pairs({"SECRET": secret, "WALS": "7", "ETCD_MAX_SNAPSHOTS": "$(WALS)"})
    flags = {
        "initial-cluster-token": odd,
        "max-wals": "$(WALS)",
        "wal-dir": "/var/lib/wals/etcd",
        "log-outputs": "stderr,/var/log/etcd/etcd.log",
        "listen-metrics-urls": "http://127.0.0.1:81",
        "listen-client-urls": "https://{node.ip}:2379,unixs:///run/etcd/client.sock",
    }
    found(node, unit_cluster(flags, {**systemd(user="etcd"), "extraEnvs": variables, "dataDir": data}))
    assert {f"--data-dir={data}", "--max-wals=7"} <= set(process_strings(node, "cmdline"))
    assert not complaints_about_unit(node)
    assert {f"SECRET={secret}", "ETCD_MAX_SNAPSHOTS=7", f"ETCD_INITIAL_CLUSTER_TOKEN={odd}"} <= set(
        process_strings(node, "environ")
    )
    assert node.sh(f"ps -o user= {node.etcd_process()}").strip() == "etcd"
    assert "hunter2" not in node.sh(f"systemctl show {SERVICE}; runuser -u etcd -- grep -rs . /etc/systemd || true")
    assert not node.changes("apply")

    other = node.net.config(configs.founder(node.name, node.ip, local={"extraEnvs": configs.pairs({"SECRET": "new"})}))
    node.boot("apply", "--force", "--config", other)
    assert len(node.sh("ls /etc/systemd/system/*.env").split()) == 1
    power_cycle(node)
    node.await_healthy()
    assert "SECRET=new" in process_strings(node, "environ") and node.has("/run/etcd/client.sock")


def test_apply_rolls_back_changes_the_user_and_adopts(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    add_user(node)
    found(node, unit_cluster())
    unit = node.read(UNIT)
    with Writer(node):
        error = node.fails("EtcdExited", "apply", "--force", *fatal_flag(node), status=1)
        assert "invalid key" in error["message"] and node.read(UNIT) == unit

        as_user = node.net.config(configs.founder(node.name, node.ip, local={"systemd": {"user": "etcd"}}))
        assert "+ User etcd" in node.boot("apply", "--force", "--config", as_user, "--etcd-arg", "max-wals=9").out
        assert node.sh(f"stat -c %U /var/lib/etcd/member/wal {PKI}/peer.key {PKI}/ca.key") == "etcd\netcd\nroot\n"
        node.boot("certs", "renew")

        before = node.etcd_process()
        node.run("rm", STATE)
        node.boot("apply").expect(0, "adopting a unit", "max-wals=9", "no restart")
        assert node.etcd_process() == before
        node.boot("apply", "--force", "--forget", "systemd.user")
        assert node.sh(f"ps -o user= {node.etcd_process()}").strip() == "root"

        move = ["apply", "--force", "--etcd-arg", "data-dir=/home/etcd"]
        assert "etcdboot member stop" in node.fails("DataLeftBehind", *move)["fix"]
        node.sh(f"systemctl disable --now {SERVICE}; mount -t tmpfs tmpfs /home; mv /var/lib/etcd /home/")
        node.boot(*move)
        assert service_property(node, "UnitFileState") == "enabled"


def test_a_cluster_upgrades_by_another_binary_or_one_replaced_in_place(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    for node in net.nodes:
        node.sh(f"install -D {etcd_folder('3.4')}/etcd /var/lib/bin/etcd")
    first, second, third = grow(net, 3, unit_cluster(local={"systemd": {"binary": "/var/lib/bin/etcd"}}))
    with Writer(first):
        first.sh(f"install {etcd_folder('3.5')}/etcd /var/lib/bin/etcd")
        failed = first.boot("apply", *fatal_flag(first), status=1)
        failed.expect(1, "saved a snapshot", "the new binary stays, since it has replaced the old one")
        assert f"+ binary /var/lib/bin/etcd:{ETCD_RELEASES['3.5']}" in failed.out and not first.changes("apply")
        first.boot("config", "upload", "--config", net.config(configs.cluster(local=systemd("3.5"))))
        for node in second, third:
            node.boot("apply")
        assert {member["version"] for member in first.status()["members"]} == {ETCD_RELEASES["3.5"]}
        back = net.config(configs.joiner(local=systemd("3.4")))
        third.fails("VersionSkew", "apply", "--config", back)

        first.boot("member", "remove", third.name)
        eventually("the removed etcd to end", lambda: service_property(third, "SubState") == "dead")
        assert service_property(third, "NRestarts") == "0"
        third.boot("reset", "--local", "--force")
        join(first, third)
    assert first.voters() == ["node1", "node2", "node3"]


def test_restore_and_recover_use_the_hosts_programs(hosts, series):
    first, second = hosts(2, **ONLY_SYSTEMD).nodes
    for node in first, second:
        add_user(node)
    local = {**systemd(series, user="etcd"), "extraEnvs": configs.pairs({"GOGC": "90"})}
    found(first, unit_cluster(local=local))
    first.etcdctl("put", "key", "saved")
    snapshot = first.net.path("snapshot")
    first.boot("snapshot", "save", snapshot)
    first.etcdctl("put", "key", "later")
    lose_quorum(first)
    as_root = first.net.config(configs.founder(first.name, first.ip, local={"systemd": {"user": "root"}}))
    first.boot("recover", "--force", "--config", as_root)
    assert first.value("key") == "later" and first.voters() == ["node1"]
    assert not [path for path in own_files(first) if path.startswith("/run")]
    first.boot("snapshot", "restore", snapshot, "--force").expect(0, f"this host's {etcd_folder(series)}/")
    assert first.value("key") == "saved"

    share_ca(first, second)
    first.boot("reset", "--local", "--force")
    second.boot("snapshot", "restore", snapshot, "--advertise-address", second.ip)
    assert second.value("key") == "saved" and "User=etcd" in second.read(UNIT)


def test_a_cluster_mixes_both_kinds_and_a_member_changes_its_kind(hosts):
    net = hosts(3, systemd=True)
    first, second, third = net.nodes
    found(first, unit_cluster())
    join(first, second, "--config", net.config(configs.joiner(local={"systemd": False})))
    join(first, third)
    assert [node.has(UNIT) for node in net.nodes] == [True, False, True]
    assert configs.container_of(second.read(MANIFEST))["image"].endswith(image_tag(SERIES))
    ids = first.members()
    with Writer(first):
        assert not second.changes("apply")
        second.sh(f"chown 1234 {DATA}")
        second.fails("EtcdUser", "apply", "--forget", "systemd")
        second.sh(f"chown root {DATA}")
        assert "+ supervisor systemd" in second.boot("apply", "--forget", "systemd").out
        assert second.has(UNIT) and not second.has(MANIFEST)

        as_pod = net.config(configs.joiner(local={"systemd": False}))
        third.fails("EtcdExited", "apply", "--config", as_pod, *fatal_flag(third), status=1)
        assert third.has(UNIT) and not third.has(MANIFEST)
        third.boot("apply", "--config", as_pod)
        assert third.has(MANIFEST) and not third.has(UNIT)
    assert first.members() == ids and first.status()["healthy"]

    snapshot = save_snapshot(first)
    for node in second, third:
        node.boot("reset", "--force")
    first.boot(
        "snapshot", "restore", snapshot, "--force", "--config", net.config(configs.cluster(local={"systemd": False}))
    )
    assert first.has(MANIFEST) and not own_files(first)

    first.write(UNIT, first.sh("cat /var/lib/etcdboot/backups/etcd-*.service"))
    first.fails("DuplicateManifest", "apply", "--force", "--etcd-arg", "max-wals=8")


def test_the_readmes_try_out_runs_on_a_host_with_no_kubelet(hosts):
    (node,) = hosts(1, **ONLY_SYSTEMD).nodes
    # A test host has no mirror, so this does what Debian's packages do.
    node.run(
        "install",
        "/dev/stdin",
        "/run/testnet/apt-get",
        stdin=f"""#!/bin/sh -e
mount -t overlay overlay -o lowerdir={etcd_folder("3.4")}:/usr/bin /usr/bin
useradd --system etcd
install -d -o etcd -g etcd -m 700 /var/lib/etcd
systemctl enable --now etcd.service
""",
    )
    write_packaged_unit(node, "/usr/bin/etcd --data-dir=/var/lib/etcd/default", "User=etcd")
    _, lines = manual.commands("README.md", "Try it on one host")
    assert "1 of 1 voter up" in node.sh(f"cd {node.net.folder}\n{lines}")
    assert node.sh(f"ps -o user= {node.etcd_process()}").strip() == "etcd" and node.etcdctl("put", "a", "b") == "OK\n"
