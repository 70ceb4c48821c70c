"""Backups to S3: SeaweedFS, with a proxy before it that spoils chosen requests."""
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from support import s3
from support.authorities import CA, LEAF, make
from support.programs import ROOT, TOOLS, etcd_folder, run
from support.sandbox import ADDRESS, Sandbox

# The tests share one server, and one etcd.
pytestmark = [pytest.mark.needs("root", "etcd", "age", s3.WEED), pytest.mark.xdist_group("s3")]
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
    return bucket.names()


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
    run("age", "--decrypt", "--identity", tmp_path / "first", "--output", tmp_path / "plain", stored)
    assert run("sha256sum", tmp_path / "plain").out.startswith(saved["sha256"])

    spoil(host, ("GET .*age", "cut reply", 2))
    verified = host.boot("snapshot", "verify", "latest", "--identity", tmp_path / "second", "-o", "json").json()
    assert (verified["file"], verified["sha256"]) == (saved["file"], saved["sha256"])
    assert verified["keysRead"] == verified["keys"] > 18 and verified["bytesRead"] > 18 << 20


def test_only_this_clusters_oldest_are_pruned_from_a_listing_of_several_pages(host, bucket):
    (old,) = with_old_snapshots(host, bucket)
    start, stamp, cluster, founding = old.removesuffix(".db").split("-")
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
    left = [name for name in bucket.names() if not name.startswith("etcd-0")]
    assert left == sorted([*strangers, old, "below", saved["file"].rpartition("/")[2]])
    assert bucket.names("etcd/below") == bucket.names("etcd-other") == [old] and len(bucket.names()) == len(left) + 1100
    assert (
        "cannot be told" in host.boot("snapshot", "status", "latest", "-o", "json", status=2).error("Clock")["message"]
    )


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
    assert bucket.names() == before and not bucket.unfinished_uploads()
    assert 'task_failed{task="backup"} 1' in metrics.read_text() and f'id="{error_id}"' in metrics.read_text()
    assert phrase in host.boot("status").err

    spoil(host)
    assert host.boot("maintain", "--metrics-file", metrics, "-o", "json").json()["done"] == ["backup"]
    assert 'task_failed{task="backup"} 0' in metrics.read_text() and f'id="{error_id}"' in metrics.read_text()
    assert len(bucket.names()) == 1 and bucket.names() != before and not host.boot("status").err


def test_passing_faults_are_tried_again(host, bucket):
    host.upload_backup(bucket.settings(port=FAULTY))
    faults = [
        ("list-type", "503 SlowDown"),
        ("Number=1", "cut"),
        ("Number=2", "flip"),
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


@pytest.mark.needs("haproxy")
def test_a_server_with_a_ca_of_its_own_needs_the_ca_file(host, bucket, tmp_path):
    authority = make("store-ca", *CA)
    server = make("store", *LEAF, f"subjectAltName=IP:{ADDRESS}", issuer=authority)
    (tmp_path / "server.pem").write_text(server.certificate + server.key)
    (tmp_path / "ca.crt").write_text(authority.certificate)
    (tmp_path / "haproxy.cfg").write_text(
        f"listen s3\n bind :443 ssl crt {tmp_path}/server.pem\n server s3 {ADDRESS}:{s3.PORT}\n"
    )
    host.serve(443, "haproxy", "-f", tmp_path / "haproxy.cfg")

    settings = {**bucket.settings(), "endpoint": f"https://{ADDRESS}"}
    host.upload_backup(settings)
    assert "caFile" in host.boot("snapshot", "save", "-o", "json", status=1).error("BackupUnreachable")["fix"]
    host.upload_backup({**settings, "caFile": str(tmp_path / "ca.crt")})
    assert bucket.names() == [] and save(host)["file"].endswith(bucket.names()[0])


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
    assert f"s3://{bucket.name}/etcd/{plain} is corrupt" in fault("DamagedSnapshot")

    (encrypted,) = with_old_snapshots(host, bucket, recipients=[s3.make_identity(key)])
    assert "is encrypted" in fault("WrongIdentity", status=3)
    assert "other keys" in fault("WrongIdentity", "--identity", other)
    assert "holds no key" in fault("WrongIdentity", "--identity", "/etc/passwd")
    damage(encrypted)
    assert f"{encrypted} is damaged" in fault("DamagedSnapshot", "--identity", key)
