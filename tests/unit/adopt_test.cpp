// Adoption of hand-edited manifests, by the path that `apply` takes.
#include <random>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using doc::Value;
using Edit = std::function<void(Value& pod)>;

Value flow(const std::string& yaml) { return doc::read_yaml(yaml, "edit").at(0); }
std::vector<Value>& command_of(Value& pod) { return manifest::find_container(pod)->slot("command").items(); }

Edit in_pod(const std::string& patch) {
  return [=](Value& pod) { pod = manifest::strategic_merge(pod, flow(patch)); };
}
Edit in_etcd(const std::string& fields) { return in_pod("spec: {containers: [{name: etcd, " + fields + "}]}"); }

Edit with_words(const Strings& words) {
  return [=](Value& pod) { append(command_of(pod), Value(words).items()); };
}

// Puts these words in the place of a flag.
Edit with_flag(const std::string& name, const Strings& words) {
  return [=](Value& pod) {
    std::erase_if(command_of(pod), [&](const Value& word) { return word.str().starts_with("--" + name + "="); });
    with_words(words)(pod);
  };
}

Edit with_wrapper(const Strings& words) {
  return [=](Value& pod) { command_of(pod).insert(command_of(pod).begin(), words.begin(), words.end()); };
}

Edit with_variables(const std::string& list) {
  return [=](Value& pod) {
    const auto variables = flow(list);
    for (const auto& variable : variables.items()) manifest::find_container(pod)->slot("env").push(variable);
  };
}

Edit all_of(const std::vector<Edit>& edits) {
  return [=](Value& pod) {
    for (const auto& edit : edits) edit(pod);
  };
}

Edit as_older_kubeadm() {
  const std::string probe = "{httpGet: {path: '/health?serializable=true', port: 2381}}";
  return all_of({in_etcd("ports: null, readinessProbe: null, startupProbe: " + probe + ", livenessProbe: " + probe),
                 in_pod("spec: {priority: null, priorityClassName: system-cluster-critical}"),
                 with_flag("watch-progress-notify-interval", {})});
}

Edit with_pod_address() {
  return all_of({with_variables("[{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},"
                                " {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]"),
                 with_flag("name", {"--name=$(NODE)"}),
                 with_flag("initial-cluster", {"--initial-cluster=$(NODE)=https://$(POD_IP):2380"}),
                 with_flag("listen-peer-urls", {"--listen-peer-urls=https://$(POD_IP):2380"}),
                 with_flag("initial-advertise-peer-urls", {"--initial-advertise-peer-urls=https://$(POD_IP):2380"})});
}

