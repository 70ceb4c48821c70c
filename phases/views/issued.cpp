#include "phases/views/issued.hpp"

#include <set>
#include <tuple>

namespace etcdboot::phases {

cluster::IssuedList own_issued(const NodeView& node) {
  return node.member ? cluster::Issued::all_of(node.member->name(), "member", node.certificates)
                     : cluster::IssuedList();
}

cluster::IssuedList observe_issued_here(const World& world, const NodeView& node, const cluster::Trust& trust) {
  const auto authorities = trust.with_all_known(node.certificates[pki::Role::ca].certificate);
  auto all = node::load_issued(world.files);
  std::erase_if(all, [&](const cluster::Issued& each) { return !pki::is_signed_by(each.pem, authorities); });
  return all;
}

cluster::IssuedList observe_issued(const World& world, const NodeView& node, etcd::Client& client,
                                   const cluster::Trust& trust) {
  // This node's own word comes first, as any client can write to etcd.
  auto all = observe_issued_here(world, node, trust);
  append(all, cluster::read_issued(client, trust.with_all_known(node.certificates[pki::Role::ca].certificate)));
  append(all, own_issued(node));
  std::set<std::string> seen;
  std::erase_if(all, [&](const cluster::Issued& each) { return !seen.insert(each.certificate.pem).second; });
  std::ranges::sort(all, {}, [](const cluster::Issued& each) {
    return std::tie(each.name, each.certificate.not_before, each.role, each.certificate.serial);
  });
  return all;
}

Strings observe_outside_api_servers(const World& world, etcd::Client& client, const cluster::Survey& survey) {
  // Each API server keeps a lease there, under its address.
  constexpr std::string_view leases = "/registry/masterleases/";
  auto urls = survey.peer_urls();
  for (const auto& health : survey.members) append(urls, health.member.client_urls);
  auto range = etcd::Range::below(leases);
  range.is_keys_only = true;
  const auto found = client.get(range);
  const auto names = found.empty() ? net::Names() : world.resolver.resolve_hosts({urls});
  Strings outside;
  for (const auto& [key, value] : found) {
    const auto address = net::Ip::parse(key.substr(leases.size()));
    const auto leads_there = [&](const net::Url& url) { return contains(names[url.host].addresses, address); };
    if (address && first_where(urls, leads_there) == nullptr) outside.push_back(address->str());
  }
  return outside;
}

}  // namespace etcdboot::phases
