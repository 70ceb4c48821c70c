#pragma once

#include "lib/doc/value.hpp"

namespace etcdboot::config {

/// A JSON Schema of one config document, for editors. Like `read`, it is strict under `etcd` and open elsewhere.
/// The names are offered for completion.
doc::Value schema(const Strings& flag_names, const Strings& algorithms);

}  // namespace etcdboot::config
