#include <fmt/core.h>

#include "lib/etcd/peer.hpp"
#include "lib/net/dns.hpp"
#include "phases/common/checks.hpp"

namespace etcdboot::phases {
namespace {

std::string spell_addresses(const net::Resolved& resolved) {
  Strings addresses;
  for (const auto& ip : resolved.addresses) addresses.push_back(ip.str());
  return text::join(addresses, ", ");
}

Strings hosts_in(const net::Urls& urls) {
  Strings hosts;
  for (const auto& url : urls) {
    if (!url.is_unix()) hosts.push_back(url.host);
  }
  return hosts;
}

// etcd takes a peer's certificate only if one of its SANs is, or resolves to, the address that it connects from.
bool covers_source(const pki::Certificate& certificate, const net::Ip& source) {
  if (certificate.covers(source.str())) return true;
  const auto resolved = net::resolve_all(certificate.sans);
  return std::any_of(resolved.begin(), resolved.end(),
                     [&](const auto& each) { return contains(each.second.addresses, source); });
}

}  // namespace

void check_names(Checks& checks, const render::Plan& plan, const net::Urls& peers) {
  auto own = plan.manifest.peer_urls();
  for (const auto& listed : plan.manifest.peers()) {
    if (listed.name == plan.manifest.name()) append(own, listed.urls);
  }
  const auto own_peer_urls = own;
  append(own, plan.manifest.client_urls());
  auto hosts = hosts_in(own);
  append(hosts, hosts_in(peers));
  auto resolved = net::resolve_all(hosts);
  for (const auto& [name, answer] : resolved) {
    if (!answer.addresses.empty()) continue;
    checks.fail("DNS", fmt::format("this host cannot resolve {}: {}", name, answer.fault),
                "add it to the host's DNS or /etc/hosts, or use an address; etcd starts before cluster DNS does");
  }
  // Behind NAT a name leads to an address that is advertised and not local.
  const auto is_here = [&](const net::Ip& ip) {
    return plan.machine.has(ip) || ip.is_loopback() || contains(hosts_in(own), ip.str());
  };
  for (const auto& url : own) {
    const auto& addresses = resolved[url.host].addresses;
    if (url.ip() || addresses.empty() || std::any_of(addresses.begin(), addresses.end(), is_here)) continue;
    checks.fail("DNS",
                fmt::format("this node advertises {}, which leads to another machine: {}", url.host,
                            spell_addresses(resolved[url.host])),
                "correct the name or its record; behind NAT, pass --ignore-preflight-errors=DNS");
  }
  for (const auto& url : peers) {
    const auto& addresses = resolved[url.host].addresses;
    const bool shares_port =
        first_where(own_peer_urls, [&](const net::Url& each) { return each.port == url.port; }) != nullptr;
    if (url.ip() || contains(own, url) || addresses.empty() || !shares_port ||
        !std::all_of(addresses.begin(), addresses.end(), is_here))
      continue;
    checks.fail("DNS",
                fmt::format("{} is another member's name, and leads to this machine: {}", url.host,
                            spell_addresses(resolved[url.host])),
                "correct its record");
  }
}

void check_peers(Checks& checks, const net::Urls& peers, const net::Tls& peer_tls) {
  const auto certificate = pki::Certificate::parse(peer_tls.certificate);
  for (const auto& answer : etcd::ask_peers(peers, peer_tls)) {
    if (answer.fault.empty()) continue;
    const auto addresses = net::resolve(answer.url.host).addresses;
    const auto source = addresses.empty() ? std::nullopt : host::source_towards(addresses.front());
    if (source && certificate && answer.url.is_secure() && !covers_source(*certificate, *source)) {
      checks.fail(
          "PeerSourceAddress",
          fmt::format("this node reaches {} from {}, which is not in its peer certificate, so etcd refuses it [T11]",
                      answer.url.str(), source->str()),
          "add " + source->str() + " to peerCertSANs, or to the addresses of this node's invite");
    } else {
      checks.fail("PeerReachable",
                  fmt::format("no fresh connection to the peer {}: {}", answer.url.str(), answer.fault),
                  answer.is_refusal ? "run `etcdboot certs check-expiration` there and here, and renew what has expired"
                                    : "check that the member runs, and that its peer port is open to this node");
    }
  }
}

}  // namespace etcdboot::phases
