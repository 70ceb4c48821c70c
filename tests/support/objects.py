"""Values like those that Kubernetes keeps, for a database that compresses as a real one does."""
import base64
import json
import random
from collections.abc import Iterator
from typing import Any


def pod(draw: random.Random, name: str) -> dict[str, Any]:
    def digits(count: int) -> str:
        return draw.randbytes(count // 2).hex()

    def moment() -> str:
        return (
            f"2026-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}T{draw.randint(0, 23):02}:{draw.randint(0, 59):02}Z"
        )

    containers = [
        {
            "name": f"part-{number}",
            "image": f"images.example.test/team-{draw.randint(1, 40)}/app@sha256:{digits(64)}",
            "env": [{"name": f"SETTING_{each}", "value": str(draw.randint(0, 9999))} for each in range(12)],
            "resources": {"limits": {"cpu": f"{draw.randint(1, 40)}00m", "memory": f"{draw.randint(1, 64)}Gi"}},
            "volumeMounts": [{"name": f"access-{digits(6)}", "mountPath": "/var/run/secrets/kubernetes.io"}],
        }
        for number in range(draw.randint(1, 4))
    ]
    fields: dict[str, Any] = {
        f'k:{{"name":"{each["name"]}"}}': {f"f:{key}": {".": {}} for key in each} for each in containers
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "uid": digits(32),
            "creationTimestamp": moment(),
            "labels": {"app": name[:8], "pod-template-hash": digits(10)},
            "managedFields": [{"manager": each, "time": moment(), "fieldsV1": fields} for each in ("kubelet", "owner")],
        },
        "spec": {"containers": containers, "nodeName": f"node-{draw.randint(1, 500)}"},
        "status": {
            "conditions": [{"type": each, "lastTransitionTime": moment()} for each in ("Ready", "PodScheduled")],
            "containerStatuses": [{"containerID": "containerd://" + digits(64), "ready": True} for _ in containers],
        },
    }


def transactions(total_bytes: int) -> Iterator[str]:
    """Inputs for `etcdctl txn`. One value in ten is a Secret, whose data does not compress."""
    draw = random.Random(1)
    while total_bytes > 0:
        lines = []
        for _ in range(120):
            name = draw.randbytes(8).hex()
            secret = {"kind": "Secret", "data": {"tls.key": base64.b64encode(draw.randbytes(2400)).decode()}}
            kind, value = ("secrets", secret) if draw.random() < 0.1 else ("pods", pod(draw, name))
            text = json.dumps(value, separators=(",", ":"))
            lines.append(f"put /registry/{kind}/team-{draw.randint(1, 40)}/{name} {json.dumps(text)}\n")
            total_bytes -= len(text)
        yield "\n" + "".join(lines) + "\n\n"
