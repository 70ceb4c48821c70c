#pragma once

#include "lib/etcd/change.hpp"
#include "phases/snapshot/unpack.hpp"
#include "phases/views/chain.hpp"

namespace etcdboot::phases {

/// The refusal for a moment that cannot be restored.
Error out_of_reach(const std::string& why, const backup::Moment& reached);

/// Fetches and checks one segment after another, and keeps them compressed in a scratch folder.
class SegmentFetcher {
 public:
  /// `digest` is the `etcd::RevisionDigest` of the revision of `start`, or "".
  SegmentFetcher(const World& world, StoredChain chain, Unpacker& unpacker, std::vector<backup::Segment> segments,
                 backup::Moment start, std::string digest);

  /// Throws an Error that names the last revision that it has reached, unless that is this one.
  void advance_to(std::uint64_t revision);
  const backup::Moment& reached() const { return reached_; }
  /// Those after the start, up to what has been reached.
  void for_each_change(const etcd::OnChange& visit) const;
  const etcd::LeaseLives& lease_lives() const { return lease_lives_; }

 private:
  struct Fetched {
    std::string path;
    /// The revisions that are taken from it.
    std::uint64_t first;
    std::uint64_t last;
  };
  void fetch(const backup::Segment& segment, std::uint64_t up_to);

  const World& world_;
  StoredChain chain_;
  Unpacker& unpacker_;
  /// The furthest first.
  std::vector<backup::Segment> segments_;
  backup::Moment reached_;
  std::string digest_;
  std::unique_ptr<node::Scratch> scratch_;
  std::vector<Fetched> fetched_;
  etcd::LeaseLives lease_lives_;
};

}  // namespace etcdboot::phases
