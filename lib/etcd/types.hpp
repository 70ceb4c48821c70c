#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/doc/value.hpp"
#include "lib/flags/version.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::etcd {

/// A member's or a cluster's id. 0 is none.
using Id = std::uint64_t;
/// In hex, as etcd's logs and etcdctl show it.
std::string to_string(Id id);
/// 0 if the text is not a hex number.
Id parse_id(std::string_view hex);

struct Member {
  Id id = 0;
  /// Empty, like the client URLs, until the member has started.
  std::string name = {};
  net::Urls peer_urls = {};
  net::Urls client_urls = {};
  bool is_learner = false;

  /// From the JSON that the peer port serves and the database holds.
  static Member from_json(const doc::Value& json);
  bool has_started() const { return !client_urls.empty(); }
  /// Its name, or else its id.
  std::string label() const { return name.empty() ? to_string(id) : name; }
  /// Its name, or else its host, so that an operator can find the machine.
  std::string name_or_host() const;
};

struct MemberList {
  Id cluster_id = 0;
  std::vector<Member> members;

  const Member* find(Id id) const;
};

struct Status {
  Id cluster_id = 0;
  Id member_id = 0;
  Id leader = 0;
  std::string version;
  std::uint64_t revision = 0;
  std::uint64_t database_size = 0;
  std::uint64_t database_in_use = 0;
  std::uint64_t committed_index = 0;
  std::uint64_t applied_index = 0;
  bool is_learner = false;
  /// From etcd 3.6: the minor to which a downgrade is enabled.
  flags::Release downgrade_target = {};
};

/// The minors that a member's data is at. Either may be lower than its binary's.
struct DataVersions {
  /// What the members have agreed on, as far as this one has heard.
  flags::Release cluster = {};
  /// The layout of its database, which follows the cluster's version. Only 3.6 and later have one.
  flags::Release storage = {};
};

struct Alarm {
  static constexpr std::uint64_t no_space = 1;

  Id member_id = 0;
  std::uint64_t type = 0;

  std::string name() const { return type == no_space ? "NOSPACE" : "CORRUPT"; }
};

/// The Kubernetes API server writes this key each time that it compacts.
constexpr const char* api_server_compaction_key = "compact_rev_key";

struct KeyValue {
  std::string value;
  /// The revision of the key's last change; 0 if the key does not exist.
  std::uint64_t revision = 0;
  std::uint64_t lease = 0;
  /// The cluster's revision when the key was read.
  std::uint64_t read_at = 0;
};

/// The keys from `from` up to, but not including, `to`. If that is a zero byte the range has no end.
struct Range {
  std::string from;
  std::string to;
  /// A revision of 0 reads the current keys, and a limit of 0 reads them all.
  std::uint64_t revision = 0;
  std::uint64_t limit = 0;
  bool is_keys_only = false;

  /// All keys that begin with `prefix`.
  static Range below(std::string_view prefix);
};

/// Some keys of a range, each as etcd's KeyValue message.
struct Page {
  Strings records = {};
  bool has_more = false;
};

/// A put that takes place only if the key's revision is still this one, which is 0 for a key that does not exist.
struct GuardedPut {
  std::string key;
  std::uint64_t revision = 0;
  std::string value = {};
  std::uint64_t lease = 0;
};

struct AuthStatus {
  bool is_on = false;
  std::uint64_t revision = 0;
};

/// The hash of a member's keys, from its last compaction up to a revision.
struct Hash {
  std::uint64_t compacted = 0;
  std::uint64_t revision = 0;
  std::uint64_t value = 0;
};

}  // namespace etcdboot::etcd
