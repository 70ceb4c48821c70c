#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/kube/kubelet.hpp"
#include "lib/net/grpc.hpp"

namespace etcdboot::kube {

/// The container runtime, over CRI. etcdboot asks it what the kubelet has done, and pulls images; only the kubelet
/// starts and stops containers. Calls throw an Error if it does not answer.
class Runtime {
 public:
  struct Container {
    std::string id;
    bool is_running = false;
    bool has_exited = false;
    std::string pod_uid = {};
  };
  struct Ending {
    int status = 0;
    std::string message;
    std::string log_path;
  };

  /// Nothing if none answers at the kubelet's socket or, where that is not known, at the usual ones.
  static std::optional<Runtime> find(net::Transport& transport, const host::Files& files, const Kubelet& kubelet);

  /// The etcd containers of the static pod of this name in kube-system, ended ones too.
  std::vector<Container> containers(const std::string& pod);
  /// The uids of that pod's live sandboxes.
  Strings sandboxes(const std::string& pod);
  Ending ending(const std::string& container_id);

  bool has_image(const std::string& image);
  void pull(const std::string& image, Duration limit);

 private:
  Runtime(net::Transport& transport, std::string socket, std::string package);
  net::Message call(const char* method, const net::MessageWriter& argument, Duration limit = 10s);

  std::string socket_;
  std::string package_;
  std::unique_ptr<net::HttpClient> http_;
};

}  // namespace etcdboot::kube
