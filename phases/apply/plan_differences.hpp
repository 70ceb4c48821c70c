#pragma once

#include <optional>

#include "lib/render/render.hpp"
#include "lib/supervisor/format.hpp"

namespace etcdboot::phases {

struct Difference {
  /// "flag", "variable", "image", "member", or the supervisor's word for the rest of its definition.
  std::string kind;
  std::string name;
  std::optional<std::string> before = {};
  std::optional<std::string> after = {};
  /// Where the new value comes from.
  Origin origin = {};

  bool operator==(const Difference&) const = default;
};

/// What `plan` changes in `installed`. Secret values are masked.
std::vector<Difference> list_differences(const supervisor::Format& format, const member::Spec& installed,
                                         const render::Plan& plan);

}  // namespace etcdboot::phases
