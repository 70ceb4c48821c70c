#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/config/types.hpp"
#include "lib/flags/context.hpp"
#include "lib/manifest/patch.hpp"

namespace etcdboot::render {

/// All that a member is rendered from, the host apart. Lists run from low to high; the command line and an invite are
/// documents like any other.
struct Inputs {
  std::vector<config::Cluster> clusters;
  std::vector<config::Node> nodes;
  std::vector<manifest::Patch> patches;
  flags::Membership membership;

  /// The node address if no document gives one: the member's present address, or the source towards the cluster.
  std::optional<net::Ip> likely_address;
  /// The image that this member runs. It stays unless the config names another.
  std::string running_image;
  /// The manifest that it runs, or "".
  std::string running_manifest;
  /// The version that the cluster runs, for a member that has no image yet.
  flags::Release running_version;

  /// Whether the member joins, or has joined: its manifest must do for a learner, and stays the same after that.
  bool begins_as_learner = false;
  /// Whether the node has a revocation list, or is about to.
  bool revokes = false;
  bool allow_unknown_flags = false;
  /// Whether this host may be a workstation that renders for another node.
  bool may_be_elsewhere = false;
};

/// The highest value that the documents give a field.
config::Field highest(const Inputs& inputs, config::Field config::Cluster::*field);
config::Field highest(const Inputs& inputs, config::Field config::Node::*field);
config::Field highest(const Inputs& inputs, config::Field config::LocalEtcd::*field);
/// False if a field may stand in what could not be read, or in the stored config, which a joiner has only once it has
/// asked.
bool knows_all_layers(const Inputs& inputs, const Diagnostics& diagnostics);
/// Whether a document gives the node's address.
bool names_an_address(const Inputs& inputs);
/// Each document's `etcd.local`, low to high.
std::vector<const config::LocalEtcd*> sections(const Inputs& inputs);

}  // namespace etcdboot::render
