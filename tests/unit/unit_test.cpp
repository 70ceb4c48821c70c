#include "lib/unit/unit.hpp"

#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/supervisor/systemd/unit_files.hpp"
#include "lib/supervisor/systemd/unit_format.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

std::string under_systemd(const std::string& local = "") {
  return "---\nkind: ClusterConfiguration\netcd: {local: {systemd: {binary: /opt/etcd}, version: 3.5.16, " + local +
         "}}\n";
}

unit::Unit unit_for(const std::string& local) {
  const Rendered rendered(under_systemd(local));
  CHECK(rendered.problems.empty());
  return unit::Unit::of(rendered.plan.member());
}

TEST_CASE("a unit gives back every value that was put into it") {
  for (const auto* value : {"%n %% 100%", "$A $$ ${B} $(C)", "\"a\" 'b' `c`", "\\", "a\\\nb\n", "\t# x\n\n;y", "é"}) {
    auto parts = unit_for("").parts();
    parts.set_flag("cors", value);
    parts.variables["V"] = value;
    CHECK(unit::Unit::parse(unit::Unit(parts).text(), "").parts() == parts);
  }
  CHECK(unit::write_command({"a%$\"\\\n"}) == R"("a%%$$\"\\\x0a")");
}

TEST_CASE("a unit that was edited by hand is read as systemd would read it") {
  const auto edited = unit::Unit::parse(
      "[Service]\n; a note\nUser = etcd\nExecStart=/bin/etcd3 --name 'a b' \\\n# --max-wals=1 \\\n -data-dir=/d\n", "");
  CHECK(edited.name() == "a b");
  CHECK(edited.data_dir() == "/d");
  CHECK(edited.user() == "etcd");
  CHECK_FALSE(edited.settings().has("max-wals"));
  for (const auto* start : {"", "ExecStart=", "ExecStart=/bin/nice /bin/etcd --name=a"})
    CHECK_HAS(error_of([&] { unit::Unit::parse(std::string("[Service]\n") + start, "f"); }), "f has no ExecStart");
}

TEST_CASE("the binary's version is the one observed, else the one that runs, else the one stated") {
  const auto image = [](const std::string& observed, const std::string& running) {
    Diagnostics diagnostics;
    auto inputs = inputs_from(under_systemd(), diagnostics);
    inputs.running_image = running;
    auto facts = facts_of_cp1();
    facts.version_of = [&](const std::string& binary) { return binary == "/opt/etcd" ? observed : ""; };
    return render::render(inputs, facts, diagnostics).member().image();
  };
  CHECK(image("3.6.5", "/opt/etcd:3.4.23") == "/opt/etcd:3.6.5");
  CHECK(image("", "/opt/etcd:3.4.23") == "/opt/etcd:3.4.23");
  CHECK(image("", "/usr/bin/etcd:3.4.23") == "/opt/etcd:3.5.16");
  const Rendered unknown(node_with("systemd: {binary: /opt/etcd}"));
  CHECK(unknown.problems.empty());
  CHECK_HAS(unknown.notices, "set etcd.local.version");
}

TEST_CASE("systemd: false makes a pod of the version that ran, and outlasts being stored") {
  const auto yaml = under_systemd() + node_with("systemd: false");
  const Rendered pod(yaml, [](render::Inputs& inputs) { inputs.running_image = "/opt/etcd:3.5.16"; });
  CHECK(pod.plan.member().image() == "registry.k8s.io/etcd:3.5.16-0");
  CHECK(Rendered(config::to_yaml(config::read_saved(yaml, ""))).plan.member().definition() == "manifest");

  const auto layers = cluster_with("systemd: {binary: /a, user: etcd}") + cluster_with("systemd: no") + under_systemd();
  const auto flat = config::to_yaml({{flags::flatten(config::read_saved(layers, "").clusters)}, {}});
  CHECK(Rendered(flat).plan.member().text() == Rendered(layers).plan.member().text());
  CHECK_FALSE(text::has(Rendered(flat).plan.member().text(), "User="));
}

