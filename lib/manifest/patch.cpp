#include "lib/manifest/patch.hpp"

#include <map>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
using doc::Value;

namespace {

Value apply_one(const Value& pod, const Value& patch, const std::string& type) {
  if (type != "strategic" && type != "merge" && type != "json") {
    throw Error(text::quote(type) + " is not a patch type", "name the file with +strategic, +merge or +json");
  }
  if (type == "json" ? !patch.is_list() : !patch.is_map()) {
    throw Error("the patch does not have the shape of a " + type + " patch",
                "a file named +json holds a list of operations; the others hold part of a pod");
  }
  if (type == "json") return doc::apply_json_patch(pod, patch);
  return type == "merge" ? doc::apply_merge_patch(pod, patch) : strategic_merge(pod, patch);
}

// The kubelet drops a pod in which one of these is a number or a boolean.
void make_text(Value& value) {
  if (value.is_list() || value.is_map() || !text::is_printable(value.str()))
    throw Error("a flag, variable or label is not one line of text");
  value = value.str();
}

void make_texts(Value& pod) {
  for (auto& container : pod.slot("spec").slot("containers").items()) {
    for (auto& [key, value, line] : container.entries()) {
      if (key == "command" || key == "args") std::for_each(value.items().begin(), value.items().end(), make_text);
      for (auto& variable : value.items()) {
        if (key == "env" && variable.find("value") != nullptr) make_text(variable.slot("value"));
      }
    }
  }
  for (auto& [key, value, line] : pod.slot("metadata").entries()) {
    for (auto& entry : value.entries()) {
      if (key == "labels" ||
          (key == "annotations" && entry.value.is_scalar() && entry.value.kind() != Value::Kind::string))
        make_text(entry.value);
    }
  }
}

void check_patched(const Value& pod) {
  const auto* container = find_container(pod);
  const auto& spec = pod["spec"];
  if (container == nullptr || (*container)["image"].str().empty() || !(*container)["command"].is_list()) {
    throw Error("the patch leaves no container named etcd with an image and a command",
                "a merge patch replaces lists whole; use a strategic one");
  }
  if (pod["kind"].str() != "Pod" || pod["metadata"]["name"].str() != "etcd" ||
      pod["metadata"]["namespace"].str() != "kube-system" || !spec["hostNetwork"].truth()) {
    throw Error("the patch changes the pod's kind, name, namespace or hostNetwork", "leave those as they are");
  }
  Strings volumes;
  for (const auto& volume : spec["volumes"].items()) {
    volumes.push_back(volume["name"].str());
    if (volume.find("secret") != nullptr || volume.find("configMap") != nullptr) {
      throw Error("the volume " + text::quote(volumes.back()) + " refers to the API, which a static pod cannot",
                  "use a hostPath");
    }
  }
  for (const auto& mount : (*container)["volumeMounts"].items()) {
    if (!contains(volumes, mount["name"].str()))
      throw Error("the mount " + text::quote(mount["name"].str()) + " has no volume", "add it to spec.volumes");
  }
  if (const auto strays = read_invocation(*container, {}).strays; !strays.empty()) {
    throw Error(Exit::invalid, "P3", "the command has the word " + text::quote(strays[0]) + ", which is no flag [P3]",
                "write each flag as --name=value");
  }
}

Origin origin_in(const Patch& patch, const std::string& word) {
  const auto place = patch.content.find(word);
  if (place == std::string::npos) return {patch.path};
  return {patch.path, static_cast<int>(std::count(patch.content.data(), patch.content.data() + place, '\n')) + 1};
}

bool drops_a_gate(const std::string& before, const std::string& after) {
  const auto gates = text::list_items(before);
  return std::any_of(gates.begin(), gates.end(),
                     [&](const std::string& gate) { return !text::has(after, text::cut(gate, "=").before + "="); });
}

void record_flags(Patched& result, const flags::Layer& before, const flags::Layer& after, const Patch& patch) {
  auto& layer = result.layer;
  auto old_values = flag_values(before);
  auto new_values = flag_values(after);
  for (const auto& old : old_values) new_values.try_emplace(old.first);
  for (const auto& flag : new_values) {
    if (old_values[flag.first] == flag.second) continue;
    std::erase_if(layer.args, [&](const config::Arg& arg) { return arg.name == flag.first; });
    // The gates of a patch are the whole list; merged with the lower layers', one that it took out would return.
    if (flag.first == "feature-gates" && drops_a_gate(old_values[flag.first], flag.second))
      layer.args.push_back({flag.first, "", {patch.path}});
    layer.args.push_back({flag.first, flag.second, origin_in(patch, "-" + flag.first)});
  }
  for (auto env : after.envs) {
    const auto same = [&](const config::Env& old) {
      return old.name == env.name && old.value == env.value && old.value_from == env.value_from;
    };
    if (first_where(before.envs, same) != nullptr) continue;
    env.origin = origin_in(patch, env.name);
    std::erase(result.removed_variables, env.name);
    layer.envs.push_back(std::move(env));
  }
  for (const auto& old : before.envs) {
    if (first_where(after.envs, [&](const config::Env& env) { return env.name == old.name; }) != nullptr) continue;
    result.removed_variables.push_back(old.name);
    if (!flags::flag_of(old.name).empty()) layer.envs.push_back({old.name, "", {patch.path}});
  }
}

Value without_invocation(Value pod) {
  for (const auto* key : {"command", "args", "env"}) find_container(pod)->erase(key);
  return pod;
}

}  // namespace

