#pragma once

#include "lib/backup/chain.hpp"
#include "lib/cluster/signed_store.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// One history's files in a store, as a host with these signers believes them.
struct StoredChain {
  cluster::SignedStore& store;
  const cluster::Signers& signers;
  backup::HistoryName history;

  /// The newest sound snapshot that tells its revision, and that `fits`.
  std::optional<backup::Base> find_base(const std::function<bool(const backup::Base&)>& fits) const;
  /// The newest that is not after `at`.
  std::optional<backup::Base> base_for(const backup::At& at) const;
  std::vector<backup::Segment> list_since(std::time_t time) const { return store.list_segments({history, time}); }
  backup::SegmentTest soundness() const;
  /// The last moment that is known by this time, from `start` on.
  backup::Moment moment_at(std::time_t time, const backup::Moment& start, std::vector<backup::Segment> segments) const;
};

/// By the names of the segments, and by what the snapshots' signatures say, whoever has signed them.
std::vector<backup::Span> observe_spans(const World& world, cluster::SignedStore& store);

}  // namespace etcdboot::phases
