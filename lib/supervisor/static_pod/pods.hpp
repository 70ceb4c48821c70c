#pragma once

#include "lib/supervisor/static_pod/pod_service.hpp"

namespace etcdboot::supervisor {

/// The static pods that etcdboot starts and stops. A command has one of these, as each pod remembers what the kubelet
/// has yet to finish.
struct Pods {
  static constexpr const char* helper_name = "etcdboot-helper";

  Pods(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events)
      : events(events), agents(files, system, clock, transport) {}

  /// Returns the manifest as it was written.
  member::Spec start_helper(doc::Value pod);
  /// A signal does not cut it short.
  void stop_helper(Duration timeout);

  Events& events;
  NodeAgents agents;
  ApiServer api_server{agents, events};
  PodService member{agents, api_server, events, "etcd"};
  PodService helper{agents, api_server, events, helper_name};
};

}  // namespace etcdboot::supervisor
