"""Fixtures. A test that lacks root or a program is skipped, unless ETCDBOOT_STRICT is set, as it is in CI."""
import os
import shutil
import zlib
from pathlib import Path

import pytest
from support.hosts import FRUGAL_GO, Net
from support.programs import KUBERNETES, ROOT, SERIES, TESTED_SERIES, etcd_folder, run
from support.shares import SHARES, chosen_shares

# Those of tests/rig/build-released, oldest first.
RELEASES = ["39b1b35", "5e97b7c"]


def require(holds, what):
    if not holds:
        (pytest.fail if os.environ.get("ETCDBOOT_STRICT") else pytest.skip)(f"needs {what}")


def is_left_to_another_share(item):
    """An end-to-end test always runs on the usual etcd and the last release, and on the others in one share."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    is_usual = params.get("series", SERIES) == SERIES and params.get("sampled_release", RELEASES[-1]) == RELEASES[-1]
    is_due = any((share + zlib.crc32(item.originalname.encode())) % SHARES == 0 for share in chosen_shares())
    return item.path.parent.name == "e2e" and not is_usual and not is_due


def is_left_out(item):
    return is_left_to_another_share(item) or any(mark.args[0] > SERIES for mark in item.iter_markers("from_series"))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]
    # The tests of a group are too heavy to run beside each other. One after the other they take long, so go first.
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


def built_release(commit):
    built = run(ROOT / "tests/rig/build-released", commit, status=None, timeout=1500)
    require(built.status == 0, f"a build of the released commit {commit}: {built.err[-500:]}")
    return Path(built.out.strip())


@pytest.fixture(params=RELEASES)
def released(request):
    """Each release's etcdboot."""
    return built_release(request.param)


@pytest.fixture(params=RELEASES)
def sampled_release(request):
    """The last release's etcdboot, and in some shares the earlier ones."""
    return built_release(request.param)


@pytest.fixture(params=TESTED_SERIES)
def series(request):
    return request.param
