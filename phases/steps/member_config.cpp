#include "phases/steps/member_config.hpp"

#include "lib/pki/issue.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/trust_files.hpp"

namespace etcdboot::phases {

UserConfig read_member_config(const World& world, const ConfigSources& sources) {
  auto user = read_user_config(world, sources);
  narrow_to_member(world, user);
  return user;
}

void narrow_to_member(const World& world, UserConfig& user) {
  // The command line is always this node's.
  if (user.inputs().nodes.size() > 1) keep_own_documents(observe_node(world, "", OnDamage::pass_over), user);
  read_node_settings(world, user);
  raise_file_problems(user, world.facts());
}

pki::Needs needs_of_run(const Executor& executor, pki::Needs needs) {
  if (executor.is_dry_run()) needs.algorithm = pki::quickest_algorithm;
  return needs;
}

bool can_check_host(const Executor& executor, const render::Plan& plan) {
  return !executor.is_dry_run() || (plan.machine.is_here && !executor.world.files.is_rooted());
}

Certificates member_certificates(const Executor& executor, pki::Bundle have, const pki::Needs& needs,
                                 const std::optional<cluster::Invite>& invite, const cluster::Trust& trust,
                                 bool may_make_ca) {
  const auto& world = executor.world;
  const auto now = world.clock.now();
  if (invite) have = with_offered(have, invite->certificates, needs.directory);
  auto made = plan_certificates(have, needs_of_run(executor, needs), now,
                                may_make_ca ? std::vector<pki::Role>() : std::vector{pki::Role::ca});
  const auto own = cluster::own_trust(made.bundle);
  made.bundle =
      with_trust(made.bundle, own.order > trust.order ? own : trust, node::load_spares(world.files), {}, needs, now);
  return made;
}

}  // namespace etcdboot::phases
