"""Backups to S3: SeaweedFS, with a proxy before it that spoils chosen requests."""
import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest
from support import s3, stores
from support.authorities import CA, LEAF, make
from support.programs import ROOT, TOOLS, etcd_folder, run
from support.sandbox import ADDRESS, Sandbox

# The tests share one server, and one etcd.
pytestmark = [pytest.mark.needs("root", "etcd", "age", "zstd", s3.WEED), pytest.mark.xdist_group("s3")]
FAULTY = 9000
KEYS = {"AWS_ACCESS_KEY_ID": s3.KEY_ID, "AWS_SECRET_ACCESS_KEY": s3.SECRET}


@pytest.fixture(scope="module")
def shared_host():
    # A socket's path must be short.
    folder = Path(tempfile.mkdtemp(prefix="s3-"))
    host = Sandbox(folder)
    try:
        (folder / "faults").write_text("[]")
        proxy = [ROOT / "tests/support/faulty_store.py", str(FAULTY), f"{ADDRESS}:{s3.PORT}", "faults", "requests"]
        host.serve(FAULTY, sys.executable, *proxy)
        host.found()
        host.fill(18)
        host.serve(s3.PORT, *s3.server_command(folder, ADDRESS))
        yield host
    finally:
        host.close()
        shutil.rmtree(folder)


@pytest.fixture
def host(shared_host, tmp_path):
    (tmp_path / "scratch").mkdir()
    (shared_host.folder / "requests").write_text("")
    spoil(shared_host)
    shared_host.variables = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path / "scratch"), **KEYS}
    shared_host.variables["PATH"] = f"{etcd_folder()}:{os.environ['PATH']}"
    yield shared_host
    assert not list((tmp_path / "scratch").iterdir())


@pytest.fixture
def bucket(host):
    return s3.Bucket(host, ADDRESS)


def spoil(host, *faults):
    (host.folder / "faults").write_text(json.dumps([dict(zip(("on", "do", "times"), each)) for each in faults]))


def save(host):
    return host.boot("snapshot", "save", "-o", "json").json()


def with_old_snapshots(host, bucket, **settings):
    """Leaves a store whose snapshots are whole, and old."""
    host.upload_backup(bucket.settings(port=FAULTY, keep=1, **settings))
    name = save(host)["file"].rpartition("/")[2]
    bucket.curl(
        "-X",
        "POST",
        f"{bucket.url}/etcd/{s3.dated(name, '20200101T000000Z')}?mv.from=/buckets/{bucket.name}/etcd/{name}",
    )
    return bucket.snapshots()


@pytest.mark.parametrize(
    "curl", ["", *(pytest.param(each, marks=pytest.mark.needs(TOOLS / f"libcurl-{each}")) for each in ("7.76", "8.23"))]
)
def test_a_snapshot_goes_up_in_parts_and_comes_back_whole(host, bucket, tmp_path, curl):
    if curl:
        host.variables["LD_LIBRARY_PATH"] = str(TOOLS / f"libcurl-{curl}/lib")
    recipients = [s3.make_identity(tmp_path / name) for name in ("first", "second")]
    host.upload_backup(bucket.settings("a b/ü+$&=", FAULTY, recipients=recipients))
    saved = save(host)
    assert saved["encrypted"] and (host.folder / "requests").read_text().count("partNumber=") >= 3

    (listed,) = host.boot("snapshot", "list", "-o", "json").json()["snapshots"]
    stored = bucket.get(f"a%20b/%C3%BC%2B$%26=/{listed['name']}", tmp_path / "stored")
    assert listed["bytes"] == stored.stat().st_size
    assert run("sha256sum", stores.unpack(stored, tmp_path / "plain", tmp_path / "first")).out.startswith(
        saved["sha256"]
    )

    spoil(host, ("GET .*zst.age$", "cut reply", 2))
    verified = host.boot("snapshot", "verify", "latest", "--identity", tmp_path / "second", "-o", "json").json()
    assert (verified["file"], verified["sha256"]) == (saved["file"], saved["sha256"])
    assert verified["keysRead"] == verified["keys"] > 18 and verified["bytesRead"] > 18 << 20


