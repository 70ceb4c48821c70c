#include "lib/member/secrets.hpp"

#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::member {
namespace {

bool suggests_a_secret(std::string_view name) {
  static const Strings signs{"pass", "pwd",  "secret", "token",  "key",    "cred",
                             "auth", "user", "dsn",    "header", "cookie", "webhook"};
  const auto lowered = text::lower(name);
  return std::any_of(signs.begin(), signs.end(), [&](const std::string& sign) { return text::has(lowered, sign); });
}

std::string without_logins(std::string line) {
  constexpr const char* ends = " \t,\"'=";
  for (auto at = line.rfind('@'); at != std::string::npos && at > 0; at = line.rfind('@', at - 1)) {
    // A proxy's URL may lack its scheme.
    const auto scheme = line.rfind("://", at);
    const auto word = line.find_last_of(scheme != std::string::npos ? " \t" : ends, at) + 1;
    const bool has_scheme = scheme != std::string::npos && scheme >= word;
    const auto start = has_scheme ? scheme + 3 : word;
    if (has_scheme || (line.find(':', start) < at && line.compare(at, 8, "@sha256:") != 0))
      line.replace(start, at - start, hidden);
    at = std::max<std::size_t>(start, 1);
    if (at == 1) break;
  }
  return line;
}

// In a script nothing tells where a quoted secret ends, so the rest of its line goes with it.
std::string without_options(const std::string& line) {
  std::size_t start = 0;
  for (auto end = line.find_first_of(" \t=:"); end != std::string::npos; end = line.find_first_of(" \t=:", start)) {
    const auto word = line.substr(start, end - start);
    const bool names_a_value = line[end] == '=' || line[end] == ':' || word.starts_with('-');
    if (names_a_value && suggests_a_secret(word)) return line.substr(0, end + 1) + hidden;
    start = end + 1;
  }
  return line;
}

}  // namespace

std::string without_secrets(std::string_view name, std::string_view value) {
  if (suggests_a_secret(name)) return hidden;
  auto lines = text::split(value, '\n');
  for (auto& line : lines) line = without_options(without_logins(std::move(line)));
  return text::has(value, "PRIVATE KEY") ? hidden : text::join(lines, "\n");
}

std::string shown_word(std::string_view word) {
  const auto pair = text::cut(word, "=");
  return pair.found && flags::masked(pair.before, pair.after) != pair.after ? pair.before + "=" + hidden
                                                                            : without_secrets("", word);
}

config::Cluster without_secrets(config::Cluster cluster) {
  Strings in_secrets;
  const auto mask = [&](const std::string& flag, std::string& value) {
    if (value.empty() || flags::masked(flag, value) == value) return;
    for (const auto& name : flags::referenced_variables(value)) in_secrets.push_back(name);
    value = hidden;
  };
  for (auto& arg : cluster.etcd.args) mask(arg.name, arg.value);
  for (auto& env : cluster.etcd.envs) mask(flags::flag_of(env.name), env.value);
  for (auto& env : cluster.etcd.envs) {
    if (env.value.empty() || !flags::flag_of(env.name).empty()) continue;
    env.value = contains(in_secrets, env.name) ? hidden : without_secrets(env.name, env.value);
  }
  return cluster;
}

}  // namespace etcdboot::member
