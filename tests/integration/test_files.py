"""Files as people save them, and files that are no config at all."""
import json
import textwrap

import pytest
import yaml
from support import configs
from support.programs import ETCDBOOT, run

CLEAN = """\
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.30.0
etcd:
  local:
    extraArgs:
    - name: max-wals
      value: "7"
    - name: listen-client-urls
      value: "https://127.0.0.1:2379,https://{node.ip}:2379"
"""
CONFIG_MAP = (
    "apiVersion: v1\ndata:\n  ClusterConfiguration: |\n"
    + textwrap.indent(CLEAN, "    ")
    + "kind: ConfigMap\nmetadata:\n  name: kubeadm-config\n"
)
SAME = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16 from PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": f"\ufeff# \U0001f600\n{CLEAN}".encode("utf-16-be"),
    "comments before the first ---": f"# Größe\n\n---\n{CLEAN}---\n# end\n".encode(),
    "no final line end": CLEAN.rstrip().encode(),
    "a merge key": CLEAN.replace("etcd:", "x: &x {name: max-wals}\netcd:")
    .replace("- name: max-wals", "- <<: *x")
    .encode(),
    "an unquoted number": CLEAN.replace('"7"', "7").encode(),
    "a version that looks like a number": CLEAN.replace("v1.30.0", "1.30").encode(),
    "stray spaces": CLEAN.replace('"7"', '" 7 "').replace("2379,", "2379, ").replace("\n", "  \n").encode(),
    "a ConfigMap": CONFIG_MAP.encode(),
    "JSON": json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
}
NAMED = {
    "a field's case": (CLEAN.replace("extraArgs", "extraargs"), "did you mean extraArgs?"),
    "a kind's case": (
        CLEAN.replace("ClusterConfiguration", "clusterconfiguration"),
        "did you mean ClusterConfiguration?",
    ),
    "a flag's case": (CLEAN.replace("max-wals", "Max-Wals"), "did you mean max-wals?"),
    "tabs": (CLEAN.replace("    extraArgs", "\textraArgs"), "config.yaml:6"),
    "a no-break space": (CLEAN.replace("kind: ", "kind:\u00a0"), "no-break space"),
    "a Markdown fence": (f"```yaml\n{CLEAN}```\n", "Markdown fence"),
    "a missing ---": (CLEAN + CLEAN, "put `---` between"),
    "an open quote": (CLEAN.replace('2379"', "2379"), "quote"),
    "an escape sequence": (CLEAN.replace('"7"', '"\\e[2J"'), "control character"),
}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)
BEYOND_LIMITS = {
    "empty": (b"", "empty"),
    "binary": (bytes(range(256)) * 100, "binary data"),
    "UTF-16 with no BOM": (CLEAN.encode("utf-16-be"), "UTF-16 with no byte-order mark"),
    "UTF-16 cut short": (CLEAN.encode("utf-16")[:-1], "starts as UTF-16"),
    "over 4 MB": (CLEAN.encode() + b"#" * (4 << 20), "limit of 4 MB"),
    "nested too deep": (b"kind: ClusterConfiguration\nx: " + b"[" * 200_000, "nest"),
    "nested too deep in blocks": (b"- " * 200_000, "nest"),
    "an alias bomb": (BOMB.encode(), "alias"),
    "too many values": (b"x: [" + b"a," * 2_000_000 + b"]", "limit of 250000 values"),
    "a lone comma": (b",", "config.yaml:1: this is not valid YAML"),
    "a fault after a long string": (b'a:\n  b: "one \\\n    two"\n c: 1\n', "config.yaml:4: this is not valid YAML"),
    "a fault after a block": (b"a:\n  b: |\n    // it 's\n    \tx\n c: 1\n", "config.yaml:5: this is not valid YAML"),
    "a fault long after": (b"a: 'one\n  two'\nb:\n  c: 1\n d: 1\n", "config.yaml:5: this is not valid YAML"),
    "a quote that a later one ends": (b'a: "one\nb: "two"\n', "config.yaml:1: this is not valid YAML: a quote"),
}


