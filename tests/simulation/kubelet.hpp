#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/etcd_api.hpp"

namespace etcdboot::sim {

constexpr const char* manifests_folder = "/etc/kubernetes/manifests";
constexpr const char* member_manifest = "/etc/kubernetes/manifests/etcd.yaml";
constexpr const char* api_server_manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml";
constexpr const char* runtime_socket = "/run/containerd/containerd.sock";
/// No registry has an image with this tag.
constexpr const char* missing_tag = "3.5.99-0";

/// One node's kubelet and container runtime. Containers run on while either of the two is down.
class Kubelet {
 public:
  enum class Runtime { up, down, failing };

  Kubelet(World& world, Node& node) : world_(world), node_(node) {}

  bool is_up = true;
  Runtime runtime = Runtime::up;
  bool works() const { return is_up && runtime == Runtime::up; }

  /// It reads the manifests folder a moment later.
  void notice();
  void power_off();
  /// The member's process, or null.
  EtcdPointer etcd() const;
  /// Whether it has yet to act on a manifest.
  bool is_busy() const;

  /// Makes the node one of kubeadm's control plane. Its kubelet speaks to its own API server, or to a load balancer.
  void add_api_server(bool has_balancer);
  bool runs_api_server() const;
  /// Whether the node was given an API server, whose manifest is missing now.
  bool lacks_api_server() const;

  /// `method` is such as `RuntimeService/Version`.
  Answer answer(const std::string& method, const net::Message& argument);

 private:
  struct Container {
    std::string id;
    std::string log_path;
    int process = 0;
    bool has_exited = false;
    int status = 0;
  };
  /// The pod of one manifest file.
  struct Worker {
    std::string name;
    std::shared_ptr<const Pod> wanted = {};
    std::shared_ptr<const Pod> pod = {};
    bool has_sandbox = false;
    bool is_ending = false;
    std::vector<Container> containers = {};
    Duration back_off = {};
    /// Only the latest timer counts.
    int timer = 0;
    bool is_waiting = false;
    bool is_backing_off = false;
  };

  void read_manifests();
  void step(Worker& worker);
  void step_after(Worker& worker, Duration low, Duration high);
  void end_pod(Worker& worker);
  void start_container(Worker& worker);
  void on_exit(Worker& worker, int status, const std::string& last_line);
  Answer stop_container(const std::string& id);
  Answer list_containers() const;
  Answer list_sandboxes() const;
  Answer container_status(const std::string& id) const;

  World& world_;
  Node& node_;
  std::array<Worker, 3> workers_{{{"etcd"}, {"etcdboot-helper"}, {"kube-apiserver"}}};
  std::set<std::string> images_;
  bool is_reading_due_ = false;
};

}  // namespace etcdboot::sim
