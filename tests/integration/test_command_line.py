"""The commands that need no cluster, and all that is generated from the command tree."""
import re

import jsonschema
import pytest
import yaml
from support import configs
from support.programs import BUILD, ETCDBOOT, ROOT, TESTDATA, run

NODE = ["--node-name=cp1", "--advertise-address=192.0.2.1"]
MANUAL = BUILD / "manual"


@pytest.fixture
def etcdboot(tmp_path):
    return lambda *words, **options: run(ETCDBOOT, *words, "--rootfs", tmp_path, **options)


@pytest.mark.parametrize("kind", ["init", "join"])
def test_a_starter_file_is_valid_as_it_stands(etcdboot, kind):
    etcdboot("config", "validate", "--config", "-", *NODE, stdin=etcdboot("config", "print", kind).out)


def test_the_init_starters_comments_are_valid_too(etcdboot, tmp_path):
    (tmp_path / "etc/kubernetes/patches").mkdir(parents=True)
    uncommented = re.sub(r"(?m)^( *)#(?=\S|  )", r"\1", etcdboot("config", "print").out)
    assert "/mnt/fast/etcd" in etcdboot("init", "--dry-run", "--config", "-", stdin=uncommented).out


def test_explain_gives_each_flags_place_and_what_it_displaced(etcdboot):
    config = configs.dump(configs.cluster({"snapshot-count": "5", "discovery-srv": "example.test"}))
    words = ["config", "explain", "--config", "-", *NODE, "--etcd-arg", "snapshot-count=6"]
    assert (
        "--snapshot-count=6  (--etcd-arg)\n    displaces snapshot-count=5  (standard input:6)\n"
        "    displaces snapshot-count=10000  (default)\n"
    ) in etcdboot(*words, stdin=config).out
    flags = {flag["name"]: flag for flag in etcdboot(*words, "-o", "json", stdin=config).json()["flags"]}
    assert (flags["discovery-srv"]["line"], flags["discovery-srv"]["displaced"][0]["name"]) == (8, "initial-cluster")


def test_validate_reports_in_json_too(etcdboot):
    config = configs.dump(configs.cluster({"max-wals": "many", "max-walls": "5"}))
    report = etcdboot("config", "validate", "--config", "-", *NODE, "-o", "json", stdin=config, status=3).json()
    assert not report["valid"] and sorted(problem["line"] for problem in report["problems"]) == [6, 8]


def test_a_warning_gives_the_line_that_lets_kubeadms_api_server_in(etcdboot):
    moved = {"listen-client-urls": "https://127.0.0.1:3379,https://{node.ip}:3379"}
    words = ["config", "validate", "--config", "-", *NODE]
    line = re.search(r"apiServer.extraArgs: (.*)", etcdboot(*words, stdin=configs.dump(configs.cluster(moved))).err)[1]
    mended = configs.cluster(moved, apiServer={"extraArgs": [yaml.safe_load(line)]})
    assert "https://127.0.0.1:3379" in line and "API server" not in etcdboot(*words, stdin=configs.dump(mended)).err


@pytest.mark.parametrize(
    "words, status, phrase",
    [
        (["join", "192.0.2.1", "--token", "abcdef.0123456789abcdef"], 3, "--control-plane"),
        (["join", "--control-plane"], 3, "--invite"),
        (["join", "--control-plane", "abcdef.0123456789abcdef", "abcdef.0123456789abcdef"], 3, "abcdef.(hidden)"),
        (["init", "--skip-phases=sael"], 3, "not a phase"),
        (["init", "--timeout=soon"], 3, "not a positive duration"),
        (["member"], 3, "list, remove"),
        (["status"], 2, "no etcd member"),
        (["apply"], 2, "no etcd member"),
        (["snapshot", "status", "/no/such.db"], 1, "No such file"),
    ],
)
def test_misuse_gets_its_exit_status_and_writes_nothing(etcdboot, tmp_path, words, status, phrase):
    assert etcdboot(*words, status=status).expect(status, phrase, "error: ").out == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.needs("root")
