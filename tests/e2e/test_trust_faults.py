"""Revocations and rotations on one node: bad input, kills, company CAs and restores."""
import itertools
import json

import pytest
from support import authorities as made
from support.clusters import found, invite, save_snapshot
from support.hosts import KILLED, PKI
from support.programs import ETCD_RELEASES, ETCDBOOT, SERIES
from support.trust import SPARE_KEYS, TRUST_KEY, Credential, apply_on, authorities, issuers, listed, rotation
from support.units import ONLY_SYSTEMD, add_user, systemd, unit_cluster

OLD = "CN=etcd-ca"
FOLDERS = "/etc/kubernetes/pki /var/lib/etcdboot"


@pytest.fixture
def bare(hosts):
    return hosts(1, **ONLY_SYSTEMD).nodes[0]


def supply(node, pair, above=""):
    certificate, key = node.net.path("new-ca"), node.net.path("new-key")
    certificate.write_text(pair.certificate + above)
    key.write_text(pair.key)
    return ["--ca-cert", certificate, "--ca-key", key]


def rotate(node, *words):
    rotation(node, "start", *words)
    apply_on(node)
    rotation(node, "finish", "--force")
    apply_on(node)


def test_a_kill_at_any_step_leaves_a_member_that_serves_and_a_rerun_goes_on(bare):
    node = bare
    add_user(node)
    found(node, unit_cluster(local=systemd(user="etcd")))
    client = Credential.issued(node, "client")
    # With the files as they are now.
    files = f"--cacert {PKI}/ca.crt --cert {PKI}/peer.crt --key {PKI}/peer.key"
    serves = f"curl -sf --fail-early --http1.1 {files} https://{node.ip}:{{2379,2380}}/version"

    def survive(*words):
        """Each run gets one step further than the last, or finds that one done."""
        for step in itertools.count(1):
            if node.boot_killed(step, *words).status not in KILLED:
                break
            node.sh(serves)
        assert step > 1
        node.boot(*words)

    survive("certs", "revoke", "client", "--force")
    survive("certs", "rotate-ca", "start")
    new, saved = rotation(node)["newCA"]["subject"], node.net.path("saved")
    node.sh(f"tar -cf {saved} {FOLDERS}")
    apply_on(node)

    # The switch of certificates, key and CA, from its beginning each time.
    for step in itertools.count(1):
        node.sh(f"find {FOLDERS} ! -type d -delete; tar -xf {saved} -C /")
        if node.boot_killed(step, "maintain").status not in KILLED:
            break
        node.sh(f"{serves}; {ETCDBOOT} maintain; openssl pkey -in {PKI}/ca.key -pubout >/tmp/public")
        assert node.read("/tmp/public") == made.shown(node.read(f"{PKI}/ca.crt"), "-pubkey") + "\n"
        assert issuers(node) == {new} and len(node.sh(f"ls {SPARE_KEYS}").split()) == 1
    assert step > 12

    survive("certs", "rotate-ca", "abort", "--force")
    apply_on(node, node)
    assert rotation(node)["stage"] == "aborted" and authorities(node) == [OLD] and issuers(node) == {OLD}

    survive("certs", "rotate-ca", "start", "--by-pin")
    new = rotation(node)["newCA"]["subject"]
    node.cut_short("stage restarting", "apply", "--force")
    apply_on(node)
    survive("certs", "rotate-ca", "finish", "--force")
    apply_on(node)
    assert authorities(node) == [new] and issuers(node) == {new} and not client.is_taken_by(node)
    assert node.boot("maintain", "-o", "json").json()["done"] == [] and not node.changes("apply")


