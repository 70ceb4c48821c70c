#include "lib/manifest/strategic.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

// The field that identifies an item of this list; null if the list is replaced whole.
const char* merge_key(const std::string& list) {
  static const Strings by_name{"containers", "initContainers", "ephemeralContainers",
                               "env",        "volumes",        "imagePullSecrets"};
  if (contains(by_name, list)) return "name";
  if (list == "volumeMounts") return "mountPath";
  if (list == "volumeDevices") return "devicePath";
  if (list == "ports") return "containerPort";
  return list == "hostAliases" ? "ip" : nullptr;
}

std::size_t place_in(const std::vector<Value>& items, const char* key, const Value& item) {
  const auto same = [&](const Value& other) { return other[key].str() == item[key].str(); };
  return static_cast<std::size_t>(std::find_if(items.begin(), items.end(), same) - items.begin());
}

Value merge_list(const std::string& name, const std::vector<Value>& target, const std::vector<Value>& patch) {
  const char* key = merge_key(name);
  auto untouched = target;
  std::vector<Value> patched;
  for (const auto& item : patch) {
    if (item["$patch"].str() == "replace" && item.entries().size() == 1) {
      auto rest = patch;
      std::erase(rest, item);
      return merge_list(name, {}, rest);
    }
    if (item[key].str().empty()) throw Error(fmt::format("an item of {} has no {}", name, key));
    std::erase_if(untouched, [&](const Value& other) { return other[key].str() == item[key].str(); });
    const auto place = place_in(target, key, item);
    if (item["$patch"].str() != "delete")
      patched.push_back(strategic_merge(place < target.size() ? target[place] : Value(), item));
  }
  // Kubernetes' order: the patch's items, each after the untouched ones that stood before it. New ones come first.
  auto result = Value::list();
  auto next = untouched.begin();
  for (auto& item : patched) {
    const auto place = place_in(target, key, item);
    while (place < target.size() && next != untouched.end() && place_in(target, key, *next) < place)
      result.push(*next++);
    result.push(std::move(item));
  }
  while (next != untouched.end()) result.push(*next++);
  return result;
}

Value diff_list(const char* key, const std::vector<Value>& from, const std::vector<Value>& to, Deletions deletions) {
  auto patch = Value::list();
  for (const auto& item : to) {
    const auto place = place_in(from, key, item);
    auto change = place < from.size() ? strategic_diff(from[place], item, deletions) : item;
    if (change.entries().empty()) continue;
    change.slot(key) = item[key];
    patch.push(std::move(change));
  }
  for (const auto& item : from) {
    if (deletions == Deletions::kept && place_in(to, key, item) == to.size())
      patch.push(Value::map({{key, item[key]}, {"$patch", "delete"}}));
  }
  return patch;
}

}  // namespace

Value strategic_merge(const Value& target, const Value& patch) {
  if (!patch.is_map()) return patch;
  const auto& directive = patch["$patch"].str();
  if (directive == "delete") return Value::map();
  if (!directive.empty() && directive != "replace" && directive != "merge")
    throw Error("$patch is " + text::quote(directive));
  auto result = target.is_map() && directive != "replace" ? target : Value::map();
  if (const auto* retained = patch.find("$retainKeys")) {
    std::erase_if(result.entries(), [&](const doc::Entry& entry) { return !contains(retained->strings(), entry.key); });
  }
  for (const auto& entry : patch.entries()) {
    if (entry.key.starts_with('$')) continue;
    if (entry.value.is_null()) {
      result.erase(entry.key);
      continue;
    }
    auto& place = result.slot(entry.key);
    place = entry.value.is_list() && merge_key(entry.key) != nullptr
                ? merge_list(entry.key, place.items(), entry.value.items())
                : strategic_merge(place, entry.value);
  }
  return result;
}

Value strategic_diff(const Value& from, const Value& to, Deletions deletions) {
  auto patch = Value::map();
  for (const auto& entry : to.entries()) {
    const auto& old = from[entry.key];
    if (old == entry.value || entry.value.is_null()) continue;
    const char* key = merge_key(entry.key);
    if (old.is_map() && entry.value.is_map()) {
      if (auto change = strategic_diff(old, entry.value, deletions); !change.entries().empty())
        patch.slot(entry.key) = std::move(change);
    } else if (key != nullptr && old.is_list() && entry.value.is_list()) {
      if (auto change = diff_list(key, old.items(), entry.value.items(), deletions); !change.items().empty())
        patch.slot(entry.key) = std::move(change);
    } else {
      patch.slot(entry.key) = entry.value;
    }
  }
  for (const auto& entry : from.entries()) {
    if (deletions == Deletions::kept && to[entry.key].is_null()) patch.slot(entry.key) = Value();
  }
  return patch;
}

}  // namespace etcdboot::manifest
