#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/kube/kubelet.hpp"
#include "lib/net/grpc.hpp"

namespace etcdboot::kube {

/// The container runtime, over CRI. etcdboot asks it what the kubelet has done, and pulls images; only the kubelet
/// starts containers, and stops etcd's. Calls throw an Error if it does not answer.
class Runtime {
 public:
  struct Container {
    std::string id;
    bool is_running = false;
    bool has_exited = false;
    std::string pod_uid = {};
  };
  struct ExitStatus {
    int status = 0;
    std::string message;
    std::string log_path;
  };

  /// Nothing if no runtime answers at the kubelet's socket or, where that is not known, at the usual sockets.
  static std::optional<Runtime> find(net::Transport& transport, const host::Files& files, const Kubelet& kubelet);

  /// Such as `containerd` or `cri-o`.
  const std::string& name() const { return name_; }

  /// Picks static pods of kube-system by their full names, which end in the node's.
  using IsPod = std::function<bool(const std::string&)>;
  /// The containers of this name in the pods that `is_pod` picks, including those that have exited.
  std::vector<Container> containers(const IsPod& is_pod, const std::string& name);
  /// The uids of the picked pods that have a ready sandbox.
  Strings sandboxes(const IsPod& is_pod);
  ExitStatus exit_status(const std::string& container_id);
  /// Stops the container, and kills it if it has not exited `grace` after the stop signal.
  void stop(const std::string& container_id, Duration grace);

  bool has_image(const std::string& image);
  void pull(const std::string& image, Duration limit);

 private:
  Runtime(net::Transport& transport, std::string socket, std::string package);
  net::Message call(const char* method, const net::MessageWriter& argument, Duration limit = 10s);

  std::string socket_;
  std::string package_;
  std::string name_;
  std::unique_ptr<net::HttpClient> http_;
};

}  // namespace etcdboot::kube
