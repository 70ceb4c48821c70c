#include "lib/manifest/patch.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/as_written.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
using doc::Value;

namespace {

bool is_adopted(const Patch& patch) { return path::base_name(patch.path) == adopted_patch; }

// kubeadm looks for the type before the name's first dot, and lets anything follow it.
std::string type_of(const Patch& patch, const Value& document) {
  const auto name = path::base_name(patch.path);
  const auto type = text::cut(text::cut(name, ".").before, "+");
  if (!type.found) return text::has(name, "+json.") && document.is_list() ? "json" : "strategic";
  for (const auto* known : {"strategic", "merge", "json"}) {
    if (type.after.starts_with(known)) return known;
  }
  throw Error(text::quote(type.after) + " is not a patch type", "name the file with +strategic, +merge or +json");
}

Value apply_one(const Value& pod, const Value& patch, const std::string& type) {
  if (type == "json" ? !patch.is_list() : !patch.is_map()) {
    throw Error("the patch does not have the shape of a " + type + " patch",
                "a file named +json holds a list of operations; the others hold part of a pod");
  }
  if (type == "json") return doc::apply_json_patch(pod, patch);
  return type == "merge" ? doc::apply_merge_patch(pod, patch) : strategic_merge(pod, patch);
}

// Turns numbers and booleans into strings in the fields where people most often forget the quotes.
void stringify_scalars(Value& pod) {
  const auto stringify = [](Value& value) {
    if (!value.is_list() && !value.is_map()) value = value.str();
  };
  for (auto& container : pod.slot("spec").slot("containers").items()) {
    for (auto& [key, value, line] : container.entries()) {
      if (key == "command" || key == "args") std::for_each(value.items().begin(), value.items().end(), stringify);
      for (auto& variable : value.items()) {
        if (key == "env" && variable.find("value") != nullptr) stringify(variable.slot("value"));
      }
    }
  }
  for (auto& [key, value, line] : pod.slot("metadata").entries()) {
    for (auto& entry : value.entries()) {
      if (key == "labels" || key == "annotations") stringify(entry.value);
    }
  }
}

// What must hold after each patch, since the next patch's flags are found by comparing with this pod.
void require_etcd(const Value& before, const Value& pod) {
  const auto* container = find_container(pod);
  if (container == nullptr || (*container)["image"].str().empty() || (*container)["command"].is_null()) {
    throw Error("the patch leaves no container named etcd with an image and a command",
                "a merge patch replaces lists whole; use a strategic one");
  }
  if (pod["kind"].str() != "Pod" || pod["metadata"]["name"].str() != "etcd" ||
      pod["metadata"]["namespace"].str() != "kube-system" || !pod["spec"]["hostNetwork"].truth()) {
    throw Error("the patch changes the pod's kind, name, namespace or hostNetwork", "leave those as they are");
  }
  // The types are checked after the last patch.
  for (const auto* key : {"command", "args"}) {
    const auto& words = (*container)[key];
    const auto is_nested = [](const Value& word) { return !word.is_scalar(); };
    if ((!words.is_list() && !words.is_null()) || first_where(words.items(), is_nested) != nullptr)
      throw Error(fmt::format("spec.containers[etcd].{} is not a list of words", key), "start each word with `- `");
  }
  const auto invocation = read_invocation(*container, {});
  const auto has_flags = [](const flags::Layer& layer) {
    const auto values = flag_values(layer);
    const auto is_data_dir = [](const config::Env& env) { return env.name == "ETCD_DATA_DIR"; };
    return values.contains("data-dir") || values.contains("listen-peer-urls") ||
           first_where(layer.envs, is_data_dir) != nullptr;
  };
  if (invocation.program.empty() ||
      (!has_flags(invocation.layer) && has_flags(read_invocation(*find_container(before), {}).layer))) {
    throw Error("the patch replaces etcd's command whole, and so drops " +
                    std::string(invocation.program.empty() ? "the program and its flags" : "its flags"),
                "give flags in extraArgs, or in the patch's `args`; to add a word to the command, use a +json patch "
                "with `op: add` on /spec/containers/0/command/0 or /spec/containers/0/command/-");
  }
  if (!invocation.strays.empty()) {
    throw Error(Exit::invalid, ProblemId::rule_p3,
                "the command has the word " + text::quote(invocation.strays[0]) + ", which is no flag [P3]",
                "write each flag as --name=value");
  }
  for (const auto& arg : invocation.layer.args) {
    if (!text::is_printable(arg.name + arg.value))
      throw Error("the flag " + text::quote(arg.name) + " is not one line of text", "remove the control character");
  }
}

Origin origin_in(const Patch& patch, const std::string& word) {
  const auto place = patch.content.find(word);
  if (place == std::string::npos) return {patch.path};
  return {patch.path, static_cast<int>(std::count(patch.content.data(), patch.content.data() + place, '\n')) + 1};
}

void record_flags(Patched& result, const flags::Layer& before, const flags::Layer& after, const Patch& patch) {
  auto& layer = result.layer;
  auto old_values = flag_values(before);
  auto new_values = flag_values(after);
  for (const auto& old : old_values) new_values.try_emplace(old.first);
  for (const auto& flag : new_values) {
    if (old_values[flag.first] == flag.second) continue;
    std::erase_if(layer.args, [&](const config::Arg& arg) { return arg.name == flag.first; });
    // A patch's gates are the whole list. Merging them with the lower layers' would bring back a gate that it removed.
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

struct Step {
  const Patch* patch;
  /// The pod after that patch.
  Value pod;
};

// Calls `report` for each fault of the last pod that `plain` lacks, with the patch that introduced the fault.
template <class Find, class Report>
void blame(const Value& plain, const std::vector<Step>& steps, Find find, Report report) {
  // More faults would help nobody, and each is looked for in every step.
  constexpr std::size_t most = 100;
  auto open = find(steps.back().pod);
  if (open.size() > most) open.resize(most);
  for (auto step = steps.rbegin(); step != steps.rend() && !open.empty(); ++step) {
    const auto before = find(step + 1 != steps.rend() ? (step + 1)->pod : plain);
    for (const auto& fault : std::exchange(open, {})) {
      if (contains(before, fault)) {
        open.push_back(fault);
      } else {
        const auto field = fault.path.substr(0, fault.path.ends_with(']') ? fault.path.rfind('[') : std::string::npos);
        report(fault, *step->patch, origin_in(*step->patch, field.substr(field.rfind('.') + 1)));
      }
    }
  }
}

std::string fix_for(const Patch& patch, const std::string& fix) {
  if (!is_adopted(patch)) return fix;
  return fmt::format("in the manifest, {}; once that is adopted, `etcdboot apply --forget {}` drops its hand edits",
                     fix, adopted_patch);
}

Value validated(const Value& plain, const std::vector<Step>& steps, const std::string& running,
                Diagnostics& diagnostics) {
  blame(plain, steps, pod_faults, [&](Fault fault, const Patch& patch, const Origin& origin) {
    fault.fix = fix_for(patch, fault.fix);
    report_fault(fault, origin, running, diagnostics);
  });
  Faults kept;
  blame(
      plain, steps, [](Value pod) { return drop_unknown_fields(pod); },
      [&](const Fault& fault, const Patch& patch, const Origin& origin) {
        if (is_adopted(patch)) return kept.push_back(fault);
        diagnostics.warn(origin, fmt::format("{} {}, and is ignored{}{}", fault.path, fault.what,
                                             fault.fix.empty() ? "" : "; ", fault.fix));
      });
  auto pod = tidied(steps.back().pod);
  drop_unknown_fields(pod, kept);
  return pod;
}

Strings mount_paths_of(const Value& pod) {
  Strings paths;
  for (const auto& mount : (*find_container(pod))["volumeMounts"].items())
    paths.push_back(path::clean(mount["mountPath"].str()));
  return paths;
}

}  // namespace

bool is_etcd_patch(const std::string& file_name) {
  return file_name.starts_with("etcd") && (file_name.ends_with(".yaml") || file_name.ends_with(".json"));
}

Patched apply_patches(const Value& pod, const std::vector<Patch>& patches, const std::string& running,
                      Diagnostics& diagnostics) {
  Patched result{pod};
  std::vector<Step> steps;
  for (const auto& patch : patches) {
    Origin origin{patch.path};
    try {
      auto next = result.pod;
      for (const auto& written : doc::read_yaml(patch.content, patch.path)) {
        origin.line = written.line();
        auto document = without_repeated_keys(written);
        if (is_adopted(patch) && document[record_key].is_map()) {
          result.record = document[record_key];
          document.erase(record_key);
        }
        next = apply_one(next, document, type_of(patch, document));
      }
      stringify_scalars(next);
      require_etcd(result.pod, next);
      const auto& before = *find_container(result.pod);
      const auto& after = *find_container(next);
      record_flags(result, read_invocation(before, {}).layer, read_invocation(after, {}).layer, patch);
      if (before["image"] != after["image"]) result.image_origin = origin_in(patch, "image");
      steps.push_back({&patch, next});
      result.pod = std::move(next);
    } catch (const Error& error) {
      const auto& problem = error.problems().front();
      const auto* general =
          text::has(patch.content, ":\u00a0")
              ? "a colon is followed by a no-break space, as in text from a web page; type a plain one"
              : "correct the patch; it applies to the pod that --dry-run prints without it";
      diagnostics.refuse(problem.origin.source.empty() ? origin : problem.origin, problem.what,
                         fix_for(patch, problem.fix.empty() ? general : problem.fix), problem.id);
    }
  }
  if (!steps.empty()) result.pod = validated(pod, steps, running, diagnostics);
  const auto built_in = mount_paths_of(pod);
  result.mount_paths = mount_paths_of(result.pod);
  std::erase_if(result.mount_paths, [&](const std::string& place) { return contains(built_in, place); });
  return result;
}

}  // namespace etcdboot::manifest
