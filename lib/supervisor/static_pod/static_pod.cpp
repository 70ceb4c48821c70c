#include "lib/supervisor/static_pod/static_pod.hpp"

#include <fmt/core.h>

#include "lib/manifest/manifest.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "lib/supervisor/static_pod/pod_service.hpp"
#include "lib/supervisor/static_pod/pod_user.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* helper_pod = "etcdboot-helper";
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

Finding describe_second_pod(const std::string& path, bool is_namesake) {
  Finding finding{ProblemId::duplicate_manifest, path,
                  path + " is a second etcd pod; the kubelet reads every file in that folder, backups too",
                  "move it out of the folder", command_to_move_out(path)};
  if (!is_namesake) return finding;
  // The kubelet keeps one pod for a name, ends it when either file goes, and may never start it from the other.
  // The member ends at any moment then, so the restart must not depend on it for a lock.
  const std::string restart = "etcdboot apply --restart --local";
  finding.fix += "; the kubelet then stops the member, and `" + restart + "` brings it back";
  finding.command += " && " + restart;
  return finding;
}

// The kubelet does not run a pod again that it has seen end, so each is new.
manifest::Manifest made_unique(doc::Value pod) {
  pod.slot("metadata").slot("annotations").slot("etcdboot/run") = pki::random_hex(8);
  return manifest::Manifest(std::move(pod));
}

class StaticPod : public Supervisor {
 public:
  StaticPod(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events)
      : files_(files),
        events_(events),
        agents_(files, system, clock, transport),
        api_server_(agents_, events),
        member_(agents_, api_server_, events, "etcd"),
        helper_(agents_, api_server_, events, helper_pod) {}

  const Format& format() const override { return *format_; }
  std::optional<std::string> installed() override { return files_.read(manifest::file); }
  Service& member() override { return member_; }
  Service& helper() override { return helper_; }
  int restarts() override { return member_.restarts(); }
  // A kubelet ends no pod until it has heard from its API server, which may be waiting for this member.
  bool can_restart_learner(const member::Spec& /*member*/) override { return agents_.kubelet().kubeconfig.empty(); }
  void await_release() override { member_.await_cleanup(); }
  void hold_clients() override { api_server_.hold(); }
  void hold_clients_for_new_ca() override { api_server_.hold_for_new_ca(); }
  void release_clients(Duration patience) override { api_server_.release(patience); }
  Findings held_clients() override { return api_server_.describe_hold(); }

  void install(const member::Spec& member) override {
    grant_pod_access(agents_, member);
    files_.write(manifest::file, member.text());
  }

  void grant_access() override {
    const auto pod = agents_.read_pod(manifest::file);
    if (manifest::find_container(pod) != nullptr) grant_pod_access(agents_, manifest::Manifest(pod));
  }

  std::string describe_outage(bool is_only_voter) override {
    if (!api_server_.can_stall_kubelet()) return "about 5 s";
    if (is_only_voter || api_server_.is_kubelets_own()) return "about 5 s, and this node's API server about 15 s";
    return "about 50 s, as the kubelet waits on an API server that has no etcd";
  }

  Findings check(const member::Spec& member, bool waits) override {
    auto findings = check_kubelet(waits);
    for (const auto& path : agents_.manifests()) {
      if (path == manifest::file) continue;
      if (const auto pod = agents_.read_pod(path); is_same_member(pod, member))
        findings.push_back(describe_second_pod(path, has_members_name(pod) && files_.exists(manifest::file)));
    }
    return findings;
  }

  bool runs_installed(const member::Spec& member) override {
    const int process = node::process_of(files_, member);
    return process > 0 && agents_.system.started_after(process, files_.real(manifest::file));
  }

  void fetch_program(const member::Spec& member, Duration timeout) override {
    agents_.pull(member.image(), events_, timeout);
    if (!agents_.pull_fault.image.empty())
      events_.step("cannot pull " + member.image() + "; the kubelet may have credentials of its own");
  }

  void require_program(const member::Spec& member, Duration timeout) override {
    fetch_program(member, timeout);
    if (agents_.pull_fault.image.empty()) return;
    try {
      run_tool(
          member, {"etcd", "--version"}, {}, [] { return 0; }, timeout);
    } catch (const Error& error) {
      throw error.followed_by("nothing was changed, and the member runs as before");
    }
    agents_.pull_fault = {};
  }

