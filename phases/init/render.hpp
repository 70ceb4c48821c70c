#pragma once

#include "lib/render/render.hpp"
#include "phases/engine/checker.hpp"
#include "phases/init/init.hpp"

namespace etcdboot::phases {

/// Renders as much of a founder as the selected phases need. Throws the problems, and leaves notices in `diagnostics`.
render::Plan render_founder(const Checker& checker, const InitRequest& request, const UserConfig& user,
                            Diagnostics& diagnostics);

}  // namespace etcdboot::phases
