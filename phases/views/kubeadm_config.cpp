#include "phases/views/kubeadm_config.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/kube/kubeadm.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* admin_conf = "/etc/kubernetes/admin.conf";

std::string fetch_kubeadm_config(const World& world) {
  auto api = kube::Api::from_kubeconfig(world.files.read(admin_conf).value_or(""), admin_conf, world.files);
  api.timeout = 3s;
  return config::to_yaml(config::read_saved(kube::read_kubeadm_config(world.network(), api), layers::kubeadm_source));
}

// Each setting that a member would get from kubeadm's config, with the stored config laid over it.
std::map<std::string, std::string> effects_of(const std::string& kubeadm_config, const std::string& stored_config) {
  auto clusters = config::read_saved(kubeadm_config, layers::kubeadm_source).clusters;
  append(clusters, config::read_saved(stored_config, layers::stored_source).clusters);
  const auto cluster = flags::without_founding_flags(flags::flatten(clusters));
  const auto& etcd = cluster.etcd;
  std::map<std::string, std::string> effects;
  for (const auto& field : config::cluster_fields) effects[field.path] = (cluster.*field.member).value;
  for (const auto& field : config::local_fields)
    effects[std::string("etcd.local.") + field.path] = (etcd.*field.member).value;
  for (const auto& arg : etcd.args) effects[arg.name] = arg.value;
  for (const auto& env : etcd.envs) effects[env.name] = env.value;
  for (const auto& san : etcd.server_sans) effects["the server name " + san.value] = "yes";
  for (const auto& san : etcd.peer_sans) effects["the peer name " + san.value] = "yes";
  // A running member follows neither, and every upgrade of Kubernetes changes the first.
  for (const auto* field : {"kubernetesVersion", "controlPlaneEndpoint"}) effects.erase(field);
  return effects;
}

}  // namespace

void read_kubeadm_config(const World& world, node::State& state) {
  if (state.layer || !state.kubeadm_config.empty() || !world.files.exists(admin_conf)) return;
  try {
    state.kubeadm_config = fetch_kubeadm_config(world);
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.note(std::string("going on without kubeadm's ClusterConfiguration: ") + error.what());
  }
}

Findings check_kubeadm_config(const World& world, const node::State& state) {
  if (state.kubeadm_config.empty() || !world.files.exists(admin_conf)) return {};
  Strings changed;
  world.if_possible("cannot tell whether kubeadm-config has changed: ", [&] {
    auto now = effects_of(fetch_kubeadm_config(world), state.stored_config);
    auto remembered = effects_of(state.kubeadm_config, state.stored_config);
    for (const auto& each : remembered) now.try_emplace(each.first);
    for (const auto& [name, value] : now) {
      if (value != remembered[name]) changed.push_back(name);
    }
  });
  if (changed.empty()) return {};
  return {{ProblemId::kubeadm_config_changed, layers::kubeadm_source,
           "kubeadm-config has changed since this node remembered it, and etcdboot does not follow: " +
               text::join(changed, ", ") +
               "; to make the same change, pass it to `etcdboot config upload`, where an empty value removes a flag"}};
}

}  // namespace etcdboot::phases
