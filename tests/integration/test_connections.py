"""What goes through libcurl, with the oldest and the newest that etcdboot is for, and with the host's."""
import base64
import json
import sys

import pytest
import yaml
from support.authorities import CA, LEAF, Pair, make
from support.hosts import PKI
from support.programs import ROOT, TOOLS, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "faketime")
OLDEST, NEWEST = (TOOLS / f"libcurl-{release}" for release in ("7.76", "8.23"))


@pytest.fixture(
    params=[None, *(pytest.param(each, marks=pytest.mark.needs(each)) for each in (OLDEST, NEWEST))],
    ids=["host's", "oldest", "newest"],
)
def host(request, sandbox):
    if request.param:
        assert (request.param / "lib/libcurl.so.4").exists()
        sandbox.variables["LD_LIBRARY_PATH"] = str(request.param / "lib")
    return sandbox


@pytest.mark.needs(OLDEST)
def test_the_oldest_headers_suffice():
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Werror", f"-I{ROOT}", f"-I{OLDEST}/include"]
    run("g++", *flags, ROOT / "lib/net/http.cpp")


@pytest.mark.parametrize("version", ["TLS1.2", "TLS1.3"])
def test_a_refused_certificate_is_named(host, version):
    host.found({"tls-max-version": version})
    authority, stranger = host.get("ca"), make("stranger", *CA)
    both = Pair(authority.certificate + stranger.certificate, "")

    def fault(ca, client):
        folder = host.path("/etc/kubernetes/other/etcd")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "ca.crt").write_text(ca.certificate)
        (folder / "healthcheck-client.crt").write_text(client.certificate)
        (folder / "healthcheck-client.key").write_text(client.key)
        words = ["member", "list", "--endpoints", ADDRESS, "--cert-dir", "/etc/kubernetes/other", "--timeout=1s"]
        return host.boot(*words, "-o", "json", status=1).error("EtcdCertificate")["message"]

    host.path("/etc/kubernetes/manifests/etcd.yaml").unlink()
    unknown = make("client", *LEAF, issuer=stranger)
    # In TLS 1.3 the alert races with the request.
    for _ in range(5):
        assert "it refused our certificate" in fault(both, unknown)
    assert "it refused our certificate" in fault(both, make("client", *LEAF, issuer=authority, began=-9, days=2))
    assert "its certificate is not trusted" in fault(Pair(stranger.certificate, ""), host.get("healthcheck-client"))


def test_a_hang_up_after_the_handshake_is_put_down_to_the_certificate(host):
    # etcd takes a revocation list that it cannot read to hold everyone.
    host.found({"client-crl-file": f"{PKI}/ca.key"})
    host.boot("snapshot", "save", "snapshot.db", "--timeout=1s", status=1).expect(1, "once it has seen our certificate")


def test_replies_streams_and_etcds_errors_arrive(host):
    host.found()
    for key in "abc":
        run(*host.entry, *host.etcdctl("healthcheck-client"), "put", key, stdin=key * 1_000_000)
    host.boot("status")
    host.boot("snapshot", "save", "snapshot.db")
    for words in (["user", "add", "root:password"], ["user", "grant-role", "root", "root"], ["auth", "enable"]):
        host.ask(*words)
    host.boot("config", "view", "-o", "json", status=1).error("EtcdDenied")


def test_a_connection_that_failed_has_sent_nothing(host):
    host.boot("init", "phase", "certs", "all", "--config", host.config())
    # It takes the connection, and never shakes hands.
    host.serve(2379, sys.executable, "-c", "import socket, time; s = socket.create_server(('', 2379)); time.sleep(999)")
    for endpoint in (f"{ADDRESS}:2379", f"{ADDRESS}:1"):
        words = ["member", "list", "--endpoints", endpoint, "--timeout=1s", "-o", "json"]
        host.boot(*words, status=1).error("EtcdUnreachable")


