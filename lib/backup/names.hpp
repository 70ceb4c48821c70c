#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

/// A store has no index: a snapshot's name says all that is known of it.
namespace etcdboot::backup {

/// Identifies a history: one line of writes. It takes both fields, since a cluster that is founded again under the same
/// names has the same id, and a restored cluster has the same founding mark.
struct HistoryName {
  std::uint64_t cluster_id = 0;
  /// Eight hex digits of the founding mark's digest; "" if the mark has not been read.
  std::string founding = {};

  static HistoryName of(std::uint64_t cluster_id, const std::string& founding_mark);
  /// False if the founding mark was not read, or the cluster has none. It gets one with its first stored config.
  bool has_mark() const;
  /// Such as `cdf818194e3a8c32-5e1f07ab`.
  std::string str() const;
  bool operator==(const HistoryName&) const = default;
};

struct Snapshot {
  std::time_t time = 0;
  HistoryName history = {};
  bool is_encrypted = false;
  std::uint64_t size = 0;

  /// Such as `etcd-20260131T120000Z-cdf818194e3a8c32-5e1f07ab.db.age`.
  std::string name() const;
  /// Nothing unless `name` is exactly what `name()` gives for some snapshot.
  static std::optional<Snapshot> parse(const std::string& name);
};

/// How every snapshot's name begins.
constexpr const char* name_prefix = "etcd-";

}  // namespace etcdboot::backup
