#pragma once

#include <string>
#include <string_view>

#include "lib/text/strings.hpp"

/// The fields of Kubernetes' v1 Pod, their types, and how a strategic patch merges their lists.
namespace etcdboot::manifest {

struct Field {
  enum class Shape : std::uint8_t { one, list, map };

  /// The type of the value, or of each item: a type that has fields, or one of the plain types that schema.cpp lists.
  std::string type;
  Shape shape = Shape::one;
  bool is_required = false;
  /// Whether a patch adds to the list, and does not replace it; and the field that tells its items apart, if any.
  bool merges = false;
  std::string merge_key = {};

  bool has_fields() const { return type.front() >= 'A' && type.front() <= 'Z' && !text::has(type, "|"); }
};

const Field& pod_field();
/// Null if `parent` is null, or has no such field.
const Field* find_field(const Field* parent, std::string_view name);
Strings field_names(const Field& parent);

}  // namespace etcdboot::manifest
