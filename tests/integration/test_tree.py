"""The shape of the source tree, and that the manual keeps up with it."""
import re

from support.programs import ROOT


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.?pp")]


def test_each_folder_includes_only_those_below_it():
    order = [
        "lib/" + name
        for name in re.findall(r"^etcdboot_library\((\w+)", (ROOT / "lib/CMakeLists.txt").read_text(), re.M)
    ]
    order += ["phases", "cmd"]

    def rank(path):
        return next(place for place, folder in enumerate(order) if path.startswith(folder + "/"))

    for source in sources("lib", "phases", "cmd"):
        for header in re.findall(r'^#include "(.*)"', source.read_text(), re.M):
            assert rank(header) <= rank(str(source.relative_to(ROOT))), f"{source} includes {header}"


def test_each_library_stays_inside_its_folder():
    homes = {
        "CLI/": "cmd",
        "yaml-cpp/": "doc",
        "nlohmann/": "doc",
        "openssl/": "pki",
        "curl/": "net",
        "protozero/": "net",
    }
    for source in sources("lib", "phases", "cmd"):
        for prefix, home in homes.items():
            assert f"#include <{prefix}" not in source.read_text() or source.parent.name == home, source


def test_the_manual_lists_every_rule_and_check():
    code = "".join(path.read_text() for path in sources("lib", "phases"))
    names = set(re.findall(r'(?:refuse|checks\.fail)\(\s*"([A-Z][\w-]+)"', code) + re.findall(r" \[([A-Z]\d+)\]", code))
    manual = (ROOT / "docs/refusals.md").read_text()
    assert len(names) > 40 and not [name for name in names if not re.search(rf"\b{name.rstrip('-')}\b", manual)]


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
