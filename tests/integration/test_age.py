"""Recipients and identities as people have them, with the real age."""
import os
import pty
import select
import shutil

import pytest
from support import configs, s3
from support.programs import ETCDBOOT, ROOT, run

pytestmark = pytest.mark.needs("age", "ssh-keygen")
SNAPSHOT = ROOT / "testdata/fuzz/snapshot/etcd-3.5"
# Both are well-formed, for a plugin that does not exist.
PLUGIN_RECIPIENT = "age1absent1ppppppppppppppppppppppppppppppppppppppppppppppppppppppppw96q38"
PLUGIN_IDENTITY = "AGE-PLUGIN-ABSENT-1PPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPPP8K2HUE"


def encrypted_to(tmp_path, recipient):
    run("age", "--recipient", recipient, "--output", tmp_path / "s.db.age", SNAPSHOT)
    return tmp_path / "s.db.age"


def ssh_key(file, *more):
    run("ssh-keygen", "-q", "-C", "a comment", "-f", file, *more)
    return file.with_suffix(".pub").read_text().strip()


def with_passphrase(passphrase, *words, program=ETCDBOOT):
    """All that etcdboot writes to a terminal, on which somebody answers age."""
    process, terminal = pty.fork()
    if process == 0:
        os.execv(program, list(map(str, [program, *words])))
    shown, answers = b"", 0
    try:
        while select.select([terminal], [], [], 60)[0] and (piece := os.read(terminal, 4096)):
            shown += piece
            if shown.count(b"Enter passphrase") + shown.count(b"Confirm passphrase") > answers:
                answers += bool(os.write(terminal, passphrase + b"\n"))
    except OSError:
        pass
    os.close(terminal)
    os.waitpid(process, 0)
    return shown.decode()


def validate(tmp_path, recipient, status, *before):
    backup = {"to": "/srv/b", "recipients": [recipient]}
    (tmp_path / "c.yaml").write_text(configs.dump(configs.cluster(local={"backup": backup}), configs.founder()))
    return run(*before, ETCDBOOT, "config", "validate", "--config", tmp_path / "c.yaml", status=status)


def test_a_recipient_with_any_wrong_letter_is_refused(tmp_path):
    right = s3.make_identity(tmp_path / "key")
    validate(tmp_path, right, 0)
    for place in range(4, len(right), 5):
        letter = "q" if right[place] != "q" else "p"
        validate(tmp_path, right[:place] + letter + right[place + 1 :], 3).expect(3, "its checksum is wrong")
    validate(tmp_path, right + "q", 3).expect(3, "its checksum is wrong")


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_an_ssh_recipient_that_is_cut_short_is_refused(tmp_path, kind):
    right = ssh_key(tmp_path / "key", "-N", "", "-t", kind)
    validate(tmp_path, right, 0)
    validate(tmp_path, right.removesuffix(" a comment")[:-8], 3).expect(3, "mistyped or cut short")


def test_a_recipients_plugin_must_be_there(tmp_path):
    validate(tmp_path, PLUGIN_RECIPIENT, 3).expect(3, "age-plugin-absent")
    (tmp_path / "age-plugin-absent").symlink_to("/bin/true")
    validate(tmp_path, PLUGIN_RECIPIENT, 0, "env", f"PATH={tmp_path}")


@pytest.mark.parametrize("kind", ["age", "ssh"])
def test_an_identity_opens_as_people_paste_and_save_it(tmp_path, kind):
    key = tmp_path / "key"
    file = encrypted_to(tmp_path, s3.make_identity(key) if kind == "age" else ssh_key(key, "-N", "", "-t", "ed25519"))
    clean = key.read_text()
    windows = clean.replace("\n", "\r\n")
    for content in (
        ("\n  " + clean.replace("\n", " \t\n  ")).encode(),
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        clean.rstrip().encode(),
    ):
        key.write_bytes(content)
        assert "matches" in run(ETCDBOOT, "snapshot", "status", file, "--identity", key).out
    run(ETCDBOOT, "snapshot", "status", file, "--identity", "-", stdin=clean)
    run("bash", "-c", f"{ETCDBOOT} snapshot status {file} --identity <(cat {key})")
    key.write_bytes(clean.encode("utf-16-le"))
    run(ETCDBOOT, "snapshot", "status", file, "--identity", key, status=3).expect(3, "no byte-order mark")


@pytest.mark.parametrize("form", [["-t", "ed25519"], ["-t", "rsa", "-b", "2048", "-m", "PEM"]], ids=["OpenSSH", "PEM"])
def test_a_wrong_passphrase_is_no_damage(tmp_path, form):
    file = encrypted_to(tmp_path, ssh_key(tmp_path / "key", "-N", "right", *form))
    words = ["snapshot", "status", file, "--identity", tmp_path / "key"]
    assert "matches" in with_passphrase(b"right", *words)
    shown = with_passphrase(b"wrong", *words)
    assert "failed to decrypt SSH key" in shown and "damaged" not in shown


def test_the_passphrase_of_an_identity_of_ages_own_is_asked_for(tmp_path):
    file = encrypted_to(tmp_path, s3.make_identity(tmp_path / "plain"))
    with_passphrase(b"right", "--passphrase", "-o", tmp_path / "key", tmp_path / "plain", program=shutil.which("age"))
    words = ["snapshot", "status", file, "--identity", tmp_path / "key"]
    assert "matches" in with_passphrase(b"right", *words)
    assert "cannot unlock" in with_passphrase(b"wrong", *words)


def test_only_what_age_finds_wrong_with_the_file_is_damage(tmp_path):
    key = tmp_path / "key"
    file = encrypted_to(tmp_path, s3.make_identity(key))
    sound, identity = file.read_bytes(), key.read_text()

    def failure(error_id):
        failed = run(ETCDBOOT, "snapshot", "status", file, "--identity", key, "-o", "json", status=1)
        assert identity.split()[-1][20:40] not in failed.out + failed.err
        return failed.error(error_id)["message"]

    end_of_header = sound.index(b"\n--- ")
    for content in (
        sound[:40],
        sound[:end_of_header] + b"\n-> other\n" + sound[end_of_header:],
        sound[: end_of_header + 55],
        sound[:-1],
        sound + b"more",
    ):
        file.write_bytes(content)
        assert "is damaged" in failure("DamagedSnapshot")

    file.write_bytes(sound)
    for content, phrase in (PLUGIN_IDENTITY, "absent plugin"), (identity.rstrip()[:-1], "holds no key"):
        key.write_text(content)
        assert phrase in failure("WrongIdentity")
