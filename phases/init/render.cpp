#include "phases/init/render.hpp"

#include "lib/pki/store.hpp"
#include "lib/render/machine.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/founders.hpp"
#include "phases/checks/saved_inputs.hpp"

namespace etcdboot::phases {
namespace {

// What would be detected now may differ from the address that the founder was given.
std::optional<net::Ip> installed_address(const std::optional<member::Spec>& installed, const host::Facts& facts) {
  for (const auto& url : installed ? installed->peer_listeners() : net::Urls()) {
    if (const auto ip = url.ip(); ip && facts.has(*ip)) return ip;
  }
  return std::nullopt;
}

}  // namespace

render::Plan render_founder(const Checker& checker, const InitRequest& request, const UserConfig& user,
                            Diagnostics& diagnostics) {
  const auto& world = checker.world;
  const auto& only = request.phases.only;
  const auto facts = world.facts();
  diagnostics = user.diagnostics;
  auto inputs = user.inputs();
  render::Plan plan;
  if ((only == "wait" || only == "seal" || only == timer_phase().name) && request.config.files.empty()) {
    raise_file_problems(user, facts);
    return plan;
  }
  inputs.may_be_elsewhere = checker.may_be_elsewhere() || only.starts_with("certs");
  // The CA is the same for every node, and is often made on a machine that is none.
  if (only == "certs/etcd-ca") {
    auto checked = user;
    plan.needs = render::read_needs(inputs, checked.diagnostics);
    raise_file_problems(checked, facts);
    diagnostics = checked.diagnostics;
    return plan;
  }
  Diagnostics ignored;
  if (render::choose_machine(inputs, facts, ignored).is_here || !checker.is_live()) {
    const auto state = checker.if_readable([&] { return node::load_state(world.files); });
    const auto installed = checker.if_readable([&] { return world.supervisor.installed_member(); });
    const bool needs_saved = !installed && !state.member.empty();
    inputs.membership = membership_so_far(state, installed,
                                          needs_saved ? std::optional(world.saved_member(state.member)) : std::nullopt);
    inputs.likely_address = installed_address(installed, facts);
    // `reset --keep-ca` leaves the revocation list together with its CA.
    const auto list = pki::revocations_path(render::read_needs(inputs).directory);
    inputs.revokes = checker.if_readable([&] { return world.files.exists(list); });
  }
  plan = render_after(inputs, facts, diagnostics);
  if (!diagnostics.problems.empty()) world.events.report(diagnostics);
  return plan;
}

}  // namespace etcdboot::phases
