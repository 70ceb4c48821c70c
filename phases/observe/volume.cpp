#include "phases/observe/volume.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/node/data.hpp"

namespace etcdboot::phases {

VolumeView observe_volume(const World& world, const member::Spec& member, const std::string& authority) {
  const node::Data data(world.files, member);
  etcd::Contents contents;
  try {
    contents = etcd::read_contents(world.files, data.database(), cluster::config_key);
  } catch (const Error& error) {
    world.cancellation.check();
    return {error.what()};
  }
  VolumeView volume{.founding_mark = cluster::founding_mark(contents.value),
                    .version = flags::Version::parse(contents.cluster_version)};
  // A cluster starts at 3.0, until it has heard from all its founders.
  if (volume.version && volume.version->minor < flags::oldest_minor) volume.version.reset();
  const auto own = data.wal().identity.member_id;
  for (const auto& listed : etcd::read_stored_members(world.files, data.database()))
    append(listed.id == own ? volume.own_urls : volume.other_urls, listed.peer_urls);
  try {
    if (!contents.value.empty()) volume.stored_config = cluster::verify_config(contents.value, authority);
  } catch (const Error& error) {
    volume.config_fault = error.what();
  }
  return volume;
}

}  // namespace etcdboot::phases
