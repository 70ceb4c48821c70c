#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::unit {

struct Program {
  std::string binary;
  /// "" for root.
  std::string user;
};

/// The hardened unit. `volumes` are all the paths that etcd uses, and it can write to no others.
Unit build_unit(const flags::Settings& settings, const Program& program, const flags::Context& context,
                const std::vector<config::Volume>& volumes, Diagnostics& diagnostics);

}  // namespace etcdboot::unit
