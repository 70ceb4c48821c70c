#pragma once

#include "lib/diag/events.hpp"
#include "lib/diag/finding.hpp"
#include "lib/kube/api.hpp"
#include "lib/supervisor/static_pod/node_agents.hpp"

namespace etcdboot::supervisor {

/// kubeadm's API server on this host. Before the kubelet starts a static pod it replaces the mirror pod, and blocks for
/// 34 s on an API server that has no etcd. One that is held back refuses those calls at once.
class ApiServer {
 public:
  ApiServer(NodeAgents& agents, Events& events) : agents_(agents), events_(events) {}

  /// Whether there is an API server, held or not, beside a kubelet that speaks to an API server.
  bool can_stall_kubelet();
  /// Whether the kubelet speaks to this API server alone, and not to a load balancer.
  bool is_kubelets_own();
  bool is_held() const;

  /// Stops the API server, if it can stall the kubelet. Its manifest waits under a hidden name, which is the record of
  /// the hold.
  void hold();
  /// Likewise, whether or not it can stall the kubelet. It warns if it cannot stop one that is there.
  void hold_for_new_ca();
  /// Brings it back, whichever command held it, and waits up to `patience` for it to be ready. A failure only warns.
  void release(Duration patience);
  Findings describe_hold() const;

 private:
  std::optional<kube::Api> kubelets_api();
  std::optional<NodeAgents::Pod> look();
  bool is_kubelet_up();
  void take_away();
  void put_back();
  bool await_container();
  void await_ready(Duration patience);

  NodeAgents& agents_;
  Events& events_;
};

}  // namespace etcdboot::supervisor
