#pragma once

#include <deque>

#include "phases/keys/source.hpp"

namespace etcdboot::phases {

/// What one revision has done to the keys that are asked for.
struct RevisionSummary {
  backup::Moment moment = {};
  std::uint64_t puts = 0;
  std::uint64_t deletes = 0;
  /// What all those keys begin with, which is the key if there is only one.
  std::string prefix = {};
};

struct ChangesRequest {
  KeysRequest keys;
  /// By default all that etcd has.
  std::optional<backup::At> since;
  bool only_deletes;
  std::size_t limit;
};

struct ChangesReport {
  std::string origin = {};
  /// The revisions that were looked at: after the one, up to the other.
  std::uint64_t after = 0;
  std::uint64_t last = 0;
  /// The newest, in their order; and how many came before those.
  std::deque<RevisionSummary> revisions = {};
  std::uint64_t left_out = 0;
};
ChangesReport report_key_changes(const World& world, const ChangesRequest& request);

}  // namespace etcdboot::phases
