"""Which writes were acknowledged, and which of those the cluster still owes."""
from pathlib import Path
from typing import NamedTuple


class Write(NamedTuple):
    key: str
    cluster_id: str
    revision: int


class Ledger:
    """A write is due, whichever cluster took it, unless the operator has chosen data that cannot have it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.last_due: dict[str, int] = {}

    def acknowledged(self) -> list[Write]:
        lines = [line.split() for line in self.path.read_text().split("\n")[:-1]]
        return [Write(key, cluster_id, int(revision)) for key, cluster_id, revision in lines]

    def last_revision(self, cluster_id: str) -> int:
        return max((write.revision for write in self.acknowledged() if write.cluster_id == cluster_id), default=0)

    def give_up(self, cluster_id: str, after: int = 0) -> None:
        """That cluster's writes after this revision may be lost, also those that it has yet to take."""
        self.last_due[cluster_id] = after

    def keep(self, cluster_id: str) -> None:
        """That cluster is to stay after all."""
        del self.last_due[cluster_id]

    def due(self) -> list[Write]:
        return [each for each in self.acknowledged() if each.revision <= self.last_due.get(each.cluster_id, 2**63)]
