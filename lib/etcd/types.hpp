#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/doc/value.hpp"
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
};

struct Alarm {
  static constexpr std::uint64_t no_space = 1;

  Id member_id = 0;
  std::uint64_t type = 0;

  std::string name() const { return type == no_space ? "NOSPACE" : "CORRUPT"; }
};

struct KeyValue {
  std::string value;
  /// The revision of the key's last change; 0 if the key does not exist.
  std::uint64_t revision = 0;
  std::uint64_t lease = 0;
  /// The cluster's revision when the key was read.
  std::uint64_t read_at = 0;
};

/// The keys from `from` up to, but not including, `to`.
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

/// The hash of a member's keys, from its last compaction up to a revision.
struct Hash {
  std::uint64_t compacted = 0;
  std::uint64_t revision = 0;
  std::uint64_t value = 0;
};

}  // namespace etcdboot::etcd
