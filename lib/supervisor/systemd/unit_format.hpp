#pragma once

#include <memory>

#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// Members as systemd units.
std::unique_ptr<Format> make_unit_format();

}  // namespace etcdboot::supervisor
