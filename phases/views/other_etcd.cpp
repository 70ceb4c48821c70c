#include "phases/views/other_etcd.hpp"

#include "lib/pki/authorities.hpp"
#include "lib/text/path.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

std::string signer_beside(const World& world, const OtherFiles& files, const std::string& certificate) {
  if (certificate.empty()) return "";
  for (const auto& pem : read_neighbours(world, files)) {
    if (pki::Certificate::first_in(pem).is_ca && pki::is_signed_by(certificate, pem))
      return pki::certificates_only(pem);
  }
  return "";
}

}  // namespace

bool has_own_member(const World& world) {
  bool has_one = true;  // What cannot be read may well be a member's.
  world.if_possible("", [&] {
    if (world.supervisor.installed()) return;
    if (!world.system.is_root()) {
      has_one = false;
      return;
    }
    const auto journal = node::load_journal(world.files);
    const auto state = node::load_state(world.files);
    has_one = journal ? !std::holds_alternative<node::AdoptRecord>(*journal)
                      : !state.member.empty() || !state.stopped_member.empty();
  });
  return has_one;
}

std::vector<OtherEtcd> observe_other_etcds(const World& world) {
  if (has_own_member(world)) return {};
  return supervisor::find_other_etcds(world.files, world.system);
}

Strings read_neighbours(const World& world, const OtherFiles& files) {
  constexpr std::uint64_t largest = 1U << 16U;
  Strings contents;
  for (const auto& folder : files.folders) {
    for (const auto& name : world.files.list(folder)) {
      const auto file = path::join(folder, name);
      world.if_possible("", [&] {
        if (const auto reader = world.files.open(file); reader->size() <= largest)
          contents.push_back(reader->read(0, reader->size()));
      });
    }
  }
  return contents;
}

OtherFiles observe_other_files(const World& world, const OtherEtcd& other, const member::Spec& member) {
  OtherFiles files;
  const auto read = [&](const std::string& file) { return file.empty() ? "" : world.files.read(file).value_or(""); };
  const auto pair_at = [&](const std::string& certificate, const std::string& key) {
    const auto pem = read(key);
    return pki::Pair{pki::certificates_only(read(certificate)), pki::is_key(pem) ? pki::key_only(pem) : ""};
  };
  const auto pair_of = [&](const std::string& side) {
    return pair_at(member.host_path_of(side + "cert-file"), member.host_path_of(side + "key-file"));
  };
  for (const auto& flag : member::file_flags()) {
    if (const auto file = member.host_path_of(flag); !file.empty()) add_once(files.folders, path::parent(file));
  }
  files.server = pair_of("");
  files.peer = pair_of("peer-");
  const auto authority_of = [&](const std::string& side, const pki::Pair& own) {
    const auto trusted = pki::certificates_only(read(member.host_path_of(side + "trusted-ca-file")));
    return trusted.empty() ? signer_beside(world, files, own.certificate) : trusted;
  };
  files.client_authority = authority_of("", files.server);
  files.peer_authority = authority_of("peer-", files.peer);
  // kubespray gives the process the variables of its etcdctl too.
  const auto named = [&](const char* variable) {
    const auto file = other.variable(variable);
    return file.starts_with('/') ? other.process.root + file : "";
  };
  for (const auto& pair :
       {pair_at(named("ETCDCTL_CERT"), named("ETCDCTL_KEY")), pair_of("client-"), files.peer, files.server}) {
    if (pki::key_matches(pair)) add_once(files.clients, pair);
  }
  return files;
}

net::Tls client_for(const OtherFiles& files, const std::optional<net::Tls>& given, std::time_t now) {
  auto tls = given.value_or(net::Tls());
  if (tls.authority.empty()) {
    tls.authority = files.client_authority.empty() ? files.peer_authority : files.client_authority;
    // The clients' CA need not be the one that has signed the server's certificate.
    const auto& server = files.server.certificate;
    if (!server.empty() && !pki::is_signed_by(server, tls.authority))
      tls.authority += pki::is_signed_by(server, files.peer_authority) ? files.peer_authority : server;
  }
  if (!tls.certificate.empty()) return tls;
  const auto* pair = first_where(files.clients, [&](const pki::Pair& each) {
    return is_accepted_client(each, files.client_authority, std::nullopt, now);
  });
  return pair != nullptr ? net::Tls{tls.authority, pair->certificate, pair->key} : tls;
}

}  // namespace etcdboot::phases
