#include "lib/node/facts.hpp"

#include "lib/etcd/program.hpp"
#include "lib/host/mounts.hpp"

namespace etcdboot::node {

host::Facts facts_of(const host::Files& files, host::System& system) {
  auto facts = system.facts();
  if (files.is_rooted()) {
    facts.mount_points.clear();
  } else {
    facts.version_of = etcd::cached_versions(system);
  }
  return facts;
}

Strings missing_mounts(const host::Files& files, host::System& system, const Strings& paths) {
  return files.is_rooted() ? Strings() : host::missing_mounts(files, system.facts().mount_points, paths);
}

}  // namespace etcdboot::node
