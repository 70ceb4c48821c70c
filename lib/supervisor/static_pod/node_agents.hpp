#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/diag/clock.hpp"
#include "lib/diag/wait.hpp"
#include "lib/doc/value.hpp"
#include "lib/host/system.hpp"
#include "lib/kube/runtime.hpp"

namespace etcdboot::supervisor {

/// This host's kubelet and container runtime.
class NodeAgents {
 public:
  NodeAgents(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport)
      : files(files),
        system(system),
        clock(clock),
        transport(transport),
        next_inspection_(clock, 0s),
        next_search_(clock, 0s) {}

  /// The kubelet's present settings, since kubeadm restarts it with other flags; while it is down, its last ones.
  const kube::Kubelet& kubelet();
  /// Why the kubelet does not seem to be running, or "".
  std::string kubelet_fault();
  /// Null if no runtime has ever answered; the pod's logs and the lock on the database must then do.
  kube::Runtime* runtime();

  struct Pod {
    std::vector<kube::Runtime::Container> containers;
    Strings sandboxes;

    bool is_running() const;
  };
  /// What the runtime has of a static pod. Nothing if it does not answer, or answers with an error.
  std::optional<Pod> look_at(const std::string& pod, const std::string& container = "etcd");
  /// Whether the kubelet gives this full name to that static pod, and not to another such as `etcd-events`.
  bool is_named(const std::string& pod, const std::string& full_name);
  /// The pod in a file of the manifests folder; null if the kubelet cannot read it either.
  doc::Value read_pod(const std::string& path) const { return kube::first_document(files, path); }
  /// The files in the manifests folder that the kubelet reads.
  Strings manifests() const;
  /// False if the runtime gave no answer.
  bool try_runtime(const std::function<void(kube::Runtime&)>& call);

  struct PullFault {
    std::string image;
    std::string cause;
  };
  /// Pulls the image if the runtime lacks it, and keeps in `pull_fault` why that failed. The kubelet may yet succeed.
  void pull(const std::string& image, Events& events, Duration timeout);

  const host::Files& files;
  host::System& system;
  Clock& clock;
  net::Transport& transport;
  PullFault pull_fault;
  /// Why the runtime last gave no answer.
  std::string runtime_fault;

 private:
  std::map<std::pair<std::string, std::string>, bool> is_named_;
  std::optional<kube::Kubelet> kubelet_;
  std::optional<kube::Runtime> runtime_;
  Deadline next_inspection_;
  Deadline next_search_;
};

}  // namespace etcdboot::supervisor
