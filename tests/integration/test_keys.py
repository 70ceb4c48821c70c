"""`keys usage`, `keys changes` and `keys restore`, on real etcd."""
import time
from datetime import datetime, timedelta, timezone

import pytest
from support import s3
from support.keys import Gateway, coded, compact, delete, grant, put, transaction
from support.programs import ETCDBOOT, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "age")
SECRET = "hush-hush"
SAVED = "/var/lib/etcdboot/backups"


@pytest.fixture
def etcd(host, tmp_path):
    return Gateway(host, ADDRESS, tmp_path)


def keys(host, *words, status=0):
    result = host.boot("keys", *words, "-o", "json", status=status)
    assert SECRET not in result.out + result.err and coded(SECRET) not in result.out
    return result


def values(etcd, prefix=""):
    return {each["key"]: each.get("value", "") for each in etcd.keys() if coded(prefix)[:-4] in each["key"]}


def summary(report):
    return [(each["revision"], each["puts"], each["deletes"], each["prefix"]) for each in report["changes"]]


def test_usage_and_changes_are_the_same_on_the_cluster_and_in_its_snapshot(host, etcd, series):
    host.found(series=series)
    etcd.write(*[put(f"/big/files/{n}", SECRET * 10_000) for n in range(30)], put("/gone/a/b", SECRET * 1000))
    etcd.write(compact(etcd.write(put(b"/odd/\xff\x1b[2J/key"))))
    first = etcd.write(*[put("/busy/lease/one", SECRET)] * 40) - 39
    last = etcd.write(delete("/gone/"), transaction(put("/busy/a", SECRET), put("/busy/b"), delete("/big/files/1")))
    host.boot("snapshot", "save", "s.db")

    live, saved = [keys(host, "usage", *more).json() for more in ([], ["--snapshot", "s.db"])]
    assert live["prefixes"] == saved["prefixes"] and live["revision"] == last
    rows = {each["prefix"]: each for each in live["prefixes"]}
    big, busy, gone = rows["/big/files/"], rows["/busy/lease/"], rows["/gone/a/"]
    assert live["prefixes"][0] == big and (big["keys"], big["writes"]) == (19, 11)
    assert 19 * 90_000 < big["liveBytes"] < 19 * 90_100 and 11 * 90_000 < big["historyBytes"] < 11 * 90_100
    assert (busy["keys"], busy["writes"], gone["keys"], gone["liveBytes"]) == (1, 40, 0, 0)
    assert gone["historyBytes"] > 9000 and live["total"]["keys"] == len(etcd.keys())
    assert [each["prefix"] for each in keys(host, "usage", "--limit", "2").json()["prefixes"]] == [
        "/big/files/",
        "/busy/lease/",
    ]
    below = keys(host, "usage", "/busy/", "--depth", "1").json()["prefixes"]
    assert sorted(each["prefix"] for each in below) == ["/busy/a", "/busy/b", "/busy/lease/"]
    assert r"/odd/\xff\x1b[2J/" in host.boot("keys", "usage").out

    live, saved = [keys(host, "changes", *more).json() for more in ([], ["--snapshot", "s.db"])]
    assert summary(live) == summary(saved) and summary(live)[0] == (first, 1, 0, "/busy/lease/one")
    assert summary(live)[-2:] == [(last - 1, 0, 1, "/gone/a/b"), (last, 2, 11, "/b")]
    assert summary(keys(host, "changes", "/*/files/", "--deletes").json()) == [(last, 0, 11, "/big/files/1")]
    newest = keys(host, "changes", "--since", str(first + 10), "--limit", "3").json()
    assert len(newest["changes"]) == 3 and newest["leftOut"] == last - first - 12
    keys(host, "changes", "--since", "2").expect(0, "are compacted, and in no store")


