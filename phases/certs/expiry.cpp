#include "phases/certs/expiry.hpp"

#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

ExpiryReport::Certificate describe_end(std::string name, std::string path, const std::optional<pki::Validity>& validity,
                                       std::time_t now, Duration period) {
  using State = ExpiryReport::State;
  if (!validity) return {std::move(name), std::move(path)};
  const auto left = validity->expires - now;
  const auto state = validity->starts > now ? State::not_yet_valid
                     : left < 0             ? State::expired
                     : left < period / 1s   ? State::expiring
                                            : State::ok;
  return {std::move(name), std::move(path), state, validity->expires, left, validity->expiring_ca};
}

// Whether the host has only client certificates, as an API server's host beside an external etcd does.
bool has_only_clients(const OwnCertificates& own) {
  using pki::Role;
  const auto& bundle = own.bundle;
  const auto lacks = [&](Role role) { return bundle[role] == pki::Pair(); };
  return !own.has_member && lacks(Role::server) && lacks(Role::peer) &&
         !(lacks(Role::healthcheck_client) && lacks(Role::apiserver_client));
}

// Reports on a folder that `certs issue` has written.
ExpiryReport expiry_of_client(const pki::ClientFolder& folder, const std::string& directory, std::time_t now,
                              Duration period) {
  using pki::Role;
  pki::Bundle bundle;
  bundle[Role::ca].certificate = folder.authority;
  bundle[Role::apiserver_client] = folder.pair;
  const auto name = pki::Certificate::parse(folder.pair.certificate).value_or(pki::Certificate{"client"}).common_name;
  ExpiryReport report{{}, false, true};
  report.certificates = {
      describe_end(pki::info(Role::ca).name, path::join(directory, pki::ClientFolder::authority_file),
                   pki::validity_of(bundle, Role::ca), now, period),
      describe_end(name, path::join(directory, pki::ClientFolder::certificate_file),
                   pki::validity_of(bundle, Role::apiserver_client), now, period)};
  return report;
}

}  // namespace

OwnCertificates find_certificates(const World& world, const UserConfig& user, const ConfigSources& sources) {
  const bool is_folder_named = !sources.cert_dir.empty();
  auto inputs = layers::inputs_of(node::load_state(world.files));
  user.add_to(inputs);
  auto diagnostics = user.diagnostics;
  auto needs = render::read_needs(inputs, diagnostics);
  world.events.report(diagnostics);
  const auto node = is_folder_named ? NodeView() : Observer(world).node(OnDamage::pass_over, needs.directory);
  if (!is_folder_named) needs.directory = node.certificates_dir;
  return {pki::load(world.files, needs.directory), std::move(needs), node.member.has_value()};
}

void require_some(const OwnCertificates& own) {
  if (own.bundle == pki::Bundle())
    throw Error("there are no etcd certificates in " + own.needs.directory, "name their folder with --cert-dir");
}

ExpiryReport expiry_of(const OwnCertificates& own, std::time_t now, Duration period) {
  ExpiryReport report{{}, !own.bundle[pki::Role::ca].key.empty(), has_only_clients(own)};
  for (const auto& each : pki::roles) {
    if (report.is_of_client && each.role != pki::Role::ca && own.bundle[each.role] == pki::Pair()) continue;
    report.certificates.push_back(describe_end(each.name, pki::certificate_path(own.needs.directory, each.role),
                                               pki::validity_of(own.bundle, each.role), now, period));
  }
  return report;
}

ExpiryReport check_expiration(const World& world, const ConfigSources& sources, Duration period) {
  const auto own = find_certificates(world, layers::read_user_config(world.files, sources), sources);
  if (own.bundle == pki::Bundle()) {
    const auto folder = pki::ClientFolder::load(world.files, own.needs.directory);
    if (folder.pair != pki::Pair()) return expiry_of_client(folder, own.needs.directory, world.clock.now(), period);
  }
  require_some(own);
  return expiry_of(own, world.clock.now(), period);
}

}  // namespace etcdboot::phases
