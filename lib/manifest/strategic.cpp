#include "lib/manifest/strategic.hpp"

#include <fmt/core.h>

#include <map>

#include "lib/diag/error.hpp"
#include "lib/manifest/schema.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;
using Items = std::vector<Value>;

constexpr std::string_view order_prefix = "$setElementOrder/";
constexpr std::string_view delete_prefix = "$deleteFromPrimitiveList/";

// What tells an item from the others of its list.
const std::string& identity(const Value& item, const Field& list) {
  return (list.merge_key.empty() ? item : item[list.merge_key]).str();
}

// The place of the first item with each identity.
std::map<std::string, std::size_t> places_in(const Items& items, const Field& list) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < items.size(); ++i) places.emplace(identity(items[i], list), i);
  return places;
}

// A value that has nothing to merge with. Kubernetes drops each map in it that has a `$patch`.
Value without_directives(Value value) {
  const auto is_directive = [](const Value& each) { return each.find("$patch") != nullptr; };
  std::erase_if(value.items(), is_directive);
  std::erase_if(value.entries(), [&](const doc::Entry& entry) {
    return entry.key.starts_with('$') || entry.value.is_null() || is_directive(entry.value);
  });
  for (auto& item : value.items()) item = without_directives(std::move(item));
  for (auto& entry : value.entries()) entry.value = without_directives(std::move(entry.value));
  return value;
}

// Kubernetes' order: the items that `order` names, each after the unnamed items that were before it. New items come
// first.
Items arranged(Items items, const Items& order, const Items& before, const Field& list) {
  const auto wanted = places_in(order, list);
  const auto old = places_in(before, list);
  const auto others = std::stable_partition(items.begin(), items.end(),
                                            [&](const Value& item) { return wanted.contains(identity(item, list)); });
  std::stable_sort(items.begin(), others, [&](const Value& a, const Value& b) {
    return wanted.at(identity(a, list)) < wanted.at(identity(b, list));
  });
  const auto stood_before = [&](const Value& a, const Value& b) {
    const auto first = old.find(identity(a, list));
    const auto second = old.find(identity(b, list));
    return first != old.end() && second != old.end() && first->second < second->second;
  };
  Items result;
  auto other = others;
  for (auto named = items.begin(); named != others; ++named) {
    while (other != items.end() && stood_before(*other, *named)) result.push_back(*other++);
    result.push_back(*named);
  }
  result.insert(result.end(), other, items.end());
  return result;
}

Value merge_map(Value target, const Value& patch, const Field* type);

Items merge_list(const std::string& name, Items target, const Items& patch, const Field& list) {
  Items changes;
  bool replaces = false;
  for (const auto& item : patch) {
    const auto& directive = item["$patch"].str();
    if (directive == "replace" && item[list.merge_key].is_null()) {
      replaces = true;
    } else if (!item[list.merge_key].is_scalar() && !list.merge_key.empty() && !replaces) {
      throw Error(fmt::format("an item of {} has no {}", name, list.merge_key));
    } else if (directive == "delete") {
      std::erase_if(target, [&](const Value& old) { return identity(old, list) == identity(item, list); });
    } else {
      changes.push_back(item);
    }
  }
  if (replaces) return without_directives(Value::list(std::move(changes))).items();
  auto merged = target;
  auto places = places_in(merged, list);
  for (const auto& item : changes) {
    const auto [place, is_new] = places.emplace(identity(item, list), merged.size());
    auto& old = is_new ? merged.emplace_back() : merged[place->second];
    old = item.is_map() ? merge_map(std::move(old), item, &list) : item;
  }
  return arranged(std::move(merged), changes, target, list);
}

void merge_field(Value& target, const doc::Entry& change, const Field* field) {
  const auto& [name, value, line] = change;
  const auto& old = target[name];
  if (old.is_map() && value.is_map()) {
    target.slot(name) = merge_map(old, value, field);
  } else if (old.is_list() && value.is_list() && field != nullptr && field->merges) {
    target.slot(name) = Value::list(merge_list(name, old.items(), value.items(), *field));
  } else if (value.is_null() || value.find("$patch") != nullptr) {
    target.erase(name);
  } else {
    target.slot(name) = without_directives(value);
  }
}

const Items& listed_by(const doc::Entry& directive) {
  if (!directive.value.is_list()) throw Error(text::quote(directive.key) + " is not a list");
  return directive.value.items();
}

