"""Seeded property tests. PROPERTY_DRAWS=2000 runs the long version of the first."""
import collections
import json
import os
import sys

import pytest
from support import configs
from support.draw import ADDRESS, SUBNETS, draw
from support.hosts import at_once
from support.isolation import isolated
from support.programs import ETCDBOOT, ROOT, run

BOOTSTRAP = {"initial-cluster", "discovery", "discovery-srv", "discovery-endpoints"}


@pytest.mark.needs("root", "etcd")
def test_what_is_rendered_etcd_starts_with():
    count, lanes = int(os.environ.get("PROPERTY_DRAWS", 120)), 4

    def lane(first):
        command = [*isolated(*SUBNETS), sys.executable, "-m", "support.trial", str(first), str(count // lanes)]
        return run(*command, cwd=ROOT / "tests", timeout=7200).out

    lines = "".join(at_once(*[lambda first=first: lane(first) for first in range(0, count, count // lanes)]))
    records = [json.loads(line) for line in lines.splitlines()]
    tally = collections.Counter(record["verdict"] for record in records)
    print(dict(tally))
    faults = [record for record in records if record["verdict"] != "accepted" and "refused" not in record["verdict"]]
    assert not faults, "\n".join(map(json.dumps, faults))
    assert min(tally["accepted"], tally["refused by rule"]) > count // 10


@pytest.mark.needs("root", "etcd")
def test_etcd_serves_with_every_edge_value_that_is_accepted():
    lines = run(*isolated(*SUBNETS), sys.executable, "-m", "support.trial", "edges", cwd=ROOT / "tests").out
    records = [json.loads(line) for line in lines.splitlines()]
    assert records and all(record["verdict"] == "accepted" and len(record["draw"]) > 5 for record in records), lines


@pytest.mark.parametrize("tag", ["3.3.10", "3.4.23-0", "3.5.16-0", "3.6.5-0", "3.7.0-0"])
def test_no_draw_gives_two_ways_to_bootstrap_or_a_foreign_listener_or_depends_on_order(tag, tmp_path):
    accepted = 0
    for seed in range(150):
        drawn = draw(seed, tag, with_peers=True)
        # On a workstation, a listen address that is set for the node itself cannot be judged.
        drawn.settings = [each for each in drawn.settings if "cluster" in each.layer or "listen-" not in each.name]
        command = [ETCDBOOT, "init", "--dry-run", "--rootfs", tmp_path, *drawn.write(tmp_path)]
        result = run(*command, status=None)
        low, high, node = drawn.documents()
        (tmp_path / "config.yaml").write_text(configs.dump(node, low, {"kind": "KubeletConfiguration"}, high))
        assert run(*command, status=result.status).out == result.out, seed
        if result.status != 0:
            assert result.status == 3, result.err
            continue
        accepted += 1
        flags = configs.flags_of(result.out)
        for variable in configs.container_of(result.out).get("env", []):
            name = variable["name"].removeprefix("ETCD_").lower().replace("_", "-")
            assert name not in flags, seed
            flags[name] = variable["value"]
        assert len(BOOTSTRAP & flags.keys()) <= 1 and all(flags.values()), seed
        hosts = {
            url.split("//")[1].rpartition(":")[0]
            for name, urls in flags.items()
            if name.startswith("listen-")
            for url in urls.split(",")
            if not url.startswith("unix")
        }
        assert hosts <= {ADDRESS, "127.0.0.1", "0.0.0.0", "localhost", "[::1]"}, seed
    assert accepted > 30
