#pragma once

#include <string>
#include <string_view>

namespace etcdboot::member {

constexpr const char* hidden = "(hidden)";

/// A value of the user's, such as a variable's, as it may be shown. It is hidden whole if `name` suggests a secret;
/// otherwise the user and password in each URL are, and what follows each `name=` or `--name` of that kind.
std::string without_secrets(std::string_view name, std::string_view value);

}  // namespace etcdboot::member