def test_only_this_clusters_oldest_are_pruned_from_a_listing_of_several_pages(host, bucket):
    (old,) = with_old_snapshots(host, bucket)
    start, stamp, cluster, founding = old.partition(".")[0].split("-")
    strangers = [
        old + ".bak",
        old.replace(cluster, cluster[:-1] + ("0" if cluster[-1] != "0" else "1")),
        old.replace(founding, "0badf00d"),
        s3.dated(old, "20991231T000000Z"),
        s3.dated(old, "20190101T000000"),
    ]
    older = [s3.dated(old, f"2019010{day}T000000Z") for day in (1, 2)]
    for name in strangers + older:
        bucket.put(f"etcd/{name}")
    for key in (f"etcd/below/{old}", f"etcd-other/{old}", "etcd/etcd-0[0001-1100]"):
        bucket.put(key)

    host.upload_backup(bucket.settings(port=FAULTY, keep=2))
    saved = save(host)
    assert saved["deleted"] == older and "continuation-token=" in (host.folder / "requests").read_text()
    left = [name for name in bucket.snapshots() if not name.startswith("etcd-0")]
    assert left == sorted([*strangers, old, "below", saved["file"].rpartition("/")[2]])
    assert (
        bucket.names("etcd/below") == bucket.names("etcd-other") == [old]
        and len(bucket.snapshots()) == len(left) + 1100
    )
    assert host.boot("snapshot", "status", "latest", "-o", "json").json()["file"] == saved["file"]


@pytest.mark.parametrize(
    "faults, error_id, phrase",
    [
        ([("partNumber=2", "cut", 99)], "BackupUnreachable", "in each of 4 tries"),
        ([("partNumber=1", "stall", 99)], "BackupUnreachable", "no answer in time"),
        ([("partNumber=3", "507 XMinioStorageFull", 99)], "BackupStoreFull", "XMinioStorageFull"),
        ([("POST .*uploadId", "200 InternalError", 99)], "BackupFailed", "InternalError"),
        ([("GET", "page", 99)], "BackupFailed", "not S3's"),
    ],
    ids=["cut", "slow", "full", "failed at the end", "no S3"],
)
def test_a_failed_upload_is_named_and_leaves_the_store_as_it_was(host, bucket, tmp_path, faults, error_id, phrase):
    before = with_old_snapshots(host, bucket)
    spoil(host, *faults)
    metrics = tmp_path / "etcdboot.prom"
    failed = host.boot("maintain", "--timeout", "2s", "--metrics-file", metrics, "-o", "json", status=1)
    assert phrase in failed.error(error_id)["message"] and phrase in failed.err
    assert bucket.snapshots() == before and not bucket.unfinished_uploads()
    assert 'task_failed{task="backup"} 1' in metrics.read_text() and f'id="{error_id}"' in metrics.read_text()
    assert phrase in host.boot("status").err

    spoil(host)
    assert host.boot("maintain", "--metrics-file", metrics, "-o", "json").json()["done"] == ["backup", "prune"]
    assert 'task_failed{task="backup"} 0' in metrics.read_text() and f'id="{error_id}"' in metrics.read_text()
    assert len(bucket.snapshots()) == 1 and bucket.snapshots() != before and not host.boot("status").err


def test_passing_faults_are_tried_again(host, bucket):
    host.upload_backup(bucket.settings(port=FAULTY))
    faults = [
        ("list-type", "503 SlowDown"),
        ("Number=1", "cut"),
        ("Number=2", "flip"),
        ("Number=3", "408 "),
        ("POST .*uploadId", "lose reply"),
    ]
    spoil(host, *((on, do, 1) for on, do in faults))
    saved = save(host)
    assert not any(fault["times"] for fault in json.loads((host.folder / "faults").read_text()))
    assert host.boot("snapshot", "status", "latest", "-o", "json").json()["sha256"] == saved["sha256"]


def test_what_a_killed_upload_leaves_is_no_snapshot_and_goes_later(host, bucket, tmp_path):
    host.upload_backup(bucket.settings(port=FAULTY))
    spoil(host, ("partNumber=3", "stall", 1))
    host.kill_when(lambda: "partNumber=3" in (host.folder / "requests").read_text(), "snapshot", "save")
    assert bucket.unfinished_uploads() and list((tmp_path / "scratch").iterdir())
    assert not host.boot("snapshot", "list", "-o", "json").json()["snapshots"]

    # Only one that is too old to be at work is dropped.
    name = save(host)["file"].rpartition("/")[2]
    young = bucket.unfinished_uploads()
    bucket.begin_upload(f"etcd/{s3.dated(name, '20200101T000000Z')}")
    assert len(bucket.unfinished_uploads()) == 2
    save(host)
    assert bucket.unfinished_uploads() == young


