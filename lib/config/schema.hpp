#pragma once

#include "lib/doc/value.hpp"

namespace etcdboot::config {

/// A JSON Schema of one config document, for editors. Like `read`, it is strict under `etcd` and open elsewhere.
/// Editors offer `flag_names` and `algorithms` for completion.
doc::Value schema(const Strings& flag_names, const Strings& algorithms);

}  // namespace etcdboot::config
