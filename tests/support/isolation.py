"""Running a program on a host of its own: no route out, and empty /etc/kubernetes, /var/lib and /srv. Needs root."""
from .programs import Word


def isolated(*addresses: str) -> list[Word]:
    """The words to put before a command."""
    steps = [f"mkdir -p {folder}; mount -t tmpfs tmpfs {folder}" for folder in ("/etc/kubernetes", "/var/lib", "/srv")]
    steps += [
        "ip link set lo up",
        "ip link add eth0 type veth peer name eth1",
        "ip link set eth0 up",
        "ip link set eth1 up",
    ]
    steps += [f"ip addr add {address} dev eth0" + " nodad" * (":" in address) for address in addresses]
    steps += [
        "ip route add default dev eth0",
        "echo nameserver 127.0.0.1 >/srv/resolv.conf",
        "mount --bind /srv/resolv.conf /etc/resolv.conf",
        'exec "$@"',
    ]
    return ["unshare", "-n", "-m", "sh", "-ec", "\n".join(steps), "sh"]
