#pragma once

#include <optional>
#include <string>

#include "lib/etcd/client.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/node/static_pod.hpp"
#include "phases/run.hpp"

namespace etcdboot::phases {

/// A static pod that this run starts, stops and waits for.
class Pod {
 public:
  explicit Pod(Run& run, std::string name = "etcd");

  node::StaticPod& under_kubelet() { return pod_; }

  /// Pulls the image if it is missing. False if that failed; the kubelet then gets a short time to do better.
  bool fetch_image(const std::string& image);
  /// Writes the manifest, in place of any that is there.
  void start(const manifest::Manifest& manifest);
  /// Removes the manifest, and waits until etcd has let go of the data that `running` names.
  void stop(const manifest::Manifest& running);
  /// The quick way to replace a pod. The member has no manifest for some seconds, so journal it first.
  void restart(const manifest::Manifest& running, const manifest::Manifest& next);

  /// What the kubelet has still to do before the container runs. Throws if it cannot get the image.
  std::optional<Pending> launching();
  /// What stands before the new process answers `own`, whose status is then `status`. Throws, quoting etcd, if it
  /// exits.
  std::optional<Pending> starting(etcd::Client& own, etcd::Status& status);
  /// Waits until the new process answers at all, or serves a linearizable read.
  etcd::Status await_answer(const net::Tls& tls);
  etcd::Status await_healthy(const net::Tls& tls);

 private:
  void nudge_if_overlooked();

  Run& run_;
  node::StaticPod pod_;
  manifest::Manifest manifest_;
  int old_process_ = 0;
  std::string missing_image_;
  std::string pull_fault_;
  std::optional<Deadline> pull_grace_;
  /// When to write the manifest again if the kubelet has not taken it up; nothing if this run did not write it.
  std::optional<Deadline> next_nudge_;
};

/// The name of the pod that runs etcd's own tools from its image.
constexpr const char* helper_pod = "etcdboot-helper";

/// Runs a command in the image, through the kubelet. `progress` measures its work.
node::StaticPod::Ended run_in_image(Run& run, const std::string& image, const Strings& command,
                                    const std::vector<config::Volume>& volumes,
                                    const std::function<std::uint64_t()>& progress = {});
/// Throws unless the image is on this host, or etcdboot or the kubelet can pull it. No member is stopped to find out.
void require_image(Run& run, Pod& pod, const std::string& image);
/// Stops a helper pod that a kill has left behind.
void clear_helper(Run& run);

/// Whether the etcd that has the member's database open was started after the manifest was written.
bool runs_manifest(const Run& run, const manifest::Manifest& manifest);

/// Pending until a voter has connected to this member's peer port, and stays so while each voter in `list` takes a
/// fresh connection from here.
std::optional<Pending> awaited_inbound(Run& run, const manifest::Manifest& manifest, const etcd::MemberList& list,
                                       const net::Tls& peer_tls);

}  // namespace etcdboot::phases
