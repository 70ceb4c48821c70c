#include "lib/supervisor/static_pod/pod_service.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/etcd/log.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/node/data.hpp"
#include "lib/supervisor/static_pod/pod_user.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr std::size_t log_tail = 128U << 10U;

// The end of a log, from the line that names a crash if the stacks after that are long.
std::string end_of_log(const host::Files& files, const std::string& path) {
  auto end = files.read_tail(path, log_tail);
  const bool is_in_stacks = text::has(end, " F goroutine ") && etcd::fatal_line(end).empty();
  return is_in_stacks ? files.read_tail(path, etcd::longest_crash_log) : end;
}
// Longer than the kubelet takes to replace a pod in place.
constexpr auto nudge_interval = 35s;
// The kubelet waits 34 s on an API server that has no etcd, and anew for each time that a manifest comes or goes.
constexpr auto nudge_interval_with_api_server = 90s;
constexpr auto time_to_notice = 2s;
constexpr auto time_to_make_container = 20s;
// The kubelet gives etcd 30 s to end before it kills it.
constexpr Duration least_stop_time = 45s;

// The kubelet may have credentials that etcdboot lacks, and it waits longer for a registry.
bool kubelet_may_pull(const std::string& fault) {
  const auto lowered = text::lower(fault);
  return text::has(lowered, "authoriz") || text::has(lowered, "denied") || text::has(lowered, "forbidden") ||
         text::has(lowered, "in time");
}

}  // namespace

PodService::PodService(NodeAgents& agents, ApiServer& api_server, Events& events, std::string name)
    : agents_(agents), api_server_(api_server), events_(events), name_(std::move(name)), noticed_(agents.clock, 0s) {}

std::string PodService::file() const { return path::join(manifest::folder, name_ + ".yaml"); }

std::string PodService::spare_file() const { return path::join(manifest::folder, "." + name_ + ".yaml.stopped"); }

void PodService::bring_back_spare() const {
  const auto& files = agents_.files;
  if (files.exists(spare_file()) && !files.exists(file())) files.rename(spare_file(), file());
}

void PodService::remove_temporary_files() const {
  const auto& files = agents_.files;
  for (const auto& path : {file(), spare_file()}) files.remove(host::temporary_name(path));
  if (files.exists(file())) files.remove(spare_file());
}

Strings PodService::logs() {
  const auto& files = agents_.files;
  const auto& root = agents_.kubelet().logs_dir;
  Strings paths;
  for (const auto& pod : files.list(root)) {
    const auto folder = path::join(path::join(root, pod), "etcd");
    const auto parts = text::split(pod, '_');
    if (parts.size() != 3 || parts[0] != "kube-system" || !agents_.is_named(name_, parts[1])) continue;
    for (const auto& name : files.list(folder)) {
      if (name.ends_with(".log")) paths.push_back(path::join(folder, name));
    }
  }
  return paths;
}

int PodService::restarts() {
  // The kubelet names each log by its container's number of restarts.
  std::uint64_t most = 0;
  for (const auto& log : logs())
    most = std::max(most, text::parse_unsigned(text::cut(path::base_name(log), ".").before).value_or(0));
  return static_cast<int>(most);
}

std::optional<NodeAgents::Pod> PodService::look() {
  auto pod = agents_.look_at(name_);
  if (!pod) return pod;
  for (const auto& container : pod->containers) {
    if (contains(outgoing_, container.pod_uid)) add_once(earlier_, container.id);
  }
  std::erase_if(outgoing_, [&](const std::string& uid) { return !contains(pod->sandboxes, uid); });
  if (!std::exchange(is_earlier_incomplete_, false)) return pod;
  // If this takes a new container for an old one, a crash still shows at its next start.
  append(earlier_, pod->sandboxes);
  for (const auto& container : pod->containers) earlier_.push_back(container.id);
  return pod;
}

bool PodService::has_started(const Pod& pod) const {
  return std::any_of(pod.containers.begin(), pod.containers.end(), [&](const auto& each) { return is_new(each.id); });
}

void PodService::start(const member::Spec& member) {
  const auto& files = agents_.files;
  const auto installed = files.read(file());
  const bool stays = installed == member.text();
  if (stays && member.text() == member_.text()) return;
  try {
    await_cleanup();
    // The process of a manifest that stays as it is counts as the new one.
    old_process_ = installed && !stays ? node::process_of(agents_.files, member) : 0;
    member_ = member;
    pull_grace_.reset();
    container_grace_.reset();
    written_at_ = stays ? std::nullopt : std::optional(agents_.clock.elapsed());
    grant_pod_access(agents_, member);
    earlier_ = logs();
    is_earlier_incomplete_ = true;
    const auto before = look();
    outgoing_ = before && installed && !stays ? before->sandboxes : Strings();
    files.write(file(), member.text());
  } catch (const Error&) {
    member_ = {};
    bring_back_spare();
    throw;
  }
  files.remove(spare_file());
  noticed_ = Deadline(agents_.clock, time_to_notice);
}