// Any of these, in this order, leave a pod that runs.
std::vector<Edit> hand_edits() {
  const auto with_json = [](const std::string& operations) -> Edit {
    return [=](Value& pod) { pod = doc::apply_json_patch(pod, flow(operations)); };
  };
  return {
      with_json("[{op: replace, path: /spec/containers/0/command/0, value: /opt/bin/etcd}]"),
      with_json("[{op: replace, path: /spec/containers/0/volumeMounts/0/mountPath, value: /var/lib/etcd/}]"),
      with_json("[{op: move, from: /spec/volumes/0, path: /spec/volumes/-}]"),
      as_older_kubeadm(),
      with_pod_address(),
      with_wrapper({"ionice", "-c2", "-n0"}),
      with_wrapper({"setpriv", "--reuid", "etcd", "--clear-groups"}),
      with_wrapper({"sh", "-c", "ulimit -n 65536\nexec \"$@\"", "--"}),
      with_words({"--snapshot-count=5000"}),
      with_words({"--max-wals", "7", "-max-snapshots=8", "--enable-pprof"}),
      with_words({"--cors="}),
      with_words({"--peer-crl-file=/crl/peer.crl"}),
      with_words({"--a-forks-flag=1"}),
      with_words({"--force-new-cluster=false"}),
      with_flag("snapshot-count", {}),
      with_flag("feature-gates", {}),
      with_flag("experimental-initial-corrupt-check", {}),
      with_flag("watch-progress-notify-interval", {"--experimental-watch-progress-notify-interval=7s"}),
      with_flag("listen-metrics-urls", {"--listen-metrics-urls=http://0.0.0.0:2381"}),
      with_flag("listen-metrics-urls", {}),
      with_flag("advertise-client-urls", {"--advertise-client-urls=https://cp1.example.test:2379"}),
      with_flag("listen-client-urls", {"--listen-client-urls=https://0.0.0.0:2379,https://0.0.0.0:2379"}),
      with_flag("initial-cluster", {"--initial-cluster=", "--discovery-srv=example.test"}),
      all_of({with_flag("client-cert-auth", {}), with_variables("[{name: ETCD_CLIENT_CERT_AUTH, value: 'true'}]")}),
      with_variables(R"([{name: Z, value: " {node.ip}\n"}, {name: B, value: $(C)}, {name: C, value: ""}])"),
      with_variables("[{name: TWICE, value: a}, {name: TWICE, value: $(TWICE)b}, {name: 1st, value: x}]"),
      with_variables("[{name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]"),
      in_etcd("args: [--log-level=warn, --auto-compaction-retention, '1']"),
      in_etcd("livenessProbe: {httpGet: null, tcpSocket: {port: 2379}}"),
      in_etcd("startupProbe: {httpGet: null, exec: {command: [etcdctl, version]}, failureThreshold: 100}"),
      in_etcd("readinessProbe: null"),
      in_etcd("ports: [{containerPort: 2379, hostPort: 2379}]"),
      in_etcd("resources: {requests: {cpu: null}, limits: {memory: 8Gi}}, imagePullPolicy: null"),
      in_etcd("image: 'etcd:3.5.21'"),
      in_etcd("image: 'mirror.test/own/etcd-fips:v3.6.5@sha256:00'"),
      in_etcd("securityContext: {runAsUser: 1000}, aFieldOfTomorrow: 1"),
      in_etcd("volumeMounts: [{mountPath: /etc/kubernetes/pki/etcd, readOnly: true}]"),
      in_etcd("volumeMounts: [{name: etcd-certs, mountPath: /ca.crt, subPath: ca.crt}]"),
      all_of({in_etcd("volumeMounts: [{name: var, mountPath: /var}]"),
              in_pod("spec: {volumes: [{name: var, emptyDir: {}}]}")}),
      all_of({in_etcd("volumeMounts: [{name: pki, mountPath: /etc/kubernetes, mountPropagation: HostToContainer}]"),
              in_pod("spec: {volumes: [{name: pki, hostPath: {path: /etc/kubernetes/}}]}")}),
      in_pod("spec: {volumes: [{name: etcd-data, hostPath: {path: /mnt/etcd, type: null}}]}"),
      in_pod("spec: {volumes: [{name: etcd-certs, hostPath: {path: /srv/pki/etcd}}]}"),
      in_pod("spec: {containers: [{name: side, image: busybox, command: [sh, -c, \"date\\nsleep 9\\n\"]}]}"),
      in_pod("spec: {securityContext: null, tolerations: [{operator: Exists}]}"),
      in_pod("metadata: {labels: {tier: null, team: storage}, annotations: null}"),
  };
}

struct Adoption {
  std::unique_ptr<supervisor::Format> format = supervisor::make_pod_format();
  Value edited;
  phases::NodeView node{format.get(), facts_of_cp1(), some_day};
  Strings summary;

  explicit Adoption(const Edit& edit, const std::string& tag = "3.5.16-0",
                    phases::OnLoss on_loss = phases::OnLoss::refuse)
      : edited(Rendered(cluster_with("", tag)).plan.manifest.pod()) {
    edited.slot("spec").erase("enableServiceLinks");
    edit(edited);
    node.member = node.installed = format->parse(doc::to_yaml(edited), "etcd.yaml", facts_of_cp1);
    Diagnostics diagnostics;
    summary = phases::adopt_if_unknown(node, diagnostics, on_loss);
  }

  render::Plan apply(const std::string& local = "") const {
    phases::UserConfig user;
    user.parts = {{"/c.yaml", config::read(node_with(local), "c.yaml", user.diagnostics)}};
    auto plan = render::render(phases::saved_inputs(node, user, nullptr).inputs, node.facts, user.diagnostics);
    user.diagnostics.raise();
    return plan;
  }
};

