"""The changes that passes save between snapshots, and the moments that come of them. On real etcd."""
import os
import re
import shutil
import time
from datetime import datetime, timezone

import pytest
from support import s3, stores
from support.authorities import CA, LEAF, make
from support.keys import Gateway, coded, compact, delete, grant, keys_in, put, serve_snapshot, transaction
from support.programs import SERIES, etcd_folder, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "age", "zstd")


class Saver:
    """A member whose passes save to a folder."""

    def __init__(self, host, folder):
        self.host, self.folder, self.store = host, folder, folder / "store"
        self.etcd = Gateway(host, ADDRESS, folder)
        self.series = SERIES
        self.more = []

    def found(self, series=SERIES, args=None, is_encrypted=False, **backup):
        self.series = series
        self.host.variables["PATH"] = f"{etcd_folder(series)}:{os.environ['PATH']}"
        self.host.found(args, series)
        if is_encrypted:
            backup["recipients"] = [s3.make_identity(self.folder / "key")]
            self.more = ["--identity", self.folder / "key"]
        config = self.host.config(args, series, backup={"to": str(self.store), **backup})
        self.host.boot("config", "upload", "--replace", "--config", config)
        self.run_pass()

    def run_pass(self, status=0):
        return self.host.boot("maintain", "--metrics-file", "gauges", "-o", "json", status=status)

    def gauge(self, name):
        return int(re.search(rf"^etcdboot_{name} (\d+)", (self.folder / "gauges").read_text(), re.M)[1])

    def save(self, *calls):
        revision = self.etcd.write(*calls)
        self.run_pass()
        return revision

    def segments(self):
        found = [each for each in self.store.glob("changes/*/*/*") if each.suffix != ".sig"]
        return sorted(found, key=lambda each: int(each.name.split("-")[2]))

    def spans(self):
        listed = self.host.boot("snapshot", "list", "-o", "json").json()["spans"]
        return [(each["from"]["revision"], each["to"]["revision"]) for each in listed]

    def export(self, *words, status=0):
        (self.folder / "out.db").unlink(missing_ok=True)
        return self.host.boot("snapshot", "export", "out.db", *words, *self.more, "-o", "json", status=status)

    def gives(self, revision, *words, wanted=None):
        assert self.export(*words).json()["revision"] == revision
        assert keys_in(self.folder / "out.db", revision, self.series) == (wanted or self.etcd.keys(revision))

    def refuses(self, reached, phrase, *words):
        error = self.export(*words, status=2).error("OutOfReach")
        assert f"can be reached is revision {reached}," in error["message"] and phrase in error["message"], error
        assert not (self.folder / "out.db").exists()


@pytest.fixture
def saver(host, tmp_path):
    return Saver(host, tmp_path)


def next_second():
    time.sleep(1.05 - time.time() % 1)
    return datetime.now(timezone.utc).strftime("%FT%TZ")


def test_each_moment_comes_back_with_its_leases_and_an_idle_cluster_writes_nothing(saver, series):
    saver.found(series, is_encrypted=True)
    etcd = saver.etcd
    ((start, _),) = saver.spans()
    files, revision = sorted(saver.store.rglob("*")), etcd.revision()
    assert not saver.run_pass().json()["changed"]
    assert (sorted(saver.store.rglob("*")), etcd.revision()) == (files, revision)

    first = etcd.write(grant(1, 5000), grant(2, 7000), put("/a", "secret", 1), put("/b", "1", 2), put("/c"))
    assert saver.host.boot("maintain", "--dry-run").would("save the latest changes")
    etcd.write(("lease/revoke", {"ID": 2}))
    assert saver.run_pass().json()["done"] == ["changes"] and saver.gauge("backup_behind_seconds") == 0
    noted = next_second()
    saver.host.boot("snapshot", "save")
    last = saver.save(put("/a", "2"), delete("/c"))
    assert saver.spans() == [(start, last)] and saver.gauge("backup_revision") == last
    assert all(each.read_bytes().startswith(b"age-encryption") for each in saver.segments())

    saver.gives(last)
    saver.gives(first + 1, "--at", noted)
    saver.gives(last - 1, "--at", str(last - 1), "--snapshot", stores.snapshots_in(saver.store)[0].name)
    saver.gives(first, "--at", str(first))
    lives = [("lease/timetolive", {"ID": lease, "keys": True}) for lease in (1, 2)]
    kept, ended = serve_snapshot(saver.folder / "out.db", lives, series)
    assert (kept["grantedTTL"], kept["keys"], ended["grantedTTL"]) == ("5000", [coded("/a")], "60")
    verified = saver.host.boot("snapshot", "verify", "latest", "--at", str(first), *saver.more, "-o", "json").json()
    assert verified["revision"] == first and verified["keysRead"] == len(etcd.keys(first))

    saver.refuses(start, "no signed snapshot from before", "--at", str(start - 1))
    saver.refuses(start, "no signed snapshot from before", "--at", "1h")
    saver.refuses(last, f"lacks revision {last + 1}", "--at", str(last + 1))
    next_second()
    saver.refuses(last, "does not tell what the cluster held", "--at", next_second())


