#pragma once

#include "lib/backup/aws_profile.hpp"
#include "lib/backup/settings.hpp"

namespace etcdboot::backup {

/// Where a bucket is reached.
struct S3Server {
  /// Without the bucket.
  net::Url url;
  std::string region;
  /// Whether the bucket's name goes into the host name, and not into the path.
  bool has_bucket_in_host = false;
  /// The CAs to trust, in PEM; the system's if empty.
  std::string authority = {};

  /// Takes what the settings leave open from AWS's variables and the profile. Throws an Error that names the source of
  /// a bad value.
  static S3Server find(const Settings& settings, const host::Files& files, const AwsProfile& profile);
  bool can_have_in_host(const std::string& bucket) const;
};

}  // namespace etcdboot::backup
