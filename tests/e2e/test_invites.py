"""An invite ends, and does not hold the member's keys."""
import base64
import json
import re

import pytest
from support.clusters import grow, invite, lose_quorum
from support.hosts import PKI, TESTNET, eventually
from support.programs import ETCDBOOT, run
from support.trust import Credential, listed
from support.units import ONLY_SYSTEMD, unit_cluster

DEPOSITS = "/etcdboot/invites/"


def deposits(member):
    return member.etcdctl("get", "--prefix", "--keys-only", DEPOSITS).split()


def test_an_invite_is_piped_and_holds_no_key_of_the_member(hosts):
    net = hosts(3, **ONLY_SYSTEMD)
    first, second, third = grow(net, 1, unit_cluster())
    copy = net.path("invite")
    on = f"{TESTNET} exec"
    pipe = f"{on} node1 {ETCDBOOT} invite node2 {second.ip} --file - | tee {copy} | "
    run("bash", "-eo", "pipefail", "-c", f"{pipe}{on} node2 {ETCDBOOT} join --control-plane --invite -", env=net.env)
    assert first.voters() == ["node1", "node2"]
    second.boot("join", "--control-plane", "--invite", "-", stdin=copy.read_text()).expect(0, "nothing to do")

    text = copy.read_text().replace("\\n", "\n")
    (key,) = re.findall(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END", text, re.S)
    assert key not in second.sh(f"cat {PKI}/*.key {PKI}/../*.key")
    ticket = Credential.in_invite(first, copy)
    a_day = ["openssl", "x509", "-noout", "-checkend", "86400", "-in", f"{ticket.folder}/tls.crt"]
    assert ticket.is_taken_by(first) and first.run(*a_day, status=None).status == 1
    assert text.count("BEGIN CERTIFICATE") == 2

    (deposit,) = deposits(first)
    sealed = json.loads(first.etcdctl("get", deposit, "--print-value-only"))["sealed"]
    assert b"PRIVATE KEY" not in base64.b64decode(sealed)

    unused = invite(first, third)
    first.boot("certs", "revoke", unused, "--force")
    assert [each["status"] for each in listed(first, "node3")] == ["revoked"] * 5
    third.fails("Revoked", "join", "--control-plane", "--invite", unused)


@pytest.mark.needs("faketime")
def test_an_invite_that_has_ended_opens_nothing_and_one_for_a_repair_needs_no_quorum(hosts):
    net = hosts(2, **ONLY_SYSTEMD)
    first, second = grow(net, 1, unit_cluster())
    brief = invite(first, second, "--ttl", "2s")
    eventually("its end", lambda: not deposits(first) and not Credential.in_invite(first, brief).is_taken_by(first))
    second.boot("join", "--control-plane", "--invite", brief, status=3).expect(3, "the invite has expired", "--ttl")
    # Its end is etcd's to keep, and not this host's.
    second.run("faketime", "-f", "-2m", ETCDBOOT, "join", "--control-plane", "--invite", brief, status=2)
    assert not second.has(f"{PKI}/peer.key")

    tampered = invite(first, second)
    (key,) = deposits(first)
    first.etcdctl("put", key, json.dumps({"format": 1, "sealed": "AAAA" * 20}))
    second.fails("InviteEnded", "join", "--control-plane", "--invite", tampered)

    early, waiting = invite(first, first), invite(first, second)
    lose_quorum(first)
    second.boot("up", "--invite", waiting, "--timeout", "2s", status=2).expect(2, "to give the keys", "--offline")
    first.boot("certs", "renew", "--invite", early, status=2).expect(2, "invite --offline")
    first.boot("invite", "node1", first.ip, "--file", early, status=2).expect(2, "pass --offline")
    first.boot("certs", "renew", "--invite", invite(first, first, "--offline")).expect(0, "delete")