@pytest.mark.parametrize("is_encrypted", [False, True], ids=["plain", "encrypted"])
def test_a_bad_segment_is_refused_by_the_last_revision_that_can_be_reached(saver, tmp_path, is_encrypted):
    saver.found(is_encrypted=is_encrypted)
    ends = [saver.save(put("/a", os.urandom(500)), put(f"/{n}")) for n in range(3)]
    *_, earlier, middle, last = saver.segments()
    signature = middle.with_name(middle.name + ".sig")
    content, signed = middle.read_bytes(), signature.read_bytes()
    stranger = make("peer", *LEAF, issuer=make("other", *CA))

    def forge():
        stores.sign(middle, middle, stranger, middle.relative_to(saver.store))

    for spoil, phrase in (
        (middle.unlink, "is missing"),
        (lambda: (middle.unlink(), signature.unlink()), f"lacks revision {ends[0] + 1}"),
        (signature.unlink, "has no signature"),
        (lambda: middle.write_bytes(content[:-1]), "when it was signed"),
        (lambda: middle.write_bytes(content[:-40] + bytes([content[-40] ^ 1]) + content[-39:]), "is damaged"),
        (lambda: middle.write_bytes(earlier.read_bytes().ljust(len(content))[: len(content)]), middle.name),
        (lambda: shutil.copy(f"{earlier}.sig", signature), "another file's"),
        (forge, "under another CA"),
    ):
        spoil()
        saver.refuses(ends[0], phrase)
        middle.write_bytes(content)
        signature.write_bytes(signed)
    forge()
    saver.gives(ends[0], "--at", str(ends[0]))
    signature.write_bytes(signed)

    # Another cluster's segment is none of this one's.
    foreign = saver.store / "changes/1f-0badf00d" / last.parent.name
    foreign.mkdir(parents=True)
    for ending in "", ".sig":
        shutil.copy(f"{last}{ending}", foreign / (last.name.replace(f"-{ends[2]}-", "-9999-") + ending))
    saver.gives(ends[2])
    shutil.rmtree(foreign.parent)
    # A pass fills a hole while etcd still has the changes, with a segment that overlaps another.
    middle.unlink()
    assert len(saver.spans()) == 1 and saver.spans()[0][1] == ends[0]
    end = saver.save(put("/b"))
    assert len(stores.snapshots_in(saver.store)) == 1 and saver.spans()[0][1] == end
    saver.gives(end)
    # As a pass leaves it that is killed before it signs.
    os.unlink(f"{saver.segments()[-1]}.sig")
    middle.write_bytes(content)
    assert saver.export().expect(0, "has no signature").json()["revision"] == ends[2]


