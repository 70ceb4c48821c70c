#pragma once

#include "lib/diag/finding.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"
#include "lib/unit/unit.hpp"

/// Whether this host could run a unit.
namespace etcdboot::supervisor {

/// With `waits`, a systemd that does not answer gets some seconds.
Findings check_unit(Systemctl& host, const unit::Unit& unit, bool waits);
Findings check_binary(Systemctl& host, const std::string& binary);

}  // namespace etcdboot::supervisor
