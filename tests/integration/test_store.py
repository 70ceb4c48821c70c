"""What a store holds besides snapshots, who has signed them, and how long they stay."""
import json
import re
import shutil
import time
from pathlib import Path

import pytest
from support import s3, stores
from support.authorities import CA, LEAF, make
from support.hosts import PKI, eventually
from support.programs import ROOT, run

pytestmark = pytest.mark.needs("root", "etcd", "age", "zstd")


class Store:
    """A folder, which the stored config of a new member names."""

    def __init__(self, host, is_encrypted=False, **settings):
        self.host, self.folder, self.key = host, host.folder / "store", host.folder / "identity"
        self.recipient = s3.make_identity(self.key)
        self.settings = {
            "to": str(self.folder),
            **({"recipients": [self.recipient]} if is_encrypted else {}),
            **settings,
        }
        host.found()
        host.upload_backup(self.settings)

    def save(self, *more):
        return Path(self.host.boot("snapshot", "save", "-o", "json", *more).json()["file"])

    def latest(self, *more, status=0):
        return self.host.boot(
            "snapshot", "status", "latest", "--identity", self.key, "-o", "json", *more, status=status
        )

    def plant(self, like, stamp, signer=None, is_encrypted=None):
        """A sound snapshot that is not the store's own, under the name that `like` would have at another time."""
        plain = self.host.folder / "planted.db"
        if not plain.exists():
            self.host.ask("put", "planted", "yes")
            self.host.boot("snapshot", "save", plain)
        if isinstance(stamp, (int, float)):
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(stamp))
        is_encrypted = like.suffix == ".age" if is_encrypted is None else is_encrypted
        file = like.with_name(s3.dated(like.name, stamp).partition(".")[0] + ".db" + ".age" * is_encrypted)
        run("age", "-r", self.recipient, "-o", file, plain) if is_encrypted else shutil.copy(plain, file)
        if signer:
            stores.sign(file, plain, signer)
        return file

    def trust_files(self, pattern):
        return sorted((self.folder / "trust").glob(pattern))

    def everything(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())


@pytest.mark.needs("jq")
def test_the_manuals_commands_open_a_backup_and_its_ca_with_standard_tools(sandbox):
    store = Store(sandbox, is_encrypted=True)
    sandbox.ask("put", "secret", "in plain words " * 5000)
    saved = sandbox.boot("snapshot", "save", "-o", "json").json()
    assert Path(saved["file"]).stat().st_size < saved["bytes"] / 4
    assert b"plain words" not in store.everything() and b"PRIVATE KEY" not in store.everything()

    page = (ROOT / "docs/backup.md").read_text().partition("## Open a backup without etcdboot")[2]
    commands = re.findall(r"^    (\S.*)", page.partition("\n## ")[0], re.M)
    shutil.copy(store.key, store.folder / "key.txt")
    run("bash", "-euo", "pipefail", "-c", "\n".join(commands), cwd=store.folder)
    assert run("sha256sum", store.folder / "snapshot.db").out.startswith(saved["sha256"])
    for name in "ca.crt", "ca.key":
        assert (store.folder / name).read_text() == sandbox.path(f"{PKI}/{name}").read_text()

    # A copy of the file opens anywhere, also once it is decrypted.
    run("age", "-d", "-i", store.key, "-o", sandbox.folder / "copy.zst", saved["file"])
    for words in [saved["file"], "--identity", store.key], ["copy.zst"]:
        assert sandbox.boot("snapshot", "status", *words, "-o", "json").json()["sha256"] == saved["sha256"]


def test_the_cas_key_is_stored_only_encrypted_and_follows_the_recipients(sandbox):
    store = Store(sandbox)
    sandbox.boot("maintain")
    assert store.trust_files("record-*.json") and not store.trust_files("ca-*")
    assert b"PRIVATE KEY" not in store.everything()

    key = sandbox.path(f"{PKI}/ca.key")
    key.rename(key.with_suffix(".away"))
    sandbox.upload_backup({**store.settings, "recipients": [store.recipient]})
    assert store.latest(status=2).error("UnsignedSnapshot")["message"].endswith("the backup settings have recipients")
    sandbox.boot("maintain")
    assert store.latest().json()["file"].endswith(".age") and not store.trust_files("ca-*")

    key.with_suffix(".away").rename(key)
    assert sandbox.boot("maintain", "--dry-run").would("store the CA's key") and not store.trust_files("ca-*")
    sandbox.boot("maintain")
    (first,) = store.trust_files("ca-*.age")

    sandbox.upload_backup({**store.settings, "recipients": [s3.make_identity(store.key)]})
    sandbox.boot("maintain")
    (second,) = store.trust_files("ca-*.age")
    assert second != first and run("age", "-d", "-i", store.key, second).out == key.read_text()
    store.latest()
    assert not sandbox.boot("maintain", "-o", "json").json()["changed"]


