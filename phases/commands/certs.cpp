#include "phases/commands/certs.hpp"

#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/decide/certificates.hpp"
#include "phases/decide/layer.hpp"
#include "phases/observe/credentials.hpp"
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
    const auto certificate = pki::Certificate::parse(own.bundle[each.role].certificate);
    if (!certificate) continue;
    item.ends = certificate->not_after;
    item.seconds_left = item.ends - now;
    item.state = item.seconds_left < 0 ? State::expired : item.seconds_left < period / 1s ? State::expiring : State::ok;
  }
  return report;
}

}  // namespace

ExpiryReport check_expiration(const World& world, const ConfigSources& sources, Duration period) {
  return expiry_of(find_certificates(world, read_user_config(world, sources), !sources.cert_dir.empty()),
                   world.clock.now(), period);
}

RenewReport renew_certificates(const World& world, const RenewRequest& request) {
  const auto chosen = roles_named(request.names);
  const auto user = read_user_config(world, request.config);
  user.diagnostics.raise();
  const auto invite = read_invite(world, request.invite);
  // A user may renew certificates of their own, in a folder that they name.
  const auto reach = world.system.is_root() ? Intent::Reach::node : Intent::Reach::files;
  Executor executor(world, user.applied_to(request.controls), {"certs renew", reach, Intent::Need::nothing},
                    resume_operation);
  auto own = find_certificates(world, user, !request.config.cert_dir.empty());
  const auto& directory = own.needs.directory;
  const auto renewed = invite ? renewed_from_invite(own.bundle, own.needs, chosen, *invite, request.controls.force)
                              : renewed_with_ca_key(own.bundle, own.needs, chosen, world.clock.now());
  for (const auto role : chosen) {
    const auto path = pki::certificate_path(directory, role);
    pki::Bundle one;
    own.bundle[role] = one[role] = renewed[role];
    executor.act("renew " + path, [&] {
      pki::save(world.files, directory, one);
      world.events.step("renewed " + path);
    });
  }
  if (!executor.is_dry_run()) world.events.step("etcd reads them anew for each connection, and needs no restart");
  if (invite && !executor.is_dry_run())
    world.events.note("delete " + request.invite + " now: it is an administrator's credential");
  return {executor.outcome(), expiry_of(own, world.clock.now(), 0s)};
}

}  // namespace etcdboot::phases
