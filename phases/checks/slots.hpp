#pragma once

#include "lib/render/render.hpp"
#include "phases/views/inventory.hpp"
#include "phases/views/user_config.hpp"

namespace etcdboot::phases {

/// Gives `user` the address, or else the name, of this host's slot, where it has none and `draft` has another.
/// False if there is nothing to give.
bool take_from_slot(UserConfig& user, const Inventory& inventory, const render::Plan& draft, const host::Facts& facts);

}  // namespace etcdboot::phases