void retain_keys(Value& target, const Value& patch, const Items& retained) {
  for (const auto& entry : patch.entries()) {
    if (!entry.key.starts_with('$') && !entry.value.is_null() && !contains(retained, Value(entry.key)))
      throw Error("$retainKeys lacks " + text::quote(entry.key) + ", which the patch sets");
  }
  std::erase_if(target.entries(), [&](const doc::Entry& entry) { return !contains(retained, Value(entry.key)); });
}

Value merge_map(Value target, const Value& patch, const Field* type) {
  const auto& directive = patch["$patch"].str();
  if (directive == "delete") return Value::map();
  if (!directive.empty() && directive != "replace" && directive != "merge")
    throw Error("$patch is " + text::quote(directive), "write replace or delete");
  if (!target.is_map() || directive == "replace") target = Value::map();
  for (const auto& entry : patch.entries()) {
    if (entry.key == "$retainKeys") retain_keys(target, patch, listed_by(entry));
    if (!entry.key.starts_with(delete_prefix)) continue;
    const auto name = entry.key.substr(delete_prefix.size());
    if (target[name].is_list())
      std::erase_if(target.slot(name).items(), [&](const Value& item) { return contains(listed_by(entry), item); });
  }
  const auto before = target;
  for (const auto& entry : patch.entries()) {
    const bool is_directive = entry.key == "$patch" || entry.key == "$retainKeys" ||
                              entry.key.starts_with(delete_prefix) || entry.key.starts_with(order_prefix);
    if (!is_directive) merge_field(target, entry, find_field(type, entry.key));
  }
  for (const auto& entry : patch.entries()) {
    if (!entry.key.starts_with(order_prefix)) continue;
    const auto& order = listed_by(entry);
    const auto name = entry.key.substr(order_prefix.size());
    const auto* list = find_field(type, name);
    if (list != nullptr && target[name].is_list())
      target.slot(name) = Value::list(arranged(target[name].items(), order, before[name].items(), *list));
  }
  return target;
}

Value diff_map(const Value& from, const Value& to, const Field* type);

bool have_unique_keys(const Items& items, const Field& list) {
  const auto places = places_in(items, list);
  return !list.merge_key.empty() && places.size() == items.size() && !places.contains("");
}

void diff_list(Value& patch, const std::string& name, const Items& from, const Items& to, const Field& list) {
  if (!have_unique_keys(from, list) || !have_unique_keys(to, list)) {
    patch.slot(name) = replacing_list(to);
    return;
  }
  const auto& key = list.merge_key;
  const auto old = places_in(from, list);
  const auto fresh = places_in(to, list);
  Items changes;
  Items order;
  for (const auto& item : to) {
    order.push_back(Value::map({{key, item[key]}}));
    const auto place = old.find(identity(item, list));
    auto change = place != old.end() ? diff_map(from[place->second], item, &list) : item;
    if (change.entries().empty()) continue;
    change.slot(key) = item[key];
    changes.push_back(std::move(change));
  }
  for (const auto& item : from) {
    if (!fresh.contains(identity(item, list))) changes.push_back(Value::map({{key, item[key]}, {"$patch", "delete"}}));
  }
  if (places_in(merge_list(name, from, changes, list), list) != fresh)
    patch.slot(std::string(order_prefix) + name) = Value::list(std::move(order));
  if (!changes.empty()) patch.slot(name) = Value::list(std::move(changes));
}

Value diff_map(const Value& from, const Value& to, const Field* type) {
  auto patch = Value::map();
  for (const auto& [name, value, line] : to.entries()) {
    const auto& old = from[name];
    if (old == value || value.is_null()) continue;
    const auto* field = find_field(type, name);
    if (old.is_map() && value.is_map()) {
      if (auto change = diff_map(old, value, field); !change.entries().empty()) patch.slot(name) = std::move(change);
    } else if (old.is_list() && value.is_list() && field != nullptr && field->merges) {
      diff_list(patch, name, old.items(), value.items(), *field);
    } else {
      patch.slot(name) = value;
    }
  }
  for (const auto& entry : from.entries()) {
    if (!entry.value.is_null() && to[entry.key].is_null()) patch.slot(entry.key) = Value();
  }
  return patch;
}

}  // namespace

Value strategic_merge(const Value& pod, const Value& patch) { return merge_map(pod, patch, &pod_field()); }

Value strategic_diff(const Value& from, const Value& to) { return diff_map(from, to, &pod_field()); }

Value replacing_list(Items items) {
  items.insert(items.begin(), Value::map({{"$patch", "replace"}}));
  return Value::list(std::move(items));
}

}  // namespace etcdboot::manifest
