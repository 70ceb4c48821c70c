#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("all problems are reported together, each with its line") {
  const auto problems = Rendered(
                            "kind: ClusterConfiguration\nencryptionAlgorithm: DSA\netcd:\n  local:\n    dataDirr: /x\n "
                            "   extraArgs:\n      max-wals: many\n")
                            .problems;
  CHECK_HAS(problems, "c.yaml:2: encryptionAlgorithm \"DSA\"");
  CHECK_HAS(problems, "c.yaml:5: etcd.local.dataDirr is not a known field / did you mean dataDir?");
  CHECK_HAS(problems, "c.yaml:7: max-wals=many");
}

TEST_CASE("a field that is read may not repeat, and others are kubeadm's business") {
  CHECK_HAS(Rendered("kind: ClusterConfiguration\nimageRepository: a\nimageRepository: b\n").problems, "duplicate");
  const Rendered foreign("kind: ClusterConfiguration\nclusterName: a\nclusterName: b\nkubernetesVerison: v1.30.0\n");
  CHECK(foreign.problems.empty());
  CHECK_HAS(foreign.notices, "did you mean kubernetesVersion?");
}

TEST_CASE("what is saved of a node holds no secret") {
  Diagnostics diagnostics;
  const auto documents = config::read(
      "kind: JoinConfiguration\nnodeRegistration: {name: cp2}\ncontrolPlane: {certificateKey: SECRET}\ndiscovery: "
      "{bootstrapToken: {token: SECRET}}\n",
      "", diagnostics);
  CHECK_HAS(config::to_yaml(documents), "cp2");
  CHECK_FALSE(text::has(config::to_yaml(documents), "SECRET"));
}

TEST_CASE("a flattened config renders as its layers do") {
  const auto layers =
      cluster_with(
          "extraArgs: {max-wals: 7, feature-gates: CompactHashCheck=true, snapshot-count: 5}, serverCertSANs: [a]",
          "3.6.5-0") +
      cluster_with(
          "extraArgs: {feature-gates: LeaseCheckpoint=true, snapshot-count: ''}, extraEnvs: [{name: ETCD_MAX_WALS, "
          "value: '8'}], serverCertSANs: [b]",
          "3.6.5-0");
  Diagnostics diagnostics;
  const Rendered apart(layers);
  const Rendered flat(config::to_yaml({{flags::flatten(inputs_from(layers, diagnostics).clusters)}, {}}));
  CHECK((apart.problems + flat.problems).empty());
  CHECK(flat.plan.manifest.text() == apart.plan.manifest.text());
  CHECK(flat.plan.needs.server_sans == apart.plan.needs.server_sans);
}

TEST_CASE("dryRun counts in every kind of document, and a typo in it is refused") {
  const auto asks = [](const std::string& yaml) {
    Diagnostics diagnostics;
    const bool dry_run = config::read(yaml, "c.yaml", diagnostics).dry_run;
    diagnostics.raise();
    return dry_run;
  };
  for (const std::string kind : {"Init", "Join", "Reset", "Cluster", "Upgrade"}) {
    const auto head = "kind: " + kind + "Configuration\n";
    CHECK(asks(head + "dryRun: true\n"));
    CHECK_HAS(error_of([&] { asks(head + "dry-run: true\n"); }), "did you mean dryRun?");
  }
  CHECK(asks("kind: UpgradeConfiguration\napply: {dryRun: true}\n"));
  CHECK_FALSE(asks("kind: InitConfiguration\ndryRun: false\n"));
}

}  // namespace etcdboot::test
