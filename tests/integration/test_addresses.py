"""Which address a node takes, on hosts with real interfaces and routes."""
import pytest
from support import configs
from support.isolation import isolated
from support.programs import ETCDBOOT, run

pytestmark = pytest.mark.needs("root")

UNNUMBERED = "route add default via 169.254.0.1 dev eth0 onlink"
ROUTED = "addr add 192.0.2.7/32 dev lo; addr add 172.17.0.1/16 dev eth1"
DEFAULT = "route add default dev eth0"
VIP_FIRST = "addr add 192.0.2.100/32 dev eth0; addr add 192.0.2.7/24 dev eth0"
TWO = "addr add 192.0.2.100/24 dev eth0; addr add 192.0.2.7/24 dev eth0"
V6 = "addr add 2001:db8::7/64 dev eth0 nodad; route add ::/0 dev eth0"
# Each gives 192.0.2.7 or 2001:db8::7: the `ip` commands, and the ClusterConfiguration's fields.
HOSTS = {
    "host route first": (f"{VIP_FIRST}; {DEFAULT}", {}),
    "host route as the source": (f"{VIP_FIRST}; {DEFAULT} src 192.0.2.100", {}),
    "host route, and no default route": (VIP_FIRST, {}),
    "host route on lo in the subnet": ("addr add 192.0.2.100/32 dev lo; addr add 192.0.2.7/24 dev eth0", {}),
    "host route in advertiseSubnets": (
        f"addr add 198.51.100.1/24 dev eth1; route add default dev eth1; {VIP_FIRST}",
        {"local": {"advertiseSubnets": ["192.0.2.0/24"]}},
    ),
    "host route that advertiseSubnets asks for": (
        f"addr add 192.0.2.1/24 dev eth0; addr add 192.0.2.7/32 dev eth0; {DEFAULT}",
        {"local": {"advertiseSubnets": ["192.0.2.7/32"]}},
    ),
    "host route alone": (f"addr add 192.0.2.7/32 dev eth0; addr add 172.17.0.1/16 dev eth1; {DEFAULT}", {}),
    "endpoint first": (f"{TWO}; {DEFAULT}", {"controlPlaneEndpoint": "192.0.2.100"}),
    "endpoint among host routes": (
        f"addr add 192.0.2.100/32 dev lo; {ROUTED}; {UNNUMBERED}",
        {"controlPlaneEndpoint": "192.0.2.100:6443"},
    ),
    "endpoint is the only address": (
        f"addr add 192.0.2.7/24 dev eth0; addr add 172.17.0.1/16 dev eth1; {DEFAULT}",
        {"controlPlaneEndpoint": "192.0.2.7:6443"},
    ),
    "source is second": (f"{TWO}; {DEFAULT} src 192.0.2.7", {}),
    "source on lo": (f"{ROUTED}; addr add 198.51.100.1/31 dev eth0; {DEFAULT} src 192.0.2.7", {}),
    "no source, and only lo has an address": (f"{ROUTED}; {UNNUMBERED}", {}),
    "lowest metric": (
        f"addr add 192.0.2.7/24 dev eth0; addr add 172.17.0.1/16 dev eth1; {DEFAULT} metric 9; "
        "route add default dev eth1 metric 300; route add unreachable default metric 1; "
        "route add default dev eth1 table 7",
        {},
    ),
    "two paths": (
        "addr add 192.0.2.7/24 dev eth0; addr add 172.17.0.1/16 dev eth1; "
        "route add default nexthop via 192.0.2.1 nexthop via 192.0.2.2",
        {},
    ),
    "labelled": (f"addr add 192.0.2.7/24 dev eth0 label eth0:1; addr add 172.17.0.1/16 dev eth1; {DEFAULT}", {}),
    "IPv6 host route": (f"{V6}; addr add 2001:db8::100/128 dev eth0 nodad", {}),
    "IPv6 endpoint": (
        f"{V6}; addr add 2001:db8::100/64 dev eth0 nodad",
        {"controlPlaneEndpoint": "[2001:db8::100]:6443"},
    ),
    "IPv6 deprecated": (f"{V6}; addr add 2001:db8::100/64 dev eth0 nodad preferred_lft 0", {}),
}


def render(tmp_path, commands, *words, **fields):
    config = tmp_path / "config.yaml"
    config.write_text(configs.dump(configs.cluster(**fields)))
    script = "".join(f"ip {command}\n" for command in ["route del default", *commands.split("; ")]) + 'exec "$@"'
    return run(*isolated(), "sh", "-ec", script, "sh", ETCDBOOT, "init", "--dry-run", "--config", config, *words)


def peer_url(result):
    return configs.flags_of(result.out)["initial-advertise-peer-urls"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_node_takes_its_own_address(host, tmp_path):
    commands, fields = HOSTS[host]
    address = "[2001:db8::7]" if "IPv6" in host else "192.0.2.7"
    assert peer_url(render(tmp_path, commands, **fields)) == f"https://{address}:2380"


def test_a_floating_address_that_is_typed_is_taken_with_a_warning(tmp_path):
    result = render(tmp_path, VIP_FIRST, "--apiserver-advertise-address=192.0.2.100")
    assert peer_url(result.expect(0, "floating", "--advertise-address 192.0.2.7")) == "https://192.0.2.100:2380"


def test_loopback_for_the_api_server_means_the_address_on_lo_as_in_kubeadm(tmp_path):
    assert "192.0.2.7" in peer_url(render(tmp_path, ROUTED, "--apiserver-advertise-address=127.0.0.1"))
    assert "127.0.0.1" in peer_url(render(tmp_path, ROUTED, "--advertise-address=127.0.0.1"))
    assert "127.0.0.1" in peer_url(render(tmp_path, TWO, "--apiserver-advertise-address=127.0.0.1"))


def test_a_founder_keeps_its_address_when_another_would_be_detected():
    script = f"""{ETCDBOOT} init phase etcd local >&2
        ip route replace default dev eth0 src 192.0.2.8
        {ETCDBOOT} init phase etcd local --dry-run"""
    assert peer_url(run(*isolated("192.0.2.7/24", "192.0.2.8/24"), "sh", "-ec", script)) == "https://192.0.2.7:2380"
