"""What goes wrong after an act. It lasts until the healing begins."""
from support.units import SERVICE

from .round import Round


def no_fault(now: Round) -> None:
    pass


def power_cut(now: Round) -> None:
    now.cluster.halt(now.a)


def reboot(now: Round) -> None:
    now.cluster.halt(now.a)
    now.cluster.start(now.a)


def leader_off(now: Round) -> None:
    now.cluster.halt(now.leader)


def all_off_and_two_back(now: Round) -> None:
    now.cluster.halt(*now.cluster.nodes)
    now.cluster.start(now.a, now.b)


def peer_port_shut(now: Round) -> None:
    now.cluster.drop(now.b, "tcp dport 2380")


def one_way(now: Round) -> None:
    now.cluster.drop(now.b, f"ip saddr {now.a.ip} ct state new")


def partition(now: Round) -> None:
    now.cluster.cut_off(now.a)


def etcd_killed(now: Round) -> None:
    if now.b in now.cluster.running:
        now.cluster.run(now.b, "systemctl", "kill", "--signal=KILL", SERVICE)


def machine_lost(now: Round) -> None:
    if now.may_lose_disk and now.c != now.cluster.signer():
        now.cluster.new_machine(now.c)


FAULTS = [no_fault, power_cut, reboot, reboot, leader_off, all_off_and_two_back, peer_port_shut, one_way, partition]
FAULTS += [etcd_killed, machine_lost]
