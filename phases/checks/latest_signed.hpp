#pragma once

#include <functional>

#include "lib/diag/finding.hpp"
#include "phases/checks/latest.hpp"

/// Which snapshots `latest` may take at all: those that a member has signed.
namespace etcdboot::phases {

/// What is known of a store's snapshots besides their names.
struct Provenance {
  std::function<cluster::Signer(const backup::Snapshot&)> signer_of;
  /// Whether this history is to save only encrypted snapshots.
  std::function<bool(const backup::HistoryName&)> has_recipients;
};

/// Each history up to its newest signed snapshot. One that has none gives its unsigned ones, if the request is for it
/// or the store has no better. Throws a preflight Error if that leaves nothing of a store that has snapshots.
StoreView only_eligible(const StoreView& store, const Provenance& provenance, const LatestRequest& request);

struct LatestDoubts {
  Strings warnings = {};
  /// What a user must agree to before it is restored, or "".
  std::string question = {};
};
/// Looks at the choice beside all that the store holds. Throws a preflight Error if it is not to be taken.
LatestDoubts doubt_latest(const StoreView& store, const backup::Snapshot& chosen, const Provenance& provenance,
                          const LatestRequest& request);

/// Such as "has no signature".
std::string describe_signer(cluster::Signer signer);

}  // namespace etcdboot::phases
