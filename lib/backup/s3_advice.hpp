#pragma once

#include "lib/backup/s3_client.hpp"

/// What the failure of a request to S3 means, and what to do about it.
namespace etcdboot::backup {

struct Meaning {
  ProblemId id;
  const char* fix;
};

/// `error` is the reply's Error element, or null.
Meaning meaning_of(const S3Client::Call& call, long status, const doc::Value& error, const Settings& settings);
bool refuses_path_style(const std::string& code);
const char* advice_on(net::TransportError::TlsFault fault);

}  // namespace etcdboot::backup
