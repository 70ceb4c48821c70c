#pragma once

#include "lib/etcd/change.hpp"
#include "lib/etcd/client.hpp"
#include "lib/etcd/key_patterns.hpp"

/// The keys and the history of a running member. Give each call a client with one endpoint, which has been read from.
namespace etcdboot::etcd {

/// False if a compaction has taken that revision.
bool has_revision(Client& member, std::uint64_t revision);
/// The oldest revision that the member can still read, up to `present`.
std::uint64_t oldest_revision(Client& member, std::uint64_t present);

/// Visits the last put of each of these keys at this revision, in key order; with a wildcard, that of other keys too. A
/// page has about a megabyte.
void scan_keys(Client& member, const KeyPatterns& keys, std::uint64_t revision, const OnChange& visit);

/// Visits every change after the revision `after`, up to `last`. Throws a Failure with Cause::compacted, maybe after
/// some visits, unless it is certain that those were all. Returns the `RevisionDigest` of `after`, or "".
/// For each 1,000 revisions etcd reads all from there to the present, so keep `after` near to that.
std::string read_changes(Client& member, std::uint64_t after, std::uint64_t last, Duration stall,
                         const OnChange& visit);

}  // namespace etcdboot::etcd
