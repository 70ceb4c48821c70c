#pragma once

#include "phases/doctor/check_advice.hpp"
#include "phases/engine/controls.hpp"

namespace etcdboot::phases {

struct DoctorReport {
  /// All that is wrong on this node and in its cluster, worst first.
  Findings findings = {};
  Findings hints = {};
};

/// It changes nothing.
DoctorReport doctor(const World& world, const ClusterTarget& target, const Controls& controls,
                    const Rehearse& rehearse);

}  // namespace etcdboot::phases