bool is_etcd_patch(const std::string& file_name) {
  return file_name.starts_with("etcd") && (file_name.ends_with(".yaml") || file_name.ends_with(".json"));
}

Patched apply_patches(const Value& pod, const std::vector<Patch>& patches, Diagnostics& diagnostics) {
  Patched result{pod, {}, {}, {}, {}};
  for (const auto& patch : patches) {
    const auto name = path::base_name(patch.path);
    const auto type = text::cut(name.substr(0, name.rfind('.')), "+");
    Origin origin{patch.path};
    try {
      auto next = result.pod;
      for (const auto& document : doc::read_yaml(patch.content, patch.path)) {
        origin.line = document.line();
        next = apply_one(next, document, type.found ? type.after : "strategic");
      }
      make_texts(next);
      check_patched(next);
      const auto& before = *find_container(result.pod);
      const auto& after = *find_container(next);
      record_flags(result, read_invocation(before, {}).layer, read_invocation(after, {}).layer, patch);
      if (before["image"] != after["image"]) result.image_origin = origin_in(patch, "image");
      result.pod = std::move(next);
    } catch (const Error& error) {
      const auto& problem = error.problems().front();
      diagnostics.refuse(problem.origin.source.empty() ? origin : problem.origin, problem.what,
                         problem.fix.empty()
                             ? "correct the patch; it applies to the pod that --dry-run prints without it"
                             : problem.fix,
                         problem.id);
    }
  }
  for (const auto& mount : (*find_container(result.pod))["volumeMounts"].items()) {
    if (!contains((*find_container(pod))["volumeMounts"].items(), mount))
      result.mount_paths.push_back(path::clean(mount["mountPath"].str()));
  }
  return result;
}

Value rebase_patches(const Value& plain, const Value& patched, const Value& again) {
  const auto theirs = strategic_diff(without_invocation(plain), without_invocation(patched), Deletions::kept);
  auto pod = without_invocation(patched);
  if (without_invocation(plain) != without_invocation(again)) pod = strategic_merge(without_invocation(again), theirs);
  auto& container = *find_container(pod);
  const auto& settled = *find_container(again);
  auto command = read_invocation(*find_container(patched), {}).program;
  const auto words = settled["command"].strings();
  command.insert(command.end(), words.begin() + 1, words.end());
  container.slot("command") = command;
  if (settled["env"].is_list()) container.slot("env") = settled["env"];
  return pod;
}

}  // namespace etcdboot::manifest
