#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("each rule refuses what stops etcd") {
  struct Case {
    const char* rule;
    const char* args;
    const char* tag = "3.5.16-0";
  };
  const std::vector<Case> cases{
      {"P1", "max-walls: 5"},
      {"P1", "tls-min-version: TLS1.2", "3.5.7-0"},
      {"P2", "enable-pprof: 'yes'"},
      {"P2", "grpc-keepalive-timeout: 5"},
      {"B1", "discovery-srv: a.test, discovery: 'https://a.test/x'"},
      {"B4", "discovery-token: x", "3.6.5-0"},
      {"B6", "discovery: 'https://a.test/x', initial-cluster-state: existing"},
      {"B7", "initial-cluster: 'other=https://192.0.2.1:2380'"},
      {"B8", "initial-cluster: 'cp1=https://192.0.2.1:2381'"},
      {"B9", "initial-cluster: 'cp1=https://192.0.2.1:2380,cp2=https://192.0.2.1:2380'"},
      {"B11", "initial-cluster-state: existing"},
      {"U1", "advertise-client-urls: 'https://192.0.2.1:2379/'"},
      {"U2", "listen-peer-urls: 'https://cp1:2380'"},
      {"U5", "listen-client-urls: 'https://0.0.0.0:2379,https://127.0.0.1:2379'"},
      {"U9", "advertise-client-urls: 'https://0.0.0.0:2379'"},
      {"T1", "key-file: ''"},
      {"T1", "key-file: /etc/kubernetes/pki/etcd/peer.key"},
      {"V5", "experimental-enable-lease-checkpoint: true", "3.4.23-0"},
      {"B8", "initial-cluster: 'cp1=https://192.0.2.1:2380', initial-advertise-peer-urls: 'https://localhost:2380'"},
      {"T6", "tls-min-version: TLS1.3, tls-max-version: TLS1.2"},
      {"T8", "cipher-suites: TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"},
      {"T9", "peer-cert-allowed-cn: a, peer-cert-allowed-hostname: b"},
      {"V1", "election-timeout: 60000"},
      {"V4", "feature-gates: Nonsense=true", "3.6.5-0"},
      {"V5", "feature-gates: LeaseCheckpointPersist=true", "3.6.5-0"},
      {"V6", "auto-compaction-retention: 1d"},
      {"mount", "wal-dir: /wal"},
      {"mount", "data-dir: etcd"},
      {"mount", "data-dir: ''"},
      {"mount", "data-dir: /srv/etcd, wal-dir: /srv/etcd"},
  };
  for (const auto& each : cases) {
    INFO(each.args);
    CHECK_HAS(Rendered(cluster_with(std::string("extraArgs: {") + each.args + "}", each.tag)).problems,
              std::string("[") + each.rule + "]");
  }
}

TEST_CASE("a flag and its variable never both reach etcd") {
  const std::string flag = "extraArgs: {max-wals: 7}";
  const std::string variable = "extraEnvs: [{name: ETCD_MAX_WALS, value: '8'}]";
  CHECK_HAS(Rendered(cluster_with(flag + ", " + variable)).problems, "[P5]");
  CHECK(Rendered(cluster_with(variable) + node_with(flag)).container().find("env") == nullptr);
  CHECK_FALSE(text::has(Rendered(cluster_with(flag) + node_with(variable)).plan.manifest.text(), "--max-wals"));
}

TEST_CASE("a variable is checked with its value, and comes after those that it uses") {
  CHECK_HAS(Rendered(cluster_with("extraArgs: {max-wals: $(N)}, extraEnvs: [{name: N, value: many}]")).problems,
            "[P2]");
  const Rendered chained(cluster_with("extraEnvs: [{name: A, value: $(Z)}, {name: Z, value: '1'}]"));
  CHECK(chained.container()["env"].items().at(0)["name"].str() == "Z");
}

TEST_CASE("defaults and probes fit the patch level") {
  const auto liveness = [](const char* tag) {
    return Rendered(cluster_with("", tag)).container()["livenessProbe"]["httpGet"]["path"].str();
  };
  CHECK(liveness("3.4.15") == "/health");
  CHECK(liveness("3.4.28") == "/health?exclude=NOSPACE");
  CHECK(liveness("3.5.10") == "/health?exclude=NOSPACE&serializable=true");
  CHECK(liveness("3.4.29") == "/livez");
  CHECK(liveness("latest") == liveness("3.5.3"));
  CHECK(Rendered(cluster_with("", "3.3.10")).flag("experimental-watch-progress-notify-interval") == "(none)");
  CHECK(Rendered(cluster_with("", "3.7.0-0")).flag("feature-gates") == "InitialCorruptCheck=true");
}

TEST_CASE("a member keeps its name and its own hosts") {
  const Rendered member(
      cluster_with("extraArgs: {name: first, advertise-client-urls: 'https://own.test:2379,https://first.test:2379'}"),
      [](render::Inputs& inputs) {
        inputs.membership.stage = flags::Stage::member;
        inputs.membership.name = "second";
        inputs.membership.own_hosts = {"own.test"};
      });
  CHECK(member.flag("name") == "second");
  CHECK(member.flag("advertise-client-urls") == "https://own.test:2379,https://192.0.2.1:2379");
  CHECK(member.plan.manifest.is_sealed());
}

TEST_CASE("a password is never shown") {
  const Rendered twice(cluster_with("extraArgs: {discovery-password: hunter2}", "3.5.16-0") +
                       node_with("extraArgs: {discovery-password: ''}"));
  CHECK_HAS(twice.notices, "discovery-password");
  CHECK_FALSE(text::has(twice.notices + twice.problems, "hunter2"));
}

}  // namespace etcdboot::test
