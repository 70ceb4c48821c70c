#include "lib/manifest/manifest.hpp"

#include <utility>

#include "lib/doc/yaml.hpp"
#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

bool is_etcd(const doc::Value& container) { return container["name"].str() == "etcd"; }

flags::Settings read_settings(const flags::Layer& layer) {
  const std::vector<flags::Layer> layers{layer};
  flags::Machine machine;
  flags::Variables variables(layers, machine);
  flags::Settings settings;
  const auto set = [&](const std::string& name, const std::string& value, const doc::Value& value_from, bool variable) {
    if (value.empty() && value_from.is_null()) return;
    const auto effective = value_from.is_null() ? variables.expand(value) : std::nullopt;
    settings.flags[name] = {
        name, value, effective.value_or(""), Origin{file}, flags::Scope::node, 1, variable, !effective, value_from};
  };
  for (const auto& env : layer.envs) {
    const auto flag = flags::flag_of(env.name);
    if (flag.empty()) settings.variables.insert_or_assign(env.name, env);
    if (!flag.empty()) set(flag, env.value, env.value_from, true);
  }
  for (const auto& [name, value] : flag_values(layer)) set(name, value, {}, false);
  return settings;
}

member::Spec describe(const doc::Value& pod, std::string text) {
  const auto& container = *find_container(pod);
  std::vector<member::Mount> mounts;
  for (const auto& mount : container["volumeMounts"].items()) {
    const auto* volume = first_where(pod["spec"]["volumes"].items(), [&](const doc::Value& each) {
      return each["name"] == mount["name"] && !each["hostPath"]["path"].str().empty();
    });
    mounts.push_back({path::clean(mount["mountPath"].str()),
                      volume != nullptr ? (*volume)["hostPath"]["path"].str() + "/" + mount["subPath"].str() : ""});
  }
  std::string certificates_dir;
  for (const auto& volume : pod["spec"]["volumes"].items()) {
    const auto source = path::clean(volume["hostPath"]["path"].str());
    if (volume["name"].str() == "etcd-certs" && path::base_name(source) == "etcd")
      certificates_dir = path::parent(source);
  }
  return {std::move(text), read_settings(read_invocation(container, {file}).layer), container["image"].str(),
          std::move(mounts), certificates_dir};
}

}  // namespace

const doc::Value* find_container(const doc::Value& pod) {
  return first_where(pod["spec"]["containers"].items(), is_etcd);
}

doc::Value* find_container(doc::Value& pod) {
  return first_where(pod.slot("spec").slot("containers").items(), is_etcd);
}

Invocation read_invocation(const doc::Value& container, const Origin& origin) {
  auto words = container["command"].strings();
  append(words, container["args"].strings());
  const auto etcd = std::find_if(words.begin(), words.end(), [](const std::string& word) {
    return !word.starts_with('-') && path::base_name(word) == "etcd";
  });
  auto word = etcd != words.end() ? etcd + 1 : words.begin() + (words.empty() || words[0].starts_with('-') ? 0 : 1);
  Invocation result{{words.begin(), word}, {}, {}};
  for (; word != words.end(); ++word) {
    const auto start = word->find_first_not_of('-');
    if (start == 0 || start == std::string::npos) {
      result.strays.push_back(*word);
      continue;
    }
    auto pair = text::cut(word->substr(start), "=");
    const auto* spec = flags::find_spec(pair.before);
    const bool takes_next = spec != nullptr && spec->type != "bool" && word + 1 != words.end();
    if (!pair.found) pair.after = takes_next ? *++word : "true";
    result.layer.args.push_back({pair.before, pair.after, origin});
  }
  for (const auto& env : container["env"].items()) {
    result.layer.envs.push_back({env["name"].str(), env["value"].str(), origin, env["valueFrom"]});
  }
  return result;
}

std::map<std::string, std::string> flag_values(const flags::Layer& layer) {
  std::map<std::string, std::string> values;
  for (const auto& arg : layer.args) {
    auto& value = values[arg.name];
    const bool adds = arg.name == "feature-gates" && !value.empty() && !arg.value.empty();
    value = adds ? text::join({value, arg.value}, ",") : arg.value;
  }
  return values;
}

Manifest::Manifest(doc::Value pod) : Spec(describe(pod, doc::to_yaml(pod))), pod_(std::move(pod)) {}

Manifest::Manifest(doc::Value pod, std::string text) : Spec(describe(pod, std::move(text))), pod_(std::move(pod)) {}

Manifest Manifest::parse(const std::string& text, const std::string& source) {
  auto documents = doc::read_yaml(text, source);
  if (documents.empty() || documents[0]["kind"].str() != "Pod" ||
      find_container(std::as_const(documents[0])) == nullptr) {
    throw Error(source + " is not a pod with a container named etcd", "correct the file, or move it out of its folder");
  }
  return {std::move(documents[0]), text};
}

Manifest Manifest::with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const {
  auto pod = pod_;
  auto& container = *find_container(pod);
  auto invocation = read_invocation(container, {});
  auto values = flag_values(invocation.layer);
  for (const auto& change : changes) {
    values[change.first] = change.second;
    std::erase_if(container.slot("env").items(),
                  [&](const doc::Value& env) { return flags::flag_of(env["name"].str()) == change.first; });
  }
  for (const auto& [name, value] : values) {
    if (!value.empty()) invocation.program.push_back(std::string("--").append(name).append("=").append(value));
  }
  container.slot("command") = invocation.program;
  container.erase("args");
  if (container["env"].items().empty()) container.erase("env");
  return Manifest(std::move(pod));
}

bool Manifest::runs_as(const Manifest& other) const { return with_flags({}).pod() == other.with_flags({}).pod(); }

}  // namespace etcdboot::manifest