def test_latest_takes_only_what_a_member_has_signed(sandbox):
    store = Store(sandbox, is_encrypted=True, keep=1)
    real = store.save()
    stranger = make("stranger", *LEAF, issuer=make("etcd-ca", *CA))
    soon = time.time() + 60
    planted = [
        store.plant(real, soon, is_encrypted=False),
        store.plant(real, soon + 1),
        store.plant(real, soon + 2, sandbox.get("healthcheck-client")),
        Path(shutil.copy(real, real.with_name(store.plant(real, soon + 3).name.replace(".db", ".db.zst")))),
    ]
    shutil.copy(stores.signature_of(real), stores.signature_of(planted[-1]))
    chosen = store.latest().expect(0, "and is not encrypted", "has no signature", "by a client", "is another file's")
    assert chosen.json()["file"] == str(real)
    assert "has no signature" in sandbox.boot("snapshot", "status", planted[1].name, "--identity", store.key).err

    # They neither count as a backup, nor push the real one out.
    assert sandbox.boot("status", "-o", "json").json()["backup"]["ageSeconds"] >= 0
    sandbox.boot("maintain")
    assert store.latest().json()["file"] == str(real)

    # This may also be the cluster after a rotation that this host has missed.
    foreign = store.plant(real, soon + 4, stranger)
    assert foreign.name in store.latest(status=2).error("WhichCA")["message"]
    foreign.unlink()

    # Other content under a sound signature.
    content = real.read_bytes()
    shutil.copy(store.plant(real, soon + 5), real)
    assert "when it was signed" in store.latest(status=1).error("DamagedSnapshot")["message"]
    real.write_bytes(content)
    other = store.plant(real, soon + 6, sandbox.get("peer"))
    assert store.latest().json()["file"] == str(other)
    sandbox.ask("put", "planted", "not")
    sandbox.boot("snapshot", "save", "planted.db")
    store.plant(real, soon + 6)
    assert "was signed" in store.latest(status=1).error("DamagedSnapshot")["message"]


def test_a_revoked_signer_counts_only_for_what_it_saved_before(sandbox):
    store = Store(sandbox)
    real = store.save()
    sandbox.boot("invite", "cp2", "192.168.0.3", "--offline", "--file", "cp2.invite")
    pem = json.loads((sandbox.folder / "cp2.invite").read_text())["certificates"]["etcd-peer"]
    former = type(sandbox.get("peer"))(pem["certificate"], pem["key"])
    began = int(time.time())
    eventually("a later second", lambda: int(time.time()) > began)
    before = store.plant(real, time.time(), former)
    sandbox.boot("certs", "revoke", "cp2.invite", "--force")
    store.plant(real, time.time() + 60, former)
    assert store.latest().expect(0, "had been revoked").json()["file"] == str(before)

    # It could date a forgery before its revocation, so the next pass saves a snapshot that is later than that.
    began = int(time.time())
    eventually("a later second", lambda: int(time.time()) > began)
    sandbox.boot("maintain")
    assert Path(store.latest().json()["file"]).name > before.name
    serial = run("openssl", "x509", "-noout", "-serial", stdin=former.certificate).out.strip().partition("=")[2]
    assert serial.lower().lstrip("0") in store.trust_files("record-*.json")[-1].read_text()


def test_a_damaged_record_stops_only_while_it_is_the_newest(sandbox):
    store = Store(sandbox)
    store.save()
    (record,) = store.trust_files("record-*.json")
    record.write_text(record.read_text()[:-9])
    assert record.name in store.latest(status=1).error("DamagedRecord")["message"]
    sandbox.boot("maintain")
    store.latest()


