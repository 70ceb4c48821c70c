#pragma once

#include <string>

#include "lib/backup/aws_profile.hpp"

/// Credentials are looked for where AWS's own tools look, except on the network: no metadata address is ever asked.
namespace etcdboot::backup {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token = {};
};

/// Reads the environment; failing that, the profile in the shared files, or its `credential_process`. Throws an Error,
/// which quotes no secret, if there are no credentials.
Credentials find_credentials(const AwsProfile& profile, host::System& system);

}  // namespace etcdboot::backup
