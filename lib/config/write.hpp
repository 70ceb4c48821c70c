#pragma once

#include <string>

#include "lib/config/types.hpp"

namespace etcdboot::config {

/// The document as v1beta4 YAML that `read` takes back.
doc::Value to_value(const Cluster& cluster);
/// Likewise, but only what shapes the member: no secret, and nothing that is meant for one run.
doc::Value to_value(const Node& node);
doc::Value to_value(const Env& env);
std::string to_yaml(const Documents& documents);

/// Whether the document sets nothing.
bool is_blank(const Cluster& cluster);
bool is_blank(const Node& node);

}  // namespace etcdboot::config