void PodService::stop(const member::Spec& running, Stop stop, Duration timeout) {
  const auto& files = agents_.files;
  auto& clock = agents_.clock;
  const auto installed = files.read(file());
  if (installed && stop == Stop::for_now) files.write(spare_file(), *installed);
  if (stop != Stop::for_now) files.remove(spare_file());
  const auto before = look();
  has_just_stopped_ = has_just_stopped_ || installed || (before && !before->sandboxes.empty());
  // A command that was killed may have written it a moment ago.
  if (installed && before && before->containers.empty()) noticed_ = Deadline(clock, time_to_notice);
  files.remove(file());
  member_ = {};
  // A kubelet that has not heard from its API server ends no pod, and none starts the helper's container again.
  for (const auto& container :
       before && !is_member() && !agents_.kubelet().kubeconfig.empty() ? before->containers : Pod().containers) {
    if (container.is_running) agents_.try_runtime([&](kube::Runtime& runtime) { runtime.stop(container.id, 3s); });
  }

  // A runtime that gives no answer may yet start the container that it was asked for.
  std::optional<Pod> pod;
  const auto is_gone = [&] {
    pod = look();
    return (pod ? !pod->is_running() : agents_.runtime() == nullptr) && node::process_of(agents_.files, running) == 0;
  };
  // The kubelet finishes starting a pod before it ends it, and may restart a crashed container until the sandbox is
  // gone. That wait is bounded on its own, since a sandbox outlives a kubelet that is down.
  const auto is_forgotten = [&] { return is_gone() && (!pod || pod->sandboxes.empty()) && noticed_.has_passed(); };
  const auto limit = std::max(timeout, least_stop_time);
  const auto await_end = [&] {
    return poll_until(clock, events_, "the pod " + name_ + " to stop", limit, is_gone, 50ms);
  };
  if (await_end() &&
      (poll_until(clock, events_, "the kubelet to remove the pod", 10s, is_forgotten, 50ms) || await_end())) {
    if (stop == Stop::for_fresh_start) await_cleanup();
    return;
  }
  throw Error(
      Exit::failed, ProblemId::not_stopped,
      fmt::format("the pod {} has not stopped {} after its manifest was removed{}", name_, text::format_duration(limit),
                  pod || agents_.runtime() == nullptr ? "" : "; the container runtime: " + agents_.runtime_fault),
      "check that the kubelet and its container runtime run, then run the command again");
}

void PodService::restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) {
  const auto installed = agents_.files.read(file());
  // Files can be given to another user only while no etcd makes new ones.
  const bool changes_user = user_of(running) != user_of(next);
  const bool can_replace = installed && installed != next.text() && !changes_user;
  // Replacing the manifest in place survives a kill, but keeps the member down for 16 s.
  if (can_replace && restart == Restart::steadily) return start(next);
  if (api_server_.is_kubelets_own()) api_server_.hold();
  // The kubelet waits once on an API server for a manifest that is replaced, and twice for one that goes and comes.
  if (can_replace && api_server_.can_stall_kubelet() && !api_server_.is_held()) return start(next);
  const HoldCancellation hold(agents_.clock.cancellation);
  try {
    stop(running, Stop::for_now, timeout);
    if (changes_user && !user_of(next)) node::grant_access(agents_.files, next, {});
  } catch (const Error&) {
    bring_back_spare();
    throw;
  }
  start(next);
}

void PodService::await_cleanup() {
  if (!std::exchange(has_just_stopped_, false)) return;
  const HoldCancellation hold(agents_.clock.cancellation);
  // The kubelet removes the container at its next look, once a second. It then polls for 300 ms until the volumes are
  // unmounted, and only after that lets a pod of the same name start. Nothing outside it shows that last step.
  poll_until(agents_.clock, 2500ms, [&] {
    const auto pod = look();
    return pod && pod->containers.empty();
  });
  agents_.clock.pause(400ms);
}

// A kubelet that is behind finishes starting a pod whose manifest has gone meanwhile, and then ends it. That is no
// verdict on etcd, whose own exit leaves the sandbox standing.
bool PodService::is_being_removed(const std::string& uid) {
  const auto is_gone = [&] {
    const auto pod = look();
    return pod && !contains(pod->sandboxes, uid);
  };
  return poll_until(agents_.clock, time_to_notice, is_gone, 50ms);
}

std::optional<Ended> PodService::ended() { return ended(look()); }

std::optional<Ended> PodService::ended(const std::optional<Pod>& pod) {
  const auto& files = agents_.files;
  for (const auto& container : pod.value_or(Pod()).containers) {
    if (!container.has_exited || !is_new(container.id)) continue;
    try {
      const auto ending = agents_.runtime()->exit_status(container.id);
      const auto log = end_of_log(files, ending.log_path);
      const auto fatal = etcd::fatal_line(log);
      if (fatal.empty() && ending.message.empty() && is_member() && is_being_removed(container.pod_uid)) {
        earlier_.push_back(container.id);
        continue;
      }
      return Ended{ending.status, !fatal.empty()            ? fatal
                                  : !ending.message.empty() ? ending.message
                                                            : etcd::last_line(log)};
    } catch (const net::GrpcError&) {
      continue;  // The kubelet has just removed it.
    } catch (const net::TransportError&) {
      break;
    }
  }
  for (const auto& log : agents_.runtime() != nullptr ? Strings() : logs()) {
    const auto fatal = is_new(log) ? etcd::fatal_line(end_of_log(files, log)) : "";
    if (!fatal.empty()) return Ended{1, fatal};
  }
  return std::nullopt;
}

