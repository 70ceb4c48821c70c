#include "lib/kube/kubelet.hpp"

#include "lib/doc/yaml.hpp"
#include "lib/net/url.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::kube {
namespace {

// The kubelet walks the folder and those below it in the order of names, and reads only what ends in .conf. Each
// such file is a JSON merge patch, and the fields that matter here all lie at the top.
void merge_drop_ins(const host::Files& files, const std::string& folder, doc::Value& config, int depth = 0) {
  constexpr int deepest = 8;  // A link may lead in a circle.
  for (const auto& name : files.list(folder)) {
    const auto file = path::join(folder, name);
    if (files.is_folder(file)) {
      if (depth < deepest) merge_drop_ins(files, file, config, depth + 1);
    } else if (name.ends_with(".conf")) {
      const auto drop_in = first_document(files, file);
      for (const auto& entry : drop_in.entries()) config.slot(entry.key) = entry.value;
    }
  }
}

}  // namespace

doc::Value first_document(const host::Files& files, const std::string& path) {
  try {
    auto documents = doc::read_yaml(files.read(path).value_or(""), path);
    return documents.empty() ? doc::Value() : std::move(documents.front());
  } catch (const Error&) {
    return {};
  }
}

Strings Kubelet::command_line(const host::Files& system) {
  for (const auto& id : system.list("/proc")) {
    try {
      if (!text::parse_unsigned(id) || system.read("/proc/" + id + "/comm") != "kubelet\n") continue;
      // A kubelet that has exited keeps its name, with an empty command line, until it is reaped. kubeadm also runs
      // `kubelet --version`.
      auto words = text::split(system.read("/proc/" + id + "/cmdline").value_or(""), '\0');
      if (!words.empty() && !contains(words, "--version")) return words;
    } catch (const Error&) {
      continue;  // The process has just ended.
    }
  }
  return {};
}

Kubelet Kubelet::inspect(const host::Files& files) { return configured(files, command_line(files.unrooted())); }

Kubelet Kubelet::configured(const host::Files& files, const Strings& words) {
  doc::Value config;
  const auto setting = [&](const std::string& flag, const char* field, const std::string& fallback) {
    auto value = config[field].str().empty() ? fallback : config[field].str();
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i].starts_with(flag + "=")) value = words[i].substr(flag.size() + 1);
      if (words[i] == flag && i + 1 < words.size()) value = words[i + 1];
    }
    return value;
  };
  // A kubelet that runs without --config reads no file. A kubelet that does not run yet will most likely get kubeadm's
  // file.
  if (const auto file = setting("--config", "", words.empty() ? "/var/lib/kubelet/config.yaml" : ""); !file.empty()) {
    config = first_document(files, file);
    for (const auto* field : {"staticPodPath", "podLogsDir"}) {
      if (const auto place = config[field].str(); !place.empty() && !place.starts_with('/'))
        config.slot(field) = path::clean(path::join(path::parent(file), place));
    }
  }
  try {
    if (const auto folder = setting("--config-dir", "", ""); !folder.empty()) merge_drop_ins(files, folder, config);
  } catch (const Error&) {
    // Only root may list the folder, and what has been read is the best guess.
  }
  Kubelet kubelet;
  kubelet.has_process = !words.empty();
  kubelet.logs_dir = setting("--pod-logs-dir", "podLogsDir", kubelet.logs_dir);
  kubelet.static_pod_path = setting("--pod-manifest-path", "staticPodPath", "");
  kubelet.kubeconfig = setting("--kubeconfig", "", "");
  kubelet.runtime_socket =
      text::replace_all(setting("--container-runtime-endpoint", "containerRuntimeEndpoint", ""), "unix://", "");
  const auto port =
      static_cast<std::uint16_t>(text::parse_unsigned(setting("--healthz-port", "healthzPort", "10248")).value_or(0));
  const net::Url health{"http", setting("--healthz-bind-address", "healthzBindAddress", "127.0.0.1"), port};
  if (port != 0) kubelet.health_url = health.dialable().str() + "/healthz";
  return kubelet;
}

std::string Kubelet::fault(net::Transport& transport) const {
  if (health_url.empty()) return has_process ? "" : "it has no process";
  try {
    const auto status = transport.client({})->send({health_url, 2s}).status;
    return status == 200 ? "" : health_url + " answers " + std::to_string(status);
  } catch (const net::TransportError& error) {
    return health_url + ": " + error.what();
  }
}

}  // namespace etcdboot::kube
