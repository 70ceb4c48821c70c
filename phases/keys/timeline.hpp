#pragma once

#include "phases/snapshot/fetch.hpp"
#include "phases/views/chain.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {

/// Which revision a history had when. etcd keeps no times, so these are from the passes: this node's notes, and what
/// is in the store.
class Timeline {
 public:
  /// It begins at `from`, or before. `store` may be null, and must outlive this.
  Timeline(const Observer& observer, const backup::HistoryName& history, TrustedStore* store, const backup::At& from);

  /// The last moment that is known by this time; its revision is 0 if there is none.
  backup::Moment at(std::time_t time) const;
  /// The first time by which the cluster is known to have had the revision, or 0.
  std::time_t time_of(std::uint64_t revision) const;

  const std::optional<StoredChain>& chain() const { return chain_; }
  const std::vector<backup::Segment>& segments() const { return segments_; }

 private:
  std::vector<backup::Moment> marks_;
  std::optional<StoredChain> chain_;
  std::vector<backup::Segment> segments_;
};

/// Null if no config names a store; and with a warning, if that does not answer at once.
std::unique_ptr<TrustedStore> open_store_if_any(const World& world, SnapshotFetcher& fetcher,
                                                const backup::HistoryName& history);

}  // namespace etcdboot::phases
