#pragma once

#include "phases/snapshot/unpack.hpp"
#include "phases/views/chain.hpp"

/// From a snapshot to the one of another moment. Each function throws unless it can give exactly that moment.
namespace etcdboot::phases {

/// By the history that the snapshot itself has.
UnpackedSnapshot go_back_within(const World& world, Unpacker& unpacker, UnpackedSnapshot base, const backup::At& at);

/// By the segments that follow `stored`, which `base` is from. With no `at` it goes to their end, but not beyond the
/// revision `limit`.
UnpackedSnapshot go_on_from(const World& world, const StoredChain& chain, Unpacker& unpacker,
                            const backup::Snapshot& stored, UnpackedSnapshot base, const std::optional<backup::At>& at,
                            std::uint64_t limit = UINT64_MAX);

/// The snapshot from which `at` is reached: one of the chain's history, or of the ancestor that `history` had then.
backup::Snapshot find_snapshot_for(StoredChain chain, const cluster::History& history, const backup::At& at);

}  // namespace etcdboot::phases
