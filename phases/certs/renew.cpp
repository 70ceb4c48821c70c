#include "phases/certs/renew.hpp"

#include "lib/certs/renewal.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "phases/certs/request.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/clock.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/report.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::phases {
namespace {

// Warnings about each CA that expires before these certificates do, since they stop working when it expires.
Strings ca_expiry_warnings(const pki::Bundle& bundle, const std::vector<pki::Role>& roles) {
  Strings sentences;
  for (const auto role : roles) {
    const auto validity = pki::validity_of(bundle, role).value_or(pki::Validity());
    if (validity.expiring_ca.empty()) continue;
    add_once(sentences, "the CA " + text::quote(validity.expiring_ca) + " expires on " +
                            text::format_time(validity.expires) + ", and the renewed certificates with it");
  }
  return sentences;
}

pki::Bundle only(const pki::Bundle& bundle, const std::vector<pki::Role>& roles) {
  pki::Bundle part;
  for (const auto role : roles) part[role] = bundle[role];
  return part;
}

Plan<pki::Role> plan_renewal(const std::string& directory, const std::vector<pki::Role>& chosen) {
  Plan<pki::Role> plan;
  for (const auto role : chosen) plan.add(role, "renew " + pki::certificate_path(directory, role));
  return plan;
}

// Renews with the CA key, or from an invite. `own` then holds the renewed certificates.
void renew_here(Executor& executor, const RenewRequest& request, const std::optional<cluster::Invite>& invite,
                const std::vector<pki::Role>& chosen, OwnCertificates& own) {
  const auto& world = executor.world;
  const auto& directory = own.needs.directory;
  const auto lost_names = request.controls.force ? pki::ForbiddenSans::drop : pki::ForbiddenSans::refuse;
  const auto renewed = invite
                           ? certs::renewed_from_invite(own.bundle, own.needs, chosen, *invite, lost_names)
                           : certs::renewed_with_ca_key(own.bundle, own.needs, chosen, world.clock.now(), lost_names);
  const auto before = own.bundle;
  for (const auto role : chosen) own.bundle[role] = renewed[role];
  executor.require(check_does_not_go_back(before, own.bundle));
  own.bundle = certs::with_bridge(own.bundle, cluster::own_trust(own.bundle));
  const auto node = own.has_member ? executor.observer.node(OnDamage::pass_over) : NodeView();
  executor.check([&] { return invite ? Findings() : check_own_clock(executor, node); });
  auto dated = chosen;
  dated.push_back(pki::Role::ca);
  // With a clock that is behind the CA's start, the renewal would only date them wrongly.
  executor.check([&] { return check_clock(only(own.bundle, dated), world.clock.now()); });
  executor.check([&] { return check_issuer(executor, directory, own.bundle); });
  executor.check([&] { return check_members_take(executor, node, own.bundle); });
  executor.run(plan_renewal(directory, chosen), [&](pki::Role role) {
    pki::save(world.files, directory, only(own.bundle, {role}));
    world.events.step("renewed " + pki::certificate_path(directory, role));
    if (role != chosen.back()) return;
    world.events.step("etcd reads them anew for each connection, and needs no restart");
    if (invite) note_used_invite(world, *invite);
  });
  for (const auto& each : ca_expiry_warnings(own.bundle, chosen)) world.events.warn(each);
  if (own.has_member) executor.expect(with_certificates(executor.observer.node(OnDamage::pass_over), own.bundle));
}

}  // namespace

RenewReport renew_certificates(const World& world, const RenewRequest& request) {
  auto chosen = certs::roles_named(request.names);
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  const auto invite = take_invite(world, request.invite);
  // A user may renew certificates of their own, in a folder that they name.
  Executor executor(world, request.controls.with(user),
                    {.command = "certs renew",
                     .reach = world.system.is_root() ? Intent::Reach::node : Intent::Reach::files,
                     .on_unfinished = request.is_timed ? OnUnfinished::leave : OnUnfinished::try_then_continue,
                     .turn = request.is_timed ? Intent::Turn::no_hurry : Intent::Turn::first});
  auto own = find_certificates(world, user, request.config);
  require_some(own);
  if (request.within) chosen = certs::roles_expiring_within(own.bundle, chosen, *request.within, world.clock.now());
  const auto tell_others = [&] {
    if (!request.is_timed && !chosen.empty()) report_quietly(executor);
    if (!request.is_timed && own.has_member) keep_trust_by_hand(executor);
  };
  const bool must_ask = !chosen.empty() && !invite && own.bundle[pki::Role::ca].key.empty();
  if (!must_ask || !renew_through_etcd(executor, own.needs.directory, chosen, tell_others)) {
    if (!chosen.empty()) renew_here(executor, request, invite, chosen, own);
    tell_others();
  }
  close_open_keys(executor, own.needs.directory);
  executor.housekeeping([&] { own.bundle = pki::load(world.files, own.needs.directory); });
  return {expiry_of(own, world.clock.now(), 0s), !chosen.empty()};
}

}  // namespace etcdboot::phases
