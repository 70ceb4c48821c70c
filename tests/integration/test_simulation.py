"""The simulator's fake etcd must stay true to the real one, and a seed must tell the same story on every run."""
import re

import pytest
from support.programs import BUILD, ROOT, SERIES, etcd_folder, run

SIMULATE = BUILD / "simulate"


@pytest.mark.needs("root", "etcd")
def test_real_etcd_passes_the_checks_that_the_fake_does(tmp_path):
    on_loopback = ["unshare", "-n", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    # The fake does not model 3.4.
    real = run(
        *on_loopback, SIMULATE, "--contract", etcd_folder("3.5" if SERIES == "3.4" else SERIES) / "etcd", cwd=tmp_path
    )
    assert real.out in run(SIMULATE, "--contract").out.splitlines(keepends=True)


def test_a_seed_gives_the_same_trace_in_another_process():
    first, again, other = (run(SIMULATE, "--seed", seed, status=None).out for seed in ("7", "7", "8"))
    assert "$ etcdboot" in first and first == again != other


def test_a_dry_run_names_the_steps_of_the_real_run_for_every_command():
    compared = set(re.findall(r"steps compared for (.*)", run(SIMULATE, "--dry-runs", "1", "400").out))
    manual = (ROOT / "docs/commands.md").read_text()
    sections = re.findall(r"^## ([a-z][a-z -]*[a-z])(.*?)(?=^#|\Z)", manual, re.M | re.S)
    changing = {name for name, text in sections if re.search(r"^Flags:.*`--dry-run`", text, re.M)}
    assert len(changing) > 15 and compared == changing