def test_bad_input_changes_nothing_and_a_record_that_does_not_count_is_not_acted_on(bare):
    node = bare
    found(node, unit_cluster())
    first, second = Credential.issued(node, "first"), Credential.issued(node, "second")
    good, other = made.make("good", *made.CA), made.make("other", *made.CA)
    own = made.Pair(node.read(f"{PKI}/ca.crt"), node.read(f"{PKI}/ca.key"))
    narrow = made.make("narrow", *made.CA, "nameConstraints=critical,permitted;IP:192.0.2.0/255.255.255.0")
    foreign = node.net.path("foreign")
    foreign.write_text(made.make("first", *made.LEAF, issuer=other).certificate)
    start = ["certs", "rotate-ca", "start"]
    before = node.fingerprint()
    for status, words, phrase in [
        (3, [*start, *supply(node, made.Pair(good.certificate, other.key))], "is not the key of a CA"),
        (3, [*start, *supply(node, made.make("leaf", *made.LEAF, issuer=good))], "is not a CA certificate"),
        (3, [*start, *supply(node, good)[:2]], "go together"),
        (2, [*start, *supply(node, own)], "the one that the cluster has"),
        (2, [*start, *supply(node, made.make("ended", *made.CA, days=1, began=-5))], "is valid from"),
        (2, [*start, *supply(node, narrow)], "permits only 192.0.2.0/24"),
        (0, [*start, "--dry-run"], "would start to replace"),
        (2, ["certs", "rotate-ca", "finish"], "no rotation"),
        (2, ["certs", "rotate-ca", "abort"], "no rotation"),
        (2, ["certs", "revoke", "frist"], "did you mean first?"),
        (2, ["certs", "revoke", "first"], "not confirmed"),
        (0, ["certs", "revoke", "first", "--dry-run"], "would revoke first"),
        (2, ["certs", "revoke", foreign], "not from this cluster's CA"),
        (3, ["certs", "revoke", f"{PKI}/ca.crt"], "a CA is not revoked"),
        (3, ["certs", "revoke", first.folder / "tls.key"], "not its key"),
        (2, ["certs", "revoke", f"{PKI}/healthcheck-client.crt", "--force"], "would cut off node1"),
        (2, ["member", "remove", "--revoke", "node1"], "its own certificates"),
        (3, ["apply", "--ca-pin", "sha256:12"], "malformed"),
    ]:
        result = node.boot(*words, status=status).expect(status, phrase)
        assert "PRIVATE KEY" not in result.out + result.err
    assert node.fingerprint() == before and not node.value(TRUST_KEY)

    # Nobody can tell the nodes to drop a list, or to trust another CA, without the key.
    node.boot("certs", "revoke", made.shown((first.folder / "tls.crt").read_text(), "-serial"), "--force")
    older = node.value(TRUST_KEY)
    node.boot("certs", "revoke", second.folder / "tls.crt", "--force")
    apply_on(node)
    present, before = node.value(TRUST_KEY), node.read(f"{PKI}/ca.crt") + node.etcd_process()
    forged = json.loads(present)
    stage = {"order": 10**9, "stage": "trusting", "from": own.certificate, "to": other.certificate}
    forged["trust"] = json.dumps(json.loads(forged["trust"]) | stage)
    for error, words in [
        ("TrustReplayed", ["put", TRUST_KEY, older]),
        ("TrustReplayed", ["del", TRUST_KEY]),
        ("TrustForged", ["put", TRUST_KEY, json.dumps(forged)]),
    ]:
        node.etcdctl(*words)
        node.fails(error, "maintain", "--apply", status=1)
        node.boot("apply").expect(0, "this node's copy is now in its place")
        assert node.value(TRUST_KEY) == present and node.read(f"{PKI}/ca.crt") + node.etcd_process() == before
    assert not first.is_taken_by(node) and not second.is_taken_by(node)

    node.sh(f"rm {PKI}/revoked.crl")
    assert node.fails("RevocationList", "doctor", status=1)
    node.boot("maintain")
    assert Credential.of(node).is_taken_by(node) and not first.is_taken_by(node)
    node.fails("RevocationList", "apply", "--force", "--etcd-arg", "client-crl-file=")
    split = ["--etcd-arg", f"listen-client-http-urls=https://{node.ip}:2382"]
    fixed = {"3.5": 32, "3.6": 13}.get(SERIES, 0)
    is_skipped = int(ETCD_RELEASES[SERIES].split(".")[2]) < fixed
    assert ("skips the revocation list" in node.boot("apply", "--force", *split).err) == is_skipped
    third = Credential.issued(node, "third")
    assert (f"until it runs {SERIES}.{fixed}" in node.boot("certs", "revoke", "third", "--force").err) == is_skipped
    assert is_skipped or not third.is_taken_by(node)


