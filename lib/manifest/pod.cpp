#include "lib/manifest/pod.hpp"

#include "lib/config/write.hpp"
#include "lib/flags/pipeline.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

struct ProbePaths {
  const char* liveness;
  const char* readiness;
};

// Liveness must not fail on lost quorum or a full database, where the release can tell those apart.
ProbePaths probe_paths(const flags::Version& version) {
  const auto since = [&](int minor, int patch) { return version.minor == minor && version.patch >= patch; };
  if (version.minor > 5 || since(5, 11) || since(4, 29)) return {"/livez", "/readyz"};
  if (since(5, 3)) return {"/health?exclude=NOSPACE&serializable=true", "/health"};
  return {since(5, 0) || since(4, 16) ? "/health?exclude=NOSPACE" : "/health", "/health"};
}

Value probe(const net::Url& url, const char* path, int failures, int period) {
  auto result = Value::map(
      {{"failureThreshold", failures},
       {"httpGet", Value::map({{"host", url.host}, {"path", path}, {"port", "probe-port"}, {"scheme", "HTTP"}})},
       {"periodSeconds", period},
       {"timeoutSeconds", 15}});
  if (period > 1) result.slot("initialDelaySeconds") = 10;
  return result;
}

// The variables are sorted by name, as in kubeadm.
Value environment(const flags::Settings& settings) {
  auto variables = settings.variables;
  for (const auto& [name, setting] : settings.flags) {
    const auto variable = flags::variable_of(name);
    if (setting.variable) variables[variable] = {variable, setting.value, setting.origin, setting.value_from};
  }
  std::vector<Value> list;
  list.reserve(variables.size());
  for (const auto& variable : variables) list.push_back(config::to_value(variable.second));
  return list.empty() ? Value() : Value::list(in_reference_order(list));
}

Value assemble(const std::string& name, Value container, std::vector<config::Volume> volumes) {
  container.slot("name") = "etcd";
  container.slot("imagePullPolicy") = "IfNotPresent";
  for (const auto& volume : volumes) {
    auto mount = Value::map({{"mountPath", volume.mount_path}, {"name", volume.name}});
    if (volume.read_only) mount.slot("readOnly") = true;
    container.slot("volumeMounts").push(std::move(mount));
  }
  auto spec = Value::map({{"containers", Value::list({std::move(container)})},
                          {"enableServiceLinks", false},
                          {"hostNetwork", true},
                          {"priority", 2000001000},
                          {"priorityClassName", "system-node-critical"}});
  spec.slot("securityContext").slot("seccompProfile").slot("type") = "RuntimeDefault";
  std::sort(volumes.begin(), volumes.end(),
            [](const config::Volume& a, const config::Volume& b) { return a.name < b.name; });
  for (const auto& volume : volumes) {
    auto source = Value::map({{"path", volume.host_path}});
    if (!volume.path_type.empty()) source.slot("type") = volume.path_type;
    spec.slot("volumes").push(Value::map({{"hostPath", std::move(source)}, {"name", volume.name}}));
  }
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Pod"},
                     {"metadata", Value::map({{"name", name}, {"namespace", "kube-system"}})},
                     {"spec", std::move(spec)},
                     {"status", Value::map()}});
}

}  // namespace

Value build_pod(const flags::Settings& settings, const std::string& image, const flags::Release& release,
                const std::vector<config::Volume>& volumes, Duration startup) {
  Strings command{"etcd"};
  for (const auto& [name, setting] : settings.flags) {
    if (!setting.variable) command.push_back("--" + name + "=" + setting.value);
  }
  const auto url = flags::probe_url(settings);
  const auto paths = probe_paths(release.value_or(flags::Version{5, 3}));
  const auto startup_failures = static_cast<int>((startup + 10s - 1ns) / 10s);
  auto container = Value::map({
      {"command", command},
      {"image", image},
      {"livenessProbe", probe(url, paths.liveness, 8, 10)},
      {"readinessProbe", probe(url, paths.readiness, 3, 1)},
      {"startupProbe", probe(url, paths.readiness, startup_failures, 10)},
      {"ports", Value::list({Value::map({{"containerPort", url.port}, {"name", "probe-port"}, {"protocol", "TCP"}})})},
      {"resources", Value::map({{"requests", Value::map({{"cpu", "100m"}, {"memory", "100Mi"}})}})},
  });
  if (settings.locks_memory()) container.slot("securityContext").slot("capabilities").slot("add").push("IPC_LOCK");
  if (auto variables = environment(settings); variables.is_list()) container.slot("env") = std::move(variables);
  auto pod = assemble("etcd", std::move(container), volumes);
  auto& metadata = pod.slot("metadata");
  metadata.slot("annotations").slot(client_url_annotation) = settings.get("advertise-client-urls");
  metadata.slot("labels") = Value::map({{"component", "etcd"}, {"tier", "control-plane"}});
  return pod;
}

Value build_helper_pod(const std::string& name, const member::Spec& member, const Strings& command,
                       std::vector<config::Volume> volumes) {
  auto container = Value::map({{"command", command}, {"image", member.image()}});
  if (const auto& program = member.program(); program.starts_with('/')) {
    const auto* usual = ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    container.slot("env").push(Value::map({{"name", "PATH"}, {"value", path::parent(program) + usual}}));
    if (command.front() == "etcd") container.slot("command").items().front() = program;
    if (const auto* mount = member.mount_of(program); mount != nullptr && !mount->on_host.empty())
      volumes.push_back({"etcd-program", path::clean(mount->on_host), mount->inside, "", true});
  }
  auto pod = assemble(name, std::move(container), std::move(volumes));
  pod.slot("spec").slot("restartPolicy") = "Never";
  return pod;
}

}  // namespace etcdboot::manifest
