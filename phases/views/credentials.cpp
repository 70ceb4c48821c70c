#include "phases/views/credentials.hpp"

#include "lib/cluster/trust.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/allowed_names.hpp"

namespace etcdboot::phases {
namespace {

using pki::Role;

// The files that the member's flags name, where those are not the usual certificates.
class CustomFiles {
 public:
  CustomFiles(const host::Files& files, const std::optional<member::Spec>& member) : files_(files), member_(member) {}

  pki::Pair pair(const std::string& side, Role usual) const {
    if (uses_usual_file(member_, side + "cert-file", usual)) return {};
    return {read(side + "cert-file"), read(side + "key-file")};
  }

  std::string authority(const std::string& flag, const pki::Bundle& certificates) const {
    const auto custom = uses_usual_file(member_, flag, Role::ca) ? "" : read(flag);
    return custom.empty() ? certificates[Role::ca].certificate : custom;
  }

  net::Tls peer_tls(const pki::Bundle& certificates, const Strings& sides) const {
    // With auto-tls peers have no CA in common, and etcd itself checks nothing.
    const bool verify =
        !member_ || member_->settings().has("peer-cert-file") || !member_->settings().is_on("peer-auto-tls");
    auto chosen = certificates[Role::peer];
    for (const auto& side : sides) {
      if (auto custom = pair(side, Role::peer); !custom.certificate.empty()) chosen = std::move(custom);
    }
    return {authority("peer-trusted-ca-file", certificates), chosen.certificate, chosen.key, verify};
  }

 private:
  std::string read(const std::string& flag) const {
    const auto path = member_->host_path_of(flag);
    return path.empty() ? "" : files_.read(path).value_or("");
  }

  const host::Files& files_;
  const std::optional<member::Spec>& member_;
};

net::Tls client_tls(const CustomFiles& custom, const pki::Bundle& certificates,
                    const std::optional<member::Spec>& member, std::time_t now) {
  const auto authority = custom.authority("trusted-ca-file", certificates);
  const auto& usual = certificates[Role::healthcheck_client];
  const auto is_usable = [&](const pki::Pair& pair) { return is_accepted_client(pair, authority, member, now); };
  if (is_usable(usual)) return {authority, usual.certificate, usual.key};
  auto pairs = std::vector{certificates[Role::apiserver_client], certificates[Role::peer],
                           custom.pair("", Role::server), custom.pair("peer-", Role::peer)};
  if (pki::can_sign(certificates[Role::ca])) {
    const pki::Subject subject{pki::info(Role::healthcheck_client).common_name, "",
                               pki::Certificate::first_in(usual.certificate).sans};
    auto fresh = pki::short_lived_client(subject, certificates[Role::ca], now);
    // The members may not have loaded a CA that has issued nothing here yet.
    const bool is_known = pki::keeps_issuer(certificates[Role::peer].certificate, fresh.certificate, authority);
    pairs.insert(is_known ? pairs.begin() : pairs.end(), std::move(fresh));
  }
  const auto* pair = first_where(pairs, is_usable);
  return pair != nullptr ? net::Tls{authority, pair->certificate, pair->key}
                         : net::Tls{authority, usual.certificate, usual.key};
}

}  // namespace

bool uses_usual_file(const std::optional<member::Spec>& member, std::string_view flag, Role role) {
  return !member || member->host_path_of(flag) == pki::certificate_path(member->certificates_dir(), role);
}

bool is_accepted_client(const pki::Pair& pair, const std::string& authority, const std::optional<member::Spec>& member,
                        std::time_t now) {
  const auto chain = pki::chain_of(pair.certificate, authority);
  return chain.is_trusted() && chain.links.front().client_auth && chain.expired(now) == nullptr &&
         chain.links.front().not_before <= now && pki::is_signed_by(pair.certificate, authority) &&
         pki::key_matches(pair) &&
         (!member || render::name_fault(*member, render::Port::client, pair.certificate).empty());
}

Error ca_is_missing(const NodeView& node) {
  return {Exit::preflight, "etcd's CA " + pki::certificate_path(node.certificates_dir, Role::ca) + " is not there",
          "put it back, or name its folder with --cert-dir; from another host, pass --cacert, --cert and --key"};
}

void require_ca_key(const NodeView& node, const std::string& what) {
  const auto& authority = node.certificates[Role::ca];
  if (!authority.key.empty() && !authority.certificate.empty()) return;
  const bool has_rotated = cluster::own_trust(node.certificates).is_on_new_ca();
  throw Error(
      Exit::preflight,
      what + " is signed with the CA key, and " + pki::key_path(node.certificates_dir, Role::ca) + " is not here",
      has_rotated ? "run it on the node that has the new CA's key, which `etcdboot certs rotate-ca status` names"
                  : "run it on a node that has the key, such as the first");
}

Credentials credentials_for(const World& world, const pki::Bundle& certificates,
                            const std::optional<member::Spec>& member) {
  const CustomFiles custom(world.files, member);
  auto client = client_tls(custom, certificates, member, world.clock.now());
  client.revoked = cluster::own_trust(certificates).revoked;
  return {std::move(client), custom.peer_tls(certificates, {"peer-", "peer-client-"})};
}

net::Tls client_tls_as_issued(const World& world, const pki::Bundle& certificates,
                              const std::optional<member::Spec>& member) {
  const CustomFiles custom(world.files, member);
  const auto issued = [](const std::string& pem) { return pki::Certificate::first_in(pem).not_before; };
  return client_tls(custom, certificates, member,
                    std::max(issued(certificates[Role::healthcheck_client].certificate),
                             issued(custom.peer_tls(certificates, {"peer-"}).certificate)));
}

Credentials credentials_of(const World& world, const member::Spec& member) {
  return credentials_for(world, pki::load(world.files, member.certificates_dir()), member);
}

net::Tls peer_server_tls(const World& world, const pki::Bundle& certificates, const member::Spec& member) {
  return CustomFiles(world.files, member).peer_tls(certificates, {"peer-"});
}

pki::Pair signing_pair(const World& world, const NodeView& node) {
  const CustomFiles custom(world.files, node.member);
  const auto authority = custom.authority("trusted-ca-file", node.certificates);
  // Where peers have a CA of their own, readers know only the clients' CA, which has signed the server's certificate.
  for (const auto& pair :
       {node.certificates[Role::peer], custom.pair("peer-", Role::peer), custom.pair("", Role::server)}) {
    if (pki::key_matches(pair) && pki::is_signed_by(pair.certificate, authority)) return pair;
  }
  throw Error(Exit::preflight,
              "an upload is signed with a member's peer key, and this host has none in " + node.certificates_dir,
              "run it on a member");
}

std::string read_pem(const World& world, const std::string& typed) {
  const auto bytes = world.files.read_input(typed, doc::max_file_size);
  // A SEQUENCE, with a length of one or two bytes.
  if (bytes.starts_with("\x30\x81") || bytes.starts_with("\x30\x82"))
    throw Error(Exit::invalid, {{Origin{typed}, "this is in DER format, and not in PEM", "convert it with `openssl`"}});
  return doc::decode_text(bytes, typed);
}

}  // namespace etcdboot::phases