def test_a_snapshot_from_before_a_revocation_and_a_rotation_restores_with_its_config(bare):
    node = bare
    found(node, unit_cluster({"max-wals": "7"}))
    snapshot = save_snapshot(node)
    client, leaked = Credential.issued(node, "client"), invite(node, node.net.hub)
    old_ca = node.net.path("old-ca")
    old_ca.write_text(node.read(f"{PKI}/ca.crt"))
    node.boot("certs", "revoke", "client", leaked, "--force")
    node.fails("Revoked", "snapshot", "restore", snapshot, "--force", "--invite", leaked)

    node.boot("snapshot", "restore", snapshot, "--force")
    assert not client.is_taken_by(node) and Credential.of(node).is_taken_by(node)
    node.etcdctl("del", "--prefix", "/etcdboot/certificates/")
    node.boot("maintain")
    assert "client" in node.etcdctl("get", "--prefix", "/etcdboot/certificates/")

    rotation(node, "start")
    in_rotation = save_snapshot(node)
    rotate(node)
    node.boot("config", "upload", "--etcd-arg", "max-wals=8")
    assert "is not used" not in node.boot("snapshot", "restore", snapshot, "--force").err
    assert "--max-wals=7" in node.running_flags() and '"7"' in node.boot("config", "view").out

    # On a host that has been given the new CA, and nothing else.
    def restore_anew(*words):
        kept = {name: node.read(f"{PKI}/{name}") for name in ("ca.crt", "ca.key")}
        node.boot("reset", "--local", "--force")
        assert not node.sh(f"find {PKI} {SPARE_KEYS} -type f")
        for name, content in kept.items():
            node.write(f"{PKI}/{name}", content)
        node.boot("snapshot", "restore", *words, "--force")
        assert '"7"' in node.boot("config", "view").out and not node.changes("maintain")

    restore_anew(in_rotation)
    assert rotation(node)["stage"] == "none" and [each["status"] for each in listed(node, "client")] == ["revoked"]
    restore_anew(snapshot, "--former-ca", old_ca)


def test_a_companys_intermediate_gives_way_to_another_and_to_a_ca_of_the_same_name(bare):
    node = bare
    root = made.make("root", *made.CA)
    narrow = ("basicConstraints=critical,CA:TRUE,pathlen:0", made.CA[1])
    old, new = made.make("old", *narrow, issuer=root), made.make("new", *narrow, issuer=root, key="ed25519")
    node.write(f"{PKI}/ca.crt", old.certificate + root.certificate)
    node.write(f"{PKI}/ca.key", old.key)
    found(node, unit_cluster())
    client = Credential.issued(node, "client")

    # The root stays, and would still vouch for the old one.
    rotate(node, *supply(node, new, root.certificate))
    assert authorities(node) == ["CN=new", "CN=root"] and issuers(node) == {"CN=new"}
    assert not client.is_taken_by(node) and Credential.of(node).is_taken_by(node)

    first, second = made.make("same", *made.CA), made.make("same", *made.CA, days=365_000)
    node.boot("certs", "rotate-ca", "start", *supply(node, first)).expect(0, "cannot vouch")
    rotate(node, *supply(node, first))
    client = Credential.issued(node, "client")
    rotation(node, "start", *supply(node, second))
    apply_on(node)
    secure = [word for word in client.etcdctl(node, "get", "key") if word != "--insecure-skip-tls-verify"]
    node.run(*secure, f"--cacert={client.folder}/ca.crt")
    assert not node.changes("maintain")
    rotate(node, *supply(node, second))
    assert node.read(f"{PKI}/ca.crt") == second.certificate and not client.is_taken_by(node)
