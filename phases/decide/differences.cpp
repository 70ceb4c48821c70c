#include "phases/decide/differences.hpp"

#include <set>

#include "lib/flags/table.hpp"

namespace etcdboot::phases {
namespace {

std::optional<std::string> shown_value(const flags::Setting* setting) {
  return setting != nullptr ? std::optional(flags::masked(setting->name, setting->value)) : std::nullopt;
}

template <class Map>
std::set<std::string> keys_of(const Map& a, const Map& b) {
  std::set<std::string> keys;
  for (const auto* map : {&a, &b}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

}  // namespace

std::vector<Difference> list_differences(const supervisor::Format& format, const member::Spec& installed,
                                         const render::Plan& plan) {
  const auto& before = installed.settings();
  const auto& after = plan.member().settings();
  std::vector<Difference> changes;
  if (installed.image() != plan.member().image())
    changes.push_back({"image", "image", installed.image(), plan.member().image(), plan.image.origin});
  for (const auto& name : keys_of(before.flags, after.flags)) {
    const auto* old = before.find(name);
    const auto* fresh = after.find(name);
    if (old != nullptr && fresh != nullptr && old->value == fresh->value && old->variable == fresh->variable) continue;
    changes.push_back({"flag", name, shown_value(old), shown_value(fresh), plan.settings.blame({name})});
  }
  for (const auto& name : keys_of(before.variables, after.variables)) {
    const auto old = before.variables.find(name);
    const auto fresh = plan.settings.variables.find(name);
    const bool was_set = old != before.variables.end();
    const bool is_set = fresh != plan.settings.variables.end();
    if (was_set && is_set && old->second.value == fresh->second.value) continue;
    // A variable's value may be a secret, such as a proxy's password.
    auto& change = changes.emplace_back(Difference{"variable", name});
    if (was_set) change.before = "(a value)";
    if (is_set) change.after = "(a new value)";
    if (is_set) change.origin = fresh->second.origin;
  }
  for (const auto& part : format.other_differences(installed, plan.member())) changes.push_back({format.kind(), part});
  return changes;
}

}  // namespace etcdboot::phases
