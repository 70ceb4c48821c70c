#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/doc/value.hpp"

namespace etcdboot::doc {

/// Nothing if `text` is not JSON, or is nested too deep.
std::optional<Value> parse_json(std::string_view text);
/// Indented JSON with sorted keys and a final line feed.
std::string to_json(const Value& value);
/// `text` as a JSON string, which is also a valid YAML string. Every unprintable character is escaped.
std::string quote_json(const std::string& text);

/// RFC 6902, as leniently as kubeadm reads it. Throws an Error that says which operation failed.
Value apply_json_patch(const Value& target, const Value& patch);
/// RFC 7386.
Value apply_merge_patch(const Value& target, const Value& patch);

}  // namespace etcdboot::doc
