#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// Both return the member's name, and change nothing if the member is so already.
std::string stop_member(const World& world, const Controls& controls);
std::string start_member(const World& world, const Controls& controls);

}  // namespace etcdboot::phases