def test_a_compaction_at_the_chains_end_loses_nothing_and_one_beyond_it_brings_a_snapshot(saver, series):
    saver.found(series, keep=2)
    etcd = saver.etcd
    ((start, _),) = saver.spans()
    saver.save(*[put(f"/{n}/{m}") for n in "abc" for m in range(3)])
    etcd.write(compact(saver.save(delete("/a/"))))
    reached = saver.save(delete("/b/"))
    saver.gives(reached)
    assert saver.spans() == [(start, reached)]

    # A watch that began at this revision would lack its deletes, on 3.4.23.
    etcd.write(compact(etcd.write(delete("/c/"))))
    saver.run_pass().expect(0, f"compacted the changes after revision {reached}")
    saver.gives(etcd.revision())
    assert [each[0] > reached + 1 for each in saver.spans()] == [False, True]
    saver.refuses(reached, f"lacks revision {reached + 1}", "--at", str(reached + 1))

    # Such snapshots push no periodic one out, and so no segment.
    for _ in range(2):
        etcd.write(compact(etcd.write(put("/d"))))
        saver.run_pass()
    assert [".extra." in each.name for each in stores.snapshots_in(saver.store)] == [False, True, True]
    assert saver.spans()[0] == (start, reached)
    for _ in range(2):
        saver.host.boot("snapshot", "save")
        end = saver.save(put("/e"))
    oldest = stores.snapshots_in(saver.store)[0].name.split("-")[1]
    assert all(f"{each.parent.name}T{each.name[:6]}Z" >= oldest for each in saver.segments())
    ((start, last),) = saver.spans()
    saver.gives(start + 1, "--at", str(start + 1))
    assert last == end


def test_our_own_compactions_break_no_chain(saver):
    saver.found(args={"quota-backend-bytes": "20000000"})
    saver.etcd.write(*[put("/a", os.urandom(30_000)) for _ in range(280)])
    time.sleep(0.3)
    assert "compaction" in saver.run_pass().json()["done"]
    before = saver.etcd.write(put("/b"))
    wanted = saver.etcd.keys()
    saver.etcd.write(delete("/b"))
    saver.host.boot("defrag", "--compact", "--force")
    saver.run_pass()
    assert len(stores.snapshots_in(saver.store)) == len(saver.spans()) == 1
    saver.gives(before, "--at", str(before), wanted=wanted)


def test_a_change_of_users_roles_or_authentication_brings_a_snapshot(saver, series):
    saver.found(series)
    user = "kube-etcd-healthcheck-client"
    for commands in (
        ["user add root:pw", "user grant-role root root", f"user add {user}:pw", f"user grant-role {user} root"],
        ["auth enable"],
        ["role add reader"],
    ):
        count = len(stores.snapshots_in(saver.store))
        for command in commands:
            saver.host.ask(*command.split())
        saver.run_pass().expect(0, "users or roles have changed")
        saver.host.ask("put", "key", "value")
        assert saver.run_pass().json()["done"] == ["changes"] and len(stores.snapshots_in(saver.store)) == count + 1
    assert saver.host.boot("snapshot", "verify", "latest", "-o", "json").json()["revision"] == saver.spans()[-1][1]


def test_a_transaction_of_40_mb_is_one_revision(saver, series):
    saver.found(series, {"max-request-bytes": "60000000"})
    large = saver.save(transaction(*[put(f"/large/{n}", os.urandom(1_000_000)) for n in range(40)]))
    saver.gives(large)
    saver.gives(saver.save(delete("/large/")))


def test_a_revision_that_etcd_sends_in_fragments_is_whole(saver, series):
    saver.found(series)
    saver.save(*[transaction(*[put(f"/{'long' * 100}/{n}/{m}") for m in range(100)]) for n in range(120)])
    saver.gives(saver.save(delete("/long")))
    (change,) = saver.host.boot("keys", "changes", "/long", "--deletes", "-o", "json").json()["changes"]
    assert change["deletes"] == 12_000


def test_a_history_that_is_too_long_for_a_watch_is_read_from_a_snapshot(saver):
    saver.found(args={"unsafe-no-fsync": "true"})
    last = saver.etcd.write(*[put(f"/busy/{n % 7}") for n in range(10_001)], delete("/busy/"))
    (row,) = saver.host.boot("keys", "usage", "/busy", "-o", "json").json()["prefixes"][:1]
    changes = saver.host.boot("keys", "changes", "--deletes", "-o", "json").json()["changes"]
    assert (changes[-1]["revision"], changes[-1]["deletes"], row["keys"], row["writes"]) == (last, 7, 0, 1430)
    metrics = saver.host.run("curl", "-s", "--noproxy", "*", "http://127.0.0.1:2381/metrics").out
    assert float(re.search(r"^etcd_debugging_mvcc_events_total (.*)", metrics, re.M)[1]) < 100


