#pragma once

#include "lib/etcd/snapshot.hpp"
#include "lib/etcd/storage.hpp"
#include "lib/node/scratch.hpp"
#include "lib/node/state.hpp"
#include "phases/views/world.hpp"

/// Steps on the node's files, none of which loses what a member had.
namespace etcdboot::phases {

/// Names what one command sets aside: the time, and a few random digits.
std::string fresh_stamp(const World& world);
/// Renames the member's data beside itself, says so, and notes it for `reset --purge`. Stop etcd first.
Strings set_data_aside(const World& world, const member::Spec& member, const std::string& stamp);
void note_set_aside(const World& world, const Strings& paths);
/// The places where `former` or kubeadm would start an etcd without the member's data, and that are still open to one.
/// There are none while the member's own etcd does not run.
std::vector<member::Spec> former_places(const World& world, const member::Spec& member, const node::State& state,
                                        const std::optional<member::Spec>& former = {});
/// Keeps any etcd from starting in those places.
void close_former_places(const World& world, const member::Spec& member, const node::State& state,
                         const std::optional<member::Spec>& former = {});
/// Keeps a copy of the installed definition, if there is one, where the supervisor does not read it.
void back_up_installed(const World& world, const std::string& stamp);
/// Saves `next` as the state of a node that now has this member. Ids that are 0 stay as `next` has them.
void save_member_state(const World& world, node::State next, const member::Spec& member, etcd::Identity identity);

/// Streams a snapshot to `path`, which is a real path, and shows its progress.
etcd::SnapshotFile download_snapshot(const World& world, etcd::Client& client, const std::string& path,
                                     Duration timeout);
/// Likewise to a path in a scratch folder, which must have room for it. `on_data` is called as each piece arrives.
etcd::SnapshotFile download_to_scratch(const World& world, etcd::Client& client, const node::Scratch& scratch,
                                       const std::string& path, Duration timeout,
                                       const std::function<void()>& on_data = {});

}  // namespace etcdboot::phases
