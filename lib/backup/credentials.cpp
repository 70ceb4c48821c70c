#include "lib/backup/credentials.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/json.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::backup {
namespace {

Error no_credentials(const std::string& what, const std::string& fix) {
  return {Exit::failed, ProblemId::backup_credentials, what, fix};
}

/// One profile, from both shared files.
class Profile {
 public:
  Profile(const host::Files& files, host::System& system) : name(system.variable("AWS_PROFILE")) {
    if (name.empty()) name = "default";
    // A systemd service has no HOME.
    const auto home = system.variable("HOME").empty() ? "/root" : system.variable("HOME");
    const auto file = [&](const char* variable, const char* usual) {
      const auto named = system.variable(variable);
      return named.empty() ? path::join(home, usual) : named.starts_with("~/") ? home + named.substr(1) : named;
    };
    credentials_file = file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
    read(files, file("AWS_CONFIG_FILE", ".aws/config"));
    read(files, credentials_file);
  }

  std::string operator[](const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }

  std::string name;
  std::string credentials_file;

 private:
  void read(const host::Files& files, const std::string& path) {
    bool is_own = false;
    for (const auto& line : text::split(doc::decode_text(files.read(path).value_or(""), path), '\n')) {
      const auto trimmed = text::trim(line);
      if (trimmed.starts_with('[')) {
        const auto section = text::words(text::cut(trimmed.substr(1), "]").before);
        is_own = contains(Strings{name, "profile " + name}, text::join(section, " "));
      } else if (const auto pair = text::cut(trimmed, "="); is_own && pair.found) {
        values_[text::lower(text::trim(pair.before))] = text::trim(pair.after);
      }
    }
  }

  std::map<std::string, std::string> values_;
};

// People put quotes around a value, and a comment after it. No key or region holds a quote or a space.
std::string bare(const std::string& value) {
  const auto words = text::words(text::replace_all(text::replace_all(value, "\"", " "), "'", " "));
  return words.empty() ? "" : words.front();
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
Credentials from_process(host::System& system, const Profile& profile) {
  constexpr auto patience = 1min;
  constexpr std::size_t longest = 1U << 16U;
  const auto source = "the credential_process of the AWS profile " + text::quote(profile.name);
  const auto child = system.start_program({"/bin/sh", "-c", profile["credential_process"]}, system.variables());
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

}  // namespace

Credentials find_credentials(const host::Files& files, host::System& system) {
  const auto key_id = system.variable("AWS_ACCESS_KEY_ID");
  const auto secret = system.variable("AWS_SECRET_ACCESS_KEY");
  if (!key_id.empty() || !secret.empty())
    return checked(key_id, secret, system.variable("AWS_SESSION_TOKEN"), "the environment");

  const Profile profile(files, system);
  const auto source = "the AWS profile " + text::quote(profile.name);
  if (!profile["role_arn"].empty() || !profile["sso_account_id"].empty()) {
    throw no_credentials(source + " takes a role or uses SSO, which etcdboot does not support",
                         "use another profile, with `credential_process = aws configure export-credentials --profile " +
                             text::shell_word(profile.name) + "`");
  }
  if (!profile["aws_access_key_id"].empty() || !profile["aws_secret_access_key"].empty()) {
    return checked(bare(profile["aws_access_key_id"]), bare(profile["aws_secret_access_key"]),
                   bare(profile["aws_session_token"]), source);
  }
  if (!profile["credential_process"].empty()) return from_process(system, profile);
  throw no_credentials("there are no credentials for S3: AWS_ACCESS_KEY_ID is not set, and " + source + " has none",
                       "put them into " + profile.credentials_file + ", or name a credential_process there");
}

std::string find_region(const host::Files& files, host::System& system) {
  for (const auto* name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (auto region = text::trim(system.variable(name)); !region.empty()) return region;
  }
  return bare(Profile(files, system)["region"]);
}

}  // namespace etcdboot::backup
