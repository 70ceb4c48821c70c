#include "lib/node/static_pod.hpp"

#include <utility>

#include "lib/manifest/manifest.hpp"
#include "lib/node/log.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr std::size_t log_tail = 128U << 10U;

}  // namespace

StaticPod::StaticPod(const host::Files& files, std::string name)
    : files_(files),
      name_(std::move(name)),
      kubelet_(kube::Kubelet::inspect(files)),
      runtime_(kube::Runtime::find(files, kubelet_)) {}

std::string StaticPod::file() const { return path::join(manifest::folder, name_ + ".yaml"); }

std::vector<kube::Runtime::Container> StaticPod::containers() {
  try {
    return runtime_ ? runtime_->containers(name_) : std::vector<kube::Runtime::Container>();
  } catch (const net::TransportError&) {
    return {};  // The runtime is restarting. What guards the data is the database's lock.
  }
}

Strings StaticPod::sandboxes() {
  try {
    return runtime_ ? runtime_->sandboxes(name_) : Strings();
  } catch (const net::TransportError&) {
    return {};
  }
}

Strings StaticPod::logs() const {
  Strings paths;
  for (const auto& pod : files_.list(kubelet_.logs_dir)) {
    const auto folder = path::join(path::join(kubelet_.logs_dir, pod), "etcd");
    for (const auto& name : pod.starts_with("kube-system_" + name_ + "-") ? files_.list(folder) : Strings()) {
      if (name.ends_with(".log")) paths.push_back(path::join(folder, name));
    }
  }
  return paths;
}

std::string StaticPod::fetch_image(const std::string& image, Duration limit) {
  try {
    if (runtime_ && !runtime_->has_image(image)) runtime_->pull(image, limit);
    return "";
  } catch (const net::GrpcError& error) {
    return error.what();
  } catch (const net::TransportError& error) {
    return error.what();
  }
}

void StaticPod::start(const std::string& manifest) {
  earlier_ = logs();
  append(earlier_, sandboxes());
  for (const auto& container : containers()) earlier_.push_back(container.id);
  files_.write(file(), manifest);
  noticed_ = Deadline(2s);
}

void StaticPod::stop(Duration limit, const std::function<bool()>& is_free) {
  has_just_stopped_ = has_just_stopped_ || is_installed() || !sandboxes().empty();
  files_.remove(file());
  const auto is_gone = [&] { return !is_running() && (!is_free || is_free()); };
  // The kubelet finishes starting a pod before it ends it, and may restart a crashed container until the sandbox is
  // gone. That wait is bounded on its own, since a sandbox outlives a kubelet that is down.
  const auto is_forgotten = [&] { return sandboxes().empty() && noticed_.has_passed(); };
  if (poll_until(limit, is_gone, 50ms)) poll_until(10s, is_forgotten, 50ms);
  if (!poll_until(std::min<Duration>(limit, 5s), is_gone, 50ms)) {
    throw Error(
        "the pod " + name_ + " has not stopped " + text::format_duration(limit) + " after its manifest was removed",
        "check that the kubelet runs, then run the command again");
  }
}

void StaticPod::await_cleanup() {
  if (!std::exchange(has_just_stopped_, false)) return;
  // The kubelet removes the container at its next look, once a second. It then polls for 300 ms until the volumes are
  // unmounted, and only after that lets a pod of the same name start. Nothing outside it shows that last step.
  poll_until(2500ms, [&] { return runtime_ && containers().empty(); });
  pause_for(400ms);
}

std::optional<StaticPod::Ended> StaticPod::ended() {
  for (const auto& container : containers()) {
    if (!container.has_exited || contains(earlier_, container.id)) continue;
    try {
      const auto ending = runtime_->ending(container.id);
      const auto log = files_.read_tail(ending.log_path, log_tail);
      const auto fatal = fatal_line(log);
      return Ended{ending.status, !fatal.empty() ? fatal : !ending.message.empty() ? ending.message : last_line(log)};
    } catch (const net::GrpcError&) {
      continue;  // The kubelet has just removed it.
    }
  }
  for (const auto& log : runtime_ ? Strings() : logs()) {
    const auto fatal = contains(earlier_, log) ? "" : fatal_line(files_.read_tail(log, log_tail));
    if (!fatal.empty()) return Ended{1, fatal};
  }
  return std::nullopt;
}

bool StaticPod::is_running() {
  const auto all = containers();
  return std::any_of(all.begin(), all.end(), [](const auto& container) { return container.is_running; });
}

bool StaticPod::has_started() {
  const auto all = containers();
  return std::any_of(all.begin(), all.end(), [&](const auto& container) { return !contains(earlier_, container.id); });
}

bool StaticPod::has_sandbox() {
  const auto all = sandboxes();
  return std::any_of(all.begin(), all.end(), [&](const std::string& uid) { return !contains(earlier_, uid); });
}

std::string StaticPod::last_words() const {
  std::string newest;
  for (const auto& log : logs()) {
    // A log's lines start with their time.
    const auto lines = text::split(text::trim(files_.read_tail(log, 8192)), '\n');
    if (!contains(earlier_, log) && !lines.empty()) newest = std::max(newest, lines.back());
  }
  return last_line(newest);
}

}  // namespace etcdboot::node
