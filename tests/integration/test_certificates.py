"""Certificates as companies have them, beside real etcd."""
import json

import pytest
from support.authorities import CA, LEAF, Pair, end_of, make, shown
from support.hosts import PKI
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "faketime")
LEAVES = ("server", "peer", "healthcheck-client", "../apiserver-etcd-client")
SANS = f"subjectAltName=DNS:cp1,IP:127.0.0.1,IP:{ADDRESS}"


def file_of(*pairs, key=None):
    return Pair("".join(pair.certificate for pair in pairs), key.key if key else "")


def expiry(sandbox, *words, status=0):
    report = sandbox.boot("certs", "check-expiration", *words, "-o", "json", status=status).json()
    return {each["name"]: each["expires"] for each in report["certificates"]}


def leaves(sandbox):
    return [sandbox.get(stem) for stem in LEAVES]


def assert_works(sandbox, *for_status):
    assert sandbox.takes_client("healthcheck-client") and sandbox.takes_peer()
    assert sandbox.boot("status", *for_status).err.count("warning") == len(for_status)


@pytest.mark.parametrize("shape", ["key's CA last", "intermediate alone", "root first", "reissued", "Ed25519"])
def test_a_companys_ca_founds_renews_invites_and_signs(sandbox, shape):
    kind = "ed25519" if shape == "Ed25519" else "ec"
    root = make("root", *CA, key=kind)
    signer = make("issuing", *CA, issuer=root, days=200, key=kind)
    others = {
        "key's CA last": [make("ended", *CA, began=-9, days=2), make("future", *CA, began=9), make("issuing", *CA)],
        "root first": [root],
        "reissued": [make("issuing", *CA, issuer=root, began=-9, days=2, key=signer.key), root],
    }
    sandbox.put("ca", file_of(*others.get(shape, []), signer, key=signer))
    if shape == "Ed25519":
        for stem in LEAVES:
            sandbox.put(stem, make("cp1", *LEAF, *([] if "client" in stem else [SANS]), issuer=signer, key=kind))
    sandbox.found()
    before = leaves(sandbox)
    assert "issuer" not in sandbox.boot("certs", "renew").expect(0, 'the CA "CN=issuing" expires on').err
    assert all(new.key == old.key and new != old for old, new in zip(before, leaves(sandbox)))
    assert_works(sandbox)
    assert set(expiry(sandbox).values()) == {end_of(signer)}

    sandbox.boot("config", "upload", "--config", sandbox.config({"max-wals": "7"}))
    assert "max-wals" in sandbox.boot("config", "view").out
    sandbox.boot("invite", "cp1", ADDRESS, "--file", "cp1.invite")
    sandbox.path(f"{PKI}/ca.key").unlink()
    sandbox.boot("certs", "renew", "--invite", "cp1.invite")
    sandbox.boot("status", "-o", "json", status=1).error("NoKeyHolder")
    assert_works(sandbox, "--ignore-preflight-errors=NoKeyHolder")


def test_an_intermediate_in_the_leafs_file_counts_for_expiry_and_outlives_renewal(sandbox):
    root = make("root", *CA)
    between = make("between", *CA, issuer=root, days=20)
    sandbox.put("ca", file_of(root))
    for stem in LEAVES:
        leaf = make("cp1", *LEAF, SANS, issuer=between)
        sandbox.put(stem, file_of(leaf, between, key=leaf))
    sandbox.found()
    ends = expiry(sandbox)
    assert (ends.pop("etcd-ca"), set(ends.values())) == (end_of(root), {end_of(between)})
    error = sandbox.boot("certs", "check-expiration", "--warn-within=30d", "-o", "json", status=1).error(
        "CertificateEnds"
    )
    assert "CN=between" in error["message"] and "certs renew" not in error["fix"]
    assert "CN=between" in json.dumps(sandbox.boot("status", "-o", "json", status=1).json()["warnings"])

    # The running member has loaded only the root, so each new certificate must bring its intermediate along.
    successor = make("successor", *CA, issuer=root)
    sandbox.put("ca", file_of(root, successor, key=successor))
    sandbox.boot("certs", "renew").expect(0, 'the issuer changes from "CN=between" to "CN=successor"')
    assert_works(sandbox)


