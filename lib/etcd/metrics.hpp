#pragma once

#include <map>

#include "lib/etcd/types.hpp"

namespace etcdboot::etcd {

/// What etcdboot reads of a member's metrics. A metric that the member does not report is 0.
struct Metrics {
  /// A sync of the WAL that takes longer than this counts as slow. The number is a bucket bound of etcd's histogram.
  static constexpr int slow_sync_milliseconds = 128;

  std::uint64_t quota = 0;
  /// The syncs of the WAL since the member started.
  std::uint64_t syncs = 0;
  std::uint64_t slow_syncs = 0;
  /// The revision before which the member has no history.
  std::uint64_t compacted = 0;
  /// etcd's count of the changes to users and roles.
  std::uint64_t auth_revision = 0;
  /// The bytes received from each peer.
  std::map<Id, std::uint64_t> received_bytes = {};

  static Metrics parse(std::string_view page);
};

}  // namespace etcdboot::etcd
