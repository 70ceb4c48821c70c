#include "phases/env/client_files.hpp"

#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

std::string content_of(const World& world, const std::string& file) {
  return file.empty() ? "" : world.files.read(file).value_or("");
}

std::string file_in_flag(const NodeView& node, const std::string& flag) {
  return node.member ? node.member->host_path_of(flag) : "";
}

std::string server_certificate_file(const member::Spec& member) {
  const bool is_etcds_own = !member.settings().has("cert-file") && member.settings().is_on("auto-tls");
  return is_etcds_own ? path::join(member.data_dir(), "fixtures/client/cert.pem") : member.host_path_of("cert-file");
}

// The CA files that are there. The first is the one by which etcd checks its clients.
Strings authority_files(const World& world, const NodeView& node) {
  Strings files{file_in_flag(node, "trusted-ca-file"), pki::certificate_path(node.certificates_dir, pki::Role::ca),
                file_in_flag(node, "peer-trusted-ca-file")};
  std::erase_if(files, [&](const std::string& file) { return content_of(world, file).empty(); });
  return files;
}

// The CA of the clients need not be the one that has signed the server's certificate.
std::string authority_of_server(const World& world, const NodeView& node, const Strings& authorities) {
  const auto server = node.member ? read_server_certificate(world, *node.member) : "";
  if (server.empty() && authorities.empty()) throw ca_is_missing(node);
  if (server.empty()) return authorities.front();
  const auto* signer = first_where(
      authorities, [&](const std::string& file) { return pki::is_signed_by(server, content_of(world, file)); });
  // Go trusts a certificate that is itself in the CA file.
  return signer != nullptr ? *signer : server_certificate_file(*node.member);
}

struct PairFiles {
  std::string certificate;
  std::string key;
};

// The client pairs that exist on this host, the most fitting first.
std::vector<PairFiles> pair_files(const World& world, const NodeView& node, ClientKind kind) {
  using pki::Role;
  std::vector<PairFiles> pairs;
  const auto add = [&](const std::string& certificate, const std::string& key) {
    if (!content_of(world, certificate).empty() && !content_of(world, key).empty()) pairs.push_back({certificate, key});
  };
  const auto roles = kind == ClientKind::api_server
                         ? std::vector{Role::apiserver_client, Role::healthcheck_client}
                         : std::vector{Role::healthcheck_client, Role::apiserver_client, Role::peer};
  for (const auto role : roles)
    add(pki::certificate_path(node.certificates_dir, role), pki::key_path(node.certificates_dir, role));
  if (kind == ClientKind::api_server) return pairs;
  for (const std::string side : {"client-", "", "peer-client-", "peer-"})
    add(file_in_flag(node, side + "cert-file"), file_in_flag(node, side + "key-file"));
  return pairs;
}

}  // namespace

ClientFiles find_client_files(const World& world, const NodeView& node, ClientKind kind) {
  const auto authorities = authority_files(world, node);
  const bool asks_for_none =
      node.member && !node.member->settings().has("trusted-ca-file") && !node.member->settings().has("ca-file");
  if (authorities.empty() && !asks_for_none) throw ca_is_missing(node);
  const auto authority = authority_of_server(world, node, authorities);
  const auto trusted = authorities.empty() ? "" : content_of(world, authorities.front());
  const auto pairs = pair_files(world, node, kind);
  for (const auto& [certificate, key] : pairs) {
    if (is_accepted_client({content_of(world, certificate), content_of(world, key)}, trusted, node.member, node.now))
      return {authority, certificate, key, true};
  }
  if (asks_for_none || pairs.empty()) return {authority, "", "", asks_for_none};
  return {authority, pairs.front().certificate, pairs.front().key, false};
}

std::string read_server_certificate(const World& world, const member::Spec& member) {
  return content_of(world, server_certificate_file(member));
}

}  // namespace etcdboot::phases
