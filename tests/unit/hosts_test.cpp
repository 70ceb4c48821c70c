#include "lib/kube/kubelet.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "phases/apply/plan.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/room.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

Rendered with_args(const std::string& args, const std::string& tag = "3.5.16-0", const std::string& more = "") {
  return Rendered(cluster_with("extraArgs: {" + args + "}" + more, tag));
}

// A member for each of these versions, with ids from 1. One that is no version does not answer.

// A lone member that was rendered from `before` and `patch`, and is to become `after`.
phases::ChangePlan change_of(const std::string& before, const std::string& after, const std::string& patch = "") {
  phases::ChangePlan plan;
  auto& node = plan.view.node;
  static const auto format = supervisor::make_pod_format();
  node.format = format.get();
  node.facts = facts_of_cp1();
  auto& layer = node.state.layer.emplace();
  layer.sources.push_back({"/c.yaml", before});
  if (!patch.empty()) layer.patches.push_back({"/etcd+json.json", patch});
  const Rendered old(before, [&](render::Inputs& inputs) { inputs.patches = layer.patches; });
  REQUIRE(old.problems.empty());
  node.member = old.plan.member();
  plan.view.survey = survey_of("down");
  plan.view.listed_id = 1;
  plan.rendered = Rendered(after).plan;
  return plan;
}

}  // namespace

TEST_CASE("a value is refused on the releases that cannot work with it") {
  struct Case {
    const char* args;
    const char* refused_on;
    const char* taken_on = nullptr;
  };
  const std::vector<Case> cases{
      {"log-level: warning", "3.6.14", "3.7.0"},
      {"log-level: WARN", "3.4.23", "3.5.0"},
      {"cors: 'http://a:1,*'", "3.5.16", "3.3.10"},
      {"log-outputs: systemd/journal", "3.6.5"},
      {"max-learners: -1", "3.6.5"},
      {"corrupt-check-time: -1s", "3.6.5"},
      {"experimental-corrupt-check-time: -1s", "3.7.0"},
      {"experimental-compaction-sleep-interval: -1s", "latest"},
      {"downgrade-check-time: -1s", "3.5.16"},
      {"compaction-batch-limit: -1", "3.4.23"},
      {"quota-backend-bytes: 8", "3.5.16"},
      {"listen-client-urls: 'https://192.0.2.1:2379,unix:///run/etcd/s'", "3.5.12", "3.5.13"},
      {"listen-client-urls: 'unix:///run/etcd/s', advertise-client-urls: 'unix:///run/etcd/s'", "3.6.14", "3.7.0"},
      {"listen-peer-urls: 'unix:///run/etcd/s'", "3.7.0"},
      {"listen-client-urls: 'https://192.0.2.1:2379,unix:///s'", "3.7.0"},
  };
  for (const auto& each : cases) {
    INFO(each.args);
    CHECK_FALSE(with_args(each.args, each.refused_on).problems.empty());
    if (each.taken_on != nullptr) CHECK(with_args(each.args, each.taken_on).problems.empty());
  }
  CHECK(with_args("quota-backend-bytes: -1, grpc-keepalive-interval: -1s, max-learners: 0", "3.6.5").problems.empty());
  const std::string journal = ", extraVolumes: [{name: journal, hostPath: /run/systemd/journal}]";
  CHECK(with_args("log-outputs: systemd/journal", "3.6.5", journal).problems.empty());
}

TEST_CASE("a socket's folder is mounted") {
  const auto rendered = with_args("listen-client-urls: 'https://192.0.2.1:2379,unix:///run/etcd/A.sock'", "3.7.0");
  CHECK(rendered.flag("listen-client-urls") == "https://192.0.2.1:2379,unix:///run/etcd/A.sock");
  CHECK_HAS(rendered.plan.manifest.text(), "mountPath: /run/etcd\n");
}

TEST_CASE("the kubelet's drop-ins lie over its file, and under its flags") {
  const TemporaryRoot root;
  root.files.write("/k/config.yaml", "staticPodPath: pods\nhealthzPort: 1\npodLogsDir: /a\n");
  root.files.write("/k/d/10.conf", "healthzPort: 2\ncontainerRuntimeEndpoint: unix:///b.sock\n");
  root.files.write("/k/d/20/more.conf", "healthzPort: 3\npodLogsDir: null\n");
  root.files.write("/k/d/30.yaml", "healthzPort: 4\n");
  Strings words{"kubelet", "--config=/k/config.yaml", "--config-dir", "/k/d"};
  const auto kubelet = kube::Kubelet::configured(root.files, words);
  CHECK(kubelet.health_url == "http://127.0.0.1:3/healthz");
  CHECK(kubelet.runtime_socket == "/b.sock");
  CHECK(kubelet.logs_dir == "/var/log/pods");
  CHECK(kubelet.static_pod_path == "/k/pods");
  words.emplace_back("--healthz-port=0");
  CHECK(kube::Kubelet::configured(root.files, words).health_url.empty());
}

