"""A company's CAs, and a change of issuer, with real kubelets."""
from support.authorities import CA, make, shown
from support.clusters import cluster_document, found, invite, join, save_snapshot
from support.hosts import PKI


def put_authorities(host, *pairs, signer=None):
    host.write(f"{PKI}/ca.crt", "".join(pair.certificate for pair in pairs))
    if signer:
        host.write(f"{PKI}/ca.key", signer.key)


def test_a_cluster_lives_under_a_constrained_intermediate_and_moves_to_another_ca(hosts):
    first, second = hosts(2).nodes
    root = make("root", *CA, key="ed25519")
    constraints = "nameConstraints=critical,permitted;DNS:corp.example,excluded;IP:192.0.2.0/255.255.255.0"
    signer = make("issuing", *CA, constraints, issuer=root, key="ed25519")
    ended = make("ended", *CA, began=-9, days=2)
    put_authorities(first, ended, root, signer, signer=signer)
    found(first, cluster_document(args={"peer-cert-allowed-cn": "node1,node2"}))
    narrow = ["--etcd-arg", "peer-cert-allowed-cn=node2"]
    error = second.fails("AllowedNames", "join", "--control-plane", "--invite", invite(first, second), *narrow)
    assert first.ip in error["message"]
    join(first, second)
    second.fails("AllowedNames", "apply", *narrow, "--force")
    first.etcdctl("put", "key", "kept")
    snapshot = save_snapshot(first)

    # Only the first member loads the new CA, though both have it on disk.
    new = make("new", *CA)
    put_authorities(first, signer, new, signer=signer)
    put_authorities(second, signer, new)
    first.boot("apply", "--etcd-arg", "max-wals=7", "--force")
    put_authorities(first, signer, new, signer=new)
    for words in (["certs", "renew"], ["invite", "node3", "10.77.0.3", "--file", first.net.path("invite")]):
        assert "member node2" in first.fails("UntrustedIssuer", *words)["message"]
    second.boot("apply", "--etcd-arg", "max-wals=7", "--force")
    fresh = invite(first, second)
    first.boot("certs", "renew").expect(0, "the issuer changes")
    second.boot("certs", "renew", "--invite", fresh).expect(0, "the issuer changes")
    for host in (first, second):
        assert shown(host.read(f"{PKI}/peer.crt"), "-issuer").endswith("new")
        host.await_healthy()

    # The snapshot's config was signed under the intermediate.
    second.boot("reset", "--force")
    assert "config is not used" not in first.boot("snapshot", "restore", snapshot, "--force").err
    assert first.value("key") == "kept" and first.flags()["peer-cert-allowed-cn"] == "node1,node2"
