#include "phases/commands/snapshot.hpp"

#include "phases/operations/download.hpp"

namespace etcdboot::phases {

SaveReport save_snapshot(const World& world, const SaveRequest& request) {
  const auto path = world.files.output_path(request.file);
  auto client =
      access_cluster(world, observe_node(world, request.target.cert_dir, OnDamage::pass_over), request.target.endpoints)
          .client;
  allow_output(world);
  try {
    // The member that serves this read holds every write acknowledged so far, and the snapshot comes from it.
    client.get("health");
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_leader && failure.cause() != etcd::Cause::unknown_outcome) throw;
    world.events.warn("no quorum answers, so the snapshot may lack the latest writes");
  }
  auto saved = download_snapshot(world, client, path, request.timeout);
  return {std::move(saved), client.endpoints().front()};
}

}  // namespace etcdboot::phases
