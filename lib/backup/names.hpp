#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

/// A store has no index: a snapshot's name says all that is known of it.
namespace etcdboot::backup {

/// One line of writes. A cluster that is founded again under the same names has the same id, and a restored one has the
/// same founding, so it takes both.
struct HistoryName {
  std::uint64_t cluster_id = 0;
  /// Eight hex digits, from the founding mark; "" if that has not been read.
  std::string founding = {};

  static HistoryName of(std::uint64_t cluster_id, const std::string& founding_mark);
  /// False also for a cluster that has no mark, as it has none until a config is stored.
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
  /// Nothing unless `name` is just what `name()` gives.
  static std::optional<Snapshot> parse(const std::string& name);
};

/// How every name begins.
constexpr const char* name_start = "etcd-";

}  // namespace etcdboot::backup
