#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/flags/context.hpp"

namespace etcdboot::flags {

/// Replaces `{node.ip}`, in brackets where it is a URL's IPv6 host, and `{node.name}`.
std::string expand_placeholders(std::string_view value, const Machine& machine);
/// The first thing in `value` that looks like a placeholder, such as `{node.IP}`, or "".
std::string find_placeholder(std::string_view value);

/// The names in the `$(NAME)` references of a value.
Strings referenced_variables(std::string_view value);

/// Expands `$(NAME)` as the kubelet will. Pass a Machine without a name if nothing is known about the node.
class Variables {
 public:
  Variables(const std::vector<Layer>& layers, const Machine& machine);

  /// Nothing if a part of the value is known only to the kubelet.
  std::optional<std::string> expand(std::string_view value) { return expand(value, 0); }
  std::optional<std::string> value_from(const doc::Value& source) const;

 private:
  std::optional<std::string> expand(std::string_view value, int depth);

  const Machine* machine_;
  std::map<std::string, const config::Env*> definitions_;
  std::map<std::string, std::optional<std::string>> known_;
};

}  // namespace etcdboot::flags
