#include "lib/supervisor/foreign/running_flags.hpp"

#include <fmt/core.h>

#include <map>

#include "lib/flags/table.hpp"
#include "lib/manifest/invocation.hpp"
#include "lib/member/spec.hpp"
#include "lib/text/path.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::supervisor {
namespace {

using manifest::FlagValues;

bool is_before(const flags::Release& release, const flags::Version& version) { return release && *release < version; }

FlagValues flags_on_command_line(const host::Process& process) {
  Strings words{"etcd"};
  words.insert(words.end(), process.arguments.begin() + 1, process.arguments.end());
  return manifest::flag_values(manifest::read_invocation(doc::Value::map({{"command", words}}), {}).layer);
}

std::string from_folder_of(const host::Process& process, const std::string& place) {
  return path::clean(place.starts_with('/') ? place : path::join(process.folder, place));
}

bool tunes_go(const std::string& name) {
  return name.starts_with("GRPC_") || name.starts_with("OTEL_") ||
         contains(Strings{"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GODEBUG", "GOTRACEBACK", "SSL_CERT_FILE", "SSL_CERT_DIR",
                          "TZ", "ETCD_UNSUPPORTED_ARCH", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"},
                  text::upper(name));
}

// A config file has these only in its sections, under other names, or not at all.
bool is_no_key(const std::string& flag, const flags::Release& release) {
  if (flag == "experimental-peer-skip-client-san-verification") return is_before(release, {6, 0});
  for (const auto* start : {"peer-", "client-c", "client-k", "raft-", "socket-reuse-", "proxy-"}) {
    if (flag.starts_with(start)) return true;
  }
  return contains(Strings{"cert-file", "key-file", "trusted-ca-file", "ca-file", "auto-tls", "config-file", "version",
                          "experimental-snapshot-catchup-entries"},
                  flag);
}

// etcd keeps the last of a repeated key, and then reads the keys in byte order, whatever their letter case.
std::map<std::string, doc::Value> in_etcds_order(const doc::Value& map) {
  std::map<std::string, doc::Value> values;
  for (const auto& entry : map.entries()) values[entry.key] = entry.value;
  return values;
}

// YAML has more ways to write a number than a flag has, such as 8e9.
std::string as_digits(const std::string& number) {
  const auto bare = text::replace_all(number, "_", "");
  if (const auto whole = text::parse_go_signed(bare)) return std::to_string(*whole);
  const auto real = text::parse_real(bare);
  return real ? fmt::format("{:.0f}", *real) : number;
}

class ConfigReader {
 public:
  ConfigReader(const flags::Release& release, RunningFlags& read) : release_(release), read_(read) {}

  void read(const doc::Value& config) {
    for (const auto& [typed_key, value] : in_etcds_order(config)) {
      const auto key = text::lower(typed_key);
      if (key == "client-transport-security" || key == "peer-transport-security") {
        for (const auto& each : in_etcds_order(value)) read_security(key, text::lower(each.first), each.second);
      } else if (key == "socket-options" && !is_before(release_, {5, 10})) {
        for (const auto& each : in_etcds_order(value))
          set("socket-" + text::lower(each.first), each.second, key + "." + each.first);
      } else if (key == "experimental-snapshot-catch-up-entries") {
        set("experimental-snapshot-catchup-entries", value, key);
      } else {
        set(is_no_key(key, release_) ? "" : key, value, key);
      }
    }
    keep_other_defaults();
  }

 private:
  void read_security(const std::string& section, const std::string& key, const doc::Value& value) {
    const std::string side = section.starts_with("peer") ? "peer-" : "";
    const auto shown = section + "." + key;
    if (!key.starts_with("allowed-")) {
      const bool is_read = key != "client-crl-file" && key != "crl-file" && key != "ca-file";
      return set(is_read && (key.ends_with("-file") || contains(Strings{"client-cert-auth", "auto-tls"}, key) ||
                             (key == "skip-client-san-verification" && !side.empty()))
                     ? side + key
                     : "",
                 value, shown);
    }
    const auto flag = is_before(release_, {5, 14}) ? "" : (side.empty() ? "client-" : side) + "cert-" + key;
    if (flag != "client-cert-allowed-cn" || value.strings().empty()) return set(flag, value, shown);
    read_.losses.push_back("its config file has " + shown + ", for which etcd has no flag");
  }

  void set(const std::string& flag, const doc::Value& value, const std::string& key) {
    auto typed = value.is_list() ? text::join(value.strings(), ",") : value.str();
    if (typed.empty()) {
      if (!value.is_null()) read_.flags.erase(flag);
      return;
    }
    const auto* spec = flags::find_spec(flag);
    if (spec == nullptr || !spec->exists_in(release_) || (release_ && spec->state(*release_) == "ignored"))
      return read_.idle.push_back("etcd does not read " + text::quote(key) + " in its config file");
    if (spec->type == "bool") typed = value.truth() ? "true" : "false";
    if (value.kind() == doc::Value::Kind::number &&
        contains(Strings{"int", "uint", "duration"}, std::string(spec->type)))
      typed = as_digits(typed) + (spec->type == "duration" ? "ns" : "");
    read_.flags[flag] = typed;
  }

  // Under a config file, two defaults differ from those of the flags.
  void keep_other_defaults() {
    auto& values = read_.flags;
    if (is_before(release_, {5, 0})) values.try_emplace("enable-grpc-gateway", "false");
    const auto retention = values.find("auto-compaction-retention");
    if (!is_before(release_, {6, 0}) || values.contains("auto-compaction-mode") || retention == values.end() ||
        text::parse_unsigned(retention->second).value_or(0) == 0)
      return;
    read_.idle.emplace_back("in a config file, a bare auto-compaction-retention does nothing without its mode");
    values.erase(retention);
  }

  const flags::Release& release_;
  RunningFlags& read_;
};

void add_etcds_defaults(const host::Process& process, FlagValues& values) {
  std::erase_if(values, [](const auto& each) { return each.second.empty(); });
  // These two say that etcd is an ordinary member, and may not stand in a unit of ours.
  if (values["proxy"] == "off" || values["proxy"].empty()) values.erase("proxy");
  if (!text::parse_go_bool(values["force-new-cluster"]).value_or(false)) values.erase("force-new-cluster");
  values.try_emplace("name", "default");
  values.try_emplace("data-dir", values["name"] + ".etcd");
  for (const auto* flag : {"listen-client-urls", "advertise-client-urls"})
    values.try_emplace(flag, "http://localhost:2379");
  for (const auto* flag : {"listen-peer-urls", "initial-advertise-peer-urls"})
    values.try_emplace(flag, "http://localhost:2380");
  for (auto& [flag, value] : values) {
    if (flag == "data-dir" || flag == "wal-dir" || contains(member::file_flags(), flag))
      value = process.root + from_folder_of(process, value);
  }
}

}  // namespace

std::string config_file_of(const host::Process& process) {
  auto file = flags_on_command_line(process)["config-file"];
  for (const auto& each : process.variables) {
    if (file.empty() && each.starts_with("ETCD_CONFIG_FILE=")) file = text::cut(each, "=").after;
  }
  return file.empty() ? "" : process.root + from_folder_of(process, file);
}

RunningFlags read_running_flags(const host::Process& process, const doc::Value& config, const flags::Release& release) {
  RunningFlags read;
  const bool has_file = !config_file_of(process).empty();
  has_file ? ConfigReader(release, read).read(config) : void(read.flags = flags_on_command_line(process));
  for (const auto& each : process.variables) {
    const auto [name, value, is_whole] = text::cut(each, "=");
    if (tunes_go(name)) read.variables[name] = value;
    if (has_file || value.empty() || !name.starts_with("ETCD_") || tunes_go(name)) continue;
    if (const auto flag = flags::flag_of(name); !flag.empty() && flags::exists(flag, release)) {
      read.flags.try_emplace(flag, value);
    } else {
      read.idle.push_back("etcd does not read the variable " + text::quote(name));
    }
  }
  add_etcds_defaults(process, read.flags);
  return read;
}

}  // namespace etcdboot::supervisor
