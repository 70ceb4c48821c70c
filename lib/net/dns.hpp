#pragma once

#include <string>
#include <string_view>

#include "lib/net/resolver.hpp"

namespace etcdboot::net {

/// The C library's resolver.
Resolver& real_resolver();

/// The targets in a DNS reply. A malformed one has none.
Urls parse_srv_reply(std::string_view reply, const std::string& scheme);

}  // namespace etcdboot::net
