#pragma once

#include <string>

#include "lib/config/types.hpp"

namespace etcdboot::config {

/// The document in v1beta4 form, which `read` accepts.
doc::Value to_value(const Cluster& cluster);
/// The document in v1beta4 form, with only the fields that affect the member: no secret, and no option of one run.
doc::Value to_value(const Node& node);
doc::Value to_value(const Env& env);
std::string to_yaml(const Documents& documents);

/// Whether the document sets nothing.
bool is_blank(const Cluster& cluster);
bool is_blank(const Node& node);

}  // namespace etcdboot::config
