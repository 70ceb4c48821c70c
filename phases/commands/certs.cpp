#include "phases/commands/certs.hpp"

#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/needs.hpp"
#include "phases/commands/issuer_check.hpp"
#include "phases/decide/certificates.hpp"
#include "phases/decide/layer.hpp"
#include "phases/observe/credentials.hpp"
#include "phases/operations/report.hpp"
#include "phases/operations/resume.hpp"

namespace etcdboot::phases {
namespace {

struct OwnCertificates {
  pki::Bundle bundle;
  pki::Needs needs;
};

OwnCertificates find_certificates(const World& world, const UserConfig& user, bool is_folder_named) {
  auto inputs = inputs_of(node::load_state(world.files));
  user.add_to(inputs);
  auto diagnostics = user.diagnostics;
  auto needs = render::read_needs(inputs, diagnostics);
  world.events.report(diagnostics);
  if (!is_folder_named) needs.directory = observe_node(world, needs.directory, OnDamage::pass_over).certificates_dir;
  auto bundle = pki::load(world.files, needs.directory);
  if (bundle == pki::Bundle())
    throw Error("there are no etcd certificates in " + needs.directory, "name their folder with --cert-dir");
  return {std::move(bundle), std::move(needs)};
}

ExpiryReport expiry_of(const OwnCertificates& own, std::time_t now, Duration period) {
  using State = ExpiryReport::State;
  ExpiryReport report{{}, !own.bundle[pki::Role::ca].key.empty()};
  for (const auto& each : pki::roles) {
    auto& item = report.certificates.emplace_back(
        ExpiryReport::Certificate{each.name, pki::certificate_path(own.needs.directory, each.role)});
    const auto validity = pki::validity_of(own.bundle, each.role);
    if (!validity) continue;
    item.ends = validity->ends;
    item.ending_ca = validity->ending_ca;
    item.seconds_left = item.ends - now;
    item.state = item.seconds_left < 0 ? State::expired : item.seconds_left < period / 1s ? State::expiring : State::ok;
  }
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
  return expiry_of(find_certificates(world, read_user_config(world, sources), !sources.cert_dir.empty()),
                   world.clock.now(), period);
}

RenewReport renew_certificates(const World& world, const RenewRequest& request) {
  auto chosen = roles_named(request.names);
  const auto user = read_user_config(world, request.config);
  user.diagnostics.raise();
  const auto invite = read_invite(world, request.invite);
  // A user may renew certificates of their own, in a folder that they name.
  const auto reach = world.system.is_root() ? Intent::Reach::node : Intent::Reach::files;
  Executor executor(world, user.applied_to(request.controls),
                    {"certs renew", reach, request.is_timed ? Intent::Need::leaves : Intent::Need::nothing},
                    resume_operation);
  auto own = find_certificates(world, user, !request.config.cert_dir.empty());
  const auto& directory = own.needs.directory;
  if (request.within) chosen = roles_ending_within(own.bundle, chosen, *request.within, world.clock.now());
  if (chosen.empty()) return {executor.outcome(), expiry_of(own, world.clock.now(), 0s), false};
  const auto renewed =
      invite ? renewed_from_invite(own.bundle, own.needs, chosen, *invite, request.controls.force)
             : renewed_with_ca_key(own.bundle, own.needs, chosen, world.clock.now(), request.controls.force);
  for (const auto role : chosen) own.bundle[role] = renewed[role];
  executor.check([&] { return check_issuer(world, directory, own.bundle); });
  for (const auto role : chosen) {
    const auto path = pki::certificate_path(directory, role);
    pki::Bundle one;
    one[role] = renewed[role];
    executor.act("renew " + path, [&] {
      pki::save(world.files, directory, one);
      world.events.step("renewed " + path);
    });
  }
  if (!executor.is_dry_run()) world.events.step("etcd reads them anew for each connection, and needs no restart");
  for (const auto& each : ending_authorities(own.bundle, chosen)) world.events.warn(each);
  if (invite && !executor.is_dry_run())
    world.events.note("delete " + request.invite + " now: it is an administrator's credential");
  if (!request.is_timed) report_quietly(executor);
  return {executor.outcome(), expiry_of(own, world.clock.now(), 0s)};
}

}  // namespace etcdboot::phases