def render(tmp_path, content, *more, status=0):
    config = tmp_path / "config.yaml"
    config.write_bytes(content)
    # Past 256 MB an allocation fails, which is not exit status 3.
    return run(
        "prlimit",
        f"--as={256 << 20}",
        ETCDBOOT,
        "init",
        "--dry-run",
        "--rootfs",
        tmp_path,
        "--node-name=cp1",
        "--advertise-address=192.0.2.1",
        "--config",
        config,
        *more,
        status=status,
    )


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_gives_the_clean_files_result(tmp_path, variant):
    assert render(tmp_path, SAME[variant]).out == render(tmp_path, CLEAN.encode()).out


@pytest.mark.parametrize("variant", NAMED)
def test_a_slip_is_named(tmp_path, variant):
    content, phrase = NAMED[variant]
    result = render(tmp_path, content.encode(), status=3).expect(3, phrase, "fix: ")
    assert result.out == "" and "\x1b" not in result.err


@pytest.mark.parametrize("kind", BEYOND_LIMITS)
def test_a_file_beyond_the_limits_is_refused_in_bounded_memory(tmp_path, kind):
    content, phrase = BEYOND_LIMITS[kind]
    render(tmp_path, content, status=3).expect(3, phrase)


@pytest.mark.parametrize(
    "path, reason",
    [
        ("/dev/zero", "the file is larger"),
        ("/dev/urandom", "the file is larger"),
        ("/", "Is a directory"),
        ("/no/such/file", "No such file"),
    ],
)
def test_what_is_no_file_is_refused(tmp_path, path, reason):
    render(tmp_path, CLEAN.encode(), "--config", path, status=3).expect(3, f"{path}: {reason}")


@pytest.mark.parametrize(
    "text", ["a: b", 'x"\\n- --evil', "'; touch x", "#", "{a}", "*a", "true", "1e3", "null", "naïve"]
)
def test_text_stays_text_in_the_manifest(tmp_path, text):
    config = configs.cluster({"initial-cluster-token": text}, {"extraEnvs": configs.pairs({"NOTE": text})})
    manifest = render(tmp_path, configs.dump(config).encode()).out
    assert configs.flags_of(manifest)["initial-cluster-token"] == text
    assert configs.container_of(manifest)["env"] == [{"name": "NOTE", "value": text}]


@pytest.mark.parametrize("source", ["config", "patch"])
def test_a_variable_that_etcd_does_not_read_is_kept_to_the_letter(tmp_path, source):
    texts = ["{nodepool}", "{ node }", "{node.zone}", '{"node": 1}', " a  b ", " ", "", "one\ntwo\n", "a\r\nb"]
    texts += ["\ttab \U0001f600", "\x1b[1m", "\x7f\u2028\ufeff", "$$(A)"]
    variables = configs.pairs({f"NOTE_{number:02}": text for number, text in enumerate(texts)})
    patch = {"spec": {"containers": [{"name": "etcd", "env": variables}]}} if source == "patch" else {}
    (tmp_path / "etcd.yaml").write_text(yaml.safe_dump(patch))
    config = configs.cluster(local={"extraEnvs": variables if source == "config" else []})
    manifest = render(tmp_path, configs.dump(config).encode(), "--patches", tmp_path).out
    assert [variable.get("value", "") for variable in configs.container_of(manifest)["env"]] == texts


def test_a_variable_that_etcd_reads_is_one_trimmed_line(tmp_path):
    def config(value):
        return configs.dump(configs.cluster(local={"extraEnvs": configs.pairs({"ETCD_MAX_WALS": value})})).encode()

    assert configs.container_of(render(tmp_path, config(" 7\n")).out)["env"][0]["value"] == "7"
    render(tmp_path, config("7\n8"), status=3).expect(3, "ETCD_MAX_WALS holds a control character")


@pytest.mark.parametrize("san", ["a.test,DNS:evil.test", "IP:192.0.2.9", "https://a.test", "a b"])
def test_text_cannot_add_to_a_certificate(tmp_path, san):
    config = configs.dump(configs.founder(), configs.cluster(local={"peerCertSANs": [san]}))
    run(ETCDBOOT, "init", "phase", "certs", "all", "--rootfs", tmp_path, "--config", "-", stdin=config, status=3)
    assert not list(tmp_path.iterdir())
