#pragma once

#include <optional>
#include <string>

#include "lib/diag/interrupt.hpp"
#include "lib/kube/runtime.hpp"

namespace etcdboot::node {

/// One static pod under this host's kubelet: its manifest file, and what has become of it. It asks the container
/// runtime; where none answers, it makes do with the pod's logs.
class StaticPod {
 public:
  explicit StaticPod(const host::Files& files, std::string name = "etcd");

  bool has_runtime() const { return runtime_.has_value(); }
  bool is_installed() const { return files_.exists(file()); }
  bool holds(const std::string& manifest) const { return files_.read(file()) == manifest; }
  /// Pulls the image if the runtime lacks it. Returns why that failed, or "". The kubelet may yet succeed.
  std::string fetch_image(const std::string& image, Duration limit);

  /// Writes the manifest. From then on, only containers that start afterwards count.
  void start(const std::string& manifest);
  /// Removes the manifest and waits until no container runs and `is_free` holds. Throws if `limit` passes first.
  void stop(Duration limit, const std::function<bool()>& is_free = {});
  /// After `stop`, waits for the kubelet to forget the pod; one that is written sooner starts some 12 s later.
  void await_cleanup();

  struct Ended {
    int status = 0;
    /// etcd's fatal line, or else its last.
    std::string cause;
  };
  /// How a container that counts has ended, if one has.
  std::optional<Ended> ended();
  /// Whether a container runs, and whether one that counts has started. Both are false with no runtime.
  bool is_running();
  bool has_started();
  /// Whether the kubelet has taken up the pod as it was last written.
  bool has_sandbox();
  /// The last line in the newest log.
  std::string last_words() const;

 private:
  std::string file() const;
  std::vector<kube::Runtime::Container> containers();
  Strings sandboxes();
  Strings logs() const;

  const host::Files& files_;
  std::string name_;
  kube::Kubelet kubelet_;
  std::optional<kube::Runtime> runtime_;
  Strings earlier_;
  bool has_just_stopped_ = false;
  Deadline noticed_{0s};
};

}  // namespace etcdboot::node
