#include "lib/supervisor/static_pod/static_pod.hpp"

#include <fmt/core.h>

#include "lib/doc/yaml.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "lib/supervisor/static_pod/pod_service.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* helper_pod = "etcdboot-helper";

bool is_etcd_pod(const host::Files& files, const std::string& path) {
  try {
    const auto documents = doc::read_yaml(files.read(path).value_or(""), path);
    const auto& metadata = documents.empty() ? doc::Value() : documents.front()["metadata"];
    return metadata["name"].str() == "etcd" || metadata["labels"]["component"].str() == "etcd";
  } catch (const Error&) {
    return false;  // The kubelet cannot read it either.
  }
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
        system_(system),
        events_(events),
        agents_(files, clock, transport),
        member_(agents_, events, "etcd"),
        helper_(agents_, events, helper_pod) {}

  const Format& format() const override { return *format_; }
  std::optional<std::string> installed() override { return files_.read(manifest::file); }
  Service& member() override { return member_; }
  Service& helper() override { return helper_; }
  void install(const member::Spec& member) override { files_.write(manifest::file, member.text()); }
  void await_release() override { member_.await_cleanup(); }

  Findings check(bool waits) override {
    auto findings = check_kubelet(waits);
    for (const auto& name : files_.list(manifest::folder)) {
      const auto path = path::join(manifest::folder, name);
      if (path == manifest::file || name.starts_with('.') || !is_etcd_pod(files_, path)) continue;
      findings.push_back({second_member_id, Severity::check, path,
                          path + " is a second etcd pod; the kubelet reads every file in that folder, backups too",
                          "move it out of the folder"});
    }
    return findings;
  }

  bool runs_installed(const member::Spec& member) override {
    const int process = member.data_dir().empty() ? 0 : node::Data(files_, member).process();
    return process > 0 && system_.started_after(process, files_.real(manifest::file));
  }

  void fetch_program(const member::Spec& member, Duration timeout) override {
    agents_.pull(member.image(), timeout);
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
    } catch (const Error&) {
      stop_helper(timeout);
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
  Findings check_kubelet(bool waits) {
    const auto& kubelet = agents_.kubelet();
    std::string fault;
    // kubeadm may have restarted it a moment ago.
    const auto patience = !waits ? 0s : kubelet.has_process ? 10s : 1s;
    if (!poll_until(
            agents_.clock, patience, [&] { return (fault = kubelet.fault(agents_.transport)).empty(); }, 100ms)) {
      return {{"Service-Kubelet", Severity::check, "kubelet",
               "the kubelet is not running, so nothing would start or stop etcd: " + fault,
               fmt::format("start it, with staticPodPath: {}", manifest::folder)}};
    }
    if (kubelet.static_pod_path.empty() || path::within(manifest::file, path::clean(kubelet.static_pod_path)))
      return {};
    return {{"Service-Kubelet", Severity::check, "kubelet",
             "the kubelet reads its static pods from " + kubelet.static_pod_path,
             fmt::format("set its staticPodPath to {}", manifest::folder)}};
  }

  void stop_helper(Duration timeout) {
    const HoldCancellation hold(agents_.clock.cancellation);
    helper_.stop({}, Service::Stop::for_good, timeout);
  }

  const host::Files& files_;
  host::System& system_;
  Events& events_;
  std::unique_ptr<Format> format_ = make_pod_format([this] { return system_.facts(); });
  NodeAgents agents_;
  PodService member_;
  PodService helper_;
};

}  // namespace

std::unique_ptr<Supervisor> make_static_pod(const host::Files& files, host::System& system, Clock& clock,
                                            net::Transport& transport, Events& events) {
  return std::make_unique<StaticPod>(files, system, clock, transport, events);
}

}  // namespace etcdboot::supervisor
