#pragma once

#include <string>
#include <string_view>

#include "lib/config/types.hpp"

namespace etcdboot::member {

constexpr const char* hidden = "(hidden)";

/// A value of the user's, such as a variable's, as it may be shown. It is hidden whole if `name` suggests a secret;
/// otherwise the user and password in each URL are, and what follows each `name=` or `--name` of that kind.
std::string without_secrets(std::string_view name, std::string_view value);

/// A word of the command line that has no place there, as it may be shown.
std::string shown_word(std::string_view word);

/// The config as it may be shown: less the secrets in its flags, in its variables, and in the variables that a secret
/// flag refers to.
config::Cluster without_secrets(config::Cluster cluster);

}  // namespace etcdboot::member
