#pragma once

#include "lib/etcd/types.hpp"
#include "phases/snapshot/fetch.hpp"
#include "phases/views/user_config.hpp"

/// `snapshot restore` and `recover`.
namespace etcdboot::phases {

struct RecoverRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
};

struct RestoreRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  SnapshotChoice snapshot;
  /// A file with the CA from before a rotation; or "".
  std::string former_ca = {};
};

struct RestoreReport {
  Outcome outcome;
  /// What a dry run would install. It has none of the rest.
  std::optional<doc::Value> definition = {};
  etcd::Status status = {};
  Strings former_members = {};
};

RestoreReport restore_snapshot(const World& world, const RestoreRequest& request);
RestoreReport recover(const World& world, const RecoverRequest& request);

}  // namespace etcdboot::phases