// As the kubelet reads it from the file, less the seal and `enableServiceLinks`, which must be there.
Value unsealed(const render::Plan& plan) {
  auto pod = flow(plan.member().text());
  CHECK(pod["spec"]["enableServiceLinks"] == Value(false));
  pod.slot("spec").erase("enableServiceLinks");
  CHECK(std::erase(command_of(pod), Value("--initial-cluster-state=existing")) == 1);
  CHECK(plan.member().is_sealed());
  std::erase(command_of(pod), Value("--discovery-srv-name=etcdboot-sealed"));
  return pod;
}

}  // namespace

TEST_CASE("an adopted pod equals the old one, but for the seal and enableServiceLinks") {
  const auto edits = hand_edits();
  for (std::size_t seed = 0; seed < edits.size() + 30; ++seed) {
    std::mt19937 dice(seed);
    std::vector<Edit> drawn;
    for (std::size_t i = 0; i < edits.size(); ++i) {
      if (seed < edits.size() ? i == seed : dice() % (2 + seed % 8) == 0) drawn.push_back(edits[i]);
    }
    INFO("seed " << seed);
    const Adoption adoption(all_of(drawn), seed % 2 == 0 ? "3.5.16-0" : "3.6.5-0");
    CHECK(doc::to_yaml(unsealed(adoption.apply())) == doc::to_yaml(adoption.edited));

    // A later change leaves the program, the variables and the rest of the pod alone.
    const auto changed = adoption.apply("extraArgs: {max-txn-ops: 300}");
    CHECK(changed.member().settings().get("max-txn-ops") == "300");
    CHECK(adoption.format->other_differences(adoption.apply().member(), changed.member()).empty());
    CHECK((*manifest::find_container(changed.manifest.pod()))["env"] ==
          (*manifest::find_container(adoption.edited))["env"]);
  }
}

TEST_CASE("only a manifest that the config renders has no hand edits") {
  CHECK(Adoption(all_of({})).summary.empty());
  CHECK_HAS(text::join(Adoption(with_wrapper({"ionice"})).summary, ", "), "the pod's program");
  CHECK_HAS(text::join(Adoption(in_etcd("startupProbe: null")).summary, ", "), "the pod's startupProbe");
}

TEST_CASE("what cannot be adopted is refused by name") {
  const auto refusal = [](const Edit& edit) { return error_of([&] { Adoption(edit).apply(); }); };
  CHECK_HAS(refusal(in_etcd("command: [sh, -c, 'exec etcd --data-dir=/var/lib/etcd']")), "lie in a script");
  CHECK_HAS(refusal(with_words({"--force-new-cluster"})), "force-new-cluster cannot stay");
  CHECK_HAS(refusal(with_words({"--enable-pprof", "true"})), "the word \"true\"");
  CHECK_HAS(refusal(with_words({"--cors=a\nb"})), "\"cors\"");
  CHECK_HAS(refusal(in_etcd("env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]")), "secretKeyRef");
  CHECK_HAS(refusal(in_etcd("livenessProbe: {periodSeconds: '5'}")), "periodSeconds");
  CHECK_HAS(refusal(in_pod("metadata: {name: etcd-server}")), "name");
}

TEST_CASE("a recovery keeps what the member's kubelet takes, and goes on without what must not stay") {
  const Adoption adoption(
      all_of({in_pod("spec: {imagePullSecrets: [{name: a}]}"), with_words({"--force-new-cluster"})}), "3.5.16-0",
      phases::OnLoss::warn);
  const auto manifest = adoption.apply().member().text();
  CHECK_HAS(manifest, "imagePullSecrets");
  CHECK_FALSE(text::has(manifest, "force-new-cluster"));
}

