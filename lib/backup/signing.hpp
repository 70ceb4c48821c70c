#pragma once

#include <ctime>
#include <map>

#include "lib/backup/credentials.hpp"

/// AWS's Signature Version 4 for S3. libcurl's implementation is wrong in many of the releases that etcdboot may load.
namespace etcdboot::backup {

using Fields = std::map<std::string, std::string>;

struct Unsigned {
  std::string method;
  /// The path and the query are not percent-encoded yet.
  std::string path;
  Fields query = {};
  /// By lower-case name, `host` among them.
  Fields headers = {};
  std::string_view body = {};
};

struct Signed {
  /// The URL's path and query.
  std::string target;
  /// Every header to send, each as `name: value`.
  Strings headers;
};

Signed sign_request(Unsigned request, const Credentials& credentials, const std::string& region, std::time_t now);

}  // namespace etcdboot::backup
