"""Snapshots in folders and on standard output, their verification, and the config of backups."""
import os
import shlex
import signal

import pytest
from support import configs, s3
from support.hosts import eventually
from support.programs import ETCDBOOT, SERIES, TESTED_SERIES, etcd_folder, run

needs_etcd = pytest.mark.needs("root", "etcd", "age")
# Well-formed, but it is the point zero, to which nothing can be encrypted.
RECIPIENT = "age1" + "q" * 52 + "5cu47z"


def version_in(host, file):
    return host.boot("snapshot", "status", file, "-o", "json").json()["clusterVersion"]


def names_in(host, folder):
    return sorted(path.name for path in host.path(folder).iterdir() if path.name != "trust")


@pytest.mark.parametrize(
    "backup, phrase",
    [
        ({"to": "backups"}, "neither s3://BUCKET/PREFIX nor an absolute path"),
        ({"to": "https://s3.example.com/bucket"}, "goes into `endpoint`"),
        ({"to": "s3://bucket/../other"}, "neither s3://"),
        ({"to": "s3://key:hush/hush@bucket"}, "holds credentials"),
        ({"to": "s3://b", "endpoint": "https://key:hush@s3.example.com"}, "holds credentials"),
        ({"to": "s3://b", "endpoint": "http://169.254.169.254"}, "link-local"),
        ({"to": "s3://b", "endpoint": "https://s3.example.com/bucket"}, "no URL of a server"),
        ({"to": "s3://b", "region": "eu west"}, "no region's name"),
        ({"to": "s3://b", "secretKey": "hush"}, "secretKey is not a known field"),
        ({"to": "/b", "every": 6}, "no period"),
        ({"to": "/b", "keep": 0}, "no number from 1 up"),
        ({"to": "/b", "keepWeekly": "all"}, "no number from 0 up"),
        ({"to": "s3://b", "serverSideEncryption": "kms"}, "write AES256, aws:kms"),
        ({"to": "s3://b", "kmsKeyId": "a\r\nhost: b"}, "kmsKeyId"),
        ({"to": "/b", "recipients": ["AGE-SECRET-KEY-1hush"]}, "no public key"),
        ({"to": "/b", "recipients": [None]}, "empty item"),
        ({"to": "/b", "recipients": RECIPIENT}, "must be a list"),
        ({"keep": 3}, "no layer names its store"),
        ("/backups", "names no store"),
    ],
)
def test_a_bad_backup_section_is_refused_and_repeats_no_secret(tmp_path, backup, phrase):
    (tmp_path / "c.yaml").write_text(configs.dump(configs.cluster(local={"backup": backup}), configs.founder()))
    refused = run(ETCDBOOT, "config", "validate", "--config", tmp_path / "c.yaml", status=3).expect(3, phrase)
    assert "hush" not in refused.out + refused.err


def test_backups_are_not_one_nodes_business(tmp_path):
    (tmp_path / "c.yaml").write_text(configs.dump(configs.founder(local={"backup": {"to": "/b"}})))
    run(ETCDBOOT, "config", "validate", "--config", tmp_path / "c.yaml", status=3).expect(3, "the whole cluster")


@needs_etcd
def test_an_upload_changes_only_what_it_names_of_the_backups(host):
    host.found()

    def stored_after(backup, status=0):
        host.boot("config", "upload", "--config", host.config(backup=backup), status=status)
        return host.boot("config", "view", "-o", "json").json()["etcd"]["local"]["backup"]

    stored_after({"to": "/srv/b", "recipients": [RECIPIENT]})
    assert stored_after({"keep": 3}) == {"to": "/srv/b", "keep": "3", "recipients": [RECIPIENT]}
    assert stored_after({"recipients": []})["recipients"] == []
    assert stored_after(False) is False and stored_after({"keep": 4}, status=3) is False
    host.boot("snapshot", "save", "-o", "json", status=2).error("NoBackupStore")
    assert stored_after({"to": "/srv/c"}) == {"to": "/srv/c"}


@needs_etcd
def test_a_snapshot_goes_to_a_folder_or_to_standard_output(host, tmp_path):
    host.found()
    assert host.boot("snapshot", "save", "/srv/new/", "--dry-run").out.startswith("Would save /srv/new/etcd-")
    assert not host.path("/srv/new").exists()
    saved = host.boot("snapshot", "save", "/srv/new/", "-o", "json").json()
    (listed,) = host.boot("snapshot", "list", "/srv/new", "-o", "json").json()["snapshots"]
    assert saved["file"] == "/srv/new/" + listed["name"] and saved["bytes"] == listed["bytes"]

    command = shlex.join(map(str, [*host.etcdboot(), "snapshot", "save", "-"]))
    host.run("sh", "-c", f"{command} >piped.db").expect(0, "Saved to standard output")
    host.run(etcd_folder() / "etcdutl", "snapshot", "restore", "piped.db", "--data-dir", tmp_path / "restored")
    host.run("sh", "-c", f"{command} >/dev/full", status=1).expect(1, "No space left")
    assert "terminal" in host.run("script", "-qec", command, "/dev/null", status=3).out
    host.boot("snapshot", "save", "-", "-o", "json", status=3).error("Usage")
    host.boot("snapshot", "save", "", status=3).expect(3, "is empty")


