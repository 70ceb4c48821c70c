#pragma once

#include <map>

#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::backup {

/// One profile in AWS's two shared files, found and read as AWS's own tools do.
class AwsProfile {
 public:
  /// A section's values by lower-case name. One that is indented below `s3 =` has a name such as `s3.endpoint_url`.
  using Section = std::map<std::string, std::string>;

  /// Throws an Error, which quotes no line, if a file is malformed or too large.
  AwsProfile(const host::Files& files, host::System& system);

  /// The value in the credentials file, or else in the config file; or "".
  std::string operator[](const std::string& key) const;
  /// The first of these variables that is set, or else the value of `key`, less any quotes around it or comment after
  /// it.
  std::string setting(const Strings& variables, const std::string& key) const;

  std::string name;
  std::string credentials_file;
  Section in_credentials;
  /// With the values of the profile's `services` section, under names that begin `services.`.
  Section in_config;

 private:
  host::System& system_;
};

/// People put quotes around a value, and a comment after it.
std::string bare_value(const std::string& value);

}  // namespace etcdboot::backup
