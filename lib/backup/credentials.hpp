#pragma once

#include <string>

#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

/// Where AWS's own tools look, less all that takes the network: no metadata address is ever asked.
namespace etcdboot::backup {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token = {};
};

/// From the variables; else from the profile in the shared files, or its `credential_process`. Throws an Error, which
/// quotes no secret, if there are none.
Credentials find_credentials(const host::Files& files, host::System& system);

/// From the variables, or else the profile; "" if neither has one.
std::string find_region(const host::Files& files, host::System& system);

}  // namespace etcdboot::backup
