#pragma once

#include <map>

#include "lib/etcd/types.hpp"

namespace etcdboot::etcd {

/// What etcdboot reads of a member's metrics. What it does not tell is 0.
struct Metrics {
  /// From this long on, a sync of the log is counted as slow. It is a bound of etcd's histogram.
  static constexpr int slow_sync_milliseconds = 128;

  std::uint64_t quota = 0;
  /// Since it started.
  std::uint64_t syncs = 0;
  std::uint64_t slow_syncs = 0;
  /// By peer.
  std::map<Id, std::uint64_t> received_bytes = {};

  static Metrics parse(std::string_view page);
};

}  // namespace etcdboot::etcd
