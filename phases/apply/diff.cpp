#include "phases/apply/diff.hpp"

#include <set>

#include "lib/flags/table.hpp"
#include "lib/manifest/strategic.hpp"

namespace etcdboot::phases {
namespace {

using doc::Value;

Value change_of(const char* kind, const std::string& name, Value before, Value after, const Origin& origin) {
  auto change = Value::map({{"kind", kind},
                            {"name", name},
                            {"old", std::move(before)},
                            {"new", std::move(after)},
                            {"source", origin.source}});
  if (origin.line > 0) change.slot("line") = origin.line;
  return change;
}

Value shown_value(const flags::Setting* setting) {
  if (setting == nullptr) return {};
  return flags::masked(setting->name, setting->value);
}

template <class Map>
std::set<std::string> keys_of(const Map& a, const Map& b) {
  std::set<std::string> keys;
  for (const auto* map : {&a, &b}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

Strings other_parts(const manifest::Manifest& installed, const manifest::Manifest& next) {
  const auto difference = manifest::strategic_diff(installed.pod(), next.pod(), manifest::Deletions::kept);
  Strings parts;
  for (const auto* section : {"metadata", "spec"}) {
    for (const auto& entry : difference[section].entries()) {
      if (entry.key != "containers" && entry.key != "creationTimestamp") parts.push_back(entry.key);
    }
  }
  for (const auto& container : difference["spec"]["containers"].items()) {
    if (container["name"].str() != "etcd") parts.push_back("container " + container["name"].str());
    for (const auto& entry : container.entries()) {
      if (container["name"].str() == "etcd" && !contains(Strings{"name", "command", "args", "env", "image"}, entry.key))
        parts.push_back(entry.key);
    }
  }
  return parts;
}

}  // namespace

Value list_changes(const manifest::Manifest& installed, const render::Plan& plan) {
  const auto& before = installed.settings();
  const auto& after = plan.manifest.settings();
  auto changes = Value::list();
  if (installed.image() != plan.manifest.image())
    changes.push(change_of("image", "image", installed.image(), plan.manifest.image(), plan.image.origin));
  for (const auto& name : keys_of(before.flags, after.flags)) {
    const auto* old = before.find(name);
    const auto* fresh = after.find(name);
    if (old != nullptr && fresh != nullptr && old->value == fresh->value && old->variable == fresh->variable) continue;
    changes.push(change_of("flag", name, shown_value(old), shown_value(fresh), plan.settings.blame({name})));
  }
  for (const auto& name : keys_of(before.variables, after.variables)) {
    const auto old = before.variables.find(name);
    const auto fresh = plan.settings.variables.find(name);
    const bool was_set = old != before.variables.end();
    const bool is_set = fresh != plan.settings.variables.end();
    if (was_set && is_set && old->second.value == fresh->second.value) continue;
    // A variable's value may be a secret, such as a proxy's password.
    changes.push(change_of("variable", name, was_set ? "(a value)" : Value(), is_set ? "(a new value)" : Value(),
                           is_set ? fresh->second.origin : Origin()));
  }
  for (const auto& part : other_parts(installed, plan.manifest)) changes.push(change_of("pod", part, {}, {}, {}));
  return changes;
}

}  // namespace etcdboot::phases
