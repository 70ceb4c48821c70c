"""What an operator gets: the manual's commands, a clone by URL, and the packages."""
import re
import shutil

import pytest
from support import manual
from support.clusters import cluster_document, share_ca
from support.hosts import at_once
from support.programs import ETCDBOOT, ROOT, TESTDATA, TOOLS, image_tag, run

GLIBC = TOOLS / "glibc-2.34/x86_64-conda-linux-gnu/sysroot/lib64"
OLDEST, NEWEST = (TOOLS / f"libcurl-{release}/lib" for release in ("7.76", "8.23"))
DEBIAN = TOOLS / "debian-13"
GOLDEN = (TESTDATA / "example/etcd.golden").read_text()
PATTERNS = {"deb": "build/release/*.deb", "rpm": "build/portable/*.rpm", "tarball": "build/portable/*.tar.gz"}

# They share one build.
pytestmark = [pytest.mark.xdist_group("shipping"), pytest.mark.needs("git", "dpkg-deb", "rpm")]


def renders_the_example(program, folder):
    shown = run(program, "init", "--dry-run", "--rootfs", folder, "--config", TESTDATA / "example/cluster.yaml")
    return shown.out == GOLDEN


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A folder with each package, and what it unpacks to. The clone that has built them is gone."""
    folder = tmp_path_factory.mktemp("packages")
    clone = folder / "etcdboot"
    run("git", "-c", "safe.directory=*", "clone", "--quiet", f"file://{ROOT}", clone)

    def in_clone(page, heading, **variables):
        script = manual.commands(page, heading)[0]
        return run("bash", "-ec", script, cwd=clone, env={"CCACHE_BASEDIR": str(clone), **variables}, timeout=1500).out

    in_clone("README.md", "Try it on one host", DESTDIR=str(folder / "installed"))
    assert in_clone("README.md", "Build and test") == GOLDEN
    in_clone("docs/install.md", "Build the packages")
    for kind, pattern in PATTERNS.items():
        (package,) = clone.glob(pattern)
        shutil.copy(package, folder)
        (folder / kind / "usr").mkdir(parents=True)
    shutil.rmtree(clone)
    unpacking = """dpkg-deb --extract *.deb deb; rpm2archive - <$(echo *.rpm) | tar -xz -C rpm
        tar -xf *.tar.gz -C tarball/usr --strip-components=1"""
    run("bash", "-ec", unpacking, cwd=folder)
    return folder


def test_what_a_clone_installs_outlives_it(packages, tmp_path):
    assert renders_the_example(packages / "installed/usr/local/bin/etcdboot", tmp_path)


@pytest.mark.parametrize("kind", PATTERNS)
def test_each_package_has_the_program_its_manual_and_its_licences(packages, kind, tmp_path):
    program, share = packages / kind / "usr/bin/etcdboot", packages / kind / "usr/share"
    assert renders_the_example(program, tmp_path)
    for path in "man/man1/etcdboot-join.1*", "bash-completion/completions/etcdboot", "doc/etcdboot/docs/backup.md":
        assert list(share.glob(path)), path
    checked = run(ROOT / "packaging/check-portable", program, status=None)
    if kind == "deb":
        checked.expect(1, "needs libssl.so.3", "needs libstdc++.so.6", "needs GLIBCXX_3.4.30")
        return
    checked.expect(0)
    licenses = {path.name: path.read_text() for path in (share / "doc/etcdboot/licenses").iterdir()}
    for library in "cli11", "fmt", "json", "protozero", "pugixml", "ssl", "stdc++", "yaml-cpp", "zstd":
        assert any(library in name and "Copyright" in text for name, text in licenses.items()), library
    assert "Apache License" in licenses["Apache-2.0"]


def test_the_packages_ask_for_what_they_need_and_own_no_folder_of_anothers(packages):
    (deb,), (rpm,) = packages.glob("*.deb"), packages.glob("*.rpm")
    assert re.search(r"Depends: .*libcurl4.*libssl3", run("dpkg-deb", "--info", deb).out)
    needs = run("rpm", "--query", "--package", "--requires", rpm).out.splitlines()
    assert "libcurl.so.4()(64bit)" in needs and "libc.so.6(GLIBC_2.34)(64bit)" in needs
    assert [each for each in needs if not re.match(r"(ld-linux|lib(c|m|resolv|curl)\.so|rpmlib|rtld)", each)] == []
    assert [
        path for path in run("rpm", "--query", "--package", "--list", rpm).out.split() if "etcdboot" not in path
    ] == []


def test_version_names_the_linked_openssl(packages):
    release = re.search(r"Library: OpenSSL (\S+)", run("/usr/bin/openssl", "version").out)[1]
    for program in ETCDBOOT, packages / "rpm/usr/bin/etcdboot":
        told = run(program, "version", "-o", "json").json()
        assert told["openssl"] == release
        assert run(program, "--version").out == f"etcdboot {told['version']} (OpenSSL {release})\n"


def test_the_three_packages_run_the_readmes_three_nodes(hosts, packages, tmp_path):
    nodes = hosts(3).nodes
    founding, joining, checking = manual.commands("README.md", "Three nodes in five minutes")
    for node, kind in zip(nodes, PATTERNS):
        node.sh(
            f"ln -s {packages}/{kind}/usr/bin/etcdboot /run/testnet/; ip addr add 192.0.2.{node.number}/24 dev eth0; "
            f"ip route add default dev eth0; ip addr del {node.ip}/24 dev eth0; hostname cp{node.number}"
        )
    # The test hosts have one etcd image, and share a folder in place of scp.
    nodes[0].sh(f"cd {tmp_path}\n" + founding.replace("3.6.5-0", image_tag()))
    at_once(*[lambda node=node: node.sh(f"cd {tmp_path}\n{joining}") for node in nodes[1:]])
    for node in nodes:
        assert "3 of 3 voters up; it survives 1 more failure" in node.sh(checking)


def in_debian_13(node, program):
    """The words that run it there, on this host's files."""
    assert not [path for name in ("yaml", "fmt", "pugi", "stdc++") for path in DEBIAN.rglob(f"lib{name}*.so*")]
    root = node.net.state / f"{node.name}-root"
    mounting = f"""mkdir -p {root}; mount -t overlay overlay -o lowerdir={DEBIAN}:{program.parent} {root}
        for each in /etc /proc /run /sys /var; do mount --rbind $each {root}$each; done"""
    return ["unshare", "--mount", "bash", "-ec", f'{mounting}; exec chroot {root} /etcdboot "$@"', "bash"]