def test_a_user_can_dry_run_and_cannot_change_the_host():
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "/proc/self/fd/3"]
    command = ["unshare", "-n", "sh", "-c", f'exec "$@" 3<{ETCDBOOT}', "sh", *as_nobody]
    assert "kind: Pod" in run(*command, "init", "--dry-run", *NODE).out
    run(*command, "reset", "--force", status=2).expect(2, "IsPrivilegedUser")
    founding = ["init", "phase", "preflight", "--node-name=cp1", "--advertise-address=127.0.0.1"]
    joining = ["join", "phase", "preflight", "192.0.2.2", "--control-plane"]
    for words in ["maintain"], ["timer", "enable"], ["timer", "disable"], founding, joining:
        run(*command, *words, status=2).expect(2, "IsPrivilegedUser")


def test_rendering_does_not_load_libcurl(tmp_path):
    loaded = run(ETCDBOOT, "init", "--dry-run", "--rootfs", tmp_path, *NODE, env={"LD_DEBUG": "libs"}).err
    assert "libcrypto" in loaded and "libcurl" not in loaded


def test_the_schema_agrees_with_etcdboot_on_every_file_in_testdata(etcdboot):
    schema = etcdboot("config", "print", "schema").json()
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    files = [path for path in TESTDATA.rglob("*.yaml") if not path.parent.name.startswith("patches")]
    refused = [path.name for path in files if not all(map(validator.is_valid, yaml.safe_load_all(path.read_bytes())))]
    assert len(files) > 40 and refused == ["misplaced-args.yaml"]
    assert not validator.is_valid(configs.cluster(local={"advertiseAddress": "192.0.2.1"}))
    assert not validator.is_valid(configs.joiner(local={"extraArgs": [{"name": "a", "vlaue": "b"}]}))


@pytest.mark.needs("zsh", "fish")
@pytest.mark.parametrize(
    "line, offered",
    [
        ("re", ["recover", "reset"]),
        ("snapshot re", ["restore"]),
        ("init --config x phase certs etcd-p", ["etcd-peer"]),
        ("reset --pu", ["--purge"]),
    ],
)
def test_each_shell_completes(line, offered):
    words = f"etcdboot {line}"
    scripts = {
        "bash": f". {MANUAL}/bash/etcdboot; COMP_WORDS=({words}); COMP_CWORD={len(line.split())}; _etcdboot; "
        "printf '%s\\n' ${COMPREPLY[@]}",
        "zsh": f"compdef() {{ }}; compadd() {{ print -l -- ${{(P)2}} }}; . {MANUAL}/zsh/_etcdboot; words=({words}); "
        "CURRENT=$#words; _etcdboot",
        "fish": f"source {MANUAL}/fish/etcdboot.fish; complete -C '{words}'",
    }
    for shell, script in scripts.items():
        found = [each.split("\t")[0] for each in run(shell, "-c", script).out.splitlines()]
        # In zsh it is compadd, which is stubbed here, that drops what does not fit the word so far.
        assert sorted(each for each in found if shell != "zsh" or each.startswith(line.split()[-1])) == offered, shell


@pytest.mark.needs("man")
def test_man_pages_format_without_a_warning():
    pages = list((MANUAL / "man1").iterdir())
    assert len(pages) > 10
    for page in pages:
        shown = run("man", "--warnings", "-l", page)
        assert shown.err == "" and "SYNOPSIS" in shown.out


@pytest.mark.parametrize("page", ["commands.md", "refusals.md"])
def test_the_generated_pages_are_up_to_date(page):
    assert (ROOT / "docs" / page).read_text() == (MANUAL / page).read_text()


@pytest.mark.parametrize(
    "word, meant",
    [("upgrade", "config upload"), ("backup", "snapshot save"), ("restore", "snapshot restore"), ("health", "status")],
)
def test_a_command_of_other_tools_points_to_ours(word, meant):
    run(ETCDBOOT, word, "now", "--force", status=3).expect(3, f"did you mean `etcdboot {meant}")
