"""The simulator's fake etcd must stay true to the real one, and a seed must tell the same story on every run."""
import pytest
from support.programs import BUILD, SERIES, etcd_folder, run

SIMULATE = BUILD / "simulate"


@pytest.mark.needs("root", "etcd")
def test_real_etcd_passes_the_checks_that_the_fake_does(tmp_path):
    on_loopback = ["unshare", "-n", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    # The fake does not model 3.4.
    real = run(
        *on_loopback, SIMULATE, "--contract", etcd_folder("3.5" if SERIES == "3.4" else SERIES) / "etcd", cwd=tmp_path
    )
    assert real.out == run(SIMULATE, "--contract").out


def test_a_seed_gives_the_same_trace_in_another_process():
    first, again, other = (run(SIMULATE, "--seed", seed, status=None).out for seed in ("7", "7", "8"))
    assert "$ etcdboot" in first and first == again != other
