"""`certs issue`, `list` and `revoke`, beside real etcd."""
import json
import re
import shutil
import stat

import pytest
from support.authorities import shown
from support.hosts import PKI
from support.programs import ETCDBOOT, etcd_folder, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "faketime")


def is_taken(sandbox, folder):
    files = [f"--cacert={folder}/ca.crt", f"--cert={folder}/tls.crt", f"--key={folder}/tls.key"]
    words = [etcd_folder() / "etcdctl", *files, f"--endpoints=https://{ADDRESS}:2379", "--command-timeout=2s"]
    return sandbox.run(*words, "get", "key", status=None).status == 0


def on_record(sandbox):
    return sandbox.boot("certs", "list", "-o", "json").json()["certificates"]


def test_a_client_gets_a_certificate_that_is_on_record_and_a_rerun_keeps_it(sandbox):
    sandbox.found()
    folder = sandbox.folder / "new" / "prometheus"
    issue = ["certs", "issue", "prometheus", "--dir", "new/prometheus/", "--validity", "90d", "-o", "json"]
    assert sandbox.boot(*issue, "--dry-run").json()["changed"] and not folder.exists()
    first = sandbox.boot(*issue).json()
    certificate = (folder / "tls.crt").read_text()
    assert sorted(each.name for each in folder.iterdir()) == ["ca.crt", "tls.crt", "tls.key"]
    assert stat.S_IMODE((folder / "tls.key").stat().st_mode) == 0o600 and is_taken(sandbox, folder)
    assert shown(certificate, "-ext", "extendedKeyUsage").split("\n")[1].strip() == "TLS Web Client Authentication"
    assert int(shown(certificate, "-serial").partition("=")[2], 16) == int(first["serial"], 16)
    stored = sandbox.run(
        *sandbox.etcdctl("peer"), "get", "--print-value-only", f"/etcdboot/certificates/{first['serial']}"
    )
    assert (stored.json()["name"], stored.json()["expires"]) == ("prometheus", first["expires"])

    assert sandbox.boot(*issue).json() == first | {"changed": False, "steps": []}
    later = sandbox.run("faketime", "-f", "+61d", ETCDBOOT, *issue).json()
    forced = sandbox.boot(*issue, "--force").json()
    serials = {first["serial"], later["serial"], forced["serial"]}
    assert len(serials) == 3 and is_taken(sandbox, folder)
    assert {each["serial"] for each in on_record(sandbox) if each["kind"] == "client"} == serials

    before = (folder / "tls.key").read_text()
    for status, words, phrase in [
        (2, ["grafana", "--dir", folder], "not this client's"),
        (2, ["cp1", "--dir", "other"], "a member's name"),
        (3, ["a/b", "--dir", "other"], "cannot be a client's name"),
        (3, ["grafana"], "needs --dir"),
        (3, ["grafana", "--dir", folder / "tls.key"], "is no folder"),
        (3, ["grafana", "--dir", "other", "--validity", "0d"], "never be valid"),
        (3, ["grafana", "--dir", "other", "--validity", "3 months"], "not a duration"),
    ]:
        sandbox.boot("certs", "issue", *words, status=status).expect(status, phrase)
    assert (folder / "tls.key").read_text() == before and not (sandbox.folder / "other").exists()


def test_what_is_issued_while_etcd_is_down_goes_on_record_later(sandbox):
    sandbox.found()
    sandbox.stop_etcd()
    quick = ["--timeout", "100ms"]
    invite = ["invite", "cp2", "192.168.0.3", "--file", "cp2.invite", *quick]
    sandbox.boot(*invite, status=2).expect(2, "pass --offline")
    sandbox.boot(*invite, "--offline").expect(0, "not on record in etcd until")
    sandbox.boot("certs", "issue", "cilium", "--dir", "cilium", *quick).expect(0, "not on record in etcd until")
    sandbox.restart_etcd()
    sandbox.boot("maintain")
    shutil.rmtree(sandbox.path("/var/lib/etcdboot/issued"))
    found = sorted((each["name"], each["kind"], each["inUse"]) for each in on_record(sandbox))
    assert found == [("cilium", "client", False)] + [("cp1", "member", True)] * 4 + [("cp2", "invite", False)] * 4