TEST_CASE("what a unit cannot have is refused") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {node_with("systemd: true"), "names no binary"},
      {node_with("systemd: {}"), "names no binary"},
      {node_with("systemd: {user: etcd}"), "no layer names its binary"},
      {node_with("systemd: {binary: etcd}"), "absolute path"},
      {node_with("systemd: {binary: false}"), "absolute path"},
      {node_with("systemd: {binary: /e, user: 'a b'}"), "no user name"},
      {node_with("systemd: {binery: /e}"), "did you mean binary?"},
      {under_systemd("extraVolumes: [{name: v, hostPath: /a, mountPath: /b}]"), "mountPath of its own"},
      {under_systemd("extraEnvs: [{name: N, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]"), "a kubelet"},
      {under_systemd("extraEnvs: [{name: a.b, value: c}]"), "drops the variable a.b"},
      {under_systemd("extraArgs: {log-outputs: /dev/stderr}"), "write stderr"}};
  for (const auto& each : cases) CHECK_HAS(Rendered(each.first).problems, each.second);
  const auto join = [](render::Inputs& inputs) { inputs.membership.stage = flags::Stage::join; };
  CHECK(Rendered(node_with("systemd: {user: etcd}"), join).problems.empty());
  const auto patch = [](render::Inputs& inputs) { inputs.patches = {{"p/etcd.yaml", "spec: {priority: 1}"}}; };
  CHECK_HAS(Rendered(under_systemd(), patch).problems, "this patch is for a pod");
}

TEST_CASE("a unit may write only where its flags and volumes say") {
  const auto plain = unit_for("extraArgs: {log-outputs: systemd/journal}").parts();
  CHECK(plain.words_of("ReadWritePaths") == Strings{"/var/lib/etcd"});
  CHECK(plain.words_of("ProtectHome") == Strings{"yes"});
  const auto wide = unit_for(
                        "dataDir: /home/e, extraArgs: {wal-dir: /w/al}, "
                        "extraVolumes: [{name: a, hostPath: /a}, {name: b, hostPath: /b, readOnly: true}]")
                        .parts();
  const Strings written{"/home/e", "/w", "-/a"};
  CHECK(wide.words_of("ReadWritePaths") == written);
  CHECK(wide.words_of("ProtectHome") == Strings{"read-only"});
  CHECK(contains(wide.words_of("RequiresMountsFor"), "/w"));
}

TEST_CASE("references are worked out, and secrets stay out of the unit file") {
  const auto member = unit_for(
      "extraEnvs: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: P, value: hunter2}], "
      "extraArgs: {listen-metrics-urls: 'http://$(IP):2381', initial-cluster-token: hunter3}");
  CHECK(member.settings().get("listen-metrics-urls") == "http://192.0.2.1:2381");
  CHECK(member.settings().get("initial-cluster-token") == "hunter3");

  const TemporaryRoot root;
  const supervisor::UnitFiles files(root.files, unit::file);
  files.write(member.text());
  CHECK(files.read() == member.text());
  CHECK_FALSE(text::has(root.files.read(unit::file).value_or("hunter"), "hunter"));
  const auto first = unit::environment_file(member.text());
  CHECK(root.files.access(first).value_or(host::Access{0, 0, 0}).mode == 0600);

  // Until the unit is replaced too, the old one keeps its own variables.
  const auto next = member.with_flags({{"initial-cluster-token", ""}, {"max-wals", "9"}});
  CHECK(unit::environment_file(next.text()) != first);
  files.write(next.text());
  files.remove_leftovers();
  CHECK_FALSE(root.files.exists(first));
  files.put_aside();
  files.remove_leftovers();
  files.bring_back();
  CHECK(files.read() == next.text());
}

TEST_CASE("a unit that etcdboot has no record of is adopted as it runs") {
  const auto format = supervisor::make_unit_format();
  const auto installed =
      unit_for("dataDir: /d, extraArgs: {max-wals: '9'}, extraEnvs: [{name: V, value: '$$(a) $$$$'}]");
  render::Inputs inputs;
  inputs.running_image = installed.image();
  const auto adopted = format->adopt(installed, inputs, facts_of_cp1());
  const Rendered again(adopted.layer.sources.at(0).yaml,
                       [&](render::Inputs& each) { each.running_image = installed.image(); });
  CHECK(again.plan.member().text() == installed.text());
}

}  // namespace
}  // namespace etcdboot::test
