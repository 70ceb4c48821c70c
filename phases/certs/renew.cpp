#include "phases/certs/renew.hpp"

#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/certs/request.hpp"
#include "phases/checks/certificates.hpp"
#include "phases/checks/layer.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/report.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

struct OwnCertificates {
  pki::Bundle bundle;
  pki::Needs needs;
  bool has_member = false;
};

OwnCertificates find_certificates(const World& world, const UserConfig& user, bool is_folder_named) {
  auto inputs = inputs_of(node::load_state(world.files));
  user.add_to(inputs);
  auto diagnostics = user.diagnostics;
  auto needs = render::read_needs(inputs, diagnostics);
  world.events.report(diagnostics);
  const auto node = is_folder_named ? NodeView() : observe_node(world, needs.directory, OnDamage::pass_over);
  if (!is_folder_named) needs.directory = node.certificates_dir;
  return {pki::load(world.files, needs.directory), std::move(needs), node.member.has_value()};
}

void require_some(const OwnCertificates& own) {
  if (own.bundle == pki::Bundle())
    throw Error("there are no etcd certificates in " + own.needs.directory, "name their folder with --cert-dir");
}

ExpiryReport::Certificate describe_end(std::string name, std::string path, const std::optional<pki::Validity>& validity,
                                       std::time_t now, Duration period) {
  using State = ExpiryReport::State;
  if (!validity) return {std::move(name), std::move(path)};
  const auto left = validity->ends - now;
  const auto state = left < 0 ? State::expired : left < period / 1s ? State::expiring : State::ok;
  return {std::move(name), std::move(path), state, validity->ends, left, validity->ending_ca};
}

// Such as an API server's host beside an external etcd.
bool has_only_clients(const OwnCertificates& own) {
  using pki::Role;
  const auto& bundle = own.bundle;
  const auto lacks = [&](Role role) { return bundle[role] == pki::Pair(); };
  return !own.has_member && lacks(Role::server) && lacks(Role::peer) &&
         !(lacks(Role::healthcheck_client) && lacks(Role::apiserver_client));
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

// For a folder that `certs issue` has written.
ExpiryReport expiry_of(const pki::ClientFolder& folder, const std::string& directory, std::time_t now,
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

// Says of each CA that ends before these certificates do that it takes them along.
Strings ending_authorities(const pki::Bundle& bundle, const std::vector<pki::Role>& roles) {
  Strings sentences;
  for (const auto role : roles) {
    const auto validity = pki::validity_of(bundle, role).value_or(pki::Validity());
    if (validity.ending_ca.empty()) continue;
    add_once(sentences, "the CA " + text::quote(validity.ending_ca) + " ends on " + text::format_time(validity.ends) +
                            ", and the renewed certificates with it");
  }
  return sentences;
}

}  // namespace

ExpiryReport check_expiration(const World& world, const ConfigSources& sources, Duration period) {
  const auto own = find_certificates(world, read_user_config(world, sources), !sources.cert_dir.empty());
  if (own.bundle == pki::Bundle()) {
    const auto folder = pki::ClientFolder::load(world.files, own.needs.directory);
    if (folder.pair != pki::Pair()) return expiry_of(folder, own.needs.directory, world.clock.now(), period);
  }
  require_some(own);
  return expiry_of(own, world.clock.now(), period);
}

RenewReport renew_certificates(const World& world, const RenewRequest& request) {
  auto chosen = roles_named(request.names);
  const auto user = read_user_config(world, request.config);
  user.diagnostics.raise();
  const auto invite = read_invite(world, request.invite);
  // A user may renew certificates of their own, in a folder that they name.
  const auto reach = world.system.is_root() ? Intent::Reach::node : Intent::Reach::files;
  Executor executor(world, user.applied_to(request.controls),
                    {"certs renew", reach, request.is_timed ? OnUnfinished::leave : OnUnfinished::try_then_continue});
  auto own = find_certificates(world, user, !request.config.cert_dir.empty());
  require_some(own);
  const auto directory = own.needs.directory;
  const auto finish = [&](bool was_any_due) -> RenewReport {
    if (!request.is_timed && was_any_due) report_quietly(executor);
    if (!request.is_timed && own.has_member) keep_trust_by_hand(executor);
    if (!executor.is_dry_run()) own.bundle = pki::load(world.files, directory);
    return {executor.outcome(), expiry_of(own, world.clock.now(), 0s), was_any_due};
  };
  if (request.within) chosen = roles_ending_within(own.bundle, chosen, *request.within, world.clock.now());
  if (chosen.empty()) return finish(false);
  if (!invite && own.bundle[pki::Role::ca].key.empty() && renew_through_etcd(executor, directory, chosen))
    return finish(true);

  const auto renewed =
      invite ? renewed_from_invite(own.bundle, own.needs, chosen, *invite, request.controls.force)
             : renewed_with_ca_key(own.bundle, own.needs, chosen, world.clock.now(), request.controls.force);
  const auto before = own.bundle;
  for (const auto role : chosen) own.bundle[role] = renewed[role];
  executor.require(check_does_not_go_back(before, own.bundle));
  own.bundle = with_bridge(own.bundle, cluster::own_trust(own.bundle));
  executor.check([&] { return check_issuer(world, directory, own.bundle); });
  for (const auto role : chosen) {
    const auto path = pki::certificate_path(directory, role);
    pki::Bundle one;
    one[role] = own.bundle[role];
    executor.act("renew " + path, [&] {
      pki::save(world.files, directory, one);
      world.events.step("renewed " + path);
    });
  }
  if (!executor.is_dry_run()) world.events.step("etcd reads them anew for each connection, and needs no restart");
  for (const auto& each : ending_authorities(own.bundle, chosen)) world.events.warn(each);
  if (invite && !executor.is_dry_run())
    world.events.note("delete " + request.invite + " now: it is an administrator's credential");
  return finish(true);
}

}  // namespace etcdboot::phases
