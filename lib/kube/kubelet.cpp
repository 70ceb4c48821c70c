#include "lib/kube/kubelet.hpp"

#include "lib/doc/yaml.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::kube {
namespace {

Strings kubelet_command_line(const host::Files& system) {
  for (const auto& id : system.list("/proc")) {
    try {
      if (!text::parse_unsigned(id) || system.read("/proc/" + id + "/comm") != "kubelet\n") continue;
      return text::split(system.read("/proc/" + id + "/cmdline").value_or(""), '\0');
    } catch (const Error&) {
      continue;  // The process has just ended.
    }
  }
  return {};
}

doc::Value kubelet_config(const host::Files& files, const std::string& path) {
  try {
    auto documents = doc::read_yaml(files.read(path).value_or(""), path);
    return documents.empty() ? doc::Value() : std::move(documents.front());
  } catch (const Error&) {
    return {};  // The defaults are the best guess.
  }
}

}  // namespace

Kubelet Kubelet::inspect(const host::Files& files) {
  const auto words = kubelet_command_line(files.unrooted());
  doc::Value config;
  const auto setting = [&](const std::string& flag, const char* field, const std::string& fallback) {
    auto value = config[field].str().empty() ? fallback : config[field].str();
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i].starts_with(flag + "=")) value = words[i].substr(flag.size() + 1);
      if (words[i] == flag && i + 1 < words.size()) value = words[i + 1];
    }
    return value;
  };
  config = kubelet_config(files, setting("--config", "", "/var/lib/kubelet/config.yaml"));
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
