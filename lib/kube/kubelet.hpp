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
  /// The socket and the path are empty where they are not known.
  std::string runtime_socket;
  std::string static_pod_path;
  /// Empty for a standalone kubelet, which has no API server.
  std::string kubeconfig;
  /// Empty if the health endpoint is switched off.
  std::string health_url;

  static Kubelet inspect(const host::Files& files);
  /// The running kubelet's command line, from /proc in `system`; empty if no kubelet runs.
  static Strings command_line(const host::Files& system);
  /// Describes the kubelet that has the command line `words`, which is empty if no kubelet runs.
  static Kubelet configured(const host::Files& files, const Strings& words);
  /// Why the kubelet does not seem to be running, or "".
  std::string fault(net::Transport& transport) const;
};

/// The first YAML document of a config file or manifest, which is all that the kubelet reads; null if it is unreadable.
doc::Value first_document(const host::Files& files, const std::string& path);

}  // namespace etcdboot::kube
