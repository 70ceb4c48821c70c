"""The shape of the source tree, and that the manual keeps up with it."""
import graphlib
import re

import pytest

from support.programs import ROOT


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.?pp")]


def folders_of(parent):
    listed = re.findall(r"^etcdboot_library\((\w+)", (ROOT / parent / "CMakeLists.txt").read_text(), re.M)
    return [f"{parent}/{name}" for name in listed]


def uses(pattern, *folders):
    """Each file whose code, less its comments and strings, has `pattern`."""
    text = re.compile(r'(?<!#include )"(?:[^"\\\n]|\\.)*"(?!\n)|//.*')
    return [str(path) for path in sources(*folders) if re.search(pattern, text.sub("", path.read_text()))]


SHARED = ["views", "checks", "engine", "steps", "trust"]
FEATURES = sorted(path.name for path in (ROOT / "phases").iterdir() if path.is_dir() and path.name not in SHARED)


def includes(source):
    return re.findall(r'^#include "(.*)"', source.read_text(), re.M)


def test_each_folder_includes_only_those_below_it():
    order = [*folders_of("lib"), *(f"phases/{name}" for name in SHARED), "features", "cmd"]

    def rank(path):
        folder = "/".join(path.split("/")[:-1][:2])
        return order.index("features" if folder.removeprefix("phases/") in FEATURES else folder)

    for source in sources("lib", "phases", "cmd"):
        for header in includes(source):
            assert rank(header) <= rank(str(source.relative_to(ROOT))), f"{source} includes {header}"


def test_each_feature_is_named_as_its_command_and_none_is_in_a_cycle():
    commands = re.findall(r"^## ([a-z -]+)", (ROOT / "docs/commands.md").read_text(), re.M)
    assert len(FEATURES) > 15 and set(FEATURES) <= {word for command in commands for word in command.split()}
    needs = {
        name: {header.split("/")[1] for source in sources(f"phases/{name}") for header in includes(source)} - {name}
        for name in FEATURES
    }
    graphlib.TopologicalSorter(needs).prepare()


def test_checks_and_plans_are_pure():
    pure = [
        path
        for path in sources("phases")
        if path.parent.name == "checks" or path.name.startswith(("plan", "check_", "check."))
    ]
    impure = (
        r"\b(World|Observer|Checker|Executor|Clock)\b|host::Files|etcd::Client"
        r"|certs::(make|try)_|pki::(make_key|repair|new_client|load)\b"
    )
    found = uses(impure, "phases")
    assert len(pure) > 60 and found and not [path for path in pure if str(path) in found]


def test_only_the_engine_knows_of_dry_runs_and_rootfs():
    def lines_with(pattern):
        outside = [path for path in sources("phases") if path.parent.name != "engine"]
        return [line for path in outside for line in path.read_text().splitlines() if re.search(pattern, line)]

    assert len(lines_with(r"(?i)dry.?run")) <= 10 and not lines_with(r"is_rooted|rootfs")


@pytest.mark.parametrize(
    "pattern, home, others",
    [
        (
            r"(?i)pod\b|kubelet|container|kube/runtime|manifest::Manifest|\bunit::|[.]unit\b|systemctl",
            "lib/supervisor",
            ["phases"],
        ),
        (r"real_(clock|disk|system|resolver)|net/(http|dns)\.hpp", "cmd", ["phases", "lib/cluster", "lib/etcd"]),
        (r"std::time\(|_clock::|<thread>", "lib/diag", ["phases", "lib/cluster", "lib/etcd", "lib/supervisor"]),
        (r"<(unistd|fcntl|sys/\w+)\.h>|<filesystem>|<fstream>", "lib/host", ["phases", "lib/node", "lib/supervisor"]),
        (r"\bargv\b|\bArguments\b|\bstd(out|err)\b", "cmd", ["phases"]),
        (
            r"\b(save|clear)_journal\(|cluster::Lock>\(|\.permissions\b|ledger\.\w+ =",
            "phases/engine",
            [f"phases/{name}" for name in [*FEATURES, *SHARED] if name != "engine"],
        ),
        (r"node::load_restart_due|node::load_last_seen", "phases/views", [f"phases/{name}" for name in FEATURES]),
    ],
    ids=["pods and units", "real seams", "time", "system calls", "terminal", "one executor", "one observer"],
)
def test_what_belongs_to_one_folder_stays_out_of_others(pattern, home, others):
    assert uses(pattern, home) and not uses(pattern, *others)


def test_no_code_searches_one_of_our_messages():
    message = r"(\.|->)(what(\(\))?|message|fix)"
    searches = rf"(text::has|exit_cause_in|says_\w+)\([\w.()>-]*{message}[,)]|{message}\.(find|starts_with|ends_with)\("
    assert re.search(searches, "text::has(error.what(), x)") and re.search(searches, "other.what.ends_with(x)")
    assert not uses(searches, "lib", "phases", "cmd")


def test_each_library_stays_inside_its_folder():
    homes = {
        "CLI/": "cmd",
        "yaml-cpp/": "doc",
        "nlohmann/": "doc",
        "pugixml": "doc",
        "openssl/": "pki",
        "zstd": "backup",
        "curl/": "net",
        "protozero/": "net",
    }
    for source in sources("lib", "phases", "cmd"):
        for prefix, home in homes.items():
            assert f"#include <{prefix}" not in source.read_text() or source.parent.name == home, source


def test_every_id_in_the_table_is_used():
    code = "".join(path.read_text() for path in sources("lib", "phases", "cmd"))
    ids = re.findall(r"^ETCDBOOT_ID\((\w+)", (ROOT / "lib/diag/ids.def").read_text(), re.M)
    assert len(ids) > 200 and not set(ids) - set(re.findall(r"ProblemId::(\w+)", code))


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
