#include "phases/up/volume.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/node/data.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {

VolumeView observe_volume(const World& world, const member::Spec& member, const pki::Bundle& certificates) {
  const node::Data data(world.files, member);
  etcd::Contents contents;
  try {
    contents = etcd::read_contents(world.files, data.database(),
                                   {cluster::config_key, cluster::trust_key, cluster::history_key});
  } catch (const Error& error) {
    world.cancellation.check();
    return {error.what()};
  }
  const auto identity = data.wal().identity;
  const auto& config = contents.values[cluster::config_key];
  VolumeView volume{.trust = cluster::verify_trust(contents.values[cluster::trust_key], certificates).trust,
                    .copy = cluster::Copy{.history = cluster::History::of(identity.cluster_id, config,
                                                                          contents.values[cluster::history_key]),
                                          .revision = contents.revision,
                                          .members = etcd::read_stored_members(world.files, data.database())},
                    .version = flags::Version::of_cluster(contents.cluster_version)};
  for (const auto& listed : volume.copy.members)
    append(listed.id == identity.member_id ? volume.own_urls : volume.other_urls, listed.peer_urls);
  try {
    const auto authority = volume.trust.with_new_ca(credentials_for(world, certificates, member).client.authority);
    if (!config.empty()) volume.stored_config = cluster::verify_config(config, authority, volume.trust.revoked);
  } catch (const Error& error) {
    volume.config_fault = error.what();
  }
  return volume;
}

}  // namespace etcdboot::phases
