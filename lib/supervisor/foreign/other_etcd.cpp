#include "lib/supervisor/foreign/other_etcd.hpp"

#include "lib/doc/yaml.hpp"
#include "lib/supervisor/foreign/guard.hpp"
#include "lib/text/path.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {
namespace {

// k3s has etcd inside itself, and leaves the settings there.
constexpr const char* k3s_config = "/var/lib/rancher/k3s/server/db/etcd/config";

bool is_k3s(const std::string& program) { return path::base_name(program) == "k3s"; }

// Such as etcd, etcd-3.5.16 or etcd-v3.5.16.
bool may_be_etcd(const std::string& program) {
  const auto name = path::base_name(program);
  return name == "etcd" || name.starts_with("etcd-3") || name.starts_with("etcd-v3") || is_k3s(program);
}

bool is_member(const host::Files& files, const host::Process& process) {
  const auto& words = process.arguments;
  if (is_k3s(process.program)) return text::has(text::join(words, " "), "k3s server") && files.exists(k3s_config);
  // A first word that is no flag starts a proxy or a gateway.
  return (words.size() == 1 || words[1].starts_with('-')) && !contains(words, "--version");
}

std::string service_of(const host::Process& process) {
  const auto groups = text::split(process.control_group, '/');
  const auto* found = first_where(groups, [](const std::string& each) { return each.ends_with(".service"); });
  return found != nullptr && !contains(groups, "user.slice") ? *found : "";
}

std::string keeper_of(const host::Process& process) {
  if (is_k3s(process.program)) return "k3s";
  const auto command = process.program + " " + text::join(process.arguments, " ");
  for (const auto& [mark, keeper] : {std::pair{"/rancher/rke2/", "RKE2"},
                                     {"/k0s/", "k0s"},
                                     {"/system/secrets/etcd/", "Talos"},
                                     {"/snap/microk8s/", "MicroK8s"},
                                     {"/etcd-manager", "kOps"}}) {
    if (text::has(command, mark)) return keeper;
  }
  if (text::has(process.control_group, "docker")) return "Docker";
  if (text::has(process.control_group, "libpod")) return "Podman";
  return process.root.empty() ? "" : "a container";
}

// A static pod is for `apply` to take up, and a throw-away etcd of ours or a user's own is nobody's member.
bool is_anothers(const OtherEtcd& other) {
  const auto& process = other.process;
  if (text::has(process.control_group, "kubepods")) return other.keeper != "a container" && other.keeper != "Docker";
  if (other.service.starts_with("etcdboot-") || text::has(text::join(process.arguments, " "), "/etcdboot-scratch-"))
    return false;
  return !other.service.empty() || !other.keeper.empty() || process.user == 0;
}

void read_config_file(const host::Files& files, OtherEtcd& other) {
  other.config_file = config_file_of(other.process);
  try {
    if (other.config_file.empty()) return;
    const auto documents = doc::read_yaml(files.read_input(other.config_file, doc::max_file_size), other.config_file,
                                          doc::Merges::later_key_wins);
    if (!documents.empty()) other.config = documents.front();
  } catch (const Error& error) {
    other.config_fault = error.what();
  }
}

}  // namespace

std::string OtherEtcd::label() const {
  if (!keeper.empty()) return "the etcd that " + keeper + " runs" + (service.empty() ? "" : " in " + service);
  return service.empty() ? "the etcd with the process id " + std::to_string(process.id) : service;
}

std::string OtherEtcd::variable(const std::string& name) const {
  const auto* found =
      first_where(process.variables, [&](const std::string& each) { return each.starts_with(name + "="); });
  return found != nullptr ? found->substr(name.size() + 1) : "";
}

member::Spec OtherEtcd::as_member(const flags::Release& release, const std::string& user,
                                  const std::string& certificates_dir) const {
  const auto read = flags(release);
  unit::Parts parts{{{"Service", "ExecStart", unit::quote_word(process.program)}}, {}, read.variables};
  const auto set = [&](const char* key, const std::string& value) {
    if (!value.empty()) parts.directives.push_back({"Service", key, unit::quote_word(value)});
  };
  set(unit::version_key, release ? release->str() : "");
  set(unit::certificates_key, certificates_dir);
  set("User", user);
  for (const auto& [name, value] : read.flags) parts.set_flag(name, value);
  return unit::Unit(parts);
}

std::vector<OtherEtcd> find_other_etcds(const host::Files& files, host::System& system) {
  if (files.is_rooted()) return {};
  std::vector<OtherEtcd> found;
  for (auto& process : system.processes(may_be_etcd)) {
    if (!is_member(files, process)) continue;
    OtherEtcd other{process, service_of(process), keeper_of(process)};
    if (!is_anothers(other)) continue;
    auto& words = other.process.arguments;
    if (is_k3s(process.program)) words = {process.program, "--config-file", k3s_config};
    // The unit may name the binary by a link, which a new release then moves.
    if (words.front().starts_with('/') && files.without_links(words.front()) == process.program)
      other.process.program = path::clean(words.front());
    read_config_file(files, other);
    found.push_back(std::move(other));
  }
  const bool is_enabled = files.is_link(std::string("/etc/systemd/system/multi-user.target.wants/") + usual_service);
  if (found.empty() && is_enabled && !is_guarded(files, usual_service))
    found.push_back({{.program = "/usr/bin/etcd", .arguments = {"etcd"}, .folder = "/var/lib/etcd"}, usual_service});
  return found;
}

}  // namespace etcdboot::supervisor
