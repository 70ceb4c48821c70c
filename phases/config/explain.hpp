#pragma once

#include "lib/render/render.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct ExplainRequest {
  ConfigSources config;
  ClusterTarget target;
  /// Reads the files as join would.
  bool as_join = false;
};

/// All that is wrong with the config, or worth a notice.
Diagnostics validate_config(const World& world, const ExplainRequest& request);
/// Throws if the config is not valid.
render::Plan explain_config(const World& world, const ExplainRequest& request);

}  // namespace etcdboot::phases
