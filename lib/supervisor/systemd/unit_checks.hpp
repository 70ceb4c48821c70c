#pragma once

#include "lib/supervisor/kind.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"
#include "lib/unit/unit.hpp"

/// Whether this host could run a unit.
namespace etcdboot::supervisor {

/// All that a stop needs: systemd answers, and the unit is not masked.
Findings check_systemd(Systemctl& host, Patience patience);
/// The same, and what a start needs: the binary, the user, and no packaged etcd on the same ports.
Findings check_unit(Systemctl& host, const unit::Unit& unit, Patience patience);
Findings check_binary(Systemctl& host, const std::string& binary);

}  // namespace etcdboot::supervisor
