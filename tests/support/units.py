"""Members under systemd, on hosts whose process 1 it is."""
from collections.abc import Mapping
from typing import Any

from . import configs
from .hosts import Host
from .programs import SERIES, etcd_folder

# For the `hosts` fixture.
ONLY_SYSTEMD = {"kubelets": False, "systemd": True}
WITH_PASSES = {**ONLY_SYSTEMD, "passes": True}
SERVICE = "etcdboot-etcd.service"
UNIT = f"/etc/systemd/system/{SERVICE}"


def systemd(series: str = SERIES, **fields: str) -> dict[str, Any]:
    """The `etcd.local` that runs this series under systemd."""
    return {"systemd": {"binary": str(etcd_folder(series) / "etcd"), **fields}}


def unit_cluster(args: Mapping[str, str] | None = None, local: Mapping[str, Any] | None = None) -> configs.Document:
    return configs.cluster(args, {**systemd(), **(local or {})}, encryptionAlgorithm="ECDSA-P256")


def service_property(host: Host, name: str) -> str:
    return host.sh(f"systemctl show {SERVICE} --value --property {name}").strip()


def own_files(host: Host) -> list[str]:
    """What etcdboot has written for systemd. For a member with no variables, that is its unit and one link.

    The timer's files are left out.
    """
    found = host.sh(
        "find /etc/systemd/system /run/systemd/system -name '*etcdboot*'; find /run -maxdepth 1 -name '*etcdboot*'"
    )
    return [path for path in found.split() if not path.endswith(".lock") and "-maintain." not in path]


def process_strings(host: Host, part: str) -> list[str]:
    """The running etcd's `cmdline` or `environ`."""
    return host.read(f"/proc/{host.etcd_process()}/{part}").split("\0")


def add_user(host: Host, name: str = "etcd") -> None:
    host.run("useradd", "--system", name)


def write_packaged_unit(host: Host, command: str, more: str = "") -> None:
    """An `etcd.service` such as a distribution has."""
    unit = f"[Service]\nType=notify\nExecStart={command}\n{more}\n[Install]\nWantedBy=multi-user.target\n"
    host.write("/etc/systemd/system/etcd.service", unit)


def fatal_flag(host: Host) -> list[str]:
    """Words for a command whose etcd then exits, for a cause that no check finds."""
    key = "/var/lib/keys/jwt"
    host.write(key, "no key")
    return ["--etcd-arg", f"auth-token=jwt,pub-key={key},priv-key={key},sign-method=RS256"]


def power_cycle(host: Host) -> None:
    host.net.rig("halt", host.name)
    host.net.rig("boot", host.name)
