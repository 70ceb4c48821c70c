#include "lib/supervisor/static_pod/api_server.hpp"

#include <fmt/core.h>

#include "lib/node/state.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* api_pod = "kube-apiserver";
constexpr const char* api_file = "/etc/kubernetes/manifests/kube-apiserver.yaml";
constexpr const char* held_file = "/etc/kubernetes/manifests/.kube-apiserver.yaml.held";
constexpr const char* endpoint_annotation = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";
constexpr const char* see_kubelet_log = "; see the kubelet's log: journalctl -u kubelet";

}  // namespace

bool ApiServer::is_held() const { return agents_.files.exists(held_file); }

bool ApiServer::can_stall_kubelet() {
  return (agents_.files.exists(api_file) || is_held()) && !agents_.kubelet().kubeconfig.empty();
}

std::optional<kube::Api> ApiServer::kubelets_api() {
  const auto& path = agents_.kubelet().kubeconfig;
  try {
    return kube::Api::from_kubeconfig(agents_.files.read(path).value_or(""), path, agents_.files);
  } catch (const Error&) {
    return std::nullopt;  // The kubelet has yet to get its certificate.
  }
}

bool ApiServer::is_kubelets_own() {
  const auto api = can_stall_kubelet() ? kubelets_api() : std::nullopt;
  if (!api) return false;
  const auto pod = agents_.read_pod(is_held() ? held_file : api_file);
  return api->server.host_port() == pod["metadata"]["annotations"][endpoint_annotation].str();
}

std::optional<NodeAgents::Pod> ApiServer::look() { return agents_.look_at(api_pod, api_pod); }

bool ApiServer::is_kubelet_up() { return agents_.kubelet_fault().empty(); }

void ApiServer::hold() {
  // Only a kubelet that runs would start it again, and only the runtime tells that it has.
  if (is_held() || !can_stall_kubelet() || !is_kubelet_up() || !look()) return;
  events_.step("holding the API server back, since the kubelet would wait on it before it starts etcd");
  take_away();
}

void ApiServer::hold_for_new_ca() {
  if (is_held() || !agents_.files.exists(api_file)) return;
  if (!is_kubelet_up() || !look())
    return events_.warn("restart this node's API server by hand: it reads etcd's CAs only as it starts");
  events_.step("stopping the API server, which reads etcd's CAs only as it starts");
  take_away();
}

void ApiServer::take_away() {
  agents_.files.rename(api_file, held_file);
  const Deadline drained(agents_.clock, 2s);
  const auto is_gone = [&] {
    const auto pod = look();
    if (!pod) return false;
    // It closes its port at the kubelet's signal, but then waits for its watches until it is killed after 30 s.
    for (const auto& container : pod->containers) {
      if (container.is_running && drained.has_passed())
        agents_.try_runtime([&](kube::Runtime& runtime) { runtime.stop(container.id, 0s); });
    }
    return !pod->is_running() && pod->sandboxes.empty();
  };
  poll_until(agents_.clock, events_, "the API server to stop", 10s, is_gone, 50ms);
}

void ApiServer::put_back() {
  const auto is_forgotten = [&] {
    const auto pod = look();
    return pod && pod->containers.empty() && pod->sandboxes.empty();
  };
  poll_until(agents_.clock, 5s, is_forgotten, 50ms);
  agents_.files.rename(held_file, api_file);
}

bool ApiServer::await_container() {
  const auto is_started = [&] {
    const auto pod = look();
    return pod && !pod->sandboxes.empty() && !pod->containers.empty();
  };
  return poll_until(agents_.clock, events_, "the kubelet to start the API server", 45s, is_started, 100ms);
}

void ApiServer::await_ready(Duration patience) {
  auto api = kubelets_api();
  if (!api || patience == 0s) return;
  api->timeout = 2s;
  const auto is_ready = [&] {
    try {
      return api->get({agents_.transport, agents_.clock, all_permissions, events_}, "/readyz").status == 200;
    } catch (const net::TransportError&) {
      return false;
    }
  };
  if (poll_until(agents_.clock, events_, "the API server to be ready", patience, is_ready, 200ms))
    return events_.step("the API server is ready");
  events_.warn("the API server is started, and is not ready after " + text::format_duration(patience));
}

void ApiServer::release(Duration patience) {
  if (!is_held()) return;
  const auto& files = agents_.files;
  try {
    if (files.exists(api_file)) {
      const auto backup =
          path::join(node::backups_dir, "kube-apiserver-" + text::time_stamp(agents_.clock.now()) + ".yaml");
      files.write(backup, files.read(held_file).value_or(""));
      files.remove(held_file);
      return events_.warn("the API server has a new manifest, which stays; the one that was held back is " + backup);
    }
    {
      const HoldCancellation hold(agents_.clock.cancellation);
      events_.step("bringing the API server back");
      put_back();
      if (!is_kubelet_up() || !look()) return;
      if (!await_container()) {
        // Now and then the kubelet never starts a pod that returns unchanged just after it was removed.
        take_away();
        put_back();
        if (!await_container())
          return events_.warn(std::string("the API server's manifest is back, and it has not started") +
                              see_kubelet_log);
      }
    }
    await_ready(patience);
  } catch (const Interrupted&) {
    // It is set to start, and only the wait has ended.
  } catch (const Error& error) {
    events_.warn(
        is_held() ? fmt::format("{}; to bring the API server back, rename {} to {}", error.what(), held_file, api_file)
                  : error.what());
  }
}

Findings ApiServer::describe_hold() const {
  if (!is_held()) return {};
  return {{ProblemId::api_server_held, held_file,
           "this node's API server is held back by a command that is running, or that did not finish",
           "`etcdboot apply` brings it back, as does any command that changes this node"}};
}

}  // namespace etcdboot::supervisor
