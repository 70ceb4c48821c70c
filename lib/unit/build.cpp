#include "lib/unit/build.hpp"

#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::unit {
namespace {

// systemd expands nothing, so each `$(NAME)` and `valueFrom` is worked out here, as a kubelet would.
void set_values(Parts& parts, const flags::Settings& settings, const flags::Machine& machine,
                Diagnostics& diagnostics) {
  std::vector<flags::Layer> layers(1);
  auto& envs = layers.front().envs;
  for (const auto& variable : settings.variables) envs.push_back(variable.second);
  for (const auto& [name, setting] : settings.flags) {
    if (setting.variable) envs.push_back({flags::variable_of(name), setting.value, setting.origin, setting.value_from});
  }
  flags::Variables variables(layers, machine);
  const auto value_of = [&](const auto& each) {
    const auto value = each.value_from.is_null() ? variables.expand(each.value) : variables.value_from(each.value_from);
    if (!value) {
      diagnostics.refuse_by_rule(ProblemId::rule_systemd, each.origin,
                                 each.name + " has a value that only a kubelet could work out",
                                 "write the value out, or use {node.ip} and {node.name}");
    }
    return value.value_or("");
  };
  for (const auto& [name, setting] : settings.flags)
    parts.set_flag(name, value_of(setting), setting.variable ? FlagAs::variable : FlagAs::argument);
  for (const auto& [name, env] : settings.variables) {
    parts.variables[name] = value_of(env);
    if (name.find_first_of(".-") != std::string::npos)
      diagnostics.refuse_by_rule(ProblemId::rule_systemd, env.origin,
                                 "systemd drops the variable " + name + " for its name", "use letters, digits and _");
  }
}

struct Paths {
  /// systemd ignores a missing path that has a leading dash.
  Strings written;
  Strings all;
  /// The folders of sockets below /run, which a reboot removes.
  Strings runtime;
};

Paths paths_of(const std::vector<config::Volume>& volumes, const Program& program, const flags::Context& context) {
  Paths paths{{}, {path::parent(program.binary)}, {}};
  for (const auto& volume : volumes) {
    const auto& place = volume.host_path;
    const auto in_run = place.starts_with("/var/run/") ? place.substr(4) : place;
    if (volume.name.starts_with("etcd-socket") && in_run.starts_with("/run/")) {
      paths.runtime.push_back(in_run.substr(5));
      continue;
    }
    add_once(paths.all, place);
    if (!volume.read_only && place != path::join(context.certificates_dir, "etcd"))
      paths.written.push_back((volume.path_type == "DirectoryOrCreate" ? "" : "-") + place);
  }
  return paths;
}

bool lies_in_a_home(const std::string& place) {
  return path::within(place, "/home") || path::within(place, "/root") || path::within(place, "/run/user");
}

bool has_privileged_port(const flags::Settings& settings) {
  return first_where(flags::listen_flags(), [&](const std::string& flag) {
           const auto urls = settings.urls(flag);
           return std::any_of(urls.begin(), urls.end(),
                              [](const net::Url& url) { return !url.is_unix() && url.port < 1024; });
         }) != nullptr;
}

std::string quoted_list(Strings words) {
  for (auto& word : words) word = quote_word(word);
  return text::join(words, " ");
}

}  // namespace

Unit build_unit(const flags::Settings& settings, const Program& program, const flags::Context& context,
                const std::vector<config::Volume>& volumes, Diagnostics& diagnostics) {
  Parts parts;
  set_values(parts, settings, context.machine, diagnostics);
  const auto paths = paths_of(volumes, program, context);
  Strings needed;
  if (has_privileged_port(settings)) needed.emplace_back("CAP_NET_BIND_SERVICE");
  if (settings.locks_memory()) needed.emplace_back("CAP_IPC_LOCK");
  const auto capabilities = text::join(needed, " ");
  const char* section = "Unit";
  const auto set = [&](const char* key, const std::string& value) {
    parts.directives.push_back({section, key, value});
  };
  const auto set_if_any = [&](const char* key, const std::string& value) {
    if (!value.empty()) set(key, value);
  };
  set("Description", "etcd, as etcdboot runs it");
  set("Wants", "network-online.target");
  set("After", "network-online.target");
  set("RequiresMountsFor", quoted_list(paths.all));
  set("StartLimitIntervalSec", "0");

  section = "Service";
  set_if_any(version_key, context.release ? context.release->str() : "");
  set(certificates_key, quote_word(context.certificates_dir));
  // etcd reports that it is ready only with quorum, so under `notify` a lone voter would be killed for being late.
  set("Type", "exec");
  set_if_any("User", program.user);
  set("ExecStart", quote_word(program.binary));
  // A member that has been removed exits with 0, and would do so again. To systemd these signals are no failure.
  set("Restart", "on-failure");
  set("RestartForceExitStatus", "SIGHUP SIGINT SIGPIPE SIGTERM");
  set("RestartSec", "2");
  set("TimeoutStopSec", "30");
  set("LimitNOFILE", "65536");
  set("OOMScoreAdjust", "-997");
  set("ProtectSystem", "strict");
  set("ProtectHome", first_where(paths.all, lies_in_a_home) != nullptr ? "read-only" : "yes");
  set_if_any("ReadWritePaths", quoted_list(paths.written));
  set_if_any("RuntimeDirectory", quoted_list(paths.runtime));
  set_if_any("RuntimeDirectoryPreserve", paths.runtime.empty() ? "" : "yes");
  set("CapabilityBoundingSet", capabilities);
  set_if_any("AmbientCapabilities", capabilities);
  for (const auto* key :
       {"NoNewPrivileges", "PrivateDevices", "ProtectControlGroups", "ProtectKernelModules", "ProtectKernelTunables",
        "LockPersonality", "MemoryDenyWriteExecute", "RestrictNamespaces", "RestrictRealtime", "RestrictSUIDSGID"})
    set(key, "yes");
  set("RestrictAddressFamilies", "AF_INET AF_INET6 AF_NETLINK AF_UNIX");
  set("SystemCallArchitectures", "native");
  set("SystemCallFilter", "@system-service");
  set("SystemCallErrorNumber", "EPERM");

  section = "Install";
  set("WantedBy", "multi-user.target");
  return Unit(parts);
}

}  // namespace etcdboot::unit
