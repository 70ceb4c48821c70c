#pragma once

#include "phases/doctor/observe.hpp"

namespace etcdboot::phases {

struct SpaceView {
  /// By member; 0 where it is not known.
  std::map<etcd::Id, std::uint64_t> quotas = {};
  /// The members whose disks are known to lack room for a defragmentation.
  std::vector<etcd::Id> cramped = {};
  /// This node's member, or 0.
  etcd::Id own = 0;
  /// Whether this node's own layer sets its quota, so that an upload would not change it.
  bool sets_own_quota = false;
  /// Whether this node has yet to take up the stored config.
  bool is_behind = false;
};

/// Tells of the NOSPACE alarm and of databases that are nearly full, each with the step that helps from here.
Findings diagnose_space(const cluster::Survey& survey, const SpaceView& view);

}  // namespace etcdboot::phases
