#include "lib/supervisor/static_pod/node_agents.hpp"

#include "lib/manifest/manifest.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {

const kube::Kubelet& NodeAgents::kubelet() {
  if (kubelet_ && !next_inspection_.has_passed()) return *kubelet_;
  auto seen = kube::Kubelet::inspect(files);
  if (kubelet_ && !seen.has_process) {
    kubelet_->has_process = false;
  } else {
    kubelet_ = std::move(seen);
  }
  next_inspection_ = Deadline(clock, 1s);
  return *kubelet_;
}

std::string NodeAgents::kubelet_fault() {
  auto fault = kubelet().fault(transport);
  // It answers, so it has started since the last look.
  if (fault.empty() && !kubelet().has_process) next_inspection_ = Deadline(clock, 0s);
  return fault;
}

kube::Runtime* NodeAgents::runtime() {
  // It may have been restarting at the last search.
  if (!runtime_ && next_search_.has_passed()) {
    runtime_ = kube::Runtime::find(transport, files, kubelet());
    next_search_ = Deadline(clock, 1s);
  }
  return runtime_ ? &*runtime_ : nullptr;
}

bool NodeAgents::Pod::is_running() const {
  return std::any_of(containers.begin(), containers.end(), [](const auto& container) { return container.is_running; });
}

bool NodeAgents::try_runtime(const std::function<void(kube::Runtime&)>& call) {
  try {
    if (runtime() == nullptr) return false;
    call(*runtime_);
    return true;
  } catch (const net::TransportError& error) {
    runtime_fault = error.what();
  } catch (const net::GrpcError& error) {
    runtime_fault = error.what();
  }
  return false;
}

std::optional<NodeAgents::Pod> NodeAgents::look_at(const std::string& pod, const std::string& container) {
  const auto is_pod = [&](const std::string& full_name) { return is_named(pod, full_name); };
  std::optional<Pod> seen;
  try_runtime([&](kube::Runtime& runtime) {
    seen = {runtime.containers(is_pod, container), runtime.sandboxes(is_pod)};
  });
  return seen;
}

// The kubelet appends the node's name, which need not be the host's.
bool NodeAgents::is_named(const std::string& pod, const std::string& full_name) {
  if (!full_name.starts_with(pod + "-")) return false;
  const auto [known, is_new] = is_named_.try_emplace({pod, full_name}, true);
  if (!is_new || full_name == pod + "-" + text::lower(system.facts().name)) return known->second;
  for (const auto& path : manifests()) {
    const auto other = read_pod(path)["metadata"]["name"].str();
    if (other.size() > pod.size() && full_name.starts_with(other + "-")) known->second = false;
  }
  return known->second;
}

Strings NodeAgents::manifests() const {
  Strings paths;
  for (const auto& name : files.list(manifest::folder)) {
    if (!name.starts_with('.')) paths.push_back(path::join(manifest::folder, name));
  }
  return paths;
}

void NodeAgents::pull(const std::string& image, Events& events, Duration timeout) {
  pull_fault = {};
  if (runtime() == nullptr) return;
  bool is_there = false;
  const auto answers = [&] {
    return try_runtime([&](kube::Runtime& runtime) { is_there = runtime.has_image(image); });
  };
  if (!poll_until(clock, events, "the container runtime to answer", timeout, answers, 200ms)) {
    throw Error(Exit::failed, ProblemId::container_runtime, "the container runtime does not answer: " + runtime_fault,
                "start it, then run the command again");
  }
  if (is_there) return;
  events.step("pulling " + image);
  if (!try_runtime([&](kube::Runtime& runtime) { runtime.pull(image, timeout); })) pull_fault = {image, runtime_fault};
}

}  // namespace etcdboot::supervisor
