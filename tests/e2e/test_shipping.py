"""What an operator gets: the README's commands, a clone by URL, and the packages."""
import re

import pytest
from support import manual
from support.hosts import at_once
from support.programs import ROOT, TESTDATA, image_tag, run


@pytest.mark.needs("git", "dpkg-deb")
def test_a_clone_builds_and_its_package_runs_the_readmes_three_nodes(hosts, tmp_path):
    clone = tmp_path / "etcdboot"
    run("git", "-c", "safe.directory=*", "clone", "--quiet", f"file://{ROOT}", clone)
    build, _ = manual.commands("README.md", "Build and test")
    shown = run("bash", "-ec", build, cwd=clone, env={"CCACHE_BASEDIR": str(clone)}, timeout=1500).out
    assert shown.endswith((TESTDATA / "example/etcd.golden").read_text())

    (install,) = manual.commands("README.md", "Install")
    pack, unpack = install.splitlines()
    run("bash", "-ec", pack, cwd=clone)
    (package,) = clone.glob(unpack.split()[-1])
    assert re.search(r"Depends: .*libcurl4.*libssl3", run("dpkg-deb", "--info", package).out)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    for path in "man/man1/etcdboot-join.1", "bash-completion/completions/etcdboot", "doc/etcdboot/docs/backup.md":
        assert (tmp_path / "root/usr/share" / path).exists()
    (tarball,) = clone.glob("build/release/*.tar.gz")
    assert "/bin/etcdboot\n" in run("tar", "-tf", tarball).out

    nodes = hosts(3).nodes
    founding, joining, checking = manual.commands("README.md", "Three nodes in five minutes")
    for node in nodes:
        node.sh(
            f"ln -s {tmp_path}/root/usr/bin/etcdboot /run/testnet/; ip addr add 192.0.2.{node.number}/24 dev eth0; "
            f"ip route add default dev eth0; ip addr del {node.ip}/24 dev eth0; hostname cp{node.number}"
        )
    # The test hosts have one etcd image, and share a folder in place of scp.
    nodes[0].sh(f"cd {tmp_path}\n" + founding.replace("3.6.5-0", image_tag()))
    at_once(*[lambda node=node: node.sh(f"cd {tmp_path}\n{joining}") for node in nodes[1:]])
    assert "3 of 3 voters up; it survives 1 more failure" in nodes[2].sh(checking)


def test_the_readmes_first_example_shows_real_output(hosts):
    (node,) = hosts(1, kubelets=False).nodes
    node.sh("ip addr add 192.0.2.2/24 dev eth0")
    command, *shown = re.search(r"```console\n\$ (.*?)```", (ROOT / "README.md").read_text(), re.S)[1].splitlines()
    printed = node.sh(f"cd {ROOT}; {{ {command}; }} 2>&1").splitlines()
    assert shown and [line for line in shown if line not in [*printed, "..."]] == []
