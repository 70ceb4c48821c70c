"""etcdctl's flags and variables, against an etcd that etcdboot has not set up."""
import contextlib
import os
import pty
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import authorities
from support.authorities import CA, LEAF, shown
from support.hosts import PKI, eventually
from support.programs import ETCDBOOT, etcd_folder
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "faketime")
ENDPOINT = f"https://{ADDRESS}:2379"
NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
PASSWORD = "pass:word-7"


@pytest.fixture
def public():
    """A folder that any user can reach, with the program in it."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        shutil.copy(ETCDBOOT, folder)
        yield Path(folder)


def start_etcd(sandbox, folder, series="3.5"):
    """Returns the flags for its client, which is the user `app`."""
    authority = authorities.make("some-ca", *CA)
    server = authorities.make("server", *LEAF, f"subjectAltName=IP:{ADDRESS}", issuer=authority)
    client = authorities.make("app", "extendedKeyUsage=clientAuth", issuer=authority)
    for stem, pair in ("ca", authority), ("server", server), ("client", client):
        (folder / f"{stem}.pem").write_text(pair.certificate)
        (folder / f"{stem}-key.pem").write_text(pair.key)
    flags = [f"--{name}-client-urls={ENDPOINT}" for name in ("listen", "advertise")]
    flags += [f"--cert-file={folder}/server.pem", f"--key-file={folder}/server-key.pem", "--bcrypt-cost=4"]
    flags += [f"--trusted-ca-file={folder}/ca.pem", "--client-cert-auth", "--auth-token-ttl=1"]
    flags.append("--data-dir=/var/lib/other")
    sandbox.serve(2379, etcd_folder(series) / "etcd", *flags)
    words = {"endpoints": ENDPOINT, "cacert": "ca.pem", "cert": "client.pem", "key": "client-key.pem"}
    client_flags = [f"--{flag}={value if flag == 'endpoints' else folder / value}" for flag, value in words.items()]
    sandbox.run(etcd_folder(series) / "etcdctl", *client_flags, "--command-timeout=30s", "put", "/shop/key", "value")
    return client_flags


def as_variables(flags):
    return [f"ETCDCTL_{flag[2:].partition('=')[0].upper()}={flag.partition('=')[2]}" for flag in flags]


def ask_everything(sandbox, public, before, flags):
    """Returns all that was printed."""
    saved = public / "saved.db"
    saved.unlink(missing_ok=True)
    printed = {}
    for words in (
        ["status"],
        ["doctor"],
        ["snapshot", "save", saved],
        ["defrag", "-f"],
        ["keys", "usage"],
        ["keys", "changes"],
    ):
        result = sandbox.run(*before, public / "etcdboot", *words, *flags, "-v")
        printed[" ".join(map(str, words[:2]))] = result.out + result.err
    assert (
        "is healthy" in printed["status"] and "/shop/" in printed["keys usage"] and "warning" not in printed["status"]
    )
    assert "/shop/key" in printed["keys changes"] and saved.stat().st_size > 0
    return "".join(printed.values())


def test_flags_and_variables_work_for_any_user_also_after_root(sandbox, public):
    flags = start_etcd(sandbox, public)
    ask_everything(sandbox, public, [], flags)
    # As on a host with a member of another cluster, whose files only root reads.
    sandbox.boot("init", "phase", "certs", "all")
    sandbox.boot("init", "phase", "etcd", "local")
    ask_everything(sandbox, public, [], flags)
    ask_everything(sandbox, public, NOBODY, flags)
    ask_everything(sandbox, public, [*NOBODY, "env", *as_variables(flags)], [])

    sandbox.run(etcd_folder() / "etcdctl", *flags, "del", "/shop/key")
    sandbox.run(*NOBODY, public / "etcdboot", "keys", "restore", "/shop/", "--at", "2", "--force", *flags)
    assert sandbox.run(etcd_folder() / "etcdctl", *flags, "get", "/shop/key").out.endswith("value\n")


def test_files_that_do_not_fit_are_named(sandbox, public):
    endpoints, authority, certificate, key = start_etcd(sandbox, public)
    for flags, phrase in [
        ([authority, certificate], "need each other"),
        ([authority, certificate, f"--key={public}/ca-key.pem"], "is not the key of"),
        ([f"--cacert={public}/ca-key.pem", certificate, key], "holds no certificate"),
        ([authority, certificate, f"--key={public}/client.pem"], "holds no key"),
        ([f"--cacert={public}/none", certificate, key], "/none"),
    ]:
        sandbox.boot("status", endpoints, *flags, status=3).expect(3, phrase)
    sandbox.boot("status", endpoints, status=2).expect(2, "--cacert")
    for name in "ca.pem", "client.pem", "client-key.pem":
        (public / name).write_bytes(b"\xef\xbb\xbf" + (public / name).read_bytes().replace(b"\n", b"\r\n"))
    sandbox.boot("status", endpoints, authority, certificate, key)


@pytest.mark.parametrize("series", ["3.4", "3.5"])
def test_a_user_logs_in_and_the_password_is_never_shown(sandbox, public, series):
    flags = start_etcd(sandbox, public, series)
    for words in ["user", "add", f"root:{PASSWORD}"], ["user", "grant-role", "root", "root"], ["auth", "enable"]:
        sandbox.run(etcd_folder(series) / "etcdctl", *flags, *words)
    sandbox.boot("keys", "usage", *flags, status=1).expect(1, "--user")
    printed = ask_everything(sandbox, public, NOBODY, [*flags, "--user", f"root:{PASSWORD}"])
    printed += ask_everything(sandbox, public, ["env", "ETCDCTL_USER=root", f"ETCDCTL_PASSWORD={PASSWORD}"], flags)
    for words, status, phrase in [
        (["--user", f"root:{PASSWORD}x"], 1, "does not take this user and password"),
        (["--user", f":{PASSWORD}"], 3, "has no name"),
        (["--password", PASSWORD], 3, "has no --user"),
        (["--user", "root"], 3, "has no password"),
        ([f"--usr=root:{PASSWORD}"], 3, "did you mean --user"),
    ]:
        result = sandbox.boot("keys", "usage", *flags, *words, "-v", status=status).expect(status, phrase)
        printed += result.out + result.err
    assert PASSWORD not in printed

    keyboard, terminal = pty.openpty()
    command = [*sandbox.entry, ETCDBOOT, "keys", "usage", *flags, "--user", "root"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        assert eventually("the prompt", lambda: os.read(keyboard, 100)) == b"Password: "
        os.write(keyboard, f"{PASSWORD}\n".encode())
        assert process.wait() == 0
    os.close(terminal)
    screen = ""
    # A read gives only what the kernel has passed on so far, and fails once there is no more.
    with contextlib.suppress(OSError):
        while more := os.read(keyboard, 10000):
            screen += more.decode()
    os.close(keyboard)
    assert "/shop/" in screen and PASSWORD not in screen


def test_an_issued_folder_is_a_credential_and_the_variables_of_env_change_nothing_on_their_member(sandbox, public):
    sandbox.found()
    folder = public / "app"
    assert sandbox.boot("certs", "issue", "app", "--dir", folder, "-o", "json").json()["changed"]
    issue = ["certs", "issue", "app", "--dir", folder, "--no-common-name", "-o", "json"]
    assert sandbox.boot(*issue).json()["changed"] and not sandbox.boot(*issue).json()["changed"]
    assert shown((folder / "tls.crt").read_text(), "-subject") == "subject=O = app"
    sandbox.run("chown", "-R", "nobody", folder)
    sandbox.run(*NOBODY, public / "etcdboot", "status", "--endpoints", ADDRESS, "--cert-dir", folder)

    sandbox.path(f"{PKI}/peer.key").chmod(0o644)
    sandbox.variables = sandbox.boot("env", "-o", "json").json()["variables"]
    assert "other users of this host can read" in sandbox.boot("status", status=1).out
    sandbox.variables["ETCDCTL_ENDPOINTS"] = "https://127.0.0.1:9"
    sandbox.boot("member", "list", status=1).expect(1, "as ETCDCTL_ENDPOINTS says", "127.0.0.1:9")