  member::Spec as_helper(const member::Spec& member, const FlagChanges& changes) override {
    auto pod = manifest::Manifest::parse(member.text(), manifest::file).with_flags(changes).pod();
    pod.slot("metadata") = doc::Value::map({{"name", helper_pod}, {"namespace", "kube-system"}});
    auto container = *manifest::find_container(pod);
    for (const auto* key : {"livenessProbe", "readinessProbe", "startupProbe", "ports"}) container.erase(key);
    pod.slot("spec").slot("containers") = doc::Value::list({container});
    pod.slot("spec").slot("restartPolicy") = "Never";
    return made_unique(std::move(pod));
  }

  std::optional<Ended> run_tool(const member::Spec& member, const Strings& command,
                                const std::vector<config::Volume>& paths,
                                const std::function<std::uint64_t()>& progress, Duration timeout) override {
    if (agents_.runtime() == nullptr) return std::nullopt;
    auto pod = manifest::build_helper_pod(helper_pod, member, command, paths);
    manifest::find_container(pod)->slot("env").push(doc::Value::map({{"name", "ETCDCTL_API"}, {"value", "3"}}));
    std::optional<Ended> ended;
    try {
      helper_.start(made_unique(std::move(pod)));
      await(agents_.clock, events_, timeout, [&]() -> std::optional<Pending> {
        if (auto pending = helper_.creating()) return pending;
        ended = helper_.ended();
        return ended ? std::nullopt : std::optional(Pending{command.front() + " to finish", 2, progress()});
      });
    } catch (const Error& error) {
      stop_helper(timeout);
      if (error.id() == ProblemId::no_container) return Ended{127, error.what()};
      throw;
    }
    stop_helper(timeout);
    return ended;
  }

  void tidy(Duration timeout) override {
    member_.remove_temporary_files();
    helper_.remove_temporary_files();
    if (files_.exists(helper_.file())) stop_helper(timeout);
  }

 private:
  // Why it does not run, or "". kubeadm may have just restarted it, and its unit pauses 10 s between two starts.
  std::string await_kubelet() {
    std::string fault;
    const auto is_up = [&] { return (fault = agents_.kubelet_fault()).empty(); };
    if (poll_until(agents_.clock, 1s, is_up, 100ms)) return "";
    if (!agents_.kubelet().has_process && !files_.exists(kubeadms_kubeconfig)) return fault;
    events_.step("waiting for the kubelet, which may be restarting");
    poll_until(agents_.clock, events_, "the kubelet", 30s, is_up, 100ms);
    return fault;
  }

  Findings check_kubelet(bool waits) {
    if (const auto fault = waits ? await_kubelet() : agents_.kubelet_fault(); !fault.empty()) {
      return {{ProblemId::service_kubelet, "kubelet",
               "the kubelet is not running, so nothing would start or stop etcd: " + fault,
               fmt::format("start it, with staticPodPath: {}; on a host that has none, set etcd.local.systemd",
                           manifest::folder),
               "systemctl start kubelet"}};
    }
    const auto& kubelet = agents_.kubelet();
    if (kubelet.static_pod_path.empty() || path::within(manifest::file, path::clean(kubelet.static_pod_path)))
      return {};
    return {{ProblemId::service_kubelet, "kubelet", "the kubelet reads its static pods from " + kubelet.static_pod_path,
             fmt::format("set its staticPodPath to {}", manifest::folder)}};
  }

  void stop_helper(Duration timeout) {
    const HoldCancellation hold(agents_.clock.cancellation);
    helper_.stop({}, Service::Stop::for_good, timeout);
  }

  const host::Files& files_;
  Events& events_;
  std::unique_ptr<Format> format_ = make_pod_format([this] { return agents_.system.facts(); });
  NodeAgents agents_;
  ApiServer api_server_;
  PodService member_;
  PodService helper_;
};

}  // namespace

std::unique_ptr<Supervisor> make_static_pod(const host::Files& files, host::System& system, Clock& clock,
                                            net::Transport& transport, Events& events) {
  return std::make_unique<StaticPod>(files, system, clock, transport, events);
}

std::string command_to_move_out(const std::string& manifest) {
  return "mv --backup=numbered " + text::shell_word(manifest) + " " + path::parent(manifest::folder) + "/";
}

}  // namespace etcdboot::supervisor
