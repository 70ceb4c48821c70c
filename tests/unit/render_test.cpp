#include "lib/layers/node_layer.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

Rendered patched_with(const std::string& name, const std::string& content, const std::string& local = "") {
  return Rendered(cluster_with(local), [&](render::Inputs& inputs) {
    inputs.patches = {{"patches/" + name, content}};
  });
}

}  // namespace

TEST_CASE("the node address is the first of its sources that is set") {
  const auto address = [](const std::string& fields) {
    return Rendered("kind: InitConfiguration\n" + fields).plan.machine.address.str();
  };
  const std::string node_ip = "nodeRegistration: {kubeletExtraArgs: {node-ip: '192.0.2.2,fd00::2'}}\n";
  const std::string api = node_ip + "localAPIEndpoint: {advertiseAddress: 192.0.2.3}\n";
  CHECK(address("") == "192.0.2.1");
  CHECK(address(node_ip) == "192.0.2.2");
  CHECK(address(api) == "192.0.2.3");
  CHECK(address(api + "etcd: {local: {advertiseSubnets: ['!192.0.2.0/24']}}") == "198.51.100.1");
  CHECK(address(api + "etcd: {local: {advertiseSubnets: [198.51.100.0/24], advertiseAddress: 192.0.2.4}}") ==
        "192.0.2.4");
  CHECK_HAS(Rendered(node_with("advertiseSubnets: [10.0.0.0/8]")).problems, "no known address");
}

TEST_CASE("nothing upgrades unasked") {
  const auto image = [](const std::string& yaml, const char* running) {
    return Rendered("kind: ClusterConfiguration\nkubernetesVersion: v1.35.0\n" + yaml,
                    [&](render::Inputs& inputs) { inputs.running_image = running; })
        .plan.image.reference;
  };
  CHECK(image("", "") == "registry.k8s.io/etcd:3.6.6-0");
  CHECK(image("", "mirror.test:5000/own/etcd-fips:v3.5.9@sha256:00") ==
        "mirror.test:5000/own/etcd-fips:v3.5.9@sha256:00");
  CHECK(image("imageRepository: other.test", "mirror.test/etcd:3.5.9-0") == "other.test/etcd:3.5.9-0");
  CHECK(image("etcd: {local: {imageTag: 3.5.21-0}}", "mirror.test/etcd:3.5.9-0") == "mirror.test/etcd:3.5.21-0");
}

TEST_CASE("every path that a flag names lies in a host volume") {
  const Rendered rendered(
      cluster_with("extraArgs: {wal-dir: /wal/etcd, peer-crl-file: /etc/crl/a.crl, client-crl-file: /b.crl, "
                   "log-outputs: /var/log/etcd/etcd.log}"));
  CHECK(rendered.problems.empty());
  for (const auto* flag : {"wal-dir", "peer-crl-file", "client-crl-file", "log-outputs"})
    CHECK(rendered.plan.manifest.host_path_of(flag) == rendered.flag(flag));
  const Rendered elsewhere(cluster_with("extraVolumes: [{name: data, hostPath: /mnt/disk, mountPath: /var/lib/etcd}]"));
  CHECK(elsewhere.plan.manifest.data_dir() == "/mnt/disk");
}

