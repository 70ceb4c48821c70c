#pragma once

#include "phases/keys/source.hpp"

namespace etcdboot::phases {

/// A size is that of etcd's records: keys, values and some bytes more.
struct PrefixUsage {
  std::string prefix = {};
  std::uint64_t keys = 0;
  std::uint64_t live_bytes = 0;
  /// What the next compaction would free.
  std::uint64_t history_bytes = 0;
  /// The puts and deletes since the last compaction.
  std::uint64_t writes = 0;
};

struct UsageReport {
  std::string origin;
  etcd::Revisions revisions;
  /// The largest first.
  std::vector<PrefixUsage> prefixes;
};
UsageReport report_key_usage(const World& world, const KeysRequest& request, std::size_t depth);

/// By the keys that a member has now, as in "/a/ (1.2 GB), /b/ (3.0 MB)". Throws if that takes longer than `limit`.
std::string describe_largest_prefixes(const World& world, ReadingMember member, Duration limit);

}  // namespace etcdboot::phases
