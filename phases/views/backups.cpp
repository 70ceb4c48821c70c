#include "phases/views/backups.hpp"

#include "phases/views/observer.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

std::optional<backup::Settings> given_backup_settings(const UserConfig& user) {
  Diagnostics diagnostics{user.diagnostics.problems, {}};
  auto settings = backup::read_settings(user.inputs().clusters, diagnostics, backup::Layers::partial);
  diagnostics.raise();
  return settings;
}

backup::Settings find_backup_settings(const World& world, const UserConfig& user, const ClusterTarget& target) {
  if (auto given = given_backup_settings(user)) return std::move(*given);

  Observer observer(world, target);
  const auto node = observer.node(OnDamage::pass_over);
  auto yaml = node.backup_config();
  try {
    if (node.member || !target.endpoints.empty()) yaml = read_stored_config(observer.connect(node).client);
  } catch (const Error& error) {
    if (!target.endpoints.empty() || world.cancellation.is_due()) throw;
    world.events.detail(std::string("using this node's copy of the stored config: ") + error.what());
  }
  if (auto settings = backup_settings_in(yaml)) return std::move(*settings);
  throw Error(
      Exit::preflight, ProblemId::no_backup_store, "no config that is known here has etcd.local.backup",
      "pass --config with a ClusterConfiguration that has it; `etcdboot config upload` stores that for all nodes");
}

std::unique_ptr<backup::Store> open_backup_store(const World& world, const backup::Settings& settings,
                                                 Duration timeout) {
  // A request is tried again, which helps sooner than a longer wait.
  return backup::open_store(settings, world.files, world.system, world.network(), std::min<Duration>(timeout, 30s));
}

StoreView observe_store(const World& world, const std::optional<backup::Settings>& settings, Duration timeout) {
  if (!settings) return {};
  StoreView view{settings->to};
  try {
    view.snapshots = open_backup_store(world, *settings, timeout)->list();
  } catch (const Error& error) {
    world.cancellation.check();
    view.fault = error.problems().front();
  }
  return view;
}

}  // namespace etcdboot::phases
