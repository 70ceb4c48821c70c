#pragma once

#include <string>

#include "lib/doc/value.hpp"
#include "lib/host/files.hpp"
#include "lib/net/transport.hpp"

namespace etcdboot::kube {

/// This host's kubelet, as its command line, config file and drop-ins describe it.
struct Kubelet {
  bool has_process = false;
  std::string logs_dir = "/var/log/pods";
  /// Each is empty where it is not known.
  std::string runtime_socket;
  std::string static_pod_path;
  /// Empty for a standalone kubelet, which has no API server.
  std::string kubeconfig;
  /// Empty if the health endpoint is switched off.
  std::string health_url;

  static Kubelet inspect(const host::Files& files);
  /// Of the kubelet that runs, by `system`'s /proc; empty if none does.
  static Strings command_line(const host::Files& system);
  /// A kubelet with this command line; none if it does not run.
  static Kubelet configured(const host::Files& files, const Strings& words);
  /// Why it does not seem to be running, or "".
  std::string fault(net::Transport& transport) const;
};

/// What the kubelet takes from a config file or a manifest; null if that cannot be read.
doc::Value first_document(const host::Files& files, const std::string& path);

}  // namespace etcdboot::kube
