#include "lib/manifest/compare.hpp"

#include <set>

#include "lib/doc/yaml.hpp"
#include "lib/flags/expand.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/manifest/schema.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/member/secrets.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

void sort_by(Value& list, const char* key) {
  std::stable_sort(list.items().begin(), list.items().end(),
                   [&](const Value& a, const Value& b) { return a[key].str() < b[key].str(); });
}

// The order of variables counts only where a name repeats, or a reference comes too early to be expanded.
bool is_order_irrelevant(const std::vector<Value>& variables) {
  std::set<std::string> below;
  for (auto each = variables.rbegin(); each != variables.rend(); ++each) {
    if (!below.insert((*each)["name"].str()).second) return false;
    for (const auto& name : flags::referenced_variables((*each)["value"].str())) {
      if (below.contains(name)) return false;
    }
  }
  return true;
}

// Removes from `a` and `b` what they have in common. An item of a list that merges keeps its key.
void drop_common(Value& a, Value& b, const Field* field) {
  if (a.is_map() && b.is_map()) {
    Strings same;
    for (auto& [key, value, line] : a.entries()) {
      const bool is_key = field != nullptr && key == field->merge_key;
      if (value == b[key] && !is_key) same.push_back(key);
      if (value != b[key] && !b[key].is_null()) drop_common(value, b.slot(key), find_field(field, key));
    }
    for (const auto& key : same) {
      a.erase(key);
      b.erase(key);
    }
  } else if (field != nullptr && !field->merge_key.empty() &&
             !std::is_permutation(a.items().begin(), a.items().end(), b.items().begin(), b.items().end())) {
    const auto all = a.items();
    std::erase_if(a.items(), [&](const Value& item) { return contains(b.items(), item); });
    std::erase_if(b.items(), [&](const Value& item) { return contains(all, item); });
    for (auto& item : a.items()) {
      const auto is_twin = [&](const Value& other) { return other[field->merge_key] == item[field->merge_key]; };
      if (auto* twin = first_where(b.items(), is_twin)) drop_common(item, *twin, field);
    }
  }
}

// `name` is what the value is called: its variable, header, annotation or option.
Value masked(Value value, const std::string& name = "") {
  if (value.is_scalar()) {
    const auto shown = member::without_secrets(name, value.str());
    return shown == value.str() ? value : Value(shown);
  }
  const auto own_name = value["name"].str();
  for (auto& [key, inner, line] : value.entries()) {
    const bool is_named = name == "annotations" || key == "annotations";
    inner = masked(std::move(inner), key == "value" ? own_name : is_named ? key : "");
  }
  std::string option;
  for (auto& item : value.items()) {
    const auto word = item.str();
    item = masked(std::move(item), option);
    option = word.starts_with('-') && !text::has(word, "=") ? word : "";
  }
  return value;
}

class PartList {
 public:
  std::vector<member::PartChange> changes;

  void add(const std::string& name, Value a, Value b, const Field* field, const std::string& key = "") {
    if (a == b) return;
    drop_common(a, b, field);
    const auto shown = [&](const Value& value) {
      return value.is_null() ? std::nullopt : std::optional(doc::to_flow_yaml(masked(value, key)));
    };
    changes.push_back({name, shown(a), shown(b)});
  }

  void add_fields(const Value& a, const Value& b, const char* type, const Strings& except) {
    const Field parent{type};
    for (const auto& key : field_names(parent)) {
      if (!contains(except, key)) add(key, a[key], b[key], find_field(&parent, key), key);
    }
  }
};

}  // namespace

Value comparable(const Value& pod) {
  auto result = pod;
  drop_unknown_fields(result);
  result.erase("status");
  auto& etcd = *find_container(result);
  const auto invocation = read_invocation(etcd, {});
  auto words = invocation.program;
  for (const auto& [name, value] : flag_values(invocation.layer)) {
    if (!value.empty()) words.push_back(std::string("--").append(name).append("=").append(value));
  }
  etcd.slot("command") = words;
  etcd.erase("args");
  if (is_order_irrelevant(etcd["env"].items())) sort_by(etcd.slot("env"), "name");
  sort_by(etcd.slot("volumeMounts"), "mountPath");

  // The kubelet sets up no volume that nothing mounts.
  std::set<std::string> mounted;
  for (const auto* list : {"containers", "initContainers"}) {
    for (const auto& container : pod["spec"][list].items()) {
      for (const auto& mount : container["volumeMounts"].items()) mounted.insert(mount["name"].str());
    }
  }
  auto& volumes = result.slot("spec").slot("volumes");
  std::erase_if(volumes.items(), [&](const Value& volume) { return !mounted.contains(volume["name"].str()); });
  sort_by(volumes, "name");
  return tidied(std::move(result));
}

std::vector<member::PartChange> part_changes(const Value& from, const Value& to) {
  const auto a = comparable(from);
  const auto b = comparable(to);
  const auto& old_etcd = *find_container(a);
  const auto& new_etcd = *find_container(b);
  PartList parts;
  parts.add_fields(a, b, "Pod", {"metadata", "spec"});
  parts.add_fields(a["metadata"], b["metadata"], "Metadata", {});
  parts.add_fields(a["spec"], b["spec"], "Spec", {"containers"});
  parts.add("program", read_invocation(old_etcd, {}).program, read_invocation(new_etcd, {}).program, nullptr);
  parts.add_fields(old_etcd, new_etcd, "Container", {"command", "env", "image"});

  const Field container{"Container"};
  std::map<std::string, std::pair<Value, Value>> others;
  for (const auto& each : a["spec"]["containers"].items()) others[each["name"].str()].first = each;
  for (const auto& each : b["spec"]["containers"].items()) others[each["name"].str()].second = each;
  others.erase("etcd");
  for (const auto& [name, both] : others) parts.add("container " + name, both.first, both.second, &container);

  const auto add_order = [&](const char* name, const Value& before, const Value& after) {
    const auto names = [](const Value& list) {
      Strings all;
      for (const auto& item : list.items()) all.push_back(item["name"].str());
      return all;
    };
    const auto& items = before.items();
    if (std::is_permutation(items.begin(), items.end(), after.items().begin(), after.items().end()))
      parts.add(name, names(before), names(after), nullptr);
  };
  add_order("order of containers", a["spec"]["containers"], b["spec"]["containers"]);
  add_order("order of variables", old_etcd["env"], new_etcd["env"]);
  return std::move(parts.changes);
}

}  // namespace etcdboot::manifest