def test_credentials_come_from_where_aws_keeps_them_and_are_never_shown(host, bucket, tmp_path):
    host.upload_backup(bucket.settings())
    aws = tmp_path / ".aws"
    aws.mkdir()

    def fault(error_id="BackupCredentials"):
        failed = host.boot("snapshot", "list", "-v", "-o", "json", status=1)
        assert not any(secret in failed.out + failed.err for secret in (s3.SECRET, "wrong-secret"))
        return failed.error(error_id)["message"]

    host.variables["AWS_SECRET_ACCESS_KEY"] = "wrong-secret"
    assert "SignatureDoesNotMatch" in fault()
    del host.variables["AWS_SECRET_ACCESS_KEY"]
    assert "no secret access key" in fault()
    del host.variables["AWS_ACCESS_KEY_ID"]
    assert "no credentials" in fault()

    as_notepad_saves = "\ufeff; keys\n" + s3.CREDENTIALS.replace(s3.KEY_ID, f'"{s3.KEY_ID}"  # ours')
    (aws / "credentials").write_bytes(as_notepad_saves.replace("\n", "\r\n").encode())
    host.boot("snapshot", "list")

    host.variables["AWS_PROFILE"] = "other"
    (tmp_path / "keys").write_text(json.dumps({"Version": 1, "AccessKeyId": s3.KEY_ID, "SecretAccessKey": s3.SECRET}))
    (aws / "config").write_text(f"[profile other]\ncredential_process = cat '{tmp_path}/keys'\n")
    host.boot("snapshot", "list")
    (aws / "config").write_text(f"[profile other]\ncredential_process = tee /dev/stderr <{tmp_path}/keys; exit 3\n")
    assert "status 3" in fault()
    (aws / "config").write_text("[profile other]\nrole_arn = arn:aws:iam::1:role/backup\n")
    assert "takes a role" in fault()


def test_a_missing_bucket_is_named(host, bucket):
    host.upload_backup({**bucket.settings(), "to": "s3://no-such-bucket"})
    assert "NoSuchBucket" in host.boot("maintain", "-o", "json", status=1).error("BackupBucket")["message"]
    host.boot("snapshot", "save", "-o", "json", status=1).error("BackupBucket")


def test_the_proxy_variables_apply(host, bucket):
    host.upload_backup(bucket.settings())
    host.variables["http_proxy"] = f"http://user:password@{ADDRESS}:{FAULTY}"
    save(host)
    assert f"PUT http://{ADDRESS}:{s3.PORT}/{bucket.name}/etcd/" in (host.folder / "requests").read_text()

    spoil(host, ("", "403 Forbidden", 99))
    failed = host.boot("snapshot", "list", status=1).expect(1, "through the proxy")
    assert "password" not in failed.err
    host.variables["NO_PROXY"] = f"example.com,{ADDRESS}"
    host.boot("snapshot", "list")


@pytest.mark.needs("haproxy", "faketime")
def test_advice_on_tls_fits_the_cause(host, bucket, tmp_path):
    authority = make("store-ca", *CA)
    for name, address in ("right", ADDRESS), ("other", "192.168.0.9"):
        server = make("store", *LEAF, f"subjectAltName=IP:{address}", issuer=authority)
        (tmp_path / f"{name}.pem").write_text(server.certificate + server.key)
    ca_file = tmp_path / "ca.crt"
    ca_file.write_text(authority.certificate)
    (tmp_path / "haproxy.cfg").write_text(
        f"listen s3\n bind :444 ssl crt {tmp_path}/other.pem\n"
        f" bind :445 ssl crt {tmp_path}/right.pem verify required ca-file {ca_file}\n"
        f" bind :443 ssl crt {tmp_path}/right.pem\n server s3 {ADDRESS}:{s3.PORT}\n"
    )
    host.serve(443, "haproxy", "-f", tmp_path / "haproxy.cfg")

    def advice(port, *before):
        config = host.config(backup={**bucket.settings(), "endpoint": f"https://{ADDRESS}:{port}"})
        failed = host.run(*before, *host.etcdboot(), "snapshot", "list", "--config", config, "-o", "json", status=1)
        return failed.error("BackupUnreachable")["fix"]

    assert "caFile" in advice(443)
    host.variables["AWS_CA_BUNDLE"] = str(ca_file)
    assert "a name that the server's certificate has" in advice(444)
    assert "no client certificate" in advice(445)
    assert "write http://" in advice(s3.PORT)
    assert "this host's clock" in advice(443, "faketime", "-f", "+9000d")

    settings = {**bucket.settings(), "endpoint": f"https://{ADDRESS}"}
    host.upload_backup(settings)
    host.boot("snapshot", "list")
    del host.variables["AWS_CA_BUNDLE"]
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(f"[default]\nca_bundle = {ca_file}\n")
    host.boot("snapshot", "list")
    host.variables["AWS_CA_BUNDLE"] = "/etc/passwd"
    host.upload_backup({**settings, "caFile": str(ca_file)})
    assert bucket.snapshots() == [] and save(host)["file"].endswith(bucket.snapshots()[0])


