"""What `doctor` finds, and following its advice."""
import json

from .hosts import Host, eventually
from .programs import ETCDBOOT, etcd_folder

Finding = dict[str, str]


def findings(node: Host, *before: str) -> list[Finding]:
    result = node.run(*before, ETCDBOOT, "doctor", "-o", "json", status=None)
    found: list[Finding] = result.json()["findings"]
    print(node.name, json.dumps(found, indent=1))
    faults = [each for each in found if each["severity"] == "fault"]
    assert result.status == (1 if faults else 0) and found[: len(faults)] == faults
    assert all(each["message"] and each["fix"] for each in found)
    return found


def worst(node: Host, finding_id: str, *phrases: str, severity: str = "fault") -> Finding:
    """Waits until that comes first."""

    def look() -> list[Finding]:
        return [
            each
            for each in findings(node)[:1]
            if each["id"] == finding_id and all(p in each["message"] for p in phrases)
        ]

    (finding,) = eventually(finding_id, look, limit=60)
    assert finding["severity"] == severity
    return finding


def mend(node: Host, finding_id: str, *phrases: str, severity: str = "fault", variables: str = "") -> None:
    """Runs the command as it is printed, and answers any question with yes."""
    command = worst(node, finding_id, *phrases, severity=severity)["command"]
    node.run("bash", "-ec", f"export PATH=$PATH:{etcd_folder()} {variables}; {command}", stdin="y\n")


def is_sound(*nodes: Host) -> bool:
    for node in nodes:
        eventually(f"{node.name} to be sound", lambda: not findings(node), limit=60)
    return True
