"""Fixtures. A test that lacks root or a program is skipped, unless ETCDBOOT_STRICT is set, as it is in CI."""
import os
import shutil
from pathlib import Path

import pytest
from support.hosts import FRUGAL_GO, Net
from support.programs import KUBERNETES, ROOT, SERIES, TESTED_SERIES, etcd_folder, run


def require(holds, what):
    if not holds:
        (pytest.fail if os.environ.get("ETCDBOOT_STRICT") else pytest.skip)(f"needs {what}")


def pytest_collection_modifyitems(items):
    """The tests of a group are too heavy to run beside each other. One after the other they take long, so go first."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for need in mark.args:
            if need == "root":
                require(os.geteuid() == 0, "root, for namespaces of its own")
            elif need == "etcd":
                require(all((etcd_folder(series) / "etcd").exists() for series in TESTED_SERIES), "etcd")
            else:
                require((KUBERNETES / need).exists() or shutil.which(need), need)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    for net in getattr(item, "nets", []) if report.failed else []:
        report.sections.append(("etcd's logs", net.logs()))


@pytest.fixture
def hosts(request, tmp_path):
    """hosts(size, series, ...) brings up a network of that many nodes."""
    require(os.geteuid() == 0 and (KUBERNETES / "kubelet").exists(), "root and a kubelet")
    request.node.nets = []

    def bring_up(size, series=SERIES, **options):
        net = Net(size, tmp_path, FRUGAL_GO)
        request.addfinalizer(net.down)
        request.node.nets.append(net)
        net.up(series, **options)
        return net

    return bring_up


@pytest.fixture(scope="session")
def released():
    """The last release's etcdboot."""
    built = run(ROOT / "tests/rig/build-released", status=None, timeout=1500)
    require(built.status == 0, f"a build of the released commit: {built.err[-500:]}")
    return Path(built.out.strip())


@pytest.fixture(params=TESTED_SERIES)
def series(request):
    return request.param