@pytest.mark.parametrize("series, name", [("3.4", "new"), ("3.5", "etcd-ca")])
def test_no_command_changes_to_an_issuer_that_the_running_member_has_not_loaded(sandbox, series, name):
    sandbox.found(series=series)
    old, new = sandbox.get("ca"), make(name, *CA)
    before = leaves(sandbox)
    sandbox.put("ca", file_of(old, new, key=new))
    wider = sandbox.config(series=series, peerCertSANs=["more.example"])
    for words in (
        ["certs", "renew", "--force", "--ignore-preflight-errors=all"],
        ["certs", "renew", "etcd-peer"],
        ["certs", "renew", "etcd-server"],
        ["certs", "renew", "apiserver-etcd-client"],
        ["init", "phase", "certs", "all", "--config", wider],
        ["apply", "--config", wider, "--force"],
        ["invite", "cp2", "192.168.0.3", "--file", "cp2.invite"],
    ):
        assert "cp1" in sandbox.boot(*words, "-o", "json", status=2).error("UntrustedIssuer")["message"]
    sandbox.boot("certs", "renew", "--dry-run").expect(0, "the real run would refuse")
    assert leaves(sandbox) == before and not (sandbox.folder / "cp2.invite").exists()

    sandbox.restart_etcd(series)
    sandbox.boot("config", "upload", "--config", sandbox.config(series=series))
    sandbox.boot("certs", "renew").expect(0, "warning: the issuer changes")
    assert_works(sandbox)

    # The manual's last steps.
    (sandbox.folder / "cluster.yaml").write_text(sandbox.boot("config", "view").out)
    sandbox.boot("config", "upload", "--replace", "--config", "cluster.yaml")
    sandbox.put("ca", new)
    sandbox.restart_etcd(series)
    assert sandbox.boot("config", "view").out == (sandbox.folder / "cluster.yaml").read_text()


def test_a_member_that_does_not_answer_holds_up_only_a_change_of_issuer(sandbox):
    config = sandbox.config({"initial-cluster": f"cp1=https://{ADDRESS}:2380,cp2=https://{ADDRESS}:3380"})
    for phase in (["certs", "all"], ["etcd", "local"]):
        sandbox.boot("init", "phase", *phase, "--config", config)
    sandbox.boot("certs", "renew")
    old, new = sandbox.get("ca"), make("new", *CA)
    sandbox.put("ca", file_of(new, old, key=new))
    error = sandbox.boot("certs", "renew", "-o", "json", status=2).error("IssuerUnconfirmed")
    assert ":3380" in error["message"]
    sandbox.boot("certs", "renew", "--ignore-preflight-errors=IssuerUnconfirmed")
    assert shown(sandbox.get("peer").certificate, "-issuer").endswith("new")


def test_an_invite_from_a_ca_that_this_node_lacks_renews_nothing(sandbox):
    sandbox.found()
    old, new = sandbox.get("ca"), make("new", *CA)
    sandbox.put("ca", file_of(new, old, key=new))
    sandbox.restart_etcd()
    sandbox.boot("invite", "cp1", ADDRESS, "--file", "cp1.invite", "--offline")
    sandbox.put("ca", file_of(old))
    sandbox.restart_etcd()
    sandbox.boot("certs", "renew", "--invite", "cp1.invite", status=2).expect(2, '"CN=new"', "lacks")
    sandbox.put("ca", file_of(new, old))
    sandbox.boot("certs", "renew", "--invite", "cp1.invite", "-o", "json", status=2).error("UntrustedIssuer")
    assert_works(sandbox, "--ignore-preflight-errors=NoKeyHolder")


def constrained(*ranges, issuer=None):
    return make("narrow", *CA, "nameConstraints=critical," + ",".join(ranges), issuer=issuer)


