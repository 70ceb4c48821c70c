#include "lib/supervisor/static_pod/static_pod.hpp"

#include "lib/manifest/manifest.hpp"
#include "lib/node/data.hpp"
#include "lib/supervisor/static_pod/pod_checks.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "lib/supervisor/static_pod/pod_user.hpp"
#include "lib/supervisor/static_pod/pods.hpp"

namespace etcdboot::supervisor {
namespace {

class StaticPod : public Kind {
 public:
  explicit StaticPod(Pods& pods) : pods_(pods), agents_(pods.agents), files_(pods.agents.files) {}

  const Format& format() const override { return *format_; }
  std::optional<std::string> installed() override { return files_.read(manifest::file); }
  Service& member() override { return pods_.member; }
  Service& helper() override { return pods_.helper; }

  Location locate() const override {
    return {manifest::file, files_.exists(manifest::file) ? Location::State::installed : Location::State::absent};
  }

  Findings check(const member::Spec& member, Purpose purpose, Patience patience) override {
    auto findings = check_kubelet(agents_, pods_.events, patience);
    if (purpose == Purpose::run_member) append(findings, check_no_second_pod(agents_, member));
    if (purpose == Purpose::change_kind) append(findings, check_owner_is_named(files_, member));
    return findings;
  }

  Status status(const member::Spec& member) override {
    const int process = node::process_of(files_, member);
    // The kubelet starts a pod again for as long as its manifest is there.
    return {.runs_installed = process > 0 && agents_.system.started_after(process, files_.real(manifest::file)),
            .is_stopped = false,
            .restarts = pods_.member.restarts()};
  }

  RestartTraits restart_traits() override {
    // A kubelet ends no pod until it has heard from its API server, which may be waiting for this member.
    RestartTraits traits{.can_restart_learner = agents_.kubelet().kubeconfig.empty(),
                         .outage_alone = "about 5 s",
                         .outage_with_peers = "about 5 s"};
    if (!pods_.api_server.can_stall_kubelet()) return traits;
    traits.outage_alone = "about 5 s, and this node's API server about 15 s";
    traits.outage_with_peers = pods_.api_server.is_kubelets_own()
                                   ? traits.outage_alone
                                   : "about 50 s, as the kubelet waits on an API server that has no etcd";
    return traits;
  }

  // The kubelet acts on every manifest as soon as it is written.
  void install(const member::Spec& member, TakesEffect /*when*/) override {
    grant_pod_access(agents_, member);
    files_.write(manifest::file, member.text());
  }

  void grant_access() override {
    const auto pod = agents_.read_pod(manifest::file);
    if (manifest::find_container(pod) != nullptr) grant_pod_access(agents_, manifest::Manifest(pod));
  }

  void fetch_program(const member::Spec& member, OnMissing on_missing, Duration timeout) override {
    agents_.pull(member.image(), pods_.events, timeout);
    if (agents_.pull_fault.image.empty()) return;
    pods_.events.step("cannot pull " + member.image() + "; the kubelet may have credentials of its own");
    if (on_missing == OnMissing::go_on) return;
    try {
      const auto no_progress = [] { return 0; };
      ImageTools(pods_).run(member, {"etcd", "--version"}, {}, no_progress, timeout);
    } catch (const Error& error) {
      throw error.followed_by("nothing was changed, and the member runs as before");
    }
    agents_.pull_fault = {};
  }

  member::Spec start_helper(const member::Spec& member, const FlagChanges& changes) override {
    auto pod = manifest::Manifest::parse(member.text(), manifest::file).with_flags(changes).pod();
    pod.slot("metadata") = doc::Value::map({{"name", Pods::helper_name}, {"namespace", "kube-system"}});
    auto container = *manifest::find_container(pod);
    for (const auto* key : {"livenessProbe", "readinessProbe", "startupProbe", "ports"}) container.erase(key);
    pod.slot("spec").slot("containers") = doc::Value::list({container});
    pod.slot("spec").slot("restartPolicy") = "Never";
    return pods_.start_helper(std::move(pod));
  }

  void tidy(Duration timeout) override {
    pods_.member.remove_temporary_files();
    pods_.helper.remove_temporary_files();
    if (files_.exists(pods_.helper.file())) pods_.stop_helper(timeout);
  }

 private:
  Pods& pods_;
  NodeAgents& agents_;
  const host::Files& files_;
  std::unique_ptr<Format> format_ = make_pod_format();
};

}  // namespace

std::unique_ptr<Kind> make_static_pod(Pods& pods) { return std::make_unique<StaticPod>(pods); }

}  // namespace etcdboot::supervisor
