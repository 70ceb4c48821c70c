"""Plays the rounds."""
import argparse
import signal
import sys
import time
from pathlib import Path
from random import Random

from support.units import SERVICE

from . import __doc__ as description
from .acts import ACTS
from .cluster import Broken, Cluster
from .disasters import DISASTERS
from .faults import FAULTS
from .healing import check_data, heal
from .round import Round

# A disaster has many variants, so it is drawn more often.
ALL_ACTS = ACTS + DISASTERS * 2
SECOND_COMMANDS = ["apply --force", "apply --restart --force", "maintain --apply", "certs renew", "defrag --force"]
SECOND_COMMANDS += ["up --config", "init --config"]


def play(cluster: Cluster, title: str, only: list[str] | None) -> int:
    """The title seeds the round, so that its draws do not depend on how earlier ones went."""
    random = Random(title)
    act = random.choice([each for each in ALL_ACTS if not only or each.__name__ in only])
    fault, second = random.choice(FAULTS), random.choice(SECOND_COMMANDS).split()
    now = Round(cluster, random)
    mishap = f"{now.mishap} at {now.mishap_at}" if now.mishap_at else "no mishap"
    sequel = "" if act in DISASTERS else f"; {fault.__name__}; {' '.join(second[:2])}"
    cluster.say(f"{title}: {act.__name__} on {now.a.name}, {mishap}{sequel} (b {now.b.name}, leader {now.leader.name})")
    act(now)
    if act not in DISASTERS:
        fault(now)
        if now.a in cluster.running:
            cluster.boot(now.a, *second, *[cluster.config] * (second[-1] == "--config"), timeout="10s")
    heal(now)
    due = check_data(cluster)
    cluster.keep_secrets()
    for node in cluster.nodes:
        cluster.enable_timer(node)
    cluster.save_journals(*cluster.nodes)
    cluster.take_disk_snapshot(now.b)
    return due


def log_last_words(cluster: Cluster) -> None:
    for node in cluster.nodes:
        if node in cluster.running:
            cluster.save_journals(node)
            shown = node.sh(f"etcdboot doctor 2>&1 || :; journalctl -qn 30 -u {SERVICE}", status=None)
            cluster.log(f"=== {node.name}\n{shown}")


def main() -> int:
    parser = argparse.ArgumentParser("tests/chaos/run", None, description, None, [], argparse.RawTextHelpFormatter)
    parser.add_argument("seed", type=int)
    parser.add_argument("rounds", type=int)
    parser.add_argument("--first", type=int, default=1, metavar="N", help="begin with the draws of this round")
    names = sorted({act.__name__ for act in ALL_ACTS})
    parser.add_argument("--only", nargs="+", choices=names, metavar="ACT", help="of: " + " ".join(names))
    parser.add_argument("--log", type=Path, help="every command and its words (/var/tmp/etcdboot-chaos-SEED.log)")
    parser.add_argument("--keep", action="store_true", help="leave the hosts running after a failure")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))

    log = options.log or Path(f"/var/tmp/etcdboot-chaos-{options.seed}.log")
    cluster = Cluster(log.open("w"))
    title, start, due, stays_up = f"seed {options.seed}", time.monotonic(), 0, False
    try:
        cluster.say(f"{title}: {cluster.found(Random(title))}")
        for node in cluster.nodes:
            cluster.take_disk_snapshot(node)
        for number in range(options.first, options.first + options.rounds):
            title = f"seed {options.seed}, round {number}"
            due = play(cluster, title, options.only)
    except Broken as failure:
        stays_up = options.keep
        log_last_words(cluster)
        cluster.say(f"FAILED: {title}: {failure}\nSee {log}")
        return 1
    finally:
        if stays_up:
            print(f"The hosts run on. End them with: TESTNET_DIR={cluster.net.state}/net tests/rig/testnet down")
        else:
            cluster.net.down()
    cluster.say(
        f"seed {options.seed}: {options.rounds} rounds passed in {time.monotonic() - start:.0f} s; all members have "
        f"the same data, with all {due} writes that are due"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
