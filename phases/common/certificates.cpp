#include "phases/common/certificates.hpp"

#include "lib/doc/yaml.hpp"
#include "lib/net/dns.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"

namespace etcdboot::phases {

Certificates prepare_certificates(const pki::Bundle& have, const pki::Needs& needs,
                                  const std::vector<pki::Role>& skipped) {
  auto faults = pki::find_faults(have, needs, skipped);
  return {pki::repair(have, needs, faults), std::move(faults)};
}

void write_certificate(const Run& run, const std::string& directory, const Certificates& certificates, pki::Role role) {
  const auto path = pki::certificate_path(directory, role);
  const bool is_there = run.files.read(path) == certificates.bundle[role].certificate;
  pki::Bundle one;
  one[role] = certificates.bundle[role];
  pki::save(run.files, directory, one);
  const auto issued = certificates.issued.find(role);
  if (is_there) return run.detail("keeping " + path);
  const bool is_new = issued == certificates.issued.end() || issued->second == "is missing";
  run.say(is_new ? "wrote " + path : "reissued " + path + ": the old one " + issued->second);
}

void write_certificates(const Run& run, const std::string& directory, const Certificates& certificates) {
  for (const auto& each : pki::roles) write_certificate(run, directory, certificates, each.role);
}

cluster::Invite read_invite(const Run& run) {
  return cluster::Invite::parse(host::read_input(run.input_path(run.options.invite), doc::max_file_size),
                                run.options.invite);
}

pki::Bundle take_over(pki::Bundle have, const pki::Bundle& offered, const std::string& directory) {
  auto& ca = have[pki::Role::ca];
  const auto& offered_ca = offered[pki::Role::ca];
  if (offered_ca.certificate.empty()) return have;
  const bool has_other_key = !ca.key.empty() && !pki::key_matches({offered_ca.certificate, ca.key});
  if (ca.certificate.empty() ? has_other_key : !pki::same_authority(ca.certificate, offered_ca.certificate)) {
    throw Error(
        Exit::preflight,
        "this host has another CA than the cluster's, in " + pki::certificate_path(directory, pki::Role::ca),
        "if it is left from an earlier cluster, `etcdboot reset --local` sets it aside; etcdboot never replaces a CA");
  }
  if (ca.certificate.empty()) ca.certificate = offered_ca.certificate;
  if (ca.key.empty()) ca.key = offered_ca.key;
  for (const auto& each : pki::roles) {
    if (each.role != pki::Role::ca && !offered[each.role].certificate.empty()) have[each.role] = offered[each.role];
  }
  return have;
}

Certificates member_certificates(const Run& run, const pki::Needs& needs) {
  auto have = pki::load(run.files, needs.directory);
  if (!run.options.invite.empty()) have = take_over(have, read_invite(run).certificates, needs.directory);
  // A new CA would cut the member off from its peers and clients. Only a restore on a bare host has neither.
  const bool is_bare = run.command() == "snapshot restore" && !run.files.exists(manifest::file);
  return as_preflight([&] {
    return prepare_certificates(have, needs, is_bare ? std::vector<pki::Role>() : std::vector{pki::Role::ca});
  });
}

void add_target_names(pki::Needs& needs, const net::Urls& targets) {
  for (const auto& target : targets) {
    add_once(needs.peer_sans, render::as_san(target.host));
    add_once(needs.server_sans, render::as_san(target.host));
  }
}

bool shares_peer_url(const etcd::Member& member, const manifest::Manifest& manifest) {
  return !own_targets(member.peer_urls, manifest.peer_urls()).empty();
}

net::Urls srv_records(const flags::Settings& settings) {
  const auto domain = settings.get("discovery-srv");
  return domain.empty() ? net::Urls() : net::look_up_peers(domain, settings.get("discovery-srv-name"));
}

net::Urls own_targets(const net::Urls& records, const net::Urls& own_peer_urls) {
  Strings hosts;
  for (const auto* urls : {&records, &own_peer_urls}) {
    for (const auto& url : *urls) hosts.push_back(url.host);
  }
  auto resolved = net::resolve_all(records.empty() ? Strings() : hosts);
  auto own = records;
  std::erase_if(own, [&](const net::Url& record) {
    return std::none_of(own_peer_urls.begin(), own_peer_urls.end(), [&](const net::Url& url) {
      return url.port == record.port && resolved[url.host].meets(resolved[record.host]);
    });
  });
  return own;
}

}  // namespace etcdboot::phases