TEST_CASE("an adopted pod follows later changes of its config") {
  const Adoption old(all_of({as_older_kubeadm(), with_wrapper({"ionice"}), in_etcd("image: 'etcd:3.5.21'"),
                             with_flag("advertise-client-urls", {"--advertise-client-urls=https://a.test:2379"})}));
  const auto plan = old.apply(
      "imageRepository: b.test, imageTag: 3.6.5, extraArgs: {listen-metrics-urls: 'http://192.0.2.1:3381', "
      "advertise-client-urls: 'https://b.test:2379'}");
  const auto& etcd = *manifest::find_container(plan.manifest.pod());
  CHECK(doc::to_flow_yaml(etcd["livenessProbe"]["httpGet"]) ==
        "{host: 192.0.2.1, path: \"/health?serializable=true\", port: 3381, scheme: HTTP}");
  CHECK(plan.manifest.pod()["metadata"]["annotations"][manifest::client_url_annotation].str() == "https://b.test:2379");
  CHECK(etcd["command"].items().front().str() == "ionice");
  CHECK(plan.member().image() == "b.test/etcd:3.6.5");
  CHECK_FALSE(text::has(plan.member().text(), "--experimental"));

  const Adoption by_variable(with_pod_address());
  CHECK(by_variable.node.require_member().name() == "cp1");
  CHECK(net::to_strings(by_variable.node.require_member().peer_urls()) == Strings{"https://192.0.2.1:2380"});
  CHECK_HAS(by_variable.apply("extraArgs: {max-wals: 7}").member().text(), "--name=$(NODE)");
}

TEST_CASE("tools are looked for beside an etcd that is named by its path") {
  const Adoption adoption(all_of({[](Value& pod) { command_of(pod).front() = "/opt/bin/etcd"; }, with_wrapper({"nice"}),
                                  in_etcd("volumeMounts: [{name: bin, mountPath: /opt/bin}]"),
                                  in_pod("spec: {volumes: [{name: bin, hostPath: {path: /srv/bin}}]}")}));
  const auto helper = manifest::build_helper_pod("helper", adoption.apply().member(), {"etcd", "--version"}, {});
  CHECK((*manifest::find_container(helper))["command"].strings() == Strings{"/opt/bin/etcd", "--version"});
  CHECK_HAS(doc::to_yaml(helper), "value: /opt/bin:/usr/local/sbin");
  CHECK_HAS(doc::to_yaml(helper), "path: /srv/bin");
}

TEST_CASE("every difference shows its old and new value, and no secret") {
  const Adoption adoption(all_of(
      {with_wrapper({"nice"}), with_words({"--initial-cluster-token=$(T)"}),
       with_variables(
           "[{name: GOGC, value: '50'}, {name: DB_PASSWORD, value: hunter2}, {name: T, value: hunter2},"
           " {name: HTTPS_PROXY, value: 'http://me:hunter2@proxy.test'}, {name: P, value: 'me:hunter2@p:1'}]"),
       in_etcd(
           "livenessProbe: {periodSeconds: 30}, volumeMounts: [{mountPath: /etc/kubernetes/pki/etcd, readOnly: true}]"),
       in_pod("spec: {containers: [{name: side, image: a, args: [--user, 'root:hunter2', 'x --password=hunter2'], "
              "env: [{name: TOKEN, value: hunter2}]}]}")}));
  const Rendered plain(cluster_with("extraEnvs: [{name: GOGC, value: \"7\\n\"}]"));
  std::string shown;
  for (const auto& each : phases::list_differences(*adoption.format, adoption.node.require_member(), plain.plan))
    shown += each.name + ": " + each.before.value_or("-") + " > " + each.after.value_or("-") + "\n";
  CHECK_HAS(shown, "GOGC: 50 > \"7\\n\"\n");
  CHECK_HAS(shown, "HTTPS_PROXY: http://(hidden)@proxy.test > -\n");
  CHECK_HAS(shown, "program: [nice, etcd] > [etcd]\n");
  CHECK_HAS(shown, "livenessProbe: {periodSeconds: 30} > {periodSeconds: 10}\n");
  CHECK_HAS(shown,
            "volumeMounts: [{mountPath: /etc/kubernetes/pki/etcd, readOnly: true}] > [{mountPath: "
            "/etc/kubernetes/pki/etcd}]");
  CHECK_HAS(shown, "enableServiceLinks: - > false\n");
  CHECK_HAS(shown, "container side: {args: ");
  CHECK_FALSE(text::has(shown, "hunter2"));
}

}  // namespace etcdboot::test
