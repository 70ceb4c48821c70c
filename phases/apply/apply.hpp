#pragma once

#include "lib/cluster/invite.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/engine/controls.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

class Executor;

struct ApplyRequest {
  ConfigSources config;
  Controls controls;
  /// With its keys.
  std::optional<cluster::Invite> invite;
  /// Whether to render from the saved config, and work without the cluster's lock.
  bool is_local = false;
  /// For `up`: an address that the host has lost is detected anew.
  bool follows_host = false;
  bool must_restart = false;
  /// For a timer: the id of the one upload that it may take up, if it is this node's turn; "" if none is stored.
  std::optional<std::string> timed_upload = {};
  /// The pin of the new CA that the operator vouches for; or "".
  std::string ca_pin = {};
};

struct ApplyReport {
  std::string name;
  std::vector<Difference> differences;
  bool restarts = false;
  /// Whether the certificates of this node or of another node change, with no restart.
  bool changes_certificates = false;
};

/// `show` gets the report of a restart or a move before anything is asked or changed, and again if the plan differs
/// under the lock.
ApplyReport apply(const World& world, const ApplyRequest& request, const std::function<void(const ApplyReport&)>& show);
/// Applies as part of a command that has its own executor, and has read the config.
ApplyReport apply(Executor& executor, const ApplyRequest& request, UserConfig user);

}  // namespace etcdboot::phases