def test_pruning_goes_on_past_a_held_object_and_stays_failed_until_that_goes(host, bucket, tmp_path):
    (held,) = with_old_snapshots(host, bucket)
    for day in 2, 3:
        bucket.put("etcd/" + s3.dated(held, f"2020010{day}T000000Z"))
    spoil(host, (f"DELETE .*{held}", "403 AccessDenied", 99), ("DELETE .*20200102", "404 NoSuchKey", 1))
    metrics = tmp_path / "etcdboot.prom"

    def failing(*more, status):
        host.boot("maintain", "--metrics-file", metrics, *more, status=status)
        return re.findall(r'task_failed{task="(\w+)"} 1', metrics.read_text())

    assert failing(status=1) == ["backup", "prune"]
    _, not_found, newest = bucket.snapshots()
    assert "20200102" in not_found
    for _ in range(2):
        assert failing(status=1) == ["backup", "prune"] and bucket.snapshots() == [held, newest]
    assert "the task prune of maintain failed" in host.boot("status").err

    spoil(host)
    assert not failing("--force", status=0) and bucket.snapshots() == [newest]


def test_segments_are_listed_from_their_snapshot_on_and_go_with_it(host, bucket, tmp_path):
    bucket.keep_versions()
    identity = ["--identity", tmp_path / "key"]
    host.upload_backup(bucket.settings(port=FAULTY, keep=1, recipients=[s3.make_identity(tmp_path / "key")]))
    host.boot("maintain")

    def segments():
        return [key for key in bucket.versions() if "/changes/" in key and not key.endswith(".sig")]

    # This one goes up in parts.
    host.fill(9)
    host.boot("maintain")
    host.ask("put", "key", "value")
    host.boot("maintain")
    first = segments()
    folder = first[0].rsplit("/", 2)[0]
    (span,) = host.boot("snapshot", "list", "-o", "json").json()["spans"]
    assert (
        host.boot("snapshot", "verify", "latest", *identity, "-o", "json").json()["revision"] == span["to"]["revision"]
    )
    assert len(first) == 3 and f"start-after={folder}/2".replace("/", "%2F") in (host.folder / "requests").read_text()

    time.sleep(1)
    save(host)
    assert not segments()


def test_a_pass_deletes_only_so_many_old_segments_and_reads_none_of_them(host, bucket):
    host.upload_backup(bucket.settings(port=FAULTY))
    host.boot("maintain")
    (history,) = bucket.names("etcd/changes")
    # More than a page of them.
    bucket.put(f"etcd/changes/{history}/20200101/000000-2-[1000-2100]-0badf00d.zst")
    host.ask("put", "key", "later")
    assert host.boot("maintain", "-o", "json").json()["done"] == ["changes", "prune"]
    assert len(bucket.names(f"etcd/changes/{history}/20200101")) == 801
    assert not re.search("GET [^?]*20200101", (host.folder / "requests").read_text())


def test_a_versioned_bucket_is_freed_of_what_is_pruned_and_of_nothing_else(host, bucket):
    bucket.keep_versions()
    host.upload_backup(bucket.settings(port=FAULTY, keep=3))
    first, second, third = [save(host)["file"].partition(bucket.name + "/")[2] for _ in range(3)]
    # Somebody else deletes one that is to stay.
    bucket.ask(third, "-X", "DELETE")
    host.upload_backup(bucket.settings(port=FAULTY, keep=2))
    spoil(host, ("versionId", "403 AccessDenied", 99))
    fourth = host.boot("snapshot", "save", "-o", "json").expect(0, "keeps the bytes", "s3:DeleteObjectVersion").json()
    assert first in bucket.versions() and fourth["deleted"] == [first.partition("/")[2]]
    assert "OldVersions" in host.boot("doctor", "-o", "json", status=None).out

    spoil(host)
    bucket.ask("etcd/etcd-notes", "-T", "/etc/passwd")
    bucket.ask("etcd/etcd-notes", "-X", "DELETE")
    host.upload_backup(bucket.settings(port=FAULTY, keep=3))
    bucket.ask(s3.dated(first, "20200101T000000Z"), "-T", "/etc/passwd")
    save(host)
    left = "\n".join(bucket.versions())
    assert first.partition("/")[2] not in left and "20200101" not in left
    assert second in left and third in left and "etcd-notes" in left
    assert "OldVersions" not in host.boot("doctor", "-o", "json", status=None).out


