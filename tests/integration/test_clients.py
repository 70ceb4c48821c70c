"""`env` with real etcdctl, and `config print external` with real kubeadm."""
import shutil

import pytest
import yaml
from support import configs, manual
from support.authorities import CA, LEAF, make
from support.hosts import MANIFEST, PKI, eventually
from support.programs import BUILD, ETCDBOOT, KUBERNETES, SERIES, etcd_folder, run
from support.sandbox import ADDRESS

pytestmark = pytest.mark.needs("root", "etcd", "faketime")
URL = f"https://{ADDRESS}:2379"
PLAIN = {name: f"http://{ADDRESS}:2379" for name in ("listen-client-urls", "advertise-client-urls")}
USUAL_FILES = {
    "caFile": f"{PKI}/ca.crt",
    "certFile": "/etc/kubernetes/pki/apiserver-etcd-client.crt",
    "keyFile": "/etc/kubernetes/pki/apiserver-etcd-client.key",
}


def shell(host, script, *words, series=SERIES, program="sh"):
    path = f"PATH={BUILD}:{etcd_folder(series)}:/usr/bin:/bin"
    return host.run("env", path, program, "-ec", script, program, *words)


def etcdctl(host, command, *words, **options):
    """Runs it after `env` with these words, in a shell that was set up for another cluster."""
    stale = "export ETCDCTL_API=2 ETCDCTL_CACERT=/gone ETCDCTL_CERT=/gone ETCDCTL_KEY=/gone"
    return shell(host, f'{stale}; eval "$(etcdboot env "$@")"; etcdctl {command}', *words, **options)


def assert_etcdctl_works(host, *words, **options):
    result = etcdctl(host, "put key value", *words, **options)
    assert (result.out, result.err) == ("OK\n", "")


def variables(host, *words):
    return host.boot("env", *words, "-o", "json").json()["variables"]


def external(host, *words):
    """The block, once kubeadm has made an API server of it; and the warnings."""
    result = host.boot("config", "print", "external", *words)
    founder = configs.founder("plane", ADDRESS)
    founder["nodeRegistration"]["criSocket"] = f"unix://{host.folder}/none.sock"
    config = host.folder / "kubeadm.yaml"
    config.write_text(configs.dump(founder, configs.cluster(kubernetesVersion="v1.34.3")) + result.out)
    host.run(KUBERNETES / "kubeadm", "config", "validate", "--config", config)
    host.run(KUBERNETES / "kubeadm", "init", "phase", "control-plane", "apiserver", "--config", config)
    manifest = host.path("/etc/kubernetes/manifests/kube-apiserver.yaml")
    flags = configs.flags_of(manifest.read_text())
    manifest.unlink()
    block = yaml.safe_load(result.out)["etcd"]["external"]
    assert flags["etcd-servers"].split(",") == block["endpoints"] and flags.get("etcd-keyfile") == block.get("keyFile")
    return block, result.err


def keep_only_client_files(host, folder, stem="etcd/healthcheck-client"):
    """Leaves etcd running on a host that knows of no member."""
    host.path(folder + "/etcd").mkdir(parents=True)
    for name in ("etcd/ca.crt", f"{stem}.crt", f"{stem}.key"):
        shutil.copy(host.path(f"/etc/kubernetes/pki/{name}"), host.path(f"{folder}/{name}"))
    host.path(MANIFEST).unlink()
    shutil.rmtree(host.path("/var/lib/etcdboot"), ignore_errors=True)


def add_member(host, name, port, client_url, votes=True):
    """Starts another etcd on the same host."""
    peer_url = f"https://{ADDRESS}:{port}"
    member = [*host.etcdctl("peer"), "member"]
    metrics = ["curl", "--silent", "--noproxy", "*", "http://127.0.0.1:2381/metrics"]
    eventually("the cluster's version, which a joiner needs", lambda: "etcd_cluster_version" in host.run(*metrics).out)
    added = host.run(*member, "add", name, f"--peer-urls={peer_url}", "--learner").out
    flags = configs.flags_of(host.path(MANIFEST).read_text()) | {
        "name": name,
        "data-dir": f"/var/lib/{name}",
        "initial-cluster": added.partition('ETCD_INITIAL_CLUSTER="')[2].partition('"')[0],
        "initial-cluster-state": "existing",
        "listen-metrics-urls": f"http://127.0.0.1:{port + 1}",
    }
    flags |= dict.fromkeys(["listen-peer-urls", "initial-advertise-peer-urls"], peer_url)
    flags |= dict.fromkeys(["listen-client-urls", "advertise-client-urls"], client_url)
    process = host.serve(port + 1, etcd_folder() / "etcd", *(f"--{flag}={value}" for flag, value in flags.items()))
    eventually(f"{name} to be listed", lambda: client_url in host.boot("member", "list", status=None).out)
    if votes:
        eventually("its promotion", lambda: host.run(*member, "promote", added.split()[1], status=None).status == 0)
    return process


