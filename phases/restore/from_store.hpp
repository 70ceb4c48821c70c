#pragma once

#include "phases/snapshot/fetch.hpp"

namespace etcdboot::phases {

/// What a restore takes from the backup store besides the data.
struct FromStore {
  /// The node as if it had the store's CA, record of trust and backup settings, as far as those are newer than its own.
  NodeView node;
  /// The CA that takes the place of the one on disk, if its certificate is not empty.
  pki::Pair authority = {};
  /// In the middle of a rotation, the key of the other CA, by its pin.
  std::map<std::string, std::string> spare_keys = {};
  /// A CA that the new cluster cannot keep, for want of its key. It still vouches for the snapshot's config.
  std::string lost_ca = {};
  /// What a user must agree to, or "".
  std::string question = {};
};

/// Throws if the host needs the CA's key, and cannot open the one that the store has.
FromStore take_from_store(const World& world, TrustedStore& source, Unpacker& unpacker, NodeView node,
                          const SnapshotView& snapshot);

}  // namespace etcdboot::phases
