#pragma once

#include "lib/etcd/types.hpp"
#include "phases/engine/controls.hpp"
#include "phases/snapshot/fetch.hpp"

namespace etcdboot::phases {

struct RestoreRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  SnapshotChoice snapshot;
  /// A file with the CA from before a rotation; or "".
  std::string former_ca = {};
  Strings skipped_phases = {};
};

struct RestoreReport {
  /// The definition that the engine shows in place of installing it. The report then has none of the rest.
  std::optional<doc::Value> definition = {};
  etcd::Status status = {};
  Strings former_members = {};
  /// That of the snapshot; its revision is 0 after a recovery.
  backup::Moment from = {};
};

RestoreReport restore_snapshot(const World& world, const RestoreRequest& request);

}  // namespace etcdboot::phases
