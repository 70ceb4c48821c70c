#include "lib/manifest/manifest.hpp"

#include <utility>

#include "lib/doc/yaml.hpp"
#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/compare.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

bool is_etcd(const doc::Value& container) { return container["name"].str() == "etcd"; }

flags::Settings read_settings(const flags::Layer& layer, const flags::Machine& machine) {
  const std::vector<flags::Layer> layers{layer};
  flags::Variables variables(layers, machine);
  flags::Settings settings;
  enum class Given { as_flag, as_variable };
  const auto set = [&](const std::string& name, const std::string& value, const doc::Value& value_from, Given given) {
    if (value.empty() && value_from.is_null()) return;
    const auto effective = value_from.is_null() ? variables.expand(value) : variables.value_from(value_from);
    const bool variable = given == Given::as_variable;
    settings.flags[name] = {
        name, value, effective.value_or(""), Origin{file}, flags::Scope::node, 1, variable, !effective, value_from};
  };
  for (const auto& env : layer.envs) {
    const auto flag = flags::flag_of(env.name);
    if (flag.empty()) settings.variables.insert_or_assign(env.name, env);
    if (!flag.empty()) set(flag, env.value, env.value_from, Given::as_variable);
  }
  for (const auto& [name, value] : flag_values(layer)) set(name, value, {}, Given::as_flag);
  return settings;
}

// Of a wrapper's words the last is etcd, unless a script hides it.
std::string program_in(const Strings& words) {
  const bool is_named = !words.empty() && text::has(path::base_name(words.back()), "etcd") &&
                        words.back().find_first_of(" \n$") == std::string::npos;
  return is_named ? words.back() : "etcd";
}

member::Spec describe(const doc::Value& pod, std::string text, const flags::Machine& machine) {
  const auto& container = *find_container(pod);
  std::vector<member::Mount> mounts;
  for (const auto& mount : container["volumeMounts"].items()) {
    const auto* volume = first_where(pod["spec"]["volumes"].items(), [&](const doc::Value& each) {
      return each["name"] == mount["name"] && !each["hostPath"]["path"].str().empty();
    });
    mounts.push_back({path::clean(mount["mountPath"].str()),
                      volume != nullptr ? (*volume)["hostPath"]["path"].str() + "/" + mount["subPath"].str() : "",
                      mount["readOnly"].truth()});
  }
  std::string certificates_dir;
  for (const auto& volume : pod["spec"]["volumes"].items()) {
    const auto source = path::clean(volume["hostPath"]["path"].str());
    if (volume["name"].str() == "etcd-certs" && path::base_name(source) == "etcd")
      certificates_dir = path::parent(source);
  }
  const auto invocation = read_invocation(container, {file});
  return {terms,
          std::move(text),
          read_settings(invocation.layer, machine),
          container["image"].str(),
          program_in(invocation.program),
          std::move(mounts),
          certificates_dir,
          machine};
}

}  // namespace

const doc::Value* find_container(const doc::Value& pod) {
  return first_where(pod["spec"]["containers"].items(), is_etcd);
}

doc::Value* find_container(doc::Value& pod) {
  return first_where(pod.slot("spec").slot("containers").items(), is_etcd);
}

Manifest::Manifest(doc::Value pod, const flags::Machine& machine)
    : Spec(describe(pod, doc::to_yaml(pod), machine)), pod_(std::move(pod)) {}

Manifest::Manifest(doc::Value pod, std::string text, const flags::Machine& machine)
    : Spec(describe(pod, std::move(text), machine)), pod_(std::move(pod)) {}

Manifest Manifest::parse(const std::string& text, const std::string& source) {
  auto documents = doc::read_yaml(text, source);
  auto pod = documents.empty() ? doc::Value() : without_repeated_keys(std::move(documents[0]));
  if (pod["kind"].str() != "Pod" || find_container(std::as_const(pod)) == nullptr)
    throw Error(source + " is not a pod with a container named etcd", "correct the file, or move it out of its folder");
  return {std::move(pod), text, flags::Machine()};
}

Manifest Manifest::with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const {
  auto pod = pod_;
  auto& container = *find_container(pod);
  auto values = flag_values(read_invocation(container, {}).layer);
  for (const auto& change : changes) {
    values[change.first] = change.second;
    if (change.second.empty()) values.erase(change.first);
    std::erase_if(container.slot("env").items(),
                  [&](const doc::Value& env) { return flags::flag_of(env["name"].str()) == change.first; });
  }
  set_flags(container, values);
  if (container["env"].items().empty()) container.erase("env");
  return Manifest(std::move(pod), machine());
}

bool Manifest::runs_as(const Manifest& other) const { return comparable(pod_) == comparable(other.pod_); }

}  // namespace etcdboot::manifest
