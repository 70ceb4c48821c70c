#include "lib/backup/credentials.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"
#include "lib/doc/json.hpp"

namespace etcdboot::backup {
namespace {

Error no_credentials(const std::string& what, const std::string& fix) {
  return {Exit::failed, ProblemId::backup_credentials, what, fix};
}

Credentials checked(const std::string& key_id, const std::string& secret, const std::string& token,
                    const std::string& source) {
  Credentials credentials{text::trim(key_id), text::trim(secret), text::trim(token)};
  if (credentials.key_id.empty() || credentials.secret.empty())
    throw no_credentials(source + " gives no " + (credentials.key_id.empty() ? "access key id" : "secret access key"),
                         "give both");
  if (!text::is_printable(credentials.key_id + credentials.secret + credentials.session_token))
    throw no_credentials(source + " gives a key with a control character in it", "remove it");
  return credentials;
}

// The process may write a secret to stdout or stderr, so no message quotes its output.
Credentials from_process(host::System& system, const AwsProfile& profile) {
  constexpr auto patience = 1min;
  constexpr std::size_t longest = 1U << 16U;
  const auto source = "the credential_process of the AWS profile " + text::quote(profile.name);
  const auto child = system.start_program({"/bin/sh", "-c", profile["credential_process"]}, system.variables(), {});
  if (!child)
    throw no_credentials("there is no /bin/sh to run " + source, "put the keys into " + profile.credentials_file);

  const auto json = doc::parse_json(child->read(longest, patience)).value_or(doc::Value());
  const auto finished = child->ended(patience);
  if (!finished || finished->status != 0) {
    throw no_credentials(
        source + (finished ? fmt::format(" failed with status {}", finished->status) : " does not exit"),
        "run it by hand to see why");
  }
  if (json["Version"].number() != 1)
    throw no_credentials(source + " does not print JSON with \"Version\": 1", "run it by hand to see what it prints");
  return checked(json["AccessKeyId"].str(), json["SecretAccessKey"].str(), json["SessionToken"].str(), source);
}

// The keys and the token come from one file, and never from both.
std::optional<Credentials> keys_in(AwsProfile::Section section, const std::string& source) {
  const auto value = [&](const char* key) { return bare_value(section[key]); };
  if (value("aws_access_key_id").empty() && value("aws_secret_access_key").empty()) return std::nullopt;
  return checked(value("aws_access_key_id"), value("aws_secret_access_key"),
                 value(value("aws_security_token").empty() ? "aws_session_token" : "aws_security_token"), source);
}

}  // namespace

Credentials find_credentials(const AwsProfile& profile, host::System& system) {
  const auto key_id = system.variable("AWS_ACCESS_KEY_ID");
  const auto secret = system.variable("AWS_SECRET_ACCESS_KEY");
  if (!key_id.empty() || !secret.empty())
    return checked(key_id, secret, profile.setting({"AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"}, ""), "the environment");

  const auto source = "the AWS profile " + text::quote(profile.name);
  if (!profile["role_arn"].empty() || !profile["sso_account_id"].empty()) {
    throw no_credentials(source + " takes a role or uses SSO, which etcdboot does not support",
                         "use another profile, with `credential_process = aws configure export-credentials --profile " +
                             text::shell_word(profile.name) + "`");
  }
  if (auto keys = keys_in(profile.in_credentials, source)) return std::move(*keys);
  if (!profile["credential_process"].empty()) return from_process(system, profile);
  if (auto keys = keys_in(profile.in_config, source)) return std::move(*keys);
  throw no_credentials("there are no credentials for S3: AWS_ACCESS_KEY_ID is not set, and " + source + " has none",
                       "put them into " + profile.credentials_file + ", or name a credential_process there");
}

}  // namespace etcdboot::backup