def test_names_that_the_ca_does_not_permit_are_left_out_or_refused(sandbox):
    root = constrained(
        "permitted;DNS:corp.example", "permitted;IP:192.168.0.0/255.255.0.0", "excluded;DNS:x.corp.example"
    )
    signer = make("issuing", *CA, issuer=root)
    sandbox.put("ca", file_of(signer, root, key=signer))
    certs = ["init", "phase", "certs", "all", "--config"]
    sandbox.boot(*certs, sandbox.config(), status=1).expect(1, "needs the SAN 127.0.0.1", "192.168.0.0/16")
    args = {"listen-client-urls": f"https://{ADDRESS}:2379"}
    for name in ("a.x.corp.example", "notcorp.example", "fd00::1"):
        sandbox.boot(*certs, sandbox.config(args, peerCertSANs=[name]), status=1).expect(1, f"needs the SAN {name}")
    assert not sandbox.path(f"{PKI}/server.crt").exists()

    sandbox.found(args, serverCertSANs=["etcd.corp.example"])
    sans = shown(sandbox.get("server").certificate, "-ext", "subjectAltName").splitlines()[1].strip()
    assert sans == f"DNS:etcd.corp.example, IP Address:{ADDRESS}"
    assert not sandbox.boot(*certs, sandbox.folder / "config.yaml", "-o", "json").json()["changed"]
    sandbox.boot("certs", "renew")
    assert_works(sandbox)
    sandbox.boot("invite", "cp2", "10.0.0.2", "--file", "cp2.invite", status=1).expect(1, "needs the SAN 10.0.0.2")


def test_renewal_under_a_narrower_ca_drops_a_name_only_by_force(sandbox):
    root = make("root", *CA)
    sandbox.put("ca", root)
    sandbox.found()
    signer = constrained("permitted;DNS:cp1", issuer=root)
    sandbox.put("ca", file_of(root, signer, key=signer))
    sandbox.boot("certs", "renew", status=2).expect(2, "has the SAN localhost", "--force")
    sandbox.boot("certs", "renew", "--force")
    assert_works(sandbox)


@pytest.mark.parametrize(
    "extensions, began, phrase",
    [(["extendedKeyUsage=serverAuth"], -1, "needs clientAuth"), ([], -4000, '"CN=unfit" in')],
)
def test_a_ca_that_cannot_issue_what_etcd_takes_is_named(sandbox, extensions, began, phrase):
    signer = make("unfit", *CA, *extensions, began=began)
    sandbox.put("ca", file_of(make("other", *CA), signer, key=signer))
    sandbox.boot("init", "phase", "certs", "all", "--config", sandbox.config(), status=1).expect(1, phrase)


@pytest.mark.parametrize(
    "series, flag, value, passes",
    [
        ("3.5", "peer-cert-allowed-cn", "cp2,cp1", True),
        ("3.4", "peer-cert-allowed-cn", "cp2,cp1", False),
        ("3.5", "peer-cert-allowed-cn", "CP1", False),
        ("3.5", "peer-cert-allowed-hostname", "A.peers.example", True),
        ("3.5", "peer-cert-allowed-hostname", "peers.example", False),
        ("3.4", "peer-cert-allowed-hostname", "[::1]", True),
        ("3.5", "client-cert-allowed-hostname", "kube-etcd-healthcheck-client", False),
    ],
)
def test_allowed_names_are_judged_as_etcd_judges_them(sandbox, series, flag, value, passes):
    config = sandbox.config({flag: value}, series, peerCertSANs=["*.peers.example"])
    said = sandbox.boot("init", "--config", config, "--dry-run").err
    assert ("[AllowedNames]" not in said) == ("would not pass" not in said) == passes, said
    sandbox.found({flag: value}, series, peerCertSANs=["*.peers.example"])
    if flag.startswith("peer"):
        assert sandbox.takes_peer() == passes
    else:
        assert "refused our certificate" in sandbox.boot("status", status=1).out
