"""The shape of the source tree, and that the manual keeps up with it."""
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


def test_each_folder_includes_only_those_below_it():
    order = [*folders_of("lib"), "phases", *folders_of("phases"), "cmd"]

    def rank(path):
        return order.index("/".join(path.split("/")[:-1][:2]))

    for source in sources("lib", "phases", "cmd"):
        for header in re.findall(r'^#include "(.*)"', source.read_text(), re.M):
            assert rank(header) <= rank(str(source.relative_to(ROOT))), f"{source} includes {header}"


@pytest.mark.parametrize(
    "pattern, home, others",
    [
        (r"(?i)pod\b|kubelet|container|kube/runtime|manifest::Manifest", "lib/supervisor", ["phases"]),
        (r"real_(clock|disk|system|resolver)|net/(http|dns)\.hpp", "cmd", ["phases", "lib/cluster", "lib/etcd"]),
        (r"std::time\(|_clock::|<thread>", "lib/diag", ["phases", "lib/cluster", "lib/etcd", "lib/supervisor"]),
        (r"<(unistd|fcntl|sys/\w+)\.h>|<filesystem>|<fstream>", "lib/host", ["phases", "lib/node", "lib/supervisor"]),
        (r"\bargv\b|\bArguments\b|\bstd(out|err)\b", "cmd", ["phases"]),
        (r"\bWorld\b|host::Files|etcd::Client|\bClock\b", "phases/observe", ["phases/decide"]),
        (
            r"\b(save|clear)_journal\(|cluster::Lock>\(|\.permissions\b",
            "phases/engine",
            ["phases/observe", "phases/operations", "phases/commands"],
        ),
    ],
    ids=["pods", "real seams", "time", "system calls", "terminal", "decide is pure", "one executor"],
)
def test_what_belongs_to_one_folder_stays_out_of_others(pattern, home, others):
    assert uses(pattern, home) and not uses(pattern, *others)


def test_each_library_stays_inside_its_folder():
    homes = {
        "CLI/": "cmd",
        "yaml-cpp/": "doc",
        "nlohmann/": "doc",
        "pugixml": "doc",
        "openssl/": "pki",
        "curl/": "net",
        "protozero/": "net",
    }
    for source in sources("lib", "phases", "cmd"):
        for prefix, home in homes.items():
            assert f"#include <{prefix}" not in source.read_text() or source.parent.name == home, source


def test_the_manual_lists_every_rule_check_and_error():
    code = "".join(path.read_text() for path in sources("lib", "phases", "cmd"))
    named = r'"([A-Z][\w-]+)"'
    places = [
        rf"refuse(?:_by_rule)?\(\s*{named},",
        rf"{named}[^\"{{}};]*,\s*[Ss]everity",
        rf"Exit::\w+,\s*{named},",
        rf"_id = {named}",
    ]
    names = {name for place in places for name in re.findall(place, code)}
    manual = (ROOT / "docs/refusals.md").read_text()
    assert len(names) > 80 and not [name for name in names if not re.search(rf"\b{name.rstrip('-')}\b", manual)]


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