def test_the_manuals_etcdctl_commands_work(sandbox, series):
    sandbox.found(series=series)
    (script,) = manual.commands("docs/etcdctl.md", "On a member")
    assert URL in shell(sandbox, script, series=series).out
    assert_etcdctl_works(sandbox, series=series)
    assert "saved" in etcdctl(sandbox, "snapshot save backup.db", series=series).out


def test_env_needs_no_running_member(sandbox):
    sandbox.found(series="3.5")
    running = sandbox.boot("env")
    sandbox.stop_etcd()
    stopped = sandbox.boot("env").expect(0, "etcd is not running", "--endpoints")
    assert stopped.out == running.out and running.err == ""
    assert sandbox.boot("env", "-o", "json").json() == {
        "variables": {
            "ETCDCTL_API": "3",
            "ETCDCTL_ENDPOINTS": "https://127.0.0.1:2379",
            "ETCDCTL_CACERT": f"{PKI}/ca.crt",
            "ETCDCTL_CERT": f"{PKI}/healthcheck-client.crt",
            "ETCDCTL_KEY": f"{PKI}/healthcheck-client.key",
        },
        "unset": [],
    }
    assert sandbox.boot("config", "print", "external", "--timeout=1s", status=1).out == ""


@pytest.mark.parametrize(
    "tag, on_path, wanted", [("3.6.5-0", "", None), ("3.5.16-0", "", "3"), ("3.6.5-0", etcd_folder("3.5"), "3")]
)
def test_env_sets_the_api_only_for_an_etcdctl_that_takes_it(sandbox, tag, on_path, wanted):
    config = sandbox.config(imageTag=tag)
    sandbox.boot("init", "phase", "certs", "all", "--config", config)
    sandbox.boot("init", "phase", "etcd", "local", "--config", config)
    sandbox.variables["PATH"] = str(on_path or sandbox.folder)
    told = sandbox.boot("env", "-o", "json").json()
    assert told["variables"].get("ETCDCTL_API") == wanted and ("ETCDCTL_API" in told["unset"]) == (not wanted)


def test_env_takes_the_files_that_flags_name_and_a_url_that_they_cover(sandbox, series):
    clients, servers = make("clients", *CA), make("servers", *CA)
    sandbox.path("/srv/tls").mkdir()
    for stem, pair in {
        "ca": clients,
        "server": make("server", *LEAF, f"subjectAltName=IP:{ADDRESS}", issuer=servers),
        "peer": make("peer", *LEAF, f"subjectAltName=IP:{ADDRESS}", issuer=clients),
    }.items():
        sandbox.path(f"/srv/tls/{stem}.crt").write_text(pair.certificate)
        sandbox.path(f"/srv/tls/{stem}.key").write_text(pair.key)
    flags = {"cert-file": "server.crt", "key-file": "server.key", "trusted-ca-file": "ca.crt"}
    flags |= {"peer-cert-file": "peer.crt", "peer-key-file": "peer.key", "peer-trusted-ca-file": "ca.crt"}
    sandbox.found({flag: f"/srv/tls/{name}" for flag, name in flags.items()}, series)
    assert_etcdctl_works(sandbox, series=series)
    found = variables(sandbox)
    assert (found["ETCDCTL_ENDPOINTS"], found["ETCDCTL_KEY"]) == (URL, "/srv/tls/peer.key")


