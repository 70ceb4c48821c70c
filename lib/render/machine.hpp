#pragma once

#include "lib/host/system.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::render {

/// The node's name and address. After a refusal the result holds placeholders, so that checking can go on.
flags::Machine choose_machine(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics);

}  // namespace etcdboot::render