def test_a_full_disk_is_named_with_the_last_revision_that_can_be_reached(saver):
    host = saver.host
    saver.store.mkdir()
    host.run("mount", "-t", "tmpfs", "-o", "size=140m", "tmpfs", saver.store)
    saver.found()
    ((start, reached),) = saver.spans()
    host.run("fallocate", "-l", "100m", saver.store / "other")
    saver.etcd.write(*[put(f"/{n}", "x" * 1_000_000) for n in range(12)])
    failed = saver.run_pass(1)
    assert failed.error("BackupStoreFull") and f"can be restored is revision {reached}" in failed.out
    assert saver.gauge("backup_behind_seconds") > 0 and saver.gauge("backup_revision") == reached
    host.run("rm", saver.store / "other")
    saver.run_pass()
    assert saver.gauge("backup_behind_seconds") == 0
    saver.gives(saver.etcd.revision())

    host.run("mount", "-t", "tmpfs", "-o", "size=130m", "tmpfs", saver.folder / "scratch")
    failed = saver.export(status=1)
    assert failed.error("DiskSpace") and f"can be reached is revision {start}," in failed.out
    saver.gives(start, "--at", str(start))


@pytest.mark.parametrize("writes", [1, 12], ids=["behind the store", "ahead of it"])
def test_data_that_another_tool_has_put_back_begins_a_new_chain(saver, writes):
    saver.found()
    host = saver.host

    def with_etcd_down(script):
        host.stop_etcd()
        host.run("sh", "-ec", script)
        host.restart_etcd()

    with_etcd_down("cp -a /var/lib/etcd/member copy")
    saver.save(*[put(f"/lost/{n}") for n in range(8)])
    with_etcd_down("rm -r /var/lib/etcd/member; cp -a copy /var/lib/etcd/member")
    next_second()
    saver.save(*[put(f"/new/{n}") for n in range(writes)])
    assert len(stores.snapshots_in(saver.store)) == 2
    saver.gives(saver.save(*[put("/later")] * 10))
    first = stores.snapshots_in(saver.store)[0].name
    saver.export("--snapshot", first, "--at", str(saver.etcd.revision()), status=2).error("OutOfReach")


def test_an_unknown_storage_version_is_not_folded(saver):
    saver.host.found()
    revision = saver.etcd.write(put("/a"), put("/b"))
    file = saver.folder / "s.db"
    version = f"clusterVersion{SERIES}.0".encode()
    while not file.exists() or version not in file.read_bytes():
        saver.host.boot("snapshot", "save", file)
    saver.gives(revision - 1, "--snapshot", file, "--at", str(revision - 1))
    sound = file.read_bytes()
    saver.host.boot("snapshot", "export", file, "--snapshot", file, "--at", str(revision - 1), status=3)
    assert file.read_bytes() == sound
    file.write_bytes(sound[:-32].replace(version, b"clusterVersion3.9.0"))
    words = ["snapshot", "status", file, "--skip-hash-check", "-o", "json"]
    assert "3.9.0" in saver.host.boot(*words, "--at", str(revision - 1), status=2).error("StorageVersion")["message"]


def test_continuous_false_saves_only_snapshots(saver):
    saver.found(continuous=False)
    saver.etcd.write(compact(saver.etcd.write(put("/a"))))
    assert not saver.run_pass().json()["changed"] and not (saver.store / "changes").exists()
    assert "backup_behind" not in (saver.folder / "gauges").read_text()
    config = saver.host.config(backup={"continuous": "sometimes"})
    saver.host.boot("config", "upload", "--config", config, status=3).expect(3, "neither true nor false")


def test_a_segment_shows_its_format_to_the_standard_tools(saver):
    saver.found()
    saver.save(put("/a", "plain to see"))
    content = run("zstd", "-dc", saver.segments()[-1]).out
    assert content.startswith("etcdboot changes, format 1\n") and "plain to see" in content