def test_env_trusts_the_certificate_of_auto_tls(sandbox):
    removed = dict.fromkeys(["cert-file", "key-file", "trusted-ca-file", "client-cert-auth"], "")
    sandbox.found({"auto-tls": "true", **removed})
    shutil.rmtree(sandbox.path("/etc/kubernetes/pki"))
    assert_etcdctl_works(sandbox)


def test_env_passes_over_an_expired_certificate_and_warns_of_the_last(sandbox):
    sandbox.found()
    sandbox.put("healthcheck-client", make("old", *LEAF, issuer=sandbox.get("ca"), began=-9, days=2))
    assert_etcdctl_works(sandbox)
    keep_only_client_files(sandbox, "/srv/pki")
    words = ["env", "--endpoints", ADDRESS, "--cert-dir", "/srv/pki"]
    sandbox.boot(*words).expect(0, "etcd is likely to turn /srv/pki/etcd/healthcheck-client.crt away")
    sandbox.path("/srv/pki/etcd/healthcheck-client.key").unlink()
    assert "unset ETCDCTL_KEY" in sandbox.boot(*words).expect(0, "no client certificate").out
    sandbox.path("/srv/pki/etcd/ca.crt").unlink()
    assert sandbox.boot(*words, status=2).expect(2, "/srv/pki/etcd/ca.crt is not there").out == ""


@pytest.mark.parametrize("program", ["sh", "bash", "zsh"])
def test_a_path_stays_text_in_the_shell(sandbox, program):
    sandbox.found()
    folder = '/srv/it\'s "a" $HOME `false` $(false) \\n * ! \t\n\x1b é'
    keep_only_client_files(sandbox, folder)
    assert_etcdctl_works(sandbox, "--endpoints", ADDRESS, "--cert-dir", folder, program=program)


def test_under_rootfs_env_names_the_files_where_they_lie(tmp_path):
    for phase in (["certs", "all"], ["etcd", "local"]):
        run(ETCDBOOT, "init", "phase", *phase, "--node-name=cp1", "--advertise-address=192.0.2.1", "--rootfs", tmp_path)
    assert f"ETCDCTL_CACERT='{tmp_path}{PKI}/ca.crt'" in run(ETCDBOOT, "env", "--rootfs", tmp_path).out


@pytest.mark.parametrize("words", [["env"], ["config", "print", "external"]])
def test_a_host_without_a_member_is_told_of_endpoints(sandbox, words):
    assert "--endpoints" in sandbox.boot(*words, "-o", "json", status=2).error("NoMember")["fix"]