@needs_etcd
def test_a_folder_that_is_full_or_not_mounted_keeps_its_snapshots(host, tmp_path):
    host.found()
    host.run("sh", "-ec", "mkdir /srv/b; mount -t tmpfs -o size=140m tmpfs /srv/b")
    host.upload_backup({"to": "/srv/b", "keep": 1})
    name = host.boot("snapshot", "save", "-o", "json").json()["file"].rpartition("/")[2]
    old = s3.dated(name, "20200101T000000Z")
    host.run("sh", "-ec", f"mv /srv/b/{name} /srv/b/{old}; fallocate -l 100m /srv/b/other")
    host.boot("maintain", "-o", "json", status=1).error("BackupStoreFull")
    assert names_in(host, "/srv/b") == [old, "other"]

    (tmp_path / "fstab").write_text("server:/backups /srv/b nfs defaults 0 0\n")
    host.run("sh", "-ec", f"mount --bind {tmp_path}/fstab /etc/fstab; umount /srv/b")
    assert "not mounted" in host.boot("maintain", "-o", "json", status=1).error("BackupUnreachable")["message"]
    assert names_in(host, "/srv/b") == []


@needs_etcd
def test_nothing_is_stored_unless_age_encrypts_it(host):
    host.found()
    host.upload_backup({"to": "/srv/b", "recipients": [RECIPIENT]})
    host.boot("snapshot", "save", "-o", "json", status=1).error("BackupRecipients")
    host.variables["PATH"] = "/none"
    host.boot("snapshot", "save", "-o", "json", status=1).error("NoAge")
    assert names_in(host, "/srv/b") == [] and not list(host.path("/srv/b/trust").glob("ca-*"))


@needs_etcd
@pytest.mark.parametrize("series", TESTED_SERIES)
def test_verify_reads_every_key_beside_a_live_member(host, series):
    host.found(series=series)
    host.fill(3)
    lease = host.ask("lease", "grant", "600").out.split()[1]
    host.ask("put", "leased", "value", "--lease", lease)
    host.ask("put", "deleted", "value")
    host.ask("del", "deleted")
    host.boot("snapshot", "save", "plain.db")
    for words in (["add", "root:pw"], ["grant-role", "root", "root"]):
        host.ask("user", *words)
    host.ask("user", "add", "kube-etcd-healthcheck-client", "--no-password")
    host.ask("user", "grant-role", "kube-etcd-healthcheck-client", "root")
    host.ask("auth", "enable")
    host.boot("snapshot", "save", "auth.db")

    host.variables["PATH"] = f"{etcd_folder(series)}:{os.environ['PATH']}"
    before = host.ask("endpoint", "status").out
    for file in ("plain.db", "auth.db"):
        report = host.boot("snapshot", "verify", file, "-o", "json").json()
        assert report["keysRead"] == 4 and report["bytesRead"] > 3 << 20 and report["servedBy"].startswith(series)
    assert host.ask("endpoint", "status").out == before


@needs_etcd
def test_verify_needs_only_etcd_on_a_spare_host_and_lets_no_other_user_in(host, tmp_path):
    host.found()
    # etcd stores its version only some time after it has begun to serve.
    eventually("a version", lambda: host.boot("snapshot", "save", "s.db") and version_in(host, "s.db"))
    host.stop_etcd()
    host.run("rm", "-r", "/etc/kubernetes/manifests", "/etc/kubernetes/pki")
    assert "It restores" in host.boot("snapshot", "verify", "s.db").out

    # An etcd that notes its flags, and then waits.
    tools = tmp_path / "tools"
    tools.mkdir()
    real = etcd_folder()
    (tools / "etcdutl").symlink_to(real / "etcdutl")
    script = f'[ "$1" != --version ] || exec {real}/etcd "$1"\necho "$$ $*" >{tmp_path}/flags\nexec /bin/sleep 600\n'
    (tools / "etcd").write_text("#!/bin/sh\n" + script)
    (tools / "etcd").chmod(0o755)
    host.variables["PATH"] = str(tools)
    noted = tmp_path / "flags"
    host.kill_when(lambda: noted.exists() and noted.read_text(), "snapshot", "verify", "s.db", by=signal.SIGTERM)
    process, *flags = noted.read_text().split()
    assert not os.path.exists(f"/proc/{process}")
    assert {"--client-cert-auth=true", "--peer-client-cert-auth=true"} <= set(flags)
    assert all("=https://127.0.0.1:2" in flag for flag in flags if flag.startswith("--listen-"))

    host.variables["PATH"] = "/none"
    refusal = host.boot("snapshot", "verify", "s.db", "-o", "json", status=2).error("EtcdBinary")
    assert f"no etcd {SERIES}" in refusal["message"]


@needs_etcd
def test_init_refuses_beside_snapshots_unless_that_check_is_named(host):
    def preflight(backup, ignored, status):
        words = ["--config", host.config(backup=backup), "--ignore-preflight-errors", ignored, "-o", "json"]
        return host.boot("init", "phase", "preflight", *words, status=status)

    preflight({"to": "/srv/b"}, "all", 0)
    host.run("install", "-D", "/dev/null", "/srv/b/notes.txt")
    preflight({"to": "/srv/b"}, "all", 0)
    host.run("touch", "/srv/b/etcd-20200101T000000Z-1f-0badf00d.db.age")
    assert "snapshot restore latest" in preflight({"to": "/srv/b"}, "all", 2).error("BackupsExist")["fix"]
    preflight({"to": "/srv/b"}, "all,BackupsExist", 0).expect(0, "holds snapshots")

    host.variables["HOME"] = "/srv"
    assert "cannot tell" in preflight({"to": "s3://b"}, "all", 2).error("BackupsExist")["message"]
