#pragma once

#include "phases/restore/plan.hpp"

/// The stored config of a restored cluster. Its member and all that join it are rendered from that.
namespace etcdboot::phases {

/// The snapshot's config, or this node's copy if no CA of the cluster vouches for the snapshot's; with the newest
/// backup settings; and over those the given ClusterConfiguration, which cannot weaken those. "" if none of these
/// exists.
std::string config_for_restore(const NodeView& node, const UserConfig& user, const SnapshotView& snapshot,
                               const std::string& former_ca, RestorePlan& plan);
/// The config may name a newer release than the snapshot's members ran, as it does just before an upgrade. Unless the
/// user asks for that one, this puts theirs into the node's stored config, and takes any other out of its layer.
/// Returns that image or binary, or "" if the config stays.
std::string bring_release_back(NodeView& node, const UserConfig& user, const SnapshotView& snapshot, RestorePlan& plan);

}  // namespace etcdboot::phases
