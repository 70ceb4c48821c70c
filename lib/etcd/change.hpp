#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "lib/pki/crypto.hpp"

namespace etcdboot::etcd {

/// One put or delete. It is an event of a watch, and a row of the database too.
struct Change {
  std::uint64_t revision = 0;
  /// Its place among the changes of its revision.
  std::uint64_t position = 0;
  bool is_delete = false;
  /// etcd's KeyValue message, which for a delete has only the key. It is valid only during the visit.
  std::string_view record = {};

  /// Empty in the row with which etcd's restore tool has raised the revision.
  std::string_view key() const;
  std::string_view value() const;
  /// The revision at which the key came into being.
  std::uint64_t created() const;
  std::uint64_t lease() const;
};

/// The record of a delete as the database has it, from one that says more.
std::string tombstone_of(std::string_view record);

using OnChange = std::function<void(const Change&)>;
/// Visits changes in their order; the same ones each time that it is called.
using Changes = std::function<void(const OnChange&)>;
/// The seconds for which each lease was granted, by its id.
using LeaseLives = std::map<std::uint64_t, std::uint64_t>;

/// The puts that no later change has replaced or deleted. It goes through `all` once at once, and keeps only the keys.
Changes only_live(Changes all);

/// Tells whether two sources mean the same by one revision.
class RevisionDigest {
 public:
  explicit RevisionDigest(std::uint64_t revision) : revision_(revision) {}
  /// Passes over the changes of other revisions.
  void add(const Change& change);
  /// "" if it has seen no change of its revision.
  std::string result() { return is_empty_ ? "" : hash_.finish(); }

 private:
  std::uint64_t revision_;
  pki::Sha256 hash_;
  bool is_empty_ = true;
};

/// Whether both digests are known, and differ.
inline bool disagree(const std::string& one, const std::string& other) {
  return !one.empty() && !other.empty() && one != other;
}

}  // namespace etcdboot::etcd
