#pragma once

#include "lib/etcd/bolt.hpp"
#include "lib/etcd/change.hpp"

/// The history in etcd's database: one row for each change, in the bucket `key`.
namespace etcdboot::etcd {

/// As etcd stores revisions, indexes and ids: in 8 bytes, the highest first.
std::string big_endian(std::uint64_t number);
std::uint64_t from_big_endian(std::string_view bytes);
std::string row_key(const Change& change);

/// The revisions at which a database can be read.
struct Revisions {
  std::uint64_t oldest = 0;
  std::uint64_t last = 0;
};
Revisions revisions_in(const Bolt& database);

/// Visits the rows from revision `first` to `last`.
void for_each_row(const Bolt& database, std::uint64_t first, std::uint64_t last, const OnChange& visit);
/// The `RevisionDigest` of the last revision; "" if a compaction may have taken part of that.
std::string digest_of_last(const Bolt& database);

}  // namespace etcdboot::etcd