def test_doctor_names_the_largest_prefixes_of_a_database_that_is_nearly_full(host, etcd):
    host.found()
    etcd.write(*[put(f"/registry/{'abbbb'[n % 5]}/{n}", "x" * 500_000) for n in range(15)])
    time.sleep(0.3)
    size = host.boot("status", "-o", "json").json()["members"][0]["databaseBytes"]
    host.found({"quota-backend-bytes": str(size + size // 10)})
    findings = host.boot("doctor", "-o", "json", status=None).json()["findings"]
    (message,) = [each["message"] for each in findings if each["id"] == "QuotaNearlyFull"]
    assert 'largest prefixes are "/registry/b/" (6.0 MB), "/registry/a/" (1.5 MB)' in message


def test_restore_asks_overwrites_nothing_and_outlasts_a_compaction(host, etcd, series):
    host.found({"max-txn-ops": "64"}, series)
    many = [put(f"/r/{kind}/shop/{n}", SECRET + str(n)) for kind in ("maps", "pods") for n in range(150)]
    etcd.write(put("/r/spaces/shop", SECRET), put("/r/spaces/shop2"), put("/r/pods/shop2/a"), grant(7, 900))
    etcd.write(*[transaction(*many[n : n + 50]) for n in range(0, 300, 50)], put("/r/maps/shop/large", "x" * 1_400_000))
    before = etcd.write(put("/r/locks/shop/a", SECRET, 7), put("/etcdboot/x/shop/a"), put("/r/kept/shop/a", "old"))
    wanted = values(etcd)
    etcd.write(delete("/r/"), delete("/etcdboot/x/"), put("/r/kept/shop/a", "new"), put("/r/pods/shop/later"))
    words = ["restore", "/*/*/shop/", "/r/spaces/shop$", "--at", str(before)]
    now = etcd.revision()

    assert keys(host, *words, "--dry-run").would("put back 302 keys") and not host.path(SAVED).exists()
    declined = keys(host, *words, status=2).expect(2, "150 keys in /r/pods/shop/", "1 key on a lease")
    assert f"--at {before}" in declined.json()["errors"][-1]["fix"] and etcd.revision() == now
    (file,) = host.path(SAVED).iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    etcd.write(compact(now))
    assert (
        f"revision {now}" in keys(host, "restore", "/r/", "--at", str(before), status=2).error("OutOfReach")["message"]
    )

    report = keys(host, *words, "--force").json()
    assert (report["revision"], report["restored"], report["overwritten"]) == (before, 302, 0)
    assert report["leftOut"] == {"changed": 1, "leased": 1, "own": 1}
    for key in "/r/spaces/shop2", "/r/pods/shop2/a", "/r/locks/shop/a", "/etcdboot/x/shop/a":
        del wanted[coded(key)]
    wanted[coded("/r/pods/shop/later")] = ""
    assert values(etcd) == wanted | {coded("/r/kept/shop/a"): coded("new")}
    made = {each["key"]: int(each["create_revision"]) for each in etcd.keys()}
    assert made[coded("/r/spaces/shop")] < made[coded("/r/maps/shop/0")] < made[coded("/r/pods/shop/0")]

    again = keys(host, *words).json()
    assert not again["changed"] and again["unchanged"] == 302
    assert keys(host, *words, "--overwrite", "--force").json()["overwritten"] == 1
    assert values(etcd) == wanted and not file.exists()


def test_restore_takes_a_time_a_file_or_the_store(host, etcd, tmp_path):
    host.found()
    host.variables["TZ"] = "XYZ-2"

    def note_time():
        time.sleep(1.05 - time.time() % 1)
        return datetime.now(timezone(timedelta(hours=2)))

    # With no store, the passes' own notes tell the time.
    first = etcd.write(put("/app/a", SECRET))
    host.boot("maintain")
    noted = note_time()
    etcd.write(delete("/app/"))
    host.boot("maintain")
    host.boot("snapshot", "save", "s.db")
    local = noted.strftime("%F %T")
    for typed in local, noted.isoformat(), noted.astimezone(timezone.utc).strftime("%FT%TZ"):
        planned = keys(host, "restore", "/app/", "--at", typed, "--dry-run").expect(0, local + " XYZ").json()
        assert planned["restored"] == 1 and planned["revision"] >= first
    keys(host, "restore", "/app/", "--at", "1h", status=2).error("OutOfReach")
    keys(host, "restore", "/app/", "--snapshot", "s.db", status=2).error("NoKeys")
    assert keys(host, "restore", "/app/", "--snapshot", "s.db", "--at", str(first), "--force").json()["restored"] == 1

    host.upload_backup({"to": "/srv/b", "recipients": [s3.make_identity(tmp_path / "key")]})
    host.boot("maintain")
    second = etcd.write(put("/app/b", SECRET))
    host.boot("maintain")
    noted = note_time()
    deleted = etcd.write(delete("/app/"))
    host.boot("defrag", "--compact", "--force")
    identity = ["--identity", tmp_path / "key"]
    keys(host, "changes", "--deletes", "--since", "1h", status=3).error("WrongIdentity")
    (change,) = keys(host, "changes", "/app/", "--deletes", "--since", "1h", *identity).json()["changes"]
    assert (change["revision"], change["deletes"]) == (deleted, 2) and datetime.fromisoformat(change["time"]) > noted
    report = keys(host, "restore", "/app/", "--at", noted.isoformat(), *identity, "--force").json()
    assert (report["revision"], report["restored"]) == (second, 2) and report["source"].startswith("/srv/b/etcd-")


@pytest.mark.parametrize(
    "words, phrase",
    [
        (["restore", "/a/"], "needs --at or --snapshot"),
        (["restore", "", "--at", "5"], "a prefix is empty"),
        (["restore", "/a/", "--at", "0"], "is no revision and no time"),
        (["restore", "/a/", "--at", "yesterday"], "is no revision and no time"),
        (["restore", "/a/", "--at", "2026-02-30 12:00"], "is no revision and no time"),
        (["restore", "/a/", "--at", "2999-01-01T00:00:00Z"], "is still to come"),
        (["usage", "--depth", "0"], "no number from 1 up"),
        (["changes", "--snapshot", ""], "has an empty value"),
        (["restore", "/a/", "--at", ""], "has an empty value"),
    ],
)
def test_what_is_mistyped_is_refused_before_anything_is_read(tmp_path, words, phrase):
    run("unshare", "-n", ETCDBOOT, "keys", *words, "--rootfs", tmp_path, status=3).expect(3, phrase)