std::optional<Pending> PodService::creating() {
  const auto pod = look();
  if (pod) return has_started(*pod) ? std::nullopt : creating(*pod);
  return Pending{"the container runtime to answer", 1, 0, agents_.runtime_fault, "start it"};
}

bool PodService::is_overdue() {
  if (!written_at_) return false;
  const auto waited = agents_.clock.elapsed() - *written_at_;
  if (waited < nudge_interval) return false;
  // An API server on another host may lack its etcd too.
  return waited >= nudge_interval_with_api_server || agents_.kubelet().kubeconfig.empty() ||
         (api_server_.is_held() && api_server_.is_kubelets_own());
}

std::optional<Pending> PodService::creating(const Pod& pod) {
  const bool is_taken_up =
      std::any_of(pod.sandboxes.begin(), pod.sandboxes.end(), [&](const auto& uid) { return is_new(uid); });
  // Now and then the kubelet never starts a pod that returns unchanged just after it was removed.
  if (!is_taken_up && is_overdue()) {
    events_.step("the kubelet has not taken up the manifest; writing it again");
    const auto member = member_;
    restart(member, member, Restart::quickly, 0s);
  }
  if (is_taken_up) check_container_comes();
  const auto& pull = agents_.pull_fault;
  if (pull.image != member_.image())
    return Pending{"the kubelet to start etcd", 1, 0, "", "see the kubelet's log: journalctl -u kubelet"};
  const auto* const fix = "load or push the image, or correct imageRepository and imageTag";
  if (!pull_grace_ && is_taken_up && !kubelet_may_pull(pull.cause)) pull_grace_ = Deadline(agents_.clock, 5s);
  if (pull_grace_ && pull_grace_->has_passed())
    throw StartFailed(Exit::failed, ProblemId::image_missing,
                      "the image " + pull.image + " is missing, and cannot be pulled: " + pull.cause, fix);
  return Pending{"the kubelet to pull the image " + pull.image, 1, 0, pull.cause, fix};
}

// For a program that is missing containerd leaves a container that has exited, and CRI-O leaves none.
void PodService::check_container_comes() {
  if (agents_.runtime()->name() != "cri-o") return;
  // The kubelet starts containers in turn, and may be pulling an image for one.
  const auto spec = agents_.read_pod(file())["spec"];
  const auto& containers = spec["containers"].items();
  if (containers.size() != 1 || !spec["initContainers"].items().empty() ||
      containers.front()["imagePullPolicy"].str() == "Always")
    return;
  bool has_image = false;
  agents_.try_runtime([&](kube::Runtime& runtime) { has_image = runtime.has_image(member_.image()); });
  if (!has_image || !container_grace_) container_grace_ = Deadline(agents_.clock, time_to_make_container);
  if (!container_grace_->has_passed()) return;
  throw StartFailed(
      Exit::failed, ProblemId::no_container,
      "CRI-O makes no container for the pod " + name_ + ", as when its program is not found in " + member_.image(),
      "the kubelet's log has the cause: journalctl -u kubelet");
}

std::optional<Pending> PodService::launching() {
  const auto pod = look();
  // A container that ended with its runtime is no verdict on etcd once another runs in its place.
  if (const auto end = pod && pod->is_running() ? std::nullopt : ended(pod))
    throw StartFailed::exited(end->status, end->cause);
  const int process = node::process_of(agents_.files, member_);
  const bool has_new_container = pod && has_started(*pod);
  const bool has_old_process = old_process_ != 0 && process == old_process_ && (process > 0 || !has_new_container);
  if (has_old_process || (!outgoing_.empty() && !has_new_container))
    return Pending{"the kubelet to stop the old etcd", 0, 0, "", "check that the kubelet runs"};
  old_process_ = 0;
  if (pod) return has_new_container || pod->is_running() ? std::nullopt : creating(*pod);
  if (process != 0 || agents_.runtime() == nullptr) return std::nullopt;
  return Pending{"the container runtime to answer", 1, 0, agents_.runtime_fault, "start it"};
}

std::string PodService::exit_message() {
  std::string newest_line;
  std::string newest_log;
  for (const auto& log : logs()) {
    // A log's lines start with their time.
    const auto lines = text::split(text::trim(agents_.files.read_tail(log, 8192)), '\n');
    if (!is_new(log) || lines.empty() || lines.back() < newest_line) continue;
    newest_line = lines.back();
    newest_log = log;
  }
  const auto fatal = newest_log.empty() ? "" : etcd::fatal_line(end_of_log(agents_.files, newest_log));
  return fatal.empty() ? etcd::last_line(newest_line) : fatal;
}

}  // namespace etcdboot::supervisor