@pytest.mark.parametrize(
    "kind, place",
    [
        pytest.param("rpm", OLDEST, marks=pytest.mark.needs(OLDEST / "libcurl.so.4", GLIBC / "libc.so.6")),
        pytest.param("tarball", NEWEST, marks=pytest.mark.needs(NEWEST / "libcurl.so.4")),
        pytest.param("tarball", DEBIAN),
    ],
    ids=["glibc 2.34 and libcurl 7.76", "the newest libcurl", "Debian 13"],
)
def test_the_portable_file_founds_and_joins_with_another_systems_libraries(hosts, packages, kind, place):
    first, second = hosts(2).nodes
    program = packages / kind / "usr/bin/etcdboot"

    def boot(node, *words, status=0):
        if place == DEBIAN:
            return node.run(*in_debian_13(node, program), *words, status=status)
        loader, path = (f"{GLIBC}/", f"{GLIBC}:{place}") if place == OLDEST else ("/lib64/", place)
        result = node.run(
            "env",
            "LD_DEBUG=libs",
            f"{loader}ld-linux-x86-64.so.2",
            "--library-path",
            path,
            program,
            *words,
            status=status,
        )
        assert f"calling init: {place}/libcurl.so.4" in result.err
        assert place != OLDEST or f"calling init: {GLIBC}/libc.so.6" in result.err
        return result

    first.write("/etc/cluster.yaml", first.net.config(cluster_document()).read_text())
    boot(first, "init", "--config", "/etc/cluster.yaml")
    share_ca(first, second)
    boot(second, "join", f"{first.ip}:2379", "--control-plane")
    assert "2 of 2 voters up" in boot(second, "status").out and first.voters() == ["node1", "node2"]
    # An error passes through our own unwinder.
    boot(first, "member", "remove", "nobody", status=1).expect(1, "no member has the name")


def test_the_readmes_example_of_a_second_node_shows_real_output(hosts):
    (node,) = hosts(1, kubelets=False).nodes
    node.sh("ip addr add 192.0.2.2/24 dev eth0")
    command, *shown = re.search(r"```console\n\$ (.*?)```", (ROOT / "README.md").read_text(), re.S)[1].splitlines()
    printed = node.sh(f"cd {ROOT}; {{ {command}; }} 2>&1").splitlines()
    assert shown and [line for line in shown if line not in [*printed, "..."]] == []