TEST_CASE("a kubelet that has ended, or only tells its version, hides no other") {
  const TemporaryRoot root;
  const auto add_process = [&](const std::string& id, const Strings& words) {
    root.files.write("/proc/" + id + "/comm", "kubelet\n");
    root.files.write("/proc/" + id + "/cmdline", text::join(words, std::string(1, '\0')));
  };
  add_process("1", {});
  add_process("2", {"kubelet", "--version"});
  CHECK(kube::Kubelet::command_line(root.files).empty());
  const Strings running{"kubelet", "--kubeconfig=/k.conf"};
  add_process("3", running);
  CHECK(kube::Kubelet::command_line(root.files) == running);
}

TEST_CASE("the flags that a failed upgrade falls back to fit the new minor, whatever set them") {
  const auto fallback = [](const std::string& local, const std::string& patch) {
    const auto plan = change_of(cluster_with(local, "3.5.32-0"), cluster_with("", "3.6.5-0"), patch);
    auto text = phases::fallback_member(plan);
    CHECK_HAS(text, "etcd:3.6.5-0");
    return text;
  };
  const auto adding = [](const std::string& flag) {
    return R"([{"op": "add", "path": "/spec/containers/0/command/-", "value": "--)" + flag + R"("}])";
  };
  const auto from_config = fallback("extraArgs: {enable-v2: true, v2-deprecation: not-yet, max-wals: 7}", "");
  CHECK_HAS(from_config, "--max-wals=7");
  CHECK_FALSE(text::has(from_config, "v2"));
  CHECK_FALSE(text::has(fallback("extraEnvs: [{name: ETCD_ENABLE_V2, value: 'true'}]", ""), "V2"));
  for (const std::string flag : {"enable-v2=true", "v2-deprecation=not-yet", "discovery-fallback=proxy"})
    CHECK_FALSE(text::has(fallback("", adding(flag)), flag));
  fallback("", R"([{"op": "replace", "path": "/spec/containers/0/image", "value": "mirror.test/etcd:3.5.33"}])");
}

TEST_CASE("a quota below the database is refused, unless the member has it already") {
  constexpr std::uint64_t three_gigabytes = 3'000'000'000;
  const auto verdict = [&](const char* args) {
    return told(phases::check_quota(with_args(args).plan.member(), three_gigabytes));
  };
  CHECK_HAS(verdict(""), "by default");
  CHECK_HAS(verdict("quota-backend-bytes: 0"), "Quota");
  CHECK(verdict("quota-backend-bytes: -1").empty());
  CHECK(verdict("quota-backend-bytes: 4294967296").empty());
  const auto severity = [&](const std::string& before) {
    const auto plan = change_of(cluster_with(before), cluster_with("extraArgs: {max-wals: 7}"));
    return phases::check_room(plan, {three_gigabytes, 0}).at(0).severity;
  };
  CHECK(severity("extraArgs: {quota-backend-bytes: 4294967296}") == Severity::check);
  CHECK(severity("") == Severity::warning);
}

TEST_CASE("defrag does not hold a member without a quota to the default one") {
  const auto quota = [](const char* args, const std::string& gauge, etcd::Id member = 1) {
    phases::NodeView node;
    node.member = with_args(args).plan.member();
    node.identity.member_id = 1;
    return phases::known_quota(member, etcd::Metrics::parse("etcd_server_quota_backend_bytes " + gauge), node);
  };
  CHECK(quota("quota-backend-bytes: -1", "-1") == 0);
  CHECK(quota("quota-backend-bytes: 4000000", "8e+06") == 8'000'000);
  CHECK(quota("quota-backend-bytes: 4000000", "") == 4'000'000);
  CHECK(quota("", "") == 1ULL << 31U);
  CHECK(quota("", "", 2) == 0);
}

TEST_CASE("an invite names a member that only listens on loopback") {
  const auto verdict = [](const char* args) {
    const auto own = with_args(args).plan.member();
    const auto findings = phases::check_invited_cluster(survey_of("3.5.16"), own, own.client_urls());
    return findings.empty() ? "" : findings.front().fix;
  };
  CHECK(verdict("").empty());
  CHECK_HAS(verdict("listen-peer-urls: 'https://127.0.0.1:2380'"), "apply --advertise-address");
  CHECK_HAS(verdict("listen-client-urls: 'http://127.0.0.1:2379'"),
            "'listen-client-urls=http://127.0.0.1:2379,https://{node.ip}:2379'");
}

}  // namespace etcdboot::test
