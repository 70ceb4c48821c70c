#include "phases/steps/member_config.hpp"

#include "lib/certs/keys.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/saved_inputs.hpp"

namespace etcdboot::phases {

UserConfig read_member_config(const World& world, const ConfigSources& sources) {
  auto user = layers::read_user_config(world.files, sources);
  narrow_to_member(world, user);
  return user;
}

void narrow_to_member(const World& world, UserConfig& user) {
  // The command line is always this node's.
  if (user.inputs().nodes.size() > 1) keep_own_documents(Observer(world).node(OnDamage::pass_over), user);
  layers::read_node_settings(world.files, user);
  raise_file_problems(user, world.facts());
}

certs::TrialCertificates try_member_certificates(const World& world, pki::Bundle have, const pki::Needs& needs,
                                                 const std::optional<cluster::Invite>& invite,
                                                 const cluster::Trust& trust, MissingCa missing_ca) {
  if (invite) have = certs::with_offered(have, invite->certificates, needs.directory);
  const auto skipped = missing_ca == MissingCa::make ? std::vector<pki::Role>() : std::vector{pki::Role::ca};
  return certs::try_certificates({have, needs, skipped, trust, node::load_spares(world.files)}, world.clock.now());
}

Findings check_host_for(const Checker& checker, const render::Plan& rendered,
                        const std::optional<member::Spec>& running, const pki::Bundle& certificates,
                        std::uint64_t database_bytes) {
  const auto host = observe_host(checker.world, rendered.member(), running, {}, checker.supervisor_patience());
  auto findings = check_host(host, rendered.member(), rendered.machine, {}, database_bytes);
  if (certificates != pki::Bundle())
    append(findings, check_certificates(host, rendered.member(), certificates, checker.world.clock.now()));
  return findings;
}

}  // namespace etcdboot::phases