@pytest.mark.needs("kubeadm")
class TestWithKubeadm:
    def test_the_usual_member(self, sandbox, series):
        sandbox.found(series=series)
        listing = ["find", "/etc/kubernetes", "/var/lib", "-path", "/var/lib/etcd", "-prune", "-o", "-ls"]
        before = sandbox.run(*listing).out
        report = sandbox.boot("config", "print", "external", "-o", "json").json()
        assert "PRIVATE" not in sandbox.boot("env", "-v").out and sandbox.run(*listing).out == before
        assert report == {"etcd": {"external": {"endpoints": [URL], **USUAL_FILES}}, "confirmed": True}
        assert external(sandbox) == external(sandbox, "-o", "yaml") == (report["etcd"]["external"], "")

    def test_plain_http_needs_no_file(self, sandbox, series):
        sandbox.found(PLAIN, series)
        shutil.rmtree(sandbox.path("/etc/kubernetes/pki"))
        assert_etcdctl_works(sandbox, series=series)
        assert external(sandbox) == ({"endpoints": [f"http://{ADDRESS}:2379"]}, "")

    def test_another_certificates_folder(self, sandbox):
        for phase in (["certs", "all"], ["etcd", "local"]):
            sandbox.boot("init", "phase", *phase, "--config", sandbox.config(), "--cert-dir", "/srv/my pki")
        sandbox.restart_etcd()
        assert_etcdctl_works(sandbox)
        assert external(sandbox)[0]["keyFile"] == "/srv/my pki/apiserver-etcd-client.key"
        sandbox.boot("env", "--cert-dir", "/srv/other").expect(0, "--cert-dir counts only", "/srv/my pki")
        (script,) = manual.commands("docs/external.md", "Pack the client's files")
        packed = shell(sandbox, script + "tar -tPf etcd-client.tar").out.splitlines()
        assert packed == [path.replace("/etc/kubernetes/pki", "/srv/my pki") for path in USUAL_FILES.values()]

    def test_a_host_with_only_client_certificates(self, sandbox):
        sandbox.found()
        keep_only_client_files(sandbox, "/srv/pki", "apiserver-etcd-client")
        words = ["--endpoints", "127.0.0.1", "--cert-dir", "/srv/pki"]
        assert_etcdctl_works(sandbox, *words)
        files = {field: path.replace("/etc/kubernetes", "/srv") for field, path in USUAL_FILES.items()}
        assert external(sandbox, *words) == ({"endpoints": [URL], **files}, "")

    def test_a_ca_that_a_flag_names(self, sandbox):
        authority = make("company", *CA)
        sandbox.put("company", authority)
        sandbox.put("own", make("server", *LEAF, f"subjectAltName=IP:{ADDRESS},IP:127.0.0.1", issuer=authority))
        flags = {"cert-file": "own.crt", "key-file": "own.key", "trusted-ca-file": "company.crt"}
        sandbox.found({flag: f"{PKI}/{name}" for flag, name in flags.items()})
        assert_etcdctl_works(sandbox)
        block, warnings = external(sandbox)
        assert block == {"endpoints": [URL], **USUAL_FILES, "caFile": f"{PKI}/company.crt"}
        assert f"turn {USUAL_FILES['certFile']} away" in warnings
        sandbox.put("../apiserver-etcd-client", make("client", *LEAF, issuer=authority))
        assert external(sandbox) == (block, "")

    def test_the_members_own_key_is_never_named(self, sandbox):
        sandbox.found()
        for key in (USUAL_FILES["keyFile"], f"{PKI}/healthcheck-client.key"):
            sandbox.path(key).unlink()
        block, warnings = external(sandbox)
        assert block == {"endpoints": [URL], "caFile": f"{PKI}/ca.crt"} and "no client certificate" in warnings

    def test_only_voters_that_other_hosts_can_reach_are_listed(self, sandbox):
        sandbox.found({"strict-reconfig-check": "false"})
        second = add_member(sandbox, "second", 2480, f"https://{ADDRESS}:2479")
        add_member(sandbox, "inward", 2580, "https://127.0.0.1:2579")
        add_member(sandbox, "plain", 2680, f"http://{ADDRESS}:2679")
        add_member(sandbox, "learner", 2780, f"https://{ADDRESS}:2779", votes=False)
        block, warnings = external(sandbox)
        assert block["endpoints"] == [URL, f"https://{ADDRESS}:2479"] and "learner" not in warnings
        assert "left out: inward advertises only https://127.0.0.1:2579" in warnings and "left out: plain" in warnings
        second.kill()
        second.wait()
        after, warnings = external(sandbox)
        assert after == block and "second is listed, but does not answer" in warnings

    def test_a_list_without_quorum_says_so(self, sandbox):
        sandbox.found()
        etcdctl(sandbox, f"member add absent --peer-urls=https://{ADDRESS}:2480")
        words = ["config", "print", "external", "--timeout=1s", "-o", "json"]
        eventually("the loss of quorum", lambda: not sandbox.boot(*words).json()["confirmed"])
        block, warnings = external(sandbox, "--timeout=1s")
        assert block["endpoints"] == [URL] and "no quorum has confirmed" in warnings and "never started" in warnings
        assert "etcdserver: no leader" in etcdctl(sandbox, "endpoint status").out


def test_a_cluster_on_loopback_has_no_external_block(sandbox):
    sandbox.found(dict.fromkeys(PLAIN, "https://127.0.0.1:2379"))
    error = sandbox.boot("config", "print", "external", "-o", "json", status=2).error("NoClientURL")
    assert "cp1 advertises only https://127.0.0.1:2379" in error["message"] and "advertise-client-urls" in error["fix"]
    assert_etcdctl_works(sandbox)


def test_an_advertised_url_without_a_listener_gets_a_warning(sandbox):
    sandbox.found({"listen-client-urls": "https://127.0.0.1:2379"})
    sandbox.boot("config", "print", "external").expect(0, f"does not answer at {URL}", "only at https://127.0.0.1:2379")
