"""What the seed draws for one round, and what the round has done so far."""
from random import Random

from support.hosts import Host
from support.programs import Result, Word

from .cluster import Cluster, DiskSnapshot

# For strace: the calls at which a command is cut short, and how.
MISHAPS = {
    "killed": "rename,renameat,renameat2:signal=KILL:when={}",
    "out of room": "fsync,fdatasync:error=ENOSPC:when={}+",
}


class Round:
    def __init__(self, cluster: Cluster, random: Random) -> None:
        self.cluster, self.random = cluster, random
        # The act is on `a`. The fault may strike any.
        self.a, self.b, self.c = random.sample(cluster.nodes, 3)
        self.mishap = random.choice(["killed", "killed", "out of room"])
        # At which of the calls; 0 for none.
        self.mishap_at = random.randrange(8)
        self.leader = cluster.leader()
        # A round loses one disk at most, and never the only key of a new CA.
        self.may_lose_disk = True
        self.has_fatal_upload = False
        self.old_volume: DiskSnapshot | None = None
        # A cluster that may serve beside the one that is to stay.
        self.rival = ""
        self.is_split = False

    def cut_short(self, node: Host, *words: Word) -> Result:
        """Runs etcdboot, with this round's mishap."""
        injection = MISHAPS[self.mishap].format(self.mishap_at)
        strace = ["strace", "-o", "/dev/null", "-e", f"trace={injection.split(':')[0]}", "-e", f"inject={injection}"]
        return self.cluster.boot(node, *words, under=strace if self.mishap_at else [])

    def choose(self, *choices: str) -> str:
        choice = self.random.choice(choices)
        self.cluster.say(f"  {choice}")
        return choice
