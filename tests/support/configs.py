"""Config documents for tests, and reading the pods that they give."""
from collections.abc import Mapping
from typing import Any

import yaml

API = "kubeadm.k8s.io/v1beta4"
# Words for a command, with a flag on which etcd exits.
FORKED = ["--etcd-arg", "fork-only=1", "--ignore-preflight-errors=UnknownFlag"]
Document = dict[str, Any]


def pairs(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in values.items()]


def etcd_section(args: Mapping[str, str] | None, local: Mapping[str, Any] | None) -> Document:
    section = {**({"extraArgs": pairs(args)} if args else {}), **(local or {})}
    return {"etcd": {"local": section}} if section else {}


def cluster(args: Mapping[str, str] | None = None, local: Mapping[str, Any] | None = None, **fields: Any) -> Document:
    return {"apiVersion": API, "kind": "ClusterConfiguration", **fields, **etcd_section(args, local)}


def founder(
    name: str = "cp1",
    address: str = "192.0.2.1",
    args: Mapping[str, str] | None = None,
    local: Mapping[str, Any] | None = None,
    **fields: Any
) -> Document:
    return {
        "apiVersion": API,
        "kind": "InitConfiguration",
        "nodeRegistration": {"name": name},
        "localAPIEndpoint": {"advertiseAddress": address},
        **fields,
        **etcd_section(args, local),
    }


def joiner(args: Mapping[str, str] | None = None, local: Mapping[str, Any] | None = None, **fields: Any) -> Document:
    return {"apiVersion": API, "kind": "JoinConfiguration", "controlPlane": {}, **fields, **etcd_section(args, local)}


def dry_run(kind: str) -> Document:
    """A document of this kind that asks for a dry run, where kubeadm has that field."""
    asked = {"dryRun": True}
    return {"apiVersion": API, "kind": kind, **({"node": asked} if kind == "UpgradeConfiguration" else asked)}


def dump(*documents: Document) -> str:
    return str(yaml.safe_dump_all(documents, sort_keys=False))


def container_of(manifest: str) -> Document:
    container: Document = yaml.safe_load(manifest)["spec"]["containers"][0]
    return container


def flags_of(manifest: str) -> dict[str, str]:
    words = [word.removeprefix("--").partition("=") for word in container_of(manifest)["command"][1:]]
    return {name: value for name, _, value in words}
