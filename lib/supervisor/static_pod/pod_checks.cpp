#include "lib/supervisor/static_pod/pod_checks.hpp"

#include <fmt/core.h>

#include "lib/manifest/manifest.hpp"
#include "lib/supervisor/advice.hpp"
#include "lib/supervisor/static_pod/pod_user.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* kubeadms_kubeconfig = "/etc/kubernetes/kubelet.conf";

bool has_members_name(const doc::Value& pod) { return pod["metadata"]["name"].str() == "etcd"; }

// A pod such as `etcd-events` is a member of another cluster, with data and ports of its own.
bool is_same_member(const doc::Value& pod, const member::Spec& member) {
  if (has_members_name(pod)) return true;
  if (pod["metadata"]["labels"]["component"].str() != "etcd" || manifest::find_container(pod) == nullptr) return false;
  const manifest::Manifest other(pod);
  const auto shares_port = [&](const net::Url& url) { return contains(member.peer_listeners(), url); };
  const auto listeners = other.peer_listeners();
  return other.data_dir() == member.data_dir() || std::any_of(listeners.begin(), listeners.end(), shares_port);
}

Finding describe_second_pod(const host::Files& files, const std::string& path, const doc::Value& pod) {
  Finding finding{ProblemId::duplicate_manifest, path,
                  path + " is a second etcd pod; the kubelet reads every file in that folder, backups too",
                  "move it out of the folder", command_to_move_out(path)};
  if (!has_members_name(pod) || !files.exists(manifest::file)) return finding;
  // The kubelet keeps one pod for a name, ends it when either file goes, and may never start it from the other.
  // The member ends at any moment then, so the restart must not depend on it for a lock.
  const ShellCommand restart = "etcdboot apply --restart --local";
  finding.fix += "; the kubelet then stops the member, and " + restart.in_backticks() + " brings it back";
  finding.command = finding.command.then(restart);
  return finding;
}

// Why the kubelet does not run, or "". kubeadm may have just restarted it, and its unit pauses 10 s between two starts.
std::string await_kubelet(NodeAgents& agents, Events& events) {
  std::string fault;
  const auto is_up = [&] { return (fault = agents.kubelet_fault()).empty(); };
  if (poll_until(agents.clock, 1s, is_up, 100ms)) return "";
  if (!agents.kubelet().has_process && !agents.files.exists(kubeadms_kubeconfig)) return fault;
  events.step("waiting for the kubelet, which may be restarting");
  poll_until(agents.clock, events, "the kubelet", 30s, is_up, 100ms);
  return fault;
}

}  // namespace

Findings check_kubelet(NodeAgents& agents, Events& events, Patience patience) {
  const auto fault = patience == Patience::wait ? await_kubelet(agents, events) : agents.kubelet_fault();
  if (!fault.empty()) {
    return {{ProblemId::service_kubelet, "kubelet",
             "the kubelet is not running, so nothing would start or stop etcd: " + fault,
             fmt::format("start it, with staticPodPath: {}; on a host that has none, set etcd.local.systemd",
                         manifest::folder),
             "systemctl start kubelet"}};
  }
  const auto& kubelet = agents.kubelet();
  if (kubelet.static_pod_path.empty() || path::within(manifest::file, path::clean(kubelet.static_pod_path))) return {};
  return {{ProblemId::service_kubelet, "kubelet", "the kubelet reads its static pods from " + kubelet.static_pod_path,
           fmt::format("set its staticPodPath to {}", manifest::folder)}};
}

Findings check_no_second_pod(NodeAgents& agents, const member::Spec& member) {
  Findings findings;
  for (const auto& path : agents.manifests()) {
    if (path == manifest::file) continue;
    if (const auto pod = agents.read_pod(path); is_same_member(pod, member))
      findings.push_back(describe_second_pod(agents.files, path, pod));
  }
  return findings;
}

Findings check_owner_is_named(const host::Files& files, const member::Spec& pod) {
  const auto owner = pod.data_dir().empty() ? std::nullopt : files.access(pod.data_dir());
  if (!owner || owner->user == 0 || user_of(pod)) return {};
  return {{ProblemId::etcd_user, pod.data_dir(),
           pod.data_dir() + " belongs to user " + std::to_string(owner->user) +
               ", whom the pod does not name, so a rollback could not give it back",
           "if the image runs as that user, first set runAsUser by a patch; if not, give the folder to root"}};
}

}  // namespace etcdboot::supervisor
