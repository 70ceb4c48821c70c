// What the kubelet's validation refuses in a pod whose types are right.
#include <fmt/core.h>

#include <set>

#include "lib/manifest/manifest.hpp"
#include "lib/manifest/schema.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/net/ip.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

bool is_label_value(const std::string& word) {
  constexpr std::string_view marks = "-_.";
  return word.size() <= 63 &&
         text::lower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
         word.find_first_of(marks) != 0 && (word.empty() || marks.find(word.back()) == std::string_view::npos);
}

bool is_qualified_name(const std::string& key) {
  const auto parts = text::cut(key, "/");
  const auto& name = parts.found ? parts.after : key;
  const auto& domain = parts.before;
  const bool has_bad_domain = parts.found && (domain != text::lower(domain) || text::has(domain, "_") ||
                                              domain.ends_with('.') || !net::is_host_name(domain));
  return !name.empty() && is_label_value(name) && !has_bad_domain;
}

bool has_dot_dot(const std::string& path) { return contains(text::split(path, '/'), ".."); }

enum class Presence { required, optional };
enum class Lifetime { keeps_running, exits };

class PodRules {
 public:
  explicit PodRules(const Value& pod) : metadata_(pod["metadata"]), spec_(pod["spec"]) {}

  Faults check() && {
    check_metadata();
    check_spec();
    for (const auto& volume : spec_["volumes"].items()) check_volume(volume);
    for (const std::string list : {"initContainers", "containers"}) {
      for (const auto& container : spec_[list].items()) {
        const auto path = path_in("spec." + list, container);
        check_container(container, path);
        const bool keeps_running = list == "containers" || container["restartPolicy"].str() == "Always";
        check_probes(container, path, keeps_running ? Lifetime::keeps_running : Lifetime::exits);
      }
    }
    return std::move(faults_);
  }

 private:
  static std::string path_in(const std::string& list, const Value& item, const char* key = "name") {
    return fmt::format("{}[{}]", list, text::printable(item[key].str()));
  }

  void refuse_if(bool is_so, const std::string& path, const std::string& what, const std::string& fix) {
    if (is_so) faults_.push_back({path, what, fix});
  }

  void require_unique(const std::string& scope, const std::string& name, const std::string& path) {
    refuse_if(!name.empty() && !seen_.emplace(scope, name).second, path, "repeats " + text::quote(name),
              "keep one, or tell them apart");
  }

  void require_one_of(const Value& value, const Strings& choices, const std::string& path,
                      Presence presence = Presence::required) {
    auto given = choices;
    std::erase_if(given, [&](const std::string& choice) { return value[choice].is_null(); });
    refuse_if(given.size() > 1, path, "has both " + text::join(given, " and "),
              "a patch adds to what is there; set the field that you do not want to null");
    refuse_if(value.is_map() && given.empty() && presence == Presence::required, path,
              "has none of " + text::join(choices, ", "), "give it one, or remove it whole");
  }

  void check_labels(const Value& labels, const std::string& path) {
    for (const auto& [key, value, line] : labels.entries()) {
      refuse_if(!is_qualified_name(key) || !is_label_value(value.str()), path,
                fmt::format("has {}: {}, which is no label", text::quote(key), text::quote(value.str())),
                "use up to 63 letters, digits and inner - _ . in each; a key may start with DOMAIN/");
    }
  }

  void check_metadata() {
    check_labels(metadata_["labels"], "metadata.labels");
    std::size_t size = 0;
    for (const auto& [key, value, line] : metadata_["annotations"].entries()) {
      size += key.size() + value.str().size();
      refuse_if(!is_qualified_name(text::lower(key)), "metadata.annotations", "has the key " + text::quote(key),
                "use up to 63 letters, digits and inner - _ . after an optional DOMAIN/");
    }
    refuse_if(size > std::size_t{256} << 10U, "metadata.annotations", "holds more than 256 kB", "shorten them");
  }

  void check_spec() {
    check_labels(spec_["nodeSelector"], "spec.nodeSelector");
    check_resources(spec_["resources"], "spec.resources");
    check_profiles(spec_["securityContext"], "spec.securityContext");
    for (const std::string field : {"ephemeralContainers", "schedulingGates"})
      refuse_if(!spec_[field].items().empty(), "spec." + field, "cannot be set in a static pod", "remove it");
    refuse_if(spec_["activeDeadlineSeconds"] == Value(0), "spec.activeDeadlineSeconds", "is 0", "remove it");
    refuse_if(spec_["hostUsers"] == Value(false), "spec.hostUsers", "cannot be false on the host network", "remove it");
    refuse_if(spec_["hostPID"].truth() && spec_["shareProcessNamespace"].truth(), "spec.shareProcessNamespace",
              "cannot be set together with hostPID", "keep one of the two");
    const auto& servers = spec_["dnsConfig"]["nameservers"].items();
    refuse_if(servers.size() > 3 || (servers.empty() && spec_["dnsPolicy"].str() == "None"),
              "spec.dnsConfig.nameservers", fmt::format("has {} addresses", servers.size()), "give one to three");
    for (const auto& server : servers) require_address(server, "spec.dnsConfig.nameservers");
    for (const auto& alias : spec_["hostAliases"].items()) require_address(alias["ip"], "spec.hostAliases");
    for (const auto& sysctl : spec_["securityContext"]["sysctls"].items()) {
      refuse_if(sysctl["name"].str().starts_with("net"), path_in("spec.securityContext.sysctls", sysctl),
                "cannot be set on the host network", "set it on the host");
    }
    for (const auto& each : spec_["tolerations"].items()) {
      const bool exists = each["operator"].str() == "Exists";
      const auto path = path_in("spec.tolerations", each, "key");
      refuse_if(exists ? !each["value"].str().empty() : each["key"].str().empty(), path,
                exists ? "has a value beside the operator Exists" : "has no key",
                "give a key and a value, or the operator Exists and no value");
      refuse_if(!each["tolerationSeconds"].is_null() && each["effect"].str() != "NoExecute", path,
                "has tolerationSeconds without the effect NoExecute", "remove it, or set that effect");
    }
  }

