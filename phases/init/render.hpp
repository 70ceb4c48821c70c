#pragma once

#include "lib/render/render.hpp"
#include "phases/init/init.hpp"

namespace etcdboot::phases {

/// A dry run needs no root, and so makes do without what only root can read.
template <class Read>
auto if_readable(const World& world, bool is_dry_run, Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error& error) {
    if (!is_dry_run) throw;
    world.events.detail(error.what());
    return {};
  }
}

/// Renders as much of a founder as the selected phases need. Throws the problems, and leaves notices in `diagnostics`.
render::Plan render_founder(const World& world, const InitRequest& request, const UserConfig& user, bool is_dry_run,
                            Diagnostics& diagnostics);

}  // namespace etcdboot::phases
