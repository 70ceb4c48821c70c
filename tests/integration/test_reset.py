"""reset --local on a node's files, with no etcd."""
import pytest
from support import configs
from support.programs import ETCDBOOT, run

RESET = [ETCDBOOT, "reset", "--local", "--force"]


@pytest.fixture
def root(tmp_path):
    for phase in ["certs", "etcd-ca"], ["etcd", "local"]:
        run(ETCDBOOT, "init", "phase", *phase, "--rootfs", tmp_path, "--node-name=cp1", "--advertise-address=192.0.2.1")
    (tmp_path / "var/lib/etcd/member/snap").mkdir(parents=True)
    (tmp_path / "var/lib/etcd/member/snap/db").write_text("data")
    return tmp_path


def files_in(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize("kind", ["Init", "Join", "Reset", "Upgrade"])
def test_any_kind_of_document_can_ask_for_a_dry_run(root, kind):
    before = files_in(root)
    document = configs.dump(configs.dry_run(kind + "Configuration"))
    result = run(*RESET, "--purge", "--rootfs", root, "--config", "-", stdin=document)
    assert files_in(root) == before and result.would("var/lib/etcd/member")


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_output_to_a_closed_stream_lands_in_no_file(root, closed):
    run("sh", "-c", f'exec "$@" {closed}', "sh", *RESET, "--rootfs", root, "-o", "json", status=None)
    assert not (root / "var/lib/etcd/member").exists()
    assert (root / "var/lib/etcdboot/lock").read_text() == ""
