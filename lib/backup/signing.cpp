#include "lib/backup/signing.hpp"

#include <fmt/core.h>

#include <cctype>

#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::backup {
namespace {

// Both sides must encode alike, so AWS prescribes this one way.
std::string uri_encoded(const std::string& text, std::string_view also_kept = "") {
  std::string encoded;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    const bool stays = std::isalnum(byte) != 0 || contains(std::string_view("-_.~"), each) || contains(also_kept, each);
    encoded += stays ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

Signed sign_request(Unsigned request, const Credentials& credentials, const std::string& region, std::time_t now) {
  const auto stamp = text::time_stamp(now);
  const auto body_digest = text::to_hex(pki::sha256(request.body));
  request.headers["x-amz-date"] = stamp;
  request.headers["x-amz-content-sha256"] = body_digest;
  if (!credentials.session_token.empty()) request.headers["x-amz-security-token"] = credentials.session_token;

  Strings pairs;
  for (const auto& [name, value] : request.query) pairs.push_back(uri_encoded(name) + "=" + uri_encoded(value));
  const auto path = uri_encoded(request.path, "/");
  const auto query = text::join(pairs, "&");

  Signed result{path + (query.empty() ? "" : "?" + query), {}};
  Strings names;
  std::string lines;
  for (const auto& [name, value] : request.headers) {
    names.push_back(name);
    lines += name + ":" + value + "\n";
    result.headers.push_back(name + ": " + value);
  }
  const auto canonical = text::join({request.method, path, query, lines, text::join(names, ";"), body_digest}, "\n");

  const Strings scope{stamp.substr(0, 8), region, "s3", "aws4_request"};
  auto key = "AWS4" + credentials.secret;
  for (const auto& part : scope) key = pki::hmac_sha256(key, part);
  const auto statement =
      text::join({"AWS4-HMAC-SHA256", stamp, text::join(scope, "/"), text::to_hex(pki::sha256(canonical))}, "\n");

  result.headers.push_back(fmt::format(
      "authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", credentials.key_id,
      text::join(scope, "/"), text::join(names, ";"), text::to_hex(pki::hmac_sha256(key, statement))));
  return result;
}

}  // namespace etcdboot::backup