class Discovery:
    """A kubeconfig in the folder `files`, for a server that has a certificate for api.corp.example and localhost."""

    def __init__(self, host):
        self.host, self.files = host, host.folder / "files"
        self.authority = make("kubernetes", *CA)
        server = make("api", *LEAF, "subjectAltName=DNS:api.corp.example,DNS:localhost", issuer=self.authority)
        (host.folder / "api.pem").write_text(server.certificate + server.key)
        self.files.mkdir()
        host.serve(6443, sys.executable, ROOT / "tests/support/api_server.py", host.folder)

    def join(self, cluster=None, user=None, source="files/kubeconfig", more=(), status=2):
        """Past the API server, the join ends for want of etcd's CA."""
        data = base64.b64encode(self.authority.certificate.encode()).decode()
        cluster = {"server": "https://localhost:6443", "certificate-authority-data": data, **(cluster or {})}
        config = {
            "current-context": "here",
            "contexts": [{"name": "here", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "other", "user": {"exec": {}}}, {"name": "u", "user": user or {"token": "secret"}}],
        }
        (self.files / "kubeconfig").write_text(yaml.safe_dump(config))
        (self.host.folder / "requests").write_text("")
        result = self.host.boot("join", "--control-plane", "--discovery-file", source, *more, status=status)
        assert "secret" not in result.err
        return result

    def requests(self, *arguments, **options):
        self.join(*arguments, **options).expect(2, f"{PKI}/ca.crt is not on this host")
        return [json.loads(line) for line in (self.host.folder / "requests").read_text().splitlines()]


def test_a_kubeconfigs_path_server_name_and_proxy_are_used(host):
    discovery = Discovery(host)
    cluster = {"server": "https://127.0.0.1:6443/k8s/clusters/c-1/?x=y"}
    discovery.join(cluster).expect(2, "not trusted")
    [request] = discovery.requests(cluster | {"tls-server-name": "api.corp.example"})
    assert request["line"].startswith("GET /k8s/clusters/c-1/api/v1/") and request["host"] == "127.0.0.1:6443"
    discovery.join({"tls-server-name": "other.corp.example"}).expect(2, "not trusted")

    host.variables["NO_PROXY"] = "*"
    cluster = {"server": "https://behind.example", "tls-server-name": "api.corp.example"}
    tunnel, request = discovery.requests(cluster | {"proxy-url": "http://me:secret@127.0.0.1:3128"})
    assert tunnel["line"] == "CONNECT behind.example:443" and "proxy-authorization" in tunnel
    assert "authorization" not in tunnel and request["authorization"] == "Bearer secret"
    discovery.join(cluster | {"proxy-url": "http://me:secret@127.0.0.1:1"}).expect(2, "through its proxy-url")


def test_a_kubeconfigs_files_lie_beside_it_or_in_the_working_directory(sandbox):
    discovery = Discovery(sandbox)
    cluster, user = {"certificate-authority-data": "", "certificate-authority": "ca.pem"}, {"tokenFile": "token"}
    discovery.join(cluster, status=3).expect(3, 'certificate-authority names "files/ca.pem"')
    for folder in (sandbox.folder, discovery.files):
        (folder / "ca.pem").write_text(discovery.authority.certificate)
        (folder / "token").write_text(f"secret-{folder.name}\n")
        assert discovery.requests(cluster, user)[0]["authorization"] == f"Bearer secret-{folder.name}"


def test_what_a_kubeconfig_cannot_have_is_refused_by_name(sandbox):
    discovery = Discovery(sandbox)
    for login in ("exec", "auth-provider"):
        discovery.join(user={login: {"command": "true"}}, status=3).expect(3, f"`{login}`", "--token")
    token = "abcdef.0123456789abcdef"
    assert discovery.requests(user={"exec": {}}, more=["--token", token])[0]["authorization"] == f"Bearer {token}"
    for cluster in (
        {"insecure-skip-tls-verify": True, "certificate-authority-data": ""},
        {"proxy-url": "ftp://secret"},
        {"tls-server-name": "a/b"},
    ):
        discovery.join(cluster, status=3).expect(3, next(iter(cluster)))
    discovery.join(source="http://localhost/kubeconfig", status=3).expect(3, "must be https")


def test_a_discovery_url_may_redirect_and_names_no_local_file(sandbox):
    discovery = Discovery(sandbox)
    (sandbox.folder / "system.pem").write_text(discovery.authority.certificate)
    sandbox.run("mount", "--bind", sandbox.folder / "system.pem", "/etc/ssl/certs/ca-certificates.crt")
    moved = "https://localhost:6443/moved?"
    assert len(discovery.requests({"certificate-authority-data": ""}, source=moved + "/kubeconfig")) == 3
    discovery.join(source=moved + "http://localhost:3128/kubeconfig").expect(2, "not https")
    discovery.join(user={"tokenFile": "/etc/hostname"}, source=moved + "/kubeconfig", status=3).expect(3, "tokenFile")
