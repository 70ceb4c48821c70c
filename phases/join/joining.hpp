#pragma once

#include <optional>

#include "phases/commands.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/checks.hpp"
#include "phases/common/local.hpp"
#include "phases/join/access.hpp"

namespace etcdboot::phases {

/// What the phases of join share.
struct Joining {
  Run& run;
  Given given;
  Way way = {};
  Access access = {};
  /// Nothing for a join that renders without the cluster.
  std::optional<etcd::Client> client = {};
  cluster::Survey survey = {};
  /// This node's state once it has joined.
  node::State state = {};
  render::Plan plan = {};
  /// The member of this node's name or peer URL that `--replace` removes, or 0.
  etcd::Id replaced = 0;
  /// A learner with this node's peer URLs that has never started, and that this node becomes; or 0.
  etcd::Id waiting_learner = 0;
  net::Urls srv_targets = {};
  std::optional<Certificates> certificates = {};
  /// A digest of what was given.
  std::string inputs = {};
  Report report = {};
};

/// Puts the invite's name, address and overrides below the given config.
void add_invite_layer(Joining& joining);
/// Follows the way to etcd, and makes the client.
etcd::Client& reach_cluster(Joining& joining);
/// Reads the members and the stored config, and renders. A second reading shows no notices.
void plan_joiner(Joining& joining);
void plan_joiner_offline(Joining& joining);
/// The certificates, made once, in memory.
const Certificates& joiner_certificates(Joining& joining);

void preflight_join(Joining& joining);
/// The checks that another node's work can change, which are repeated under the lock.
void check_cluster(Joining& joining, Checks& checks);

/// Add as learner, start, wait, promote; or undo.
void add_member(Joining& joining);
/// Goes on with a join that a kill cut short. False if that was undone instead, so that a fresh one can begin.
bool resume_join(Joining& joining, node::Journal journal);
Report joined_report(const manifest::Manifest& manifest, etcd::Identity identity, bool has_changed);

}  // namespace etcdboot::phases