  void require_address(const Value& value, const std::string& path) {
    refuse_if(!net::Ip::parse(value.str()), path, "has " + text::quote(value.str()), "give an IP address");
  }

  void check_volume(const Value& volume) {
    const auto path = path_in("spec.volumes", volume);
    require_unique("volume", volume["name"].str(), "spec.volumes");
    auto sources = field_names(Field{"Volume"});
    std::erase(sources, "name");
    // A volume without a source is an emptyDir.
    require_one_of(volume, sources, path, Presence::optional);
    refuse_if(has_dot_dot(volume["hostPath"]["path"].str()), path + ".hostPath.path", "holds ..",
              "write the path itself");
  }

  void check_container(const Value& container, const std::string& path) {
    require_unique("container", container["name"].str(), path);
    const auto& image = container["image"].str();
    refuse_if(image != text::trim(image), path + ".image", "starts or ends with a space", "remove it");
    check_resources(container["resources"], path + ".resources");
    const auto& security = container["securityContext"];
    check_profiles(security, path + ".securityContext");
    refuse_if(
        security["allowPrivilegeEscalation"] == Value(false) &&
            (security["privileged"].truth() || contains(security["capabilities"]["add"].strings(), "CAP_SYS_ADMIN")),
        path + ".securityContext.allowPrivilegeEscalation", "is false beside privileged or CAP_SYS_ADMIN",
        "keep one of the two");
    for (const auto& variable : container["env"].items()) check_variable(variable, path_in(path + ".env", variable));
    for (const auto& mount : container["volumeMounts"].items()) check_mount(mount, path, security);
    for (const auto& port : container["ports"].items()) {
      const auto& number = port["containerPort"];
      require_unique(path + " port", port["name"].str(), path + ".ports");
      if (!path.starts_with("spec.containers")) continue;
      const auto protocol = port["protocol"].str().empty() ? "TCP" : port["protocol"].str();
      require_unique("host port " + protocol + port["hostIP"].str(), number.str(), path + ".ports");
      refuse_if(port["hostPort"].number() != 0 && port["hostPort"] != number,
                path_in(path + ".ports", port, "containerPort") + ".hostPort",
                "differs from containerPort, on the host network", "make them equal");
    }
  }

