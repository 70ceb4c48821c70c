#include "lib/layers/overrides.hpp"

#include "lib/flags/flatten.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

// Each value of the stored `local` that the layer hides, as "name=value from source".
std::string hidden_by(const node::OwnLayer& layer, const std::string& local) {
  node::State state{.layer = layer, .stored_config = cluster_with(local)};
  const auto stored = layers::values_in(flags::flatten(config::read_saved(state.stored_config, "stored").clusters));
  Strings found;
  for (const auto& each : layers::overriding(layers::own_values(state, facts_of_cp1()), stored))
    found.push_back(each.name + "=" + each.value + " from " + each.source);
  return text::join(found, "; ");
}

std::string hidden_by(const std::string& own, const std::string& local) {
  return hidden_by(node::OwnLayer{{{"n.yaml", node_with(own)}}, {}}, local);
}

}  // namespace

TEST_CASE("a layer overrides a stored value under any of its spellings") {
  const std::string stored =
      "extraArgs: {max-wals: '9', experimental-compaction-batch-limit: '5', feature-gates: 'A=true,B=true'}, dataDir: "
      "/a";
  CHECK(hidden_by("extraArgs: {max-wals: '6'}", stored) == "max-wals=6 from n.yaml");
  CHECK(hidden_by("extraArgs: {max-wals: ''}", stored) == "max-wals= from n.yaml");
  CHECK(hidden_by("extraEnvs: [{name: ETCD_MAX_WALS, value: '6'}]", stored) == "max-wals=6 from n.yaml");
  CHECK(hidden_by("extraArgs: {compaction-batch-limit: '6'}", stored) == "compaction-batch-limit=6 from n.yaml");
  CHECK(hidden_by("extraArgs: {feature-gates: 'B=false,C=true'}", stored) == "gate:B=false from n.yaml");
  CHECK(hidden_by("extraArgs: {data-dir: /b}", stored) == "data-dir=/b from n.yaml");
  CHECK(hidden_by("imageTag: 3.5.21-0", stored) == "imageTag=3.5.21-0 from n.yaml");
  CHECK(hidden_by("extraArgs: {max-wals: '9', max-snapshots: '2'}", stored).empty());
}

TEST_CASE("a patch overrides the flags and the image that it sets") {
  const manifest::Patch patch{"/p/etcd.yaml",
                              "spec: {containers: [{name: etcd, image: 'r/etcd:3.5.21-0', args: [--max-wals=6]}]}"};
  CHECK(hidden_by(node::OwnLayer{{}, {patch}}, "extraArgs: {max-wals: '9'}") ==
        "imageTag=3.5.21-0 from /p/etcd.yaml; max-wals=6 from /p/etcd.yaml");
}

TEST_CASE("a node reports no secret of its layer") {
  CHECK(hidden_by("extraEnvs: [{name: DB_PASSWORD, value: mine}]", "extraEnvs: [{name: DB_PASSWORD, value: ours}]") ==
        "$DB_PASSWORD=(hidden) from n.yaml");
}

}  // namespace etcdboot::test
