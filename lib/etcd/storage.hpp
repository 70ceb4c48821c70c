#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/etcd/types.hpp"
#include "lib/host/files.hpp"

/// What etcd's files say, read without etcd.
namespace etcdboot::etcd {

struct Identity {
  Id cluster_id = 0;
  Id member_id = 0;
};

/// What a write-ahead log shows at its start.
struct Wal {
  enum class Kind {
    none,
    /// The log has ids and no entries. etcd writes such a log on a wiped member, and then panics.
    blank,
    written,
    damaged,
  };
  Kind kind = Kind::none;
  /// Zeros if the log does not give the ids.
  Identity identity = {};

  bool may_hold_history() const { return kind == Kind::written || kind == Kind::damaged; }
};
/// The name of a dummy segment, which keeps etcd from starting on its folder and is no part of a log.
constexpr const char* dummy_wal_segment = "moved.wal";
Wal read_wal(const host::Files& files, const std::string& folder);
/// Changes whenever etcd starts on this log or accepts a write.
std::string wal_fingerprint(const host::Files& files, const std::string& folder);
/// Whether a closed database is certain to have every entry that the log in `folder` marks as committed.
bool has_applied_wal(const host::Files& files, const std::string& database, const std::string& folder);

/// The members that a database file lists; none if it cannot be read. The list may be stale: use it only to know where
/// to ask.
std::vector<Member> read_stored_members(const host::Files& files, const std::string& path);
/// The alarms that a database file lists; none if it cannot be read.
std::vector<Alarm> read_stored_alarms(const host::Files& files, const std::string& path);
/// The versions that a closed database is at; none if it cannot be read.
DataVersions read_stored_versions(const host::Files& files, const std::string& path);

struct Contents {
  std::uint64_t revision = 0;
  std::uint64_t keys = 0;
  /// Such as 3.5.0.
  std::string cluster_version;
  /// The values of the keys that were asked for; "" for one that is not there.
  std::map<std::string, std::string, std::less<>> values;
  /// The size of the largest change, key and value together.
  std::uint64_t largest_change = 0;
};
/// Walks a database file's whole history. Throws an Error if it is damaged.
Contents read_contents(const host::Files& files, const std::string& path, const Strings& keys = {});

}  // namespace etcdboot::etcd
