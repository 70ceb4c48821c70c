#pragma once

#include "lib/supervisor/image_tools.hpp"
#include "lib/supervisor/service.hpp"
#include "lib/supervisor/static_pod/api_server.hpp"

namespace etcdboot::supervisor {

/// One static pod under this host's kubelet: its manifest file, and what has become of it.
class PodService : public Service {
 public:
  PodService(NodeAgents& agents, ApiServer& api_server, Events& events, std::string name);

  void start(const member::Spec& member) override;
  void stop(const member::Spec& running, Stop stop, Duration timeout) override;
  void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) override;
  std::optional<Pending> launching() override;
  std::string exit_message() override;

  std::string file() const;
  /// What the container still waits for; nothing once it has started, even if it has ended since.
  std::optional<Pending> creating();
  /// How a container that was started since `start` has ended, if one has.
  std::optional<Ended> ended();
  int restarts();
  void remove_temporary_files() const;

 private:
  using Pod = NodeAgents::Pod;

  /// While the pod is stopped for now, its manifest waits here: coming back by a rename needs no free space.
  std::string spare_file() const;
  void bring_back_spare() const;
  /// After `stop`, waits for the kubelet to forget the pod; one that is written sooner starts some 12 s later.
  void await_cleanup();
  std::optional<Pod> look();
  bool is_new(const std::string& id) const { return !contains(earlier_, id); }
  /// The kubelet restarts the member's container. The helper runs once, and its sandbox then goes.
  bool is_member() const { return name_ == "etcd"; }
  bool is_being_removed(const std::string& uid);
  bool has_started(const Pod& pod) const;
  std::optional<Ended> ended(const std::optional<Pod>& pod);
  /// Whether the kubelet should have taken up the manifest by now.
  bool is_overdue();
  std::optional<Pending> creating(const Pod& pod);
  /// For a pod that has its sandbox. Throws StartFailed once it is clear that no container will come.
  void check_container_comes();
  Strings logs();

  NodeAgents& agents_;
  ApiServer& api_server_;
  Events& events_;
  std::string name_;
  member::Spec member_;
  /// The containers, sandboxes and logs from before the last start, which do not count.
  Strings earlier_;
  /// The runtime did not answer at the last start, so `earlier_` lacks its containers and sandboxes.
  bool is_earlier_incomplete_ = false;
  /// The pods that the last start replaces in place, until they are gone. Their etcd may yet crash and restart.
  Strings outgoing_;
  int old_process_ = 0;
  bool has_just_stopped_ = false;
  /// Until then the kubelet may not have seen the last manifest.
  Deadline noticed_;
  std::optional<Deadline> pull_grace_;
  std::optional<Deadline> container_grace_;
  /// When this command wrote the manifest, if it did.
  std::optional<Duration> written_at_;
};

}  // namespace etcdboot::supervisor
