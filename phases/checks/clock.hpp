#pragma once

#include "lib/diag/finding.hpp"
#include "lib/etcd/peer.hpp"

/// A certificate that is dated by a wrong clock shuts its holder out.
namespace etcdboot::phases {

/// This host's clock agrees with those of most members, counting itself. The readings are the other members'.
Findings check_clock_agrees(const std::vector<etcd::ClockReading>& others);

/// `answers` are to the renewed peer certificate, from members that have just taken the present one.
Findings check_renewal_is_taken(const std::vector<etcd::PeerAnswer>& answers);

}  // namespace etcdboot::phases