def test_a_save_keeps_the_recipients_when_a_client_has_deleted_the_stored_config(sandbox):
    store = Store(sandbox, is_encrypted=True)
    sandbox.ask("del", "/etcdboot/config")
    assert store.save("--config", sandbox.config(backup={"to": str(store.folder)})).suffix == ".age"


def test_a_config_file_neither_drops_recipients_nor_shortens_retention(sandbox):
    store = Store(sandbox, is_encrypted=True, keep=3, keepMonthly=2)
    first = store.save()
    monthly = store.plant(first, "20200101T000000Z", sandbox.get("peer"))
    (sandbox.folder / "alias").symlink_to(store.folder)
    former = sandbox.folder / "former"
    for older in (
        {"to": str(store.folder), "keep": 1, "recipients": [s3.make_identity(former)]},
        {"to": str(sandbox.folder / "alias"), "keep": 1, "keepMonthly": 0, "recipients": []},
    ):
        saved = sandbox.boot("snapshot", "save", "--config", sandbox.config(backup=older), "-o", "json")
        file = saved.expect(0, "backup.keep holds", "backup.recipients holds").json()["file"]
        run("age", "-d", "-i", store.key, "-o", "/dev/null", file)
        run("age", "-d", "-i", former, "-o", "/dev/null", file, status=1)
    assert len(stores.snapshots_in(store.folder)) == 4 and first.exists() and monthly.exists()


def test_pruning_keeps_days_weeks_and_months_and_needs_no_new_snapshot(sandbox):
    store = Store(sandbox)
    newest = store.save()
    # 2020-03-02 was a Monday.
    stays = ["0131T23", "0229T12", "0301T09", "0303T08", "0304T01", "0304T02"]
    goes = ["0115T00", "0228T00", "0301T08", "0302T00", "0303T07", "0304T00"]
    files = {each: store.plant(newest, f"2020{each}0000Z", sandbox.get("peer")) for each in stays + goes}
    sandbox.upload_backup({**store.settings, "keep": 3, "keepDaily": 3, "keepWeekly": 3, "keepMonthly": 4})
    assert sandbox.boot("maintain", "--dry-run").would("delete the old backups") and files[goes[0]].exists()
    assert "prune" in sandbox.boot("maintain", "-o", "json").json()["done"]
    assert stores.snapshots_in(store.folder) == [*(files[each] for each in stays), newest]
    assert len(store.trust_files("etcd-*.sig")) == len(stays) + 1


def test_status_tells_what_the_store_has_and_not_what_was_saved(sandbox):
    store = Store(sandbox)
    sandbox.boot("maintain")
    (saved,) = stores.snapshots_in(store.folder)
    store.plant(saved, "20200101T000000Z", sandbox.get("peer"))
    assert not sandbox.boot("status").err

    saved.write_bytes(saved.read_bytes()[:-1])
    told = sandbox.boot("status", "-o", "json").expect(0, "old, and one is due every").json()["backup"]
    assert (told["newest"], told["storeRead"]) == ("2020-01-01T00:00:00Z", True)
    shutil.rmtree(store.folder)
    sandbox.boot("status").expect(0, "no snapshot of this cluster")
    assert sandbox.boot("maintain", "-o", "json").json()["done"] == ["backup"] and not sandbox.boot("status").err


@pytest.mark.needs("prlimit")
def test_what_decompresses_without_end_is_refused_at_once(sandbox):
    store = Store(sandbox)
    saved = store.save()
    plain = stores.unpack(saved, sandbox.folder / "plain.db")
    zeros = sandbox.folder / "zeros.zst"
    run("sh", "-c", f"head -c 100M /dev/zero | zstd -o {zeros}")
    sound, terabyte = saved.read_bytes(), zeros.read_bytes() * 10_000

    def refusal(content, name):
        saved.write_bytes(content)
        words = ["prlimit", "--as=256000000", "--fsize=100000000", *sandbox.etcdboot(), "snapshot", "status", name]
        return sandbox.run(*words, "-o", "json", status=1).error("DamagedSnapshot")["message"]

    assert "no etcd database" in refusal(terabyte, saved)
    assert "unpacks to more than" in refusal(sound + terabyte, saved)
    assert "cut short" in refusal(sound[:-20], saved)
    saved.write_bytes(terabyte)
    stores.sign(saved, plain, sandbox.get("peer"))
    assert "unpacks to more than" in refusal(terabyte, "latest")
