#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/net/url.hpp"

/// The fake etcd's replicated log, and the state that it leads to.
namespace etcdboot::sim {

using Id = std::uint64_t;
/// The client's writes, by their numbers.
using Writes = std::bitset<2048>;

constexpr std::uint64_t no_space_alarm = 1;
constexpr std::uint64_t corrupt_alarm = 2;

struct Entry {
  /// Each comment names what the fields below hold, in their order.
  enum class Kind : std::uint8_t {
    elected,    ///< The history that begins here, if none has yet.
    refound,    ///< The history that begins here.
    base,       ///< -, -, -, a whole State.
    write,      ///< The client's number for it.
    put,        ///< The revision that the key must have, a lease, key, value.
    erase,      ///< -, -, key.
    grant,      ///< Lease, seconds.
    revoke,     ///< Lease.
    add,        ///< Member, whether a learner, name, peer URLs.
    promote,    ///< Member.
    remove,     ///< Member.
    update,     ///< Member, -, -, peer URLs.
    publish,    ///< Member, -, name, client URLs.
    alarm,      ///< Member, type.
    disarm,     ///< Member, type.
    version,    ///< The cluster's minor.
    downgrade,  ///< The minor that it leads to; 0 cancels it.
    compact,    ///< Revision.
  };

  Kind kind = Kind::elected;
  std::uint64_t subject = 0;
  std::uint64_t number = 0;
  std::string key = {};
  std::string value = {};
  std::uint64_t term = 1;

  bool changes_members() const { return kind >= Kind::add && kind <= Kind::update; }
  bool operator==(const Entry&) const = default;
};
using Log = std::vector<std::shared_ptr<const Entry>>;

struct Member {
  Id id = 0;
  std::string name;
  net::Urls peer_urls;
  net::Urls client_urls = {};
  bool is_learner = false;
  /// Its JSON as it was added. etcd 3.5.1 to 3.5.19 never bring the database's copy up to date.
  std::string as_added = {};

  std::string json() const;
};

struct StoredValue {
  std::string value;
  std::uint64_t revision = 0;
  std::uint64_t lease = 0;

  bool operator==(const StoredValue&) const = default;
};

/// A change, as a watch tells it.
struct Event {
  std::string key;
  StoredValue stored;
  bool is_delete = false;

  /// etcd's KeyValue message.
  std::string record() const;
};
/// Only a watch shows a client's write as a key: this, and its number.
constexpr std::string_view written_prefix = "written/";

struct State {
  /// Which founding, restore or recovery this data descends from. Only the invariants know of it.
  std::uint64_t history = 0;
  std::uint64_t revision = 1;
  std::uint64_t compacted = 0;
  std::uint64_t minor = 0;
  /// The target of an enabled downgrade, or 0.
  std::uint64_t downgrade = 0;
  /// The storage version. No entry sets it: each member of 3.6 or later has it follow `minor`.
  std::uint64_t storage = 0;
  Writes writes;
  std::map<std::string, StoredValue> keys;
  /// Seconds to live, by id.
  std::map<std::uint64_t, std::uint64_t> leases;
  std::vector<Member> members;
  std::set<Id> removed;
  std::set<std::pair<Id, std::uint64_t>> alarms;

  void apply(const Entry& entry, std::vector<Event>* events = nullptr);

  const Member* find(Id id) const;
  bool is_voter(Id id) const;
  std::size_t voters() const;
  std::size_t majority() const { return voters() / 2 + 1; }
  bool has_alarm(std::uint64_t type) const;
  StoredValue get(const std::string& key) const;

  /// All that a restore keeps: not the members, nor the history.
  std::string encode() const;
  static State decode(const std::string& bytes);
  /// That of the State which was encoded.
  static std::uint64_t history_in(const std::string& bytes);
};

std::string join_urls(const net::Urls& urls);
/// FNV-1a.
std::uint64_t hash_of(std::string_view bytes);

}  // namespace etcdboot::sim