TEST_CASE("a patch's flags are the top layer, and defaults follow them") {
  const auto rendered = patched_with(
      "etcd+json.json",
      R"([{"op": "add", "path": "/spec/containers/0/command/-", "value": "--listen-client-urls=https://192.0.2.1:3379"}])");
  CHECK(rendered.flag("advertise-client-urls") == "https://192.0.2.1:3379");
  CHECK(rendered.plan.manifest.pod()["metadata"]["annotations"][manifest::client_url_annotation].str() ==
        "https://192.0.2.1:3379");
  CHECK(rendered.plan.settings.find("listen-client-urls")->origin.str() == "patches/etcd+json.json:1");
}

TEST_CASE("a patch's image changes the version, and its variable displaces a flag") {
  const auto rendered = patched_with(
      "etcd.yaml",
      "spec: {containers: [{name: etcd, image: 'a/etcd:3.6.5', env: [{name: ETCD_SNAPSHOT_COUNT, value: 5}]}]}");
  CHECK(rendered.flag("feature-gates") == "InitialCorruptCheck=true");
  CHECK_HAS(rendered.plan.manifest.text(), "value: \"5\"");
  CHECK_FALSE(text::has(rendered.plan.manifest.text(), "--snapshot-count"));
}

TEST_CASE("a patch that leaves no valid pod is refused") {
  CHECK_HAS(patched_with("etcd+merge.yaml", "spec: {containers: [{name: other}]}").problems, "no container named etcd");
  CHECK_HAS(patched_with("etcd+json.yaml", "[{op: remove, path: /nothing/here}]").problems, "patches/etcd+json.yaml");
  CHECK_HAS(patched_with("etcd+best.yaml", "a: b").problems, "not a patch type");
  CHECK_HAS(patched_with("etcd.yaml", "spec: {containers: [{name: etcd, args: [--enable-pprof, 'true']}]}").problems,
            "[P3]");
  CHECK_HAS(patched_with("etcd.yaml", "spec: {volumes: [{name: etcd-data, hostPath: null, emptyDir: {}}]}").problems,
            "would vanish");
}

TEST_CASE("a patch that changes one field of a built-in mount keeps the rest, also when its flags move others") {
  const std::string mount = "volumeMounts: [{mountPath: /etc/kubernetes/pki/etcd, readOnly: true}]";
  for (const std::string more : {"", ", args: [--data-dir=/srv/etcd]"}) {
    const auto rendered = patched_with("etcd.yaml", "spec: {containers: [{name: etcd, " + (mount + more) + "}]}");
    CHECK(rendered.problems.empty());
    CHECK(rendered.plan.manifest.host_path_of("cert-file") == "/etc/kubernetes/pki/etcd/server.crt");
    CHECK(rendered.plan.manifest.mount_of(rendered.flag("cert-file"))->read_only);
    CHECK(rendered.plan.manifest.data_dir() == (more.empty() ? "/var/lib/etcd" : "/srv/etcd"));
  }
  CHECK_HAS(
      patched_with("etcd.yaml",
                   "spec: {containers: [{name: etcd, volumeMounts: [{mountPath: /var/lib/etcd, readOnly: true}]}]}")
          .problems,
      "read-only mount");
}

TEST_CASE("a pod is validated after the last patch, and a fault names the patch that caused it") {
  const auto problems = [](const std::string& last) {
    return Rendered(
               cluster_with(""),
               [&](render::Inputs& inputs) {
                 inputs.patches = {
                     {"p/etcd0.yaml", "spec: {containers: [{name: etcd, volumeMounts: [{name: a, mountPath: /a}]}]}"},
                     {"p/etcd1.yaml", last}};
               })
        .problems;
  };
  CHECK(problems("spec: {volumes: [{name: a, emptyDir: {}}]}").empty());
  CHECK_HAS(problems("spec: {priority: 5}"), "p/etcd0.yaml:1: spec.containers[etcd].volumeMounts[/a] names \"a\"");
}

TEST_CASE("a variable that the kubelet fills in resolves to this node in the member's URLs") {
  const Rendered rendered(
      cluster_with("extraEnvs: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}], "
                   "extraArgs: {initial-advertise-peer-urls: 'https://$(IP):2380'}"));
  CHECK(net::to_strings(rendered.plan.member().peer_urls()) == Strings{"https://192.0.2.1:2380"});
  CHECK_HAS(Rendered(cluster_with("extraEnvs: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.ip}}}]")).problems,
            "fieldPath is \"status.ip\"");
}

TEST_CASE("a node remembers only what the stored config does not say") {
  node::State state;
  state.stored_config = cluster_with("extraArgs: {max-wals: 7}");
  Diagnostics diagnostics;
  layers::UserConfig given;
  given.parts = {
      {"/a.yaml", config::read(cluster_with("extraArgs: {max-wals: 7, max-snapshots: 8}"), "a.yaml", diagnostics)}};
  layers::remember(state, given);
  state.stored_config = cluster_with("extraArgs: {max-wals: 9, max-snapshots: 9}");
  const auto settings = render::render(layers::inputs_of(state), facts_of_cp1(), diagnostics).settings;
  CHECK(settings.get("max-wals") == "9");
  CHECK(settings.get("max-snapshots") == "8");
}

}  // namespace etcdboot::test