@pytest.mark.parametrize("saved", ["utf-8-sig", "utf-16"])
def test_etcd_refuses_what_is_revoked_from_a_file_that_is_not_on_record(sandbox, series, saved):
    sandbox.found(series=series)
    for name in "lost", "kept":
        sandbox.boot("certs", "issue", name, "--dir", name)
    shutil.rmtree(sandbox.path("/var/lib/etcdboot/issued"))
    sandbox.run(*sandbox.etcdctl("peer"), "del", "--prefix", "/etcdboot/certificates/")
    text = (sandbox.folder / "lost/tls.crt").read_text()
    (sandbox.folder / "copy.crt").write_text("From the wiki:\n" + text, encoding=saved, newline="\r\n")
    (serial,) = sandbox.boot("certs", "revoke", "copy.crt", "--force", "-o", "json").json()["serials"]

    listed = sandbox.run("openssl", "crl", "-inform", "DER", "-in", f"{PKI}/revoked.crl", "-noout", "-text").out
    assert f"Serial Number: {serial.upper()}" in listed
    sandbox.boot("init", "phase", "etcd", "local", "--config", sandbox.config(series=series))
    sandbox.restart_etcd(series)
    assert is_taken(sandbox, "kept") and not is_taken(sandbox, "lost") and sandbox.takes_peer()
    assert [each["status"] for each in on_record(sandbox) if each["name"] == "lost"] == ["revoked"]
    assert not sandbox.boot("certs", "revoke", serial, "-o", "json").json()["changed"]


def test_a_host_with_only_client_certificates_checks_just_those(sandbox):
    sandbox.found()
    sandbox.boot("certs", "issue", "cilium", "--dir", "cilium", "--validity", "10d")
    copy = sandbox.folder / "host"
    for name in "etcd/ca.crt", "apiserver-etcd-client.crt", "apiserver-etcd-client.key":
        (copy / "etc/kubernetes/pki" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sandbox.path(f"{PKI}/../{name}"), copy / "etc/kubernetes/pki" / name)

    def check(*words, status=0):
        result = run(ETCDBOOT, "certs", "check-expiration", *words, "-o", "json", status=status)
        return [(each["name"], each["status"]) for each in result.json()["certificates"]], json.dumps(result.json())

    assert check("--rootfs", copy)[0] == [("etcd-ca", "ok"), ("apiserver-etcd-client", "ok")]
    found, said = check("--cert-dir", sandbox.folder / "cilium", "--warn-within", "30d", status=1)
    assert found == [("etcd-ca", "ok"), ("cilium", "expiring")] and "certs issue" in said

    # A member that has lost its own is no client.
    sandbox.run("sh", "-c", f"rm {PKI}/server.* {PKI}/peer.*")
    assert "missing" in sandbox.boot("certs", "check-expiration", status=1).out


def test_the_text_of_each_command_says_when_a_certificate_expires(sandbox):
    def rows(*command):
        return [re.split(r"  +", line) for line in sandbox.boot(*command).out.splitlines()]

    sandbox.found()
    issue = ["certs", "issue", "grafana", "--dir", "grafana"]
    assert sandbox.boot(*issue, "--dry-run").out == ""
    first, second = sandbox.boot(*issue).out, sandbox.boot(*issue).out
    ((serial, expires),) = [
        (each["serial"], each["expires"]) for each in on_record(sandbox) if each["kind"] == "client"
    ]
    rest = f"holds the certificate of grafana, with the serial {serial}; it expires on {expires}.\n"
    assert (first, second) == ("grafana now " + rest, "grafana already " + rest)

    heading, *listed = rows("certs", "list")
    assert heading == ["NAME", "KIND", "ROLE", "SERIAL", "EXPIRES", "STATUS"]
    assert ["grafana", "client", "-", serial, expires, "valid"] in listed

    (member,) = sandbox.boot("status", "-o", "json").json()["members"]
    shown = dict(zip(*rows("status")[:2]))
    assert (shown["ID"], shown["ROLE"], shown["VERSION"]) == (member["id"], "leader", member["version"])
    assert shown["CERTS EXPIRE"] == member["certificatesExpire"][:10]