def test_a_store_that_refuses_uploads_costs_etcd_no_more_snapshots_and_names_what_it_may_want(host, bucket):
    def pulled():
        return (host.folder / "2381.log").read_text().count("sending database snapshot to client")

    with_old_snapshots(host, bucket)
    spoil(host, ("PUT|POST", "need encryption", 99))
    before = pulled()
    for _ in range(3):
        failed = host.boot("maintain", "--force", "-o", "json", status=1)
        assert "serverSideEncryption" in failed.error("BackupCredentials")["fix"]
    assert pulled() == before + 1

    host.upload_backup(bucket.settings(port=FAULTY, serverSideEncryption="AES256"))
    host.boot("maintain")
    assert pulled() == before + 2
    host.boot("snapshot", "status", "latest")


@pytest.mark.parametrize("fault", ["trickle", "finish in silence"])
def test_an_upload_that_the_store_is_slow_to_finish_is_awaited(host, bucket, fault):
    host.upload_backup(bucket.settings(port=FAULTY))
    spoil(host, ("POST .*uploadId", fault, 1), ("POST .*uploadId", "500 InternalError", 99))
    saved = host.boot("snapshot", "save", "--timeout", "3s", "-o", "json").json()
    requests = (host.folder / "requests").read_text()
    assert "DELETE" not in requests and len(re.findall("POST .*uploadId", requests)) == (1 if fault == "trickle" else 4)
    assert host.boot("snapshot", "status", "latest", "-o", "json").json()["sha256"] == saved["sha256"]


def test_an_archived_snapshot_and_a_refusal_of_path_style_are_not_blamed_on_the_keys(host, bucket):
    host.upload_backup(bucket.settings(port=FAULTY, keep=2))
    for _ in range(2):
        save(host)
    spoil(host, ("GET .*/etcd/(etcd|trust)[-/]", "403 InvalidObjectState", 99))
    assert (
        "archived" in host.boot("snapshot", "status", "latest", "-o", "json", status=1).error("BackupArchived")["fix"]
    )
    records = [name for name in bucket.names("etcd/trust") if name.startswith("record-")]
    saved = save(host)
    assert len(saved["deleted"]) == 1
    spoil(host, *((f"GET .*{name}", "403 InvalidObjectState", 99) for name in records))
    assert host.boot("snapshot", "status", "latest", "-o", "json").json()["file"] == saved["file"]

    spoil(host, ("", "403 PathStyleDomainForbidden", 99))
    assert "host name" in host.boot("snapshot", "list", "-o", "json", status=1).error("BackupBucket")["fix"]
    status = host.boot("status")
    assert "it cannot be read from here" in status.out and "no snapshot" not in status.err


def test_a_damaged_object_and_a_wrong_identity_are_told_apart(host, bucket, tmp_path):
    key, other = tmp_path / "key", tmp_path / "other"
    s3.make_identity(other)

    def fault(error_id, *more, status=1):
        return host.boot("snapshot", "verify", "latest", *more, "-o", "json", status=status).error(error_id)["message"]

    def damage(name):
        file = bucket.get(f"etcd/{name}", tmp_path / "object")
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
        bucket.put(f"etcd/{name}", file)

    (plain,) = with_old_snapshots(host, bucket)
    damage(plain)
    assert f"s3://{bucket.name}/etcd/{plain} is damaged" in fault("DamagedSnapshot")

    (encrypted,) = with_old_snapshots(host, bucket, recipients=[s3.make_identity(key)])
    assert "is encrypted" in fault("WrongIdentity", status=3)
    assert "other keys" in fault("WrongIdentity", "--identity", other)
    assert "holds no key" in fault("WrongIdentity", "--identity", "/etc/passwd")
    damage(encrypted)
    assert f"{encrypted} is damaged" in fault("DamagedSnapshot", "--identity", key)