  void check_variable(const Value& variable, const std::string& path) {
    const auto& name = variable["name"].str();
    refuse_if(std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c > '~' || c == '='; }),
              path, "has a name that no variable can have", "use letters, digits and _");
    refuse_if(text::has(variable["value"].str(), std::string(1, '\0')), path, "holds a NUL character", "remove it");
    const auto& source = variable["valueFrom"];
    refuse_if(source.is_map() && !variable["value"].str().empty(), path, "has both value and valueFrom",
              "set the field that you do not want to null");
    require_one_of(source, {"fieldRef", "resourceFieldRef", "fileKeyRef"}, path + ".valueFrom");
    static const Strings fields{
        "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
        "status.hostIP", "status.hostIPs",     "status.podIP", "status.podIPs"};
    const auto& field = source["fieldRef"]["fieldPath"].str();
    const bool is_subscript = (field.starts_with("metadata.labels['") || field.starts_with("metadata.annotations['")) &&
                              field.ends_with("']");
    refuse_if(!field.empty() && !is_subscript && !contains(fields, field), path + ".valueFrom.fieldRef.fieldPath",
              "is " + text::quote(field), "write a label, an annotation, or one of " + text::join(fields, ", "));
    const auto& resource = source["resourceFieldRef"]["resource"].str();
    const auto parts = text::cut(resource, ".");
    refuse_if(
        !resource.empty() && !((parts.before == "limits" || parts.before == "requests") && is_native(parts.after)),
        path + ".valueFrom.resourceFieldRef.resource", "is " + text::quote(resource),
        "write it as limits.cpu or requests.memory");
  }

  void check_mount(const Value& mount, const std::string& container, const Value& security) {
    const auto path = path_in(container + ".volumeMounts", mount, "mountPath");
    require_unique(container + " mount", mount["mountPath"].str(), container + ".volumeMounts");
    refuse_if(!seen_.contains({"volume", mount["name"].str()}), path,
              "names " + text::quote(mount["name"].str()) + ", which has no volume", "add it to spec.volumes");
    for (const std::string field : {"subPath", "subPathExpr"}) {
      refuse_if(mount[field].str().starts_with('/') || has_dot_dot(mount[field].str()),
                fmt::format("{}.{}", path, field), "leads out of its volume", "give a relative path with no ..");
    }
    refuse_if(!mount["subPath"].str().empty() && !mount["subPathExpr"].str().empty(), path,
              "has both subPath and subPathExpr", "keep one of the two");
    refuse_if(mount["mountPropagation"].str() == "Bidirectional" && !security["privileged"].truth(),
              path + ".mountPropagation", "is Bidirectional, which needs a privileged container",
              "write HostToContainer");
    refuse_if(
        contains(Strings{"Enabled", "IfPossible"}, mount["recursiveReadOnly"].str()) && !mount["readOnly"].truth(),
        path + ".recursiveReadOnly", "needs readOnly", "set readOnly: true");
  }

  static bool is_native(const std::string& resource) {
    return contains(Strings{"cpu", "memory", "ephemeral-storage"}, resource) || resource.starts_with("hugepages-");
  }

  void check_resources(const Value& resources, const std::string& path) {
    for (const std::string side : {"limits", "requests"}) {
      for (const auto& entry : resources[side].entries()) {
        refuse_if(!is_native(entry.key) && !text::has(entry.key, "/"), fmt::format("{}.{}", path, side),
                  "has " + text::quote(entry.key) + ", which is no resource", "write cpu, memory or ephemeral-storage");
      }
    }
    for (const auto& [name, limit, line] : resources["limits"].entries()) {
      const auto& request = resources["requests"][name];
      refuse_if(parse_quantity(request) > parse_quantity(limit),
                fmt::format("{}.limits.{}", path, text::printable(name)),
                fmt::format("is {}, which is less than the request of {}", limit.str(), request.str()),
                "raise the limit, or lower the request");
    }
  }

  void check_profiles(const Value& security, const std::string& path) {
    for (const std::string name : {"seccompProfile", "appArmorProfile"}) {
      const auto& profile = security[name];
      refuse_if((profile["type"].str() == "Localhost") == profile["localhostProfile"].is_null(),
                fmt::format("{}.{}", path, name), "has only one of the type Localhost and a localhostProfile",
                "give both, or neither");
    }
  }

  void check_probes(const Value& container, const std::string& parent, Lifetime lifetime) {
    for (const std::string name : {"livenessProbe", "readinessProbe", "startupProbe", "lifecycle"}) {
      const auto& probe = container[name];
      const auto path = fmt::format("{}.{}", parent, name);
      refuse_if(probe.is_map() && lifetime == Lifetime::exits, path, "is set in an init container that exits",
                "remove it, or set the container's restartPolicy to Always");
      if (name == "lifecycle") continue;
      const bool is_readiness = name == "readinessProbe";
      require_one_of(probe, {"exec", "httpGet", "tcpSocket", "grpc"}, path);
      refuse_if(!is_readiness && probe["successThreshold"].number() > 1, path + ".successThreshold", "is not 1",
                "remove it");
      const auto& grace = probe["terminationGracePeriodSeconds"];
      refuse_if(is_readiness ? !grace.is_null() : grace == Value(0), path + ".terminationGracePeriodSeconds",
                is_readiness ? "cannot be set in this probe" : "is 0", "remove it");
    }
    for (const std::string hook : {"postStart", "preStop"}) {
      require_one_of(container["lifecycle"][hook], {"exec", "httpGet", "tcpSocket", "sleep"},
                     fmt::format("{}.lifecycle.{}", parent, hook));
    }
    const auto grace = text::parse_unsigned(spec_["terminationGracePeriodSeconds"].str()).value_or(30);
    refuse_if(container["lifecycle"]["preStop"]["sleep"]["seconds"].number() > grace,
              parent + ".lifecycle.preStop.sleep.seconds", "is more than terminationGracePeriodSeconds", "lower it");
  }

  const Value& metadata_;
  const Value& spec_;
  std::set<std::pair<std::string, std::string>> seen_;
  Faults faults_;
};

}  // namespace

Faults pod_faults(const Value& pod) {
  const auto tidy = tidied(pod);
  auto faults = type_faults(tidy);
  return faults.empty() ? PodRules(tidy).check() : faults;
}

void report_fault(const Fault& fault, const Origin& origin, const std::string& running, Diagnostics& diagnostics) {
  const auto what = fault.path + " " + fault.what;
  const auto is_same = [&](const Fault& other) { return other.path == fault.path && other.is_api_reference; };
  const auto present =
      fault.is_api_reference && !running.empty() ? type_faults(Manifest::parse(running, file).pod()) : Faults();
  if (first_where(present, is_same) == nullptr) return diagnostics.refuse(origin, what, fault.fix);
  if (first_where(diagnostics.notices, [&](const Notice& notice) { return notice.what == what; }) == nullptr)
    diagnostics.warn(origin, what);
}

}  // namespace etcdboot::manifest
