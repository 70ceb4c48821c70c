#pragma once

#include <optional>

#include "lib/node/user.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {

/// Whom the unit runs as; nothing if this host has no such user.
std::optional<node::User> find_user(Systemctl& host, const unit::Unit& unit);
/// Makes the folders that the unit may write to, and gives its user the data and certificates. Root needs that too,
/// as it has no capabilities there.
void grant_unit_access(Systemctl& host, const unit::Unit& unit);

}  // namespace etcdboot::supervisor
