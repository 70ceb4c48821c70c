#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/config/types.hpp"
#include "lib/flags/context.hpp"
#include "lib/manifest/patch.hpp"

namespace etcdboot::render {

/// All that a member is rendered from, except the host. Lists run from the lowest layer to the highest; the command
/// line and an invite are documents like any other.
struct Inputs {
  std::vector<config::Cluster> clusters;
  std::vector<config::Node> nodes;
  std::vector<manifest::Patch> patches;
  flags::Membership membership;

  /// The node address to use if no document gives one: the member's current address, or the source address of the route
  /// to the cluster.
  std::optional<net::Ip> likely_address;
  /// The image that this member runs. It is kept unless the config names a different image.
  std::string running_image;
  /// The manifest that this member runs, or "".
  std::string running_manifest;
  /// The version that the cluster runs, for a member that has no image yet.
  flags::Release running_version;

  /// Whether the member joins, or has joined. Its manifest must then suit a learner, and stays the same after
  /// promotion.
  bool begins_as_learner = false;
  /// Whether the node has a revocation list, or is about to.
  bool revokes = false;
  bool allow_unknown_flags = false;
  /// Whether this host may be a workstation that renders for another node.
  bool may_be_elsewhere = false;
};

/// The field's value in the highest document that sets it.
config::Field highest(const Inputs& inputs, config::Field config::Cluster::*field);
config::Field highest(const Inputs& inputs, config::Field config::Node::*field);
config::Field highest(const Inputs& inputs, config::Field config::LocalEtcd::*field);
/// False if a layer may be missing: a file could not be read, or a joining node has not fetched the stored config yet.
bool knows_all_layers(const Inputs& inputs, const Diagnostics& diagnostics);
/// Whether a document gives the node's address.
bool names_an_address(const Inputs& inputs);
/// Each document's `etcd.local`, low to high.
std::vector<const config::LocalEtcd*> sections(const Inputs& inputs);

}  // namespace etcdboot::render
